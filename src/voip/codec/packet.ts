import { framesIn } from "../../platform/addon.ts";

const FIRST_CELT_CONFIG = 16;
const SILK_FRAME = 960;
const MOST_FRAME_BYTES = 1275;

/** Where a packet's first Opus frame lies, and how many there are. */
interface Framing {
  count: number;
  offset: number;
  bytes: number;
}

/** Returns nothing for a packet that breaks a rule of RFC 6716, sections 3.2 and 3.4. */
function readFraming(packet: Uint8Array): Framing | undefined {
  if (framesIn(packet) === 0) return undefined;
  const code = packet[0] & 3;
  const count = code === 3 ? packet[1] & 0x3f : Math.min(code + 1, 2);
  const hasLengths = code === 3 ? (packet[1] & 0x80) !== 0 : code === 2;
  let offset = code === 3 ? 2 : 1;
  let end = packet.length;
  for (let isPadded = code === 3 && (packet[1] & 0x40) !== 0; isPadded; offset++) {
    if (offset >= end) return undefined;
    isPadded = packet[offset] === 255;
    end -= Math.min(packet[offset], 254);
  }

  const lengths: number[] = [];
  while (hasLengths && lengths.length < count - 1) {
    const size = packet[offset] < 252 ? 1 : 2;
    if (offset + size > end) return undefined;
    lengths.push(size === 1 ? packet[offset] : packet[offset] + 4 * packet[offset + 1]);
    offset += size;
  }
  // The frames with no length of their own share what is left.
  const rest = lengths.reduce((left, length) => left - length, end - offset) / (count - lengths.length);
  if (rest < 0 || rest > MOST_FRAME_BYTES || !Number.isInteger(rest)) return undefined;
  return { count, offset, bytes: lengths[0] ?? rest };
}

/** How many frames an Opus packet decodes to, or 0 if it is malformed. */
export function packetFrames(packet: Uint8Array): number {
  return readFraming(packet) ? framesIn(packet) : 0;
}

/**
 * How many of the frames just before this packet its FEC data can rebuild, or 0 if it has none. Given a packet with
 * none, libopus conceals without saying so.
 */
export function recoverableFrames(packet: Uint8Array): number {
  const framing = readFraming(packet);
  // libopus takes a frame of one byte for an empty one.
  if (!framing || framing.bytes <= 1 || packet[0] >> 3 >= FIRST_CELT_CONFIG) return 0;
  const each = framesIn(packet) / framing.count;
  // A SILK header opens with one activity bit for each 20 ms, and then the FEC bit (RFC 6716, section 4.2.3).
  const activityBits = Math.ceil(each / SILK_FRAME);
  return packet[framing.offset] & (0x80 >> activityBits) ? each : 0;
}
