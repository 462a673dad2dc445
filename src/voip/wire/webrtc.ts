// How a client and its relay agree on a WebRTC data channel, inside their session. No SDP travels: each end writes the
// other's from three checked fields, so a client has no way to name an address for the relay to send to.

/** One end's ICE credentials, and the SHA-256 of its DTLS certificate. */
export interface Description {
  ufrag: string;
  password: string;
  fingerprint: string;
}

export interface Address {
  host: string;
  port: number;
}

/** From the client. It replaces any channel that the session has. */
export interface Offer extends Description {
  /** Counts the session's offers. */
  number: number;
}

/** From the relay. One that will never have a channel answers `null`, and one that is busy not at all. */
export interface Answer extends Offer {
  /** Where the relay believes that it can be reached. */
  addresses: Address[];
  /** Where it listens. A field named `port` would be transferred between threads. */
  udpPort: number;
}

/** Both ends make the channel alike, so that none has to be announced. */
export const CHANNEL = { negotiated: true, id: 0, maxRetransmits: 0 } as const;

const matches = (value: unknown, pattern: RegExp): boolean => typeof value === "string" && pattern.test(value);

/** Gives a copy with no other field, or nothing if any is malformed. */
export function readOffer(value: unknown): Offer | undefined {
  const { number, ufrag, password, fingerprint } = Object(value);
  const isSound =
    Number.isSafeInteger(number) &&
    matches(ufrag, /^[a-z\d+/]{4,64}$/i) &&
    matches(password, /^[a-z\d+/]{22,128}$/i) &&
    matches(fingerprint, /^[\da-f]{2}(:[\da-f]{2}){31}$/i);
  return isSound ? { number, ufrag, password, fingerprint } : undefined;
}

/** Of an end's own SDP. */
export function readSdp(sdp: string): Description {
  const field = (name: string): string => new RegExp(`^a=${name}(\\S+)`, "m").exec(sdp)?.[1] ?? "";
  return { ufrag: field("ice-ufrag:"), password: field("ice-pwd:"), fingerprint: field("fingerprint:sha-256 ") };
}

export function writeSdp(type: "offer" | "answer", { ufrag, password, fingerprint }: Description): string {
  return [
    ...["v=0", "o=- 0 0 IN IP4 0.0.0.0", "s=-", "t=0 0", "a=group:BUNDLE 0"],
    ...["m=application 9 UDP/DTLS/SCTP webrtc-datachannel", "c=IN IP4 0.0.0.0", "a=mid:0", "a=sctp-port:5000"],
    ...[`a=ice-ufrag:${ufrag}`, `a=ice-pwd:${password}`, `a=fingerprint:sha-256 ${fingerprint}`],
    `a=setup:${type === "offer" ? "actpass" : "active"}`,
    "",
  ].join("\r\n");
}
