export type MixerAssetName =
  | "worklet"
  | "render"
  | "posting"
  | "drain"
  | "capture"
  | "worklet-rest"
  | "render-rest"
  | "decode"
  | "formats"
  | "vorbis"
  | "opus"
  | "mp3";

/** Voice chat has a table of its own, so that a page without it gets none of its files. */
export type AssetName = MixerAssetName | `voip${string}`;

/** A bundle's text, for bundlers that copy nothing. */
export type EmbeddedCopy = () => Promise<{ default: string }>;

/** The mixer's own copies are in `embedded-asset-table.ts`. */
export type Asset = readonly [file: () => URL, text?: EmbeddedCopy];

/**
 * The bundles of `threads/`, each of which imports nothing, in the one form that bundlers know to copy as it is.
 * `?no-inline` keeps Vite from turning a small file into a `data:` URL, which a content security policy may forbid.
 */
export const ASSETS: Record<MixerAssetName, Asset> = {
  worklet: [() => new URL("../../browser/worklet.thread.js", import.meta.url)],
  "worklet-rest": [() => new URL("../../browser/worklet-rest.thread.js", import.meta.url)],
  render: [() => new URL("../../browser/render.thread.js", import.meta.url)],
  "render-rest": [() => new URL("../../browser/render-rest.thread.js", import.meta.url)],
  posting: [() => new URL("../../browser/posting.thread.js", import.meta.url)],
  drain: [() => new URL("../../browser/drain.thread.js?no-inline", import.meta.url)],
  capture: [() => new URL("../../browser/capture.thread.js?no-inline", import.meta.url)],
  decode: [() => new URL("../../browser/decode.thread.js", import.meta.url)],
  formats: [() => new URL("../../browser/formats.thread.js", import.meta.url)],
  vorbis: [() => new URL("../../browser/vorbis.thread.js", import.meta.url)],
  opus: [() => new URL("../../browser/opus.thread.js", import.meta.url)],
  mp3: [() => new URL("../../browser/mp3.thread.js", import.meta.url)],
};
