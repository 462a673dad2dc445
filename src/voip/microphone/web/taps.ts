// Game thread: the two ways to lead a track's audio to the capture thread, neither of which passes this one.
import { addVoipWorklet } from "../../web-threads.ts";
import { type Supply, TAP_PROCESSOR } from "./messages.ts";

export interface Tap {
  readonly supply: Supply;
  /** Whether the browser holds it back until the player touches the page. */
  isLocked(): boolean;
  close(): void;
}

declare const MediaStreamTrackProcessor:
  | (new (init: {
      track: MediaStreamTrack;
      maxBufferSize: number;
    }) => { readable: ReadableStream<AudioData> })
  | undefined;

/** The browser's frames, of 10 ms or more, that wait for a capture thread that has stalled. Its own choice is 10. */
const FRAME_BACKLOG = 1000;
const WAKING_EVENTS = ["pointerup", "touchend", "keydown", "visibilitychange"];

/** The device's own frames on its own clock, with no output device and no buffer in between. */
function tapFrames(track: MediaStreamTrack): Tap | undefined {
  if (typeof MediaStreamTrackProcessor !== "function") return undefined;
  const { readable } = new MediaStreamTrackProcessor({ track, maxBufferSize: FRAME_BACKLOG });
  return { supply: { stream: readable }, isLocked: () => false, close: () => {} };
}

async function tapWithWorklet(track: MediaStreamTrack): Promise<Tap> {
  // At the browser's own rate, since Firefox connects a track to no other.
  const context = new AudioContext({ latencyHint: "interactive" });
  const closed = new AbortController();
  const close = (): void => {
    closed.abort();
    context.close().catch(() => {});
  };
  try {
    await addVoipWorklet(context, "voip-microphone-tap");
    const node = new AudioWorkletNode(context, TAP_PROCESSOR, {
      channelCount: 1,
      channelCountMode: "explicit",
      processorOptions: { sampleRate: context.sampleRate },
    });
    const source = context.createMediaStreamSource(new MediaStream([track]));
    // Its output is silent. Some browsers run only the nodes that lead to the destination.
    source.connect(node).connect(context.destination);
    closed.signal.addEventListener("abort", () => source.disconnect());
    const { port1, port2: port } = new MessageChannel();
    node.port.postMessage(port1, [port1]);
    const wake = (): void => void context.resume().catch(() => {});
    for (const event of WAKING_EVENTS) addEventListener(event, wake, { capture: true, signal: closed.signal });
    wake();
    return { supply: { port, sampleRate: context.sampleRate }, isLocked: () => context.state !== "running", close };
  } catch (thrown) {
    close();
    throw thrown;
  }
}

export const openTap = async (track: MediaStreamTrack): Promise<Tap> => tapFrames(track) ?? tapWithWorklet(track);
