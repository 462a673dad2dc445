const waiting: (() => void)[] = [];
let channel: MessageChannel | undefined;

/** Resolves in a later task. A message does that without the 4 ms, or in a hidden tab the second, that a timer takes. */
export function nextTask(): Promise<void> {
  if (!channel) {
    channel = new MessageChannel();
    channel.port1.onmessage = () => waiting.shift()?.();
  }
  channel.port2.postMessage(undefined);
  return new Promise((resolve) => waiting.push(resolve));
}
