// Decodes whole MPEG audio frames with minimp3, which scripts/minimp3/compile.sh turns into WebAssembly.

import { createBlock } from "../../dsp/blocks.ts";
import { viewOf } from "../byte-source.ts";
import type { CodecContext, PacketDecoder } from "../codec.ts";
import { DAMAGED_PACKET } from "../errors.ts";
import { MAX_PACKET_BYTES, type MpegHeader, parseMpegHeader } from "./mp3-headers.ts";

interface Library {
  readonly memory: WebAssembly.Memory;
  readonly __heap_base: WebAssembly.Global;
  /** Returns the frames that it has written to `samples`, interleaved. */
  ma_dr_mp3dec_decode_frame(state: number, packet: number, packetBytes: number, samples: number, info: number): number;
}

/** The struct `ma_dr_mp3dec`: its size, and where two of its fields lie. */
const STATE = { bytes: 6668, freeFormatBytes: 6148, header: 6152 };
const MAX_SAMPLES = 2 * 1152;

/** One instance serves all of a thread's decoders. Each copies its state in and out, which costs under a microsecond. */
let library: Promise<Library> | undefined;

/** `freeFormatBytes` is the size of an unpadded frame in free format, and otherwise 0. */
export async function openMinimp3(
  { channels, frames }: MpegHeader,
  freeFormatBytes: number,
  context: CodecContext,
): Promise<PacketDecoder> {
  const { minimp3Binary } = await context.libraries.mp3();
  library ??= WebAssembly.instantiate(minimp3Binary()).then(({ instance }) => instance.exports as unknown as Library);
  const { memory, __heap_base, ma_dr_mp3dec_decode_frame: decodeFrame } = await library;
  const samples = new Float32Array(memory.buffer, __heap_base.value, MAX_SAMPLES);
  const state = new Uint8Array(memory.buffer, samples.byteOffset + samples.byteLength, STATE.bytes);
  const input = new Uint8Array(memory.buffer, state.byteOffset + state.length, MAX_PACKET_BYTES);
  const info = input.byteOffset + input.length;
  const ownState = new Uint8Array(STATE.bytes);
  return {
    async decode(packet) {
      // Told what kind of frame to expect, it does not look for the next one to be sure.
      ownState.set(packet.subarray(0, 4), STATE.header);
      viewOf(ownState).setInt32(STATE.freeFormatBytes, freeFormatBytes, true);
      state.set(ownState);
      input.set(packet);
      const decoded = decodeFrame(state.byteOffset, input.byteOffset, packet.length, samples.byteOffset, info);
      ownState.set(state);
      // It forgets the header of a damaged frame. One that reaches back before the first is only silent.
      if (state[STATE.header] === 0) {
        context.warn(DAMAGED_PACKET);
        ownState.fill(0);
      }
      // A stream may change between mono and stereo.
      const stride = parseMpegHeader(packet, 0, freeFormatBytes)?.channels ?? channels;
      const block = createBlock(channels, frames);
      for (const [channel, plane] of block.entries()) {
        for (let i = 0, at = channel % stride; i < decoded; i++, at += stride) plane[i] = samples[at];
      }
      return block;
    },
    reset: async () => void ownState.fill(0),
    close() {},
  };
}
