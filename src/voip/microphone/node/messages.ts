import type { PackedError } from "../../../platform/addon.ts";
import type { CaptureNews, HubOrder } from "../capture.ts";

export type ToCaptureThread = HubOrder | { type: "use"; device: string | undefined } | { type: "close" };

/** Each `"use"` gets one `"used"`, in order. */
export type FromCaptureThread = CaptureNews | { type: "used"; error?: PackedError };
