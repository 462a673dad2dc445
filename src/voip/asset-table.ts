import type { Asset } from "../platform/web/addon.ts";

/** The bundles of `threads/web/`, in the form that the mixer's table explains. */
export const VOIP_ASSETS = {
  voip: [
    () => new URL("../browser/voip.thread.js", import.meta.url),
    () => import("../platform/web/embedded/voip.text.js"),
  ],
  "voip-aec3": [
    () => new URL("../browser/voip-aec3.thread.js", import.meta.url),
    () => import("../platform/web/embedded/voip-aec3.text.js"),
  ],
  "voip-microphone": [
    () => new URL("../browser/voip-microphone.thread.js", import.meta.url),
    () => import("../platform/web/embedded/voip-microphone.text.js"),
  ],
  "voip-microphone-tap": [
    () => new URL("../browser/voip-microphone-tap.thread.js", import.meta.url),
    () => import("../platform/web/embedded/voip-microphone-tap.text.js"),
  ],
  "voip-rnnoise": [
    () => new URL("../browser/voip-rnnoise.thread.js", import.meta.url),
    () => import("../platform/web/embedded/voip-rnnoise.text.js"),
  ],
} satisfies Record<`voip${string}`, Asset>;
