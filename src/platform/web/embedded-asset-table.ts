import type { EmbeddedCopy, MixerAssetName } from "./asset-table.ts";

/** It is imported only when a bundle's file has failed to load. */
export const EMBEDDED_COPIES: Record<string, EmbeddedCopy> = {
  worklet: () => import("./embedded/worklet.text.js"),
  "worklet-rest": () => import("./embedded/worklet-rest.text.js"),
  render: () => import("./embedded/render.text.js"),
  "render-rest": () => import("./embedded/render-rest.text.js"),
  posting: () => import("./embedded/posting.text.js"),
  drain: () => import("./embedded/drain.text.js"),
  capture: () => import("./embedded/capture.text.js"),
  decode: () => import("./embedded/decode.text.js"),
  formats: () => import("./embedded/formats.text.js"),
  vorbis: () => import("./embedded/vorbis.text.js"),
  opus: () => import("./embedded/opus.text.js"),
  mp3: () => import("./embedded/mp3.text.js"),
} satisfies Record<MixerAssetName, EmbeddedCopy>;
