/** Decoders that Tutti does not ship: WebCodecs in a browser, `ffmpeg` in Node. */
export type PlatformDecoders = Record<string, never>;
