// A transport only carries packets, whole, of at most 1,200 bytes. It may lose, repeat and reorder them, and need not
// hide them: the handshake, encryption and retransmission lie above it.
import { messageOf, schema as s, TuttiError } from "../../platform/addon.ts";
import type { Answer, Offer } from "../wire/webrtc.ts";

/** One end of a path for packets. */
export interface PacketSocket {
  /** Must not block, or call the transport's events before it returns. The transport may keep `packet`. */
  send(packet: Uint8Array): void;
  /** Lets go of the path, after trying to deliver what was sent. */
  close(): void;
  /** Bytes that were sent and have not left yet. While they pile up, frames are dropped instead of sent. */
  readonly backlog?: number;
}

/** What a client's transport tells the voip thread. */
export interface ClientTransportEvents {
  /** The receiver may keep `packet`. */
  packet(packet: Uint8Array): void;
  /** The path failed or closed. A transport that cannot tell need not call it. */
  closed(error?: unknown): void;
}

/** The client's end of a transport. It runs on the voip thread. */
export interface ClientTransport {
  /** The schemes of the URLs that it reaches, such as "udp". */
  readonly schemes: readonly string[];
  /** Packets sent before the path is open may be dropped. */
  connect(url: string, events: ClientTransportEvents): PacketSocket | Promise<PacketSocket>;
}

/** A client as the relay's end of a transport sees it. It may be a new object for each packet. */
export interface Peer extends PacketSocket {
  /** The same for all packets of one path, and different for any other path of this transport. */
  readonly address: string;
  /** Called when the client has shown a good ticket. A transport with connections should close those that never do. */
  admitted?(): void;
}

/** What a relay's transport tells the relay. */
export interface RelayTransportEvents {
  /** The receiver may keep `packet`. */
  packet(peer: Peer, packet: Uint8Array): void;
  /** The path closed. A transport that cannot tell need not call it. */
  closed(peer: Peer): void;
  /** Counts a packet that the transport itself refused. */
  dropped(why: "oversized" | "malformed" | "tooFrequent"): void;
}

/** A relay's transport, once it listens. */
export interface TransportListener {
  /** Where clients reach it. They go into tickets. */
  readonly urls: readonly string[];
  /** @internal Is told the URLs of each ticket, which may name it by an address that it does not know. */
  reachedAt?(urls: readonly string[]): void;
  /** @internal Opens a path for a client that has a session. A transport that has this is named in no ticket. */
  answer?(offer: Offer, reply: (answer: Answer | null) => void): Peer | undefined;
  /** @internal Milliseconds that its latest packets waited for another process to send them. */
  readonly sendWait?: number;
  /** @internal For the connections to come. */
  setTls?(tls: { key: string; cert: string; passphrase?: string }): void;
  close(): void | Promise<void>;
}

/** The relay's end of a transport. It runs in the relay's worker. */
export interface RelayTransport {
  /** Whether it queues packets for a slow client, as TCP does. If so, a client that falls behind is sent no frames. */
  readonly queues?: boolean;
  listen(events: RelayTransportEvents): TransportListener | Promise<TransportListener>;
}

/**
 * A game's own transport, named so that another thread can load it. The module's default export is a function from
 * `options` to a `ClientTransport` or a `RelayTransport`, or to a promise of one.
 */
export interface TransportModule {
  /** An absolute URL. */
  module: string | URL;
  /** Anything that `postMessage` can copy. */
  options?: unknown;
}

/** Loads a game's own transport on this thread. `method` is the one that its end must have. */
export async function loadTransport<Transport>(
  { module, options }: TransportModule,
  method: keyof Transport & string,
  importer: (url: string) => Promise<object>,
): Promise<Transport> {
  try {
    const { default: create } = (await importer(String(module))) as { default?: unknown };
    if (typeof create !== "function") throw new Error("its default export is not a function");
    const transport: Transport | undefined = await create(options);
    if (typeof transport?.[method] !== "function") throw new Error(`its default export gave nothing with ${method}()`);
    return transport;
  } catch (cause) {
    const message = `The transport ${String(module).slice(0, 200)} could not be loaded: ${messageOf(cause)}`;
    throw new TuttiError("module-failed", message, { cause });
  }
}

function canPost(value: unknown): boolean {
  try {
    structuredClone(value);
    return true;
  } catch {
    return false;
  }
}

/** The `transports` option of both ends. It is a function, so that a worker's bundle can leave the schemas out. */
export function transportModules(): s.Schema<readonly TransportModule[], TransportModule[]> {
  const module = s.convert(s.where(s.url("an absolute URL"), "an absolute URL", URL.canParse), String);
  return s.list(
    s.options({ module, options: s.optional(s.custom("what postMessage can copy, with no functions", canPost)) }),
  );
}
