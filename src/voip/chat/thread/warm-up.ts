import type { DecoderSource } from "../../codec/decoder.ts";
import { VoiceEncoder } from "../../codec/encoder.ts";
import { type OpusLibrary, VOIP_RATE } from "../../codec/library.ts";
import { JitterBuffer } from "../../receive/jitter-buffer.ts";

const PACKETS = 24;
/** One is rebuilt from the next, and one concealed. */
const LOST = [18, 19];
/** So many come at once at the start, and have to be caught up by stretching. */
const BURST = 5;
/** Of a buzz that Opus takes for a voice, in frames. */
const PERIOD = 320;

/**
 * Codes half a second of sound and throws it away. WebAssembly is compiled as it is first used, which would hold the
 * thread up for longer than the lead lasts, in the middle of somebody's first word.
 */
export async function warmUp(opus: OpusLibrary, decoders: DecoderSource): Promise<void> {
  const encoder = await VoiceEncoder.create(opus, { dtx: false });
  const frames = encoder.packetFrames;
  const buzz = Float32Array.from({ length: frames }, (_, i) => 0.2 * ((i % PERIOD) / PERIOD - 0.5));
  const output = new Float32Array(frames);
  let seconds = 0;
  const buffer = new JitterBuffer(decoders, () => seconds);
  for (let sequence = 0; sequence < PACKETS; sequence++) {
    const packet = { sequence, position: sequence * frames, first: sequence === 0, last: false, tag: undefined };
    const coded = encoder.encode(buzz);
    if (coded && !LOST.includes(sequence)) buffer.push({ ...packet, opus: coded });
    if (sequence < BURST) continue;
    buffer.read(output);
    seconds += frames / VOIP_RATE;
  }
  while (buffer.active) {
    buffer.read(output);
    seconds += frames / VOIP_RATE;
  }
  buffer.close();
  encoder.free();
}
