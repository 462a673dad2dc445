type MixerAssetName =
  "worklet" | "render" | "drain" | "capture" | "effects" | "decode" | "formats" | "vorbis" | "opus" | "mp3";

/** Voice chat has a table of its own, so that a page without it gets none of its files. */
export type AssetName = MixerAssetName | `voip${string}`;

export type Asset = readonly [file: () => URL, text: () => Promise<{ default: string }>];

/**
 * The bundles of `threads/`, each of which imports nothing. First comes its file, in the one form that bundlers know to
 * copy as it is, and then its text, for bundlers that copy nothing. `?no-inline` keeps Vite from turning a small file
 * into a `data:` URL, which a content security policy may forbid.
 */
export const ASSETS: Record<MixerAssetName, Asset> = {
  worklet: [
    () => new URL("../../browser/worklet.thread.js", import.meta.url),
    () => import("./embedded/worklet.text.js"),
  ],
  render: [() => new URL("../../browser/render.thread.js", import.meta.url), () => import("./embedded/render.text.js")],
  drain: [
    () => new URL("../../browser/drain.thread.js?no-inline", import.meta.url),
    () => import("./embedded/drain.text.js"),
  ],
  capture: [
    () => new URL("../../browser/capture.thread.js?no-inline", import.meta.url),
    () => import("./embedded/capture.text.js"),
  ],
  effects: [
    () => new URL("../../browser/effects.thread.js", import.meta.url),
    () => import("./embedded/effects.text.js"),
  ],
  decode: [() => new URL("../../browser/decode.thread.js", import.meta.url), () => import("./embedded/decode.text.js")],
  formats: [
    () => new URL("../../browser/formats.thread.js", import.meta.url),
    () => import("./embedded/formats.text.js"),
  ],
  vorbis: [() => new URL("../../browser/vorbis.thread.js", import.meta.url), () => import("./embedded/vorbis.text.js")],
  opus: [() => new URL("../../browser/opus.thread.js", import.meta.url), () => import("./embedded/opus.text.js")],
  mp3: [() => new URL("../../browser/mp3.thread.js", import.meta.url), () => import("./embedded/mp3.text.js")],
};
