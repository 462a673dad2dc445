// Scripts that run in a page before it loads, so that Chromium stands in for the browsers that tap with a worklet.

/** Firefox and Safari offer a page no frames of audio, so there a worklet taps the track. */
export function withoutFrames() {
  globalThis.MediaStreamTrackProcessor = undefined;
}

/**
 * Chromium leads a track into a context through a queue that starts empty and holds about five output buffers. It adds
 * 23 ms of silence when the device is late, and drops as much when the context is. This makes the queue 0.46 s long and
 * fills a third of it before the track is connected, so that a gap in what a test hears is Tutti's own.
 */
export function withCushionedTracks() {
  globalThis.AudioContext = class extends AudioContext {
    constructor(options) {
      super({ ...options, latencyHint: 0.08 });
    }

    createMediaStreamSource(stream) {
      const source = super.createMediaStreamSource(stream);
      const connect = source.connect.bind(source);
      const runFor = (seconds) => {
        const goal = this.currentTime + seconds;
        return until(() => this.currentTime >= goal);
      };
      const fillAndConnect = async (node) => {
        // The queue takes nothing until it has been read, and a new context reads three buffers ahead.
        connect(this.createAnalyser());
        await runFor(0.4);
        source.disconnect();
        await runFor(0.15);
        connect(node);
      };
      source.connect = (node) => {
        fillAndConnect(node);
        return node;
      };
      return source;
    }
  };
}
