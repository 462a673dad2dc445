import { framesIn } from "../../codecs/opus.ts";

const FIRST_CELT_CONFIG = 16;
const SILK_FRAME = 960;

/** How many frames an Opus packet decodes to, or 0 if its header is invalid. */
export const packetFrames: (packet: Uint8Array) => number = framesIn;

function opusFrameCount(packet: Uint8Array): number {
  const code = packet[0] & 3;
  return code === 3 ? packet[1] & 0x3f : Math.min(code + 1, 2);
}

/** Where the first Opus frame begins (RFC 6716, section 3.2), or -1 if it is empty. */
function firstFrameOffset(packet: Uint8Array): number {
  const code = packet[0] & 3;
  let offset = code === 3 ? 2 : 1;
  let lengths = code === 2 ? 1 : 0;
  if (code === 3) {
    const padded = (packet[1] & 0x40) !== 0;
    if (padded) while (packet[offset++] === 255);
    if (packet[1] & 0x80) lengths = opusFrameCount(packet) - 1;
  }
  if (lengths > 0 && packet[offset] === 0) return -1;
  for (; lengths > 0; lengths--) offset += packet[offset] < 252 ? 1 : 2;
  return offset < packet.length ? offset : -1;
}

/**
 * How many of the frames just before this packet its FEC data can rebuild, or 0 if it has none. Given a packet with
 * none, libopus conceals without saying so.
 */
export function recoverableFrames(packet: Uint8Array): number {
  const frames = packetFrames(packet);
  if (frames === 0 || packet[0] >> 3 >= FIRST_CELT_CONFIG) return 0;
  const offset = firstFrameOffset(packet);
  if (offset < 0) return 0;
  const each = frames / opusFrameCount(packet);
  // A SILK header opens with one activity bit for each 20 ms, and then the FEC bit (RFC 6716, section 4.2.3).
  const activityBits = Math.ceil(each / SILK_FRAME);
  return packet[offset] & (0x80 >> activityBits) ? each : 0;
}
