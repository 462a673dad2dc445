import { expect, onTestFinished, test, vi } from "vitest";

test("the worklet tap passes on every sample, in chunks of 10 ms", async () => {
  const port = { onmessage: undefined };
  const registerProcessor = vi.fn();
  vi.stubGlobal("registerProcessor", registerProcessor);
  vi.stubGlobal(
    "AudioWorkletProcessor",
    class {
      port = port;
    },
  );
  onTestFinished(() => void vi.unstubAllGlobals());
  await import("../../../src/voip/threads/web/voip-microphone-tap.ts");
  const tap = new registerProcessor.mock.calls[0][1]({ processorOptions: { sampleRate: 44100 } });
  const chunks = [];
  port.onmessage({ data: { postMessage: (chunk) => chunks.push([...chunk]) } });
  const samples = Float32Array.from({ length: 7 * 128 }, (_, i) => i);
  for (let at = 0; at < samples.length; at += 128) tap.process([[samples.subarray(at, at + 128)]]);
  tap.process([[]]);
  expect(chunks).toEqual([[...samples.subarray(0, 441)], [...samples.subarray(441, 882)]]);
});
