import type { AudioContext, AudioNode, MediaStream } from "./platform-types.ts";

/** How a mixer in a browser can play, besides `"default"` and `"silent"`. */
export interface WebOutput {
  /** The game's own context. The mixer takes its sample rate, and never suspends or closes it unasked. */
  context?: AudioContext;
  /** The thread that renders. Default: `"worker"` on a page with cross-origin isolation, and `"worklet"` elsewhere. */
  render?: "worker" | "worklet";
  /** Where the mix goes: to the device, only to `mixer.output.node`, or to `mixer.output.stream`. Default `"device"`. */
  destination?: "device" | "node" | "stream";
  /** For a context that the mixer makes. Default `"interactive"`. */
  latencyHint?: "interactive" | "balanced" | "playback" | number;
  /** What `navigator.audioSession.type` is set to, where it exists. Default `"playback"`, unless the page has set it. */
  session?: "auto" | "ambient" | "playback" | "play-and-record" | "transient" | "transient-solo";
  /** Fetches the whole renderer, with all built-in effects and sources, at the start and not when it is first needed. Default false. */
  preloadEffects?: boolean;
}

/** What `mixer.output` has in a browser. */
export interface WebOutputInfo {
  /** The context that plays the mix. */
  readonly context?: AudioContext;
  /** The node that the mix comes out of. It is a new one after a closed context has been replaced. */
  readonly node?: AudioNode;
  /** The mix, if the destination is `"stream"`. */
  readonly stream?: MediaStream;
}
