/** Runs before a page loads, so that Chromium stands in for Firefox and Safari, which offer a page no frames of audio. */
export function withoutFrames() {
  globalThis.MediaStreamTrackProcessor = undefined;
}
