import type { AudioContext, AudioNode, MediaStream } from "./platform-types.ts";
import { choice, custom, either, type Input, number, optional, options } from "./schema.ts";

// The compiler would write the DOM's own type into the declarations, so `WebOutput` narrows this one.
const openContext = custom<object>("an AudioContext that is not closed", (value) => {
  const context = value as { close?: unknown; state?: string } | null;
  return typeof context?.close === "function" && context.state !== "closed";
});

const latencyHint = either(
  '"interactive", "balanced", "playback" or a number of seconds',
  choice(["interactive", "balanced", "playback"]),
  number(0),
);

export const webOutput = options({
  context: optional(openContext),
  /** The thread that renders. `"worker"` works ahead, which adds latency and hides slow blocks, and needs cross-origin isolation. Default `"worklet"`. */
  render: optional(choice(["worker", "worklet"])),
  /** Where the mix goes: to the device, only to `mixer.output.node`, or to `mixer.output.stream`. Default `"device"`. */
  destination: optional(choice(["device", "node", "stream"]), "device"),
  /** For a context that the mixer makes. Default `"interactive"`. */
  latencyHint: optional(latencyHint),
  /** What `navigator.audioSession.type` is until the mixer closes, where that exists. Default: it is left alone. */
  session: optional(choice(["auto", "ambient", "playback", "play-and-record", "transient", "transient-solo"])),
});

/** How a mixer in a browser can play, besides `"default"` and `"silent"`. */
export interface WebOutput extends Input<typeof webOutput> {
  /** The game's own context. The mixer takes its sample rate, and never suspends or closes it. */
  context?: AudioContext;
}

/** What `mixer.output` has in a browser. */
export interface WebOutputInfo {
  /** The context that plays the mix. */
  readonly context?: AudioContext;
  /** The node that the mix comes out of. */
  readonly node?: AudioNode;
  /** The mix, if the destination is `"stream"`. */
  readonly stream?: MediaStream;
}
