/** Both ends must speak the same one. Any change to a packet's layout or meaning raises it. */
export const PROTOCOL_VERSION = 1;

/** Fits the smallest IPv6 path, with room for a tunnel's headers. */
export const MAX_PACKET_BYTES = 1200;

/** 120 ms at 64 kbit/s, or 20 ms at 384. With the longest header, a frame still fits one packet. */
export const MAX_OPUS_BYTES = 960;

/** The most channels, and the most loudspeakers, that one frame can name. */
export const MAX_FRAME_NUMBERS = 16;

/** In UTF-16 code units. A player's id travels inside the handshake's packet. */
export const MAX_PLAYER_ID_LENGTH = 128;

/** Of one control message, as JSON in UTF-8. */
export const MAX_CONTROL_BYTES_TO_CLIENT = 1 << 20;
export const MAX_CONTROL_BYTES_TO_RELAY = 1 << 14;

/** In UTF-16 code units. What the game says with a kick travels in one packet, and more is cut off. */
export const MAX_DETAIL_LENGTH = 400;
