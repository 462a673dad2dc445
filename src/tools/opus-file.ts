// From samples to an Ogg Opus file that has their exact length, and loops where they did.

import { setImmediate as nextTask } from "node:timers/promises";
import { joinBytes } from "../codecs/byte-source.ts";
import { fromVorbisOrder } from "../codecs/speakers.ts";
import { LAYOUTS, stereoPairs } from "../dsp/channel-layouts.ts";
import { Resampler } from "../dsp/resampler.ts";
import { smoothstep } from "../dsp/smoothing.ts";
import { createEncoder } from "../platform/node/addon-opus.ts";
import type { Decoded } from "../protocol/decode-jobs.ts";
import { TuttiError } from "../protocol/errors.ts";
import { OggOpusWriter, PRE_SKIP } from "../voip/recording/ogg-opus.ts";
import { CLICK, decodeSound, jumpOf } from "./audio.ts";
import type { Stretch } from "./uses.ts";

export const OPUS_RATE = 48000;
const PACKET_FRAMES = 960;
const MOST_PACKET_BYTES = 1276;
const PACKETS_A_PAGE = 50;
const APPLICATION_AUDIO = 2049;
/** Keeps libopus to its transform coder at usual rates, which follows a waveform and can be sought in exactly. */
const SIGNAL_MUSIC = 3002;
/** How much of a loop's end is encoded before its start, and dropped by the player. */
const LEAD_FRAMES = 4 * PACKET_FRAMES;
/** The coding error differs at a loop's two ends, which would be a step. So within this reach of them, bits are not spared. */
const SEAM = { frames: 2 * PACKET_FRAMES, bitrate: 256_000 };
/** On a pure low note a step can be left even so, by chance. Then it is encoded again, with its packets moved. */
const RETRIES = { most: 12, shiftFrames: 73, goodJump: CLICK / 2 };
/** In seconds. */
const GAP = 0.002;
/** That of the 3 Hz high-pass filter at libopus's input. */
const DC_REJECTION = (6.3 * 3) / OPUS_RATE;
/** Of a stereo pair's bit rate. */
const SHARES = { pair: 1, single: 2 / 3, lfe: 1 / 6 };

/** A time in the frames of the built file. */
export const opusFrameAt = (seconds: number): number => Math.round(seconds * OPUS_RATE);

export interface OpusSettings {
  /** In bits a second, for two channels. */
  readonly bitrate: number;
  readonly gain: number;
  readonly loops: readonly Stretch[];
  readonly sprites: readonly Stretch[];
  readonly signal: AbortSignal | undefined;
}

const isSilent = (sample: number): boolean => Math.abs(sample) < 1e-3;

/** A game's code may loop any sound. One that has died away needs no help, and would get its attack's pre-echo. */
const isSoundingAtEnd = ({ channels }: Decoded): boolean =>
  channels.some((samples) => samples.subarray(-64).some((sample) => !isSilent(sample)));

const repeated = (samples: Float32Array, frame: number): number => samples.at(frame % samples.length) as number;

/**
 * Gives the frames at 48 kHz from `lead` before the sound to two packets after it. A loop seldom lasts a whole number
 * of those, so each part between two ends is stretched to fit. What a loop's end borders on is its other end.
 */
function convert(samples: Float32Array, rate: number, loops: readonly Stretch[], lead: number): Float32Array {
  const duration = samples.length / rate;
  const frames = Math.max(1, opusFrameAt(duration));
  const inFrames = loops.map((loop) => loop.map((time) => Math.round(time * rate)));
  const output = new Float32Array(lead + frames + 2 * PACKET_FRAMES);
  let [from, to] = [0, 0];
  for (const time of [...loops.flat(), duration].sort((a, b) => a - b)) {
    const [nextFrom, nextTo] = [Math.round(time * rate), time === duration ? frames : opusFrameAt(time)];
    if (nextTo <= to || (nextFrom === from && nextTo < frames)) continue;
    const step = Math.max(1, nextFrom - from) / (nextTo - to);
    const first = to === 0 ? -lead : to;
    const part = output.subarray(lead + first, nextTo === frames ? undefined : lead + nextTo);
    const loop = inFrames.find(
      ([start, end]) => start < end && ((start === from && end >= nextFrom) || (start <= from && end === nextFrom)),
    );
    const position = (from - (loop?.[0] ?? 0)) / step + first - to;
    new Resampler(step).read(samples.subarray(...(loop ?? [])), position, part, loop && repeated);
    [from, to] = [nextFrom, nextTo];
  }
  return output;
}

