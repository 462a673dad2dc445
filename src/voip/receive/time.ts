import { VOIP_RATE } from "../codec/library.ts";

/** One millisecond. Inside the jitter buffer every time and length is in frames, the clock's included. */
export const MS = VOIP_RATE / 1000;
