import { wrong } from "../../control/schema.ts";
import type { QueueWriterHandle } from "../../control/sounds/queue-writer.ts";
import type { PipeEnd } from "../../protocol/pipe.ts";
import { addWorklet } from "./assets.ts";
import { CAPTURE_PROCESSOR, type CaptureSetup } from "./messages.ts";

/** An element can be given a source node only once. */
const elementNodes = new WeakMap<HTMLMediaElement, MediaElementAudioSourceNode>();

/** The node for a stream or an element, made in `context`, or the node itself. */
export function inputNode(context: AudioContext, input: unknown): AudioNode {
  if (input instanceof AudioNode) return input;
  if (input instanceof MediaStream && input.getAudioTracks().length > 0) return context.createMediaStreamSource(input);
  if (!(input instanceof HTMLMediaElement))
    throw wrong("input", "a MediaStream with audio, a media element or an AudioNode", input);
  const node = elementNodes.get(input) ?? context.createMediaElementSource(input);
  if (node.context.state === "closed")
    throw new TypeError("input: a browser ties an element to its first mixer, which has closed");
  elementNodes.set(input, node);
  return node;
}

/** Makes a node's output flow into a queue, on the audio thread of the node's context. Returns what undoes that. */
export async function capture(node: AudioNode, { port, settings, key }: QueueWriterHandle): Promise<() => void> {
  const { context } = node;
  await addWorklet(context, "capture");
  const options = { channelCount: settings.channels, channelCountMode: "explicit" } as const;
  const writer = new AudioWorkletNode(context, CAPTURE_PROCESSOR, options);
  const end = { port: port as unknown as PipeEnd["port"], inbound: settings.inbound, outbound: settings.outbound };
  writer.port.postMessage({ end, group: settings.group, queue: key } satisfies CaptureSetup, [port]);
  // Its output is silent. Some browsers run only the nodes that lead to the destination.
  node.connect(writer).connect(context.destination);
  return () => {
    writer.disconnect();
    try {
      node.disconnect(writer);
    } catch {
      // The game has disconnected its node already.
    }
  };
}