/**
 * Opus has nothing above 20 kHz, so a leap from silence rings. Where a loop lies in a gap of a sprite sheet, this lets
 * it go on into the gap and fade there.
 */
function fadeIntoGaps(source: Float32Array, rate: number, output: Float32Array, settings: OpusSettings): void {
  const isGap = (loop: Stretch, from: number, to: number): boolean =>
    from >= 0 &&
    to * rate <= source.length &&
    source.subarray(Math.round(from * rate), Math.round(to * rate)).every(isSilent) &&
    ![...settings.sprites, ...settings.loops].some(
      ([start, end]) => start < to && end > from && (start >= loop[1] || end <= loop[0]),
    );
  const frames = opusFrameAt(GAP);
  for (const loop of settings.loops) {
    const [start, end] = loop.map(opusFrameAt);
    const [before, after] = [isGap(loop, loop[0] - GAP, loop[0]), isGap(loop, loop[1], loop[1] + GAP)];
    for (let i = 0; i < frames - 1; i++) {
      const gain = 1 - smoothstep(i / frames);
      if (before) output[start - 1 - i] = gain * output[end - 1 - i];
      if (after) output[end + i] = gain * output[start + i];
    }
  }
}

/** The filter remembers an intro at a loop's start and not at its end, which would be a step between the two. */
function undoDcRejection(samples: Float32Array): void {
  for (let i = 0, memory = 0; i < samples.length; i++) {
    const sample = samples[i];
    samples[i] += memory;
    memory += DC_REJECTION * sample;
  }
}

/** The channels of each of a file's streams, with the pairs first, and the header's mapping (RFC 7845, section 5.1.1). */
function streamsFor(count: number): { streams: number[][]; mapping: number[] } {
  const channels = [...LAYOUTS[count].keys()];
  const pairs: number[][] = stereoPairs(count);
  const streams = [...pairs, ...channels.filter((channel) => !pairs.flat().includes(channel)).map((one) => [one])];
  const table = channels.map((place) => streams.flat().indexOf(fromVorbisOrder(channels).indexOf(place)));
  return { streams, mapping: count <= 2 ? [0] : [1, streams.length, pairs.length, ...table] };
}

/** All but the last stream of a packet state the length of their one frame (RFC 6716, appendix B). */
function delimited(packet: Uint8Array): Uint8Array {
  const length = packet.length - 1;
  const stated = length < 252 ? [length] : [252 + (length & 3), (length - 252) >> 2];
  return joinBytes([Uint8Array.of(packet[0], ...stated), packet.subarray(1)]);
}

/** The tags must fit on one page. */
const MOST_TAG_BYTES = 60_000;

function chapterTags({ name: file, markers = [] }: Decoded): string[] {
  const timeOf = (seconds: number): string => {
    const microseconds = Math.round(seconds * 1e6);
    return (
      new Date(Math.floor(microseconds / 1000)).toISOString().slice(11, -1) + `${microseconds % 1000}`.padStart(3, "0")
    );
  };
  const tags = markers.flatMap(({ name, start, end }, index) => {
    const chapter = `CHAPTER${`${index}`.padStart(3, "0")}`;
    return [`${chapter}=${timeOf(start)}`, `${chapter}NAME=${name}`, ...(end ? [`${chapter}END=${timeOf(end)}`] : [])];
  });
  if (Buffer.byteLength(tags.join("")) + 4 * tags.length > MOST_TAG_BYTES)
    throw new TuttiError("limit-exceeded", `${file}: its markers take more than ${MOST_TAG_BYTES} bytes`);
  return tags;
}

