// The last minute, as files.
import { joinSamples } from "../../../dsp/blocks.ts";
import { encodeWav } from "../../../index.web.ts";
import { channelsIn, type History } from "../session.ts";

export function download(name: string, contents: BlobPart): void {
  const href = URL.createObjectURL(new Blob([contents]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function wavOf({ ticks }: History): Uint8Array<ArrayBuffer> {
  const { sampleRate, channels: numberOfChannels } = ticks[0];
  const pieces = ticks.map(({ floats }) => channelsIn(floats, numberOfChannels));
  const channels = Array.from({ length: numberOfChannels }, (_, channel) =>
    joinSamples(pieces.map((piece) => piece[channel])),
  );
  const audio = {
    sampleRate,
    numberOfChannels,
    length: channels[0].length,
    getChannelData: (channel: number) => channels[channel],
  };
  return encodeWav(audio as AudioBuffer) as Uint8Array<ArrayBuffer>;
}

/** In the Trace Event Format, which Perfetto and Chrome's DevTools open. A voice is a span, and a figure a counter. */
export function traceOf({ ticks, happenings }: History): string {
  const event = (time: number, ph: string, name: string, rest: object): object => ({
    ph,
    name,
    ts: Math.round(1e6 * time),
    pid: 1,
    tid: 1,
    ...rest,
  });
  const begun = new Set<unknown>();
  const events = happenings.flatMap(({ time, kind, name, voice, value, cause }) => {
    const span = { cat: "voice", id: voice };
    if (kind === "play") return begun.add(voice) && event(time, "b", name, span);
    if (kind === "parameter" && typeof value === "number")
      return event(time, "C", name, { cat: kind, args: { value } });
    const end = begun.delete(voice) ? [event(time, "e", name, { ...span, args: { reason: value } })] : [];
    return kind === "end"
      ? end
      : [...end, event(time, "i", `${kind}: ${name}`, { cat: kind, s: "p", args: { value, cause: cause?.message } })];
  });
  const counters = ticks.flatMap(({ time, stats: { load, voices, virtualVoices } }) => [
    event(time, "C", "load", { args: { load } }),
    event(time, "C", "voices", { args: { real: voices, virtual: virtualVoices } }),
  ]);
  return JSON.stringify({
    traceEvents: [event(0, "M", "process_name", { args: { name: "Tutti" } }), ...counters, ...events],
    displayTimeUnit: "ms",
  });
}