/** `shift` moves the packets against the sound, by so many frames. */
async function encode(sound: Decoded, settings: OpusSettings, shift: number): Promise<Uint8Array> {
  const { sampleRate, channels, loop: own } = sound;
  const duration = sound.frames / sampleRate;
  const { loops } = settings;
  const seams = loops.flat().map(opusFrameAt);
  const lead = shift + (seams.includes(0) ? LEAD_FRAMES : 0);
  const converted = channels.map((samples) => {
    const output = convert(samples, sampleRate, loops, lead);
    fadeIntoGaps(samples, sampleRate, output.subarray(lead), settings);
    if (loops.length > 0) undoDcRejection(output);
    return output;
  });

  const { streams, mapping } = streamsFor(channels.length);
  const [start, end] = own ? [own.startFrame, own.endFrame].map((frame) => opusFrameAt(frame / sampleRate)) : [];
  const tags = own ? [`LOOPSTART=${start}`, `LOOPLENGTH=${end - start}`] : [];
  const writer = new OggOpusWriter([...tags, ...chapterTags(sound)], {
    channels: channels.length,
    preSkip: PRE_SKIP + lead,
    mapping,
  });
  const total = PRE_SKIP + lead + Math.max(1, opusFrameAt(duration));
  const mode = { sampleRate: OPUS_RATE, application: APPLICATION_AUDIO, signal: SIGNAL_MUSIC, complexity: 10 } as const;
  const encoders = await Promise.all(
    streams.map(({ length }) => createEncoder({ ...mode, channels: length as 1 | 2, vbr: true, vbrConstraint: false })),
  );
  const pages: Uint8Array[] = [];
  try {
    for (let at = 0; at < total; at += PACKET_FRAMES) {
      if (at % (PACKETS_A_PAGE * PACKET_FRAMES) === 0) {
        pages.push(writer.take());
        await nextTask(undefined, { signal: settings.signal });
      }
      const middle = at + PACKET_FRAMES / 2 - PRE_SKIP - lead;
      const isNearSeam = seams.some((seam) => Math.abs(middle - seam) < SEAM.frames);
      const packets = streams.map((stream, index) => {
        const width = stream.length;
        const block = new Float32Array(width * PACKET_FRAMES);
        for (let i = 0; i < block.length; i++)
          block[i] = settings.gain * converted[stream[i % width]][at + Math.floor(i / width)];
        const share = SHARES[width === 2 ? "pair" : LAYOUTS[channels.length][stream[0]] === "LFE" ? "lfe" : "single"];
        encoders[index].setBitrate(isNearSeam ? width * SEAM.bitrate : Math.round(share * settings.bitrate));
        const packet = encoders[index].encodeFloat(block, {
          frameSize: PACKET_FRAMES,
          maxPacketBytes: MOST_PACKET_BYTES,
        });
        return index < streams.length - 1 ? delimited(packet) : packet;
      });
      writer.packet(joinBytes(packets), PACKET_FRAMES);
    }
  } finally {
    for (const encoder of encoders) encoder.free();
  }
  writer.endAt(total);
  return joinBytes([...pages, writer.take()]);
}

export async function encodeOpus(sound: Decoded, settings: OpusSettings): Promise<Uint8Array> {
  const whole: Stretch[] = !sound.loop && isSoundingAtEnd(sound) ? [[0, sound.frames / sound.sampleRate]] : [];
  const loops = [...settings.loops, ...whole].filter((loop) => jumpOf(sound, loop) < CLICK);
  let best: { bytes: Uint8Array; jump: number } | undefined;
  for (let attempt = 0; !best || (best.jump > RETRIES.goodJump && attempt <= RETRIES.most); attempt++) {
    const bytes = await encode(sound, { ...settings, loops }, attempt * RETRIES.shiftFrames);
    if (loops.length === 0) return bytes;
    const result = await decodeSound(sound.name, bytes, {}, settings.signal);
    const jump = Math.max(...loops.map((loop) => jumpOf(result, loop) - settings.gain * jumpOf(sound, loop)));
    if (!best || jump < best.jump) best = { bytes, jump };
  }
  return best.bytes;
}
