// The process that holds a relay's data channels. It only passes sealed packets on, and has no key. `node-datachannel`
// keeps its state for a whole process, so it could not serve two relays' threads, or one that is terminated.
import { randomBytes } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { isIPv6 } from "node:net";
import type * as NodeDataChannel from "node-datachannel";
import { messageOf } from "../../../../platform/addon.ts";
import { die, importPackage, LastingFailure, serve } from "../../../../platform/node/addon.ts";
import { MAX_PACKET_BYTES } from "../../../wire/packets.ts";
import { type Address, type Answer, CHANNEL, type Offer, readSdp, writeSdp } from "../../../wire/webrtc.ts";
import { RateLimit } from "../../gateway/rate-limit.ts";
import { resolveHost } from "../addresses.ts";
import { type Batch, Outbox, type Setup } from "./messages.ts";

type Library = typeof NodeDataChannel;

/** Milliseconds for a channel to open. Its client gives up sooner. */
const PATIENCE = 15_000;

/** Milliseconds after which a packet that has waited for this process is not worth sending. */
const LONGEST_WAIT = 400;

/** Milliseconds for the relay's goodbyes to leave, once it has closed this process's input. */
const CLOSE_DELAY = 100;

/** Of each channel, each way. It holds a whole window of control messages. The library's own is 1 MiB. */
const BUFFER_BYTES = 64 << 10;

/**
 * SCTP takes each loss for congestion, and holds packets back as TCP does: with eight talkers and 2% loss, by 100 ms.
 * It has no switch for that, but its window is never less than one MTU. With one as large as the buffer, every message
 * leaves at once, as over UDP, and so in a packet of its own size.
 */
const MTU = BUFFER_BYTES - 1;

const outbox = new Outbox<Answer>((batch, written) => process.send?.(batch, undefined, {}, written), setImmediate);
const channels = new Map<number, Channel>();

class Channel {
  readonly #id: number;
  readonly #peer: NodeDataChannel.PeerConnection;
  readonly #channel: NodeDataChannel.DataChannel;
  /** Twice what a session may send. The library queues without a limit, so one who floods is cut off. */
  readonly #messages = new RateLimit(500, 1200);
  readonly #timer = setTimeout(() => this.close(), PATIENCE);

  constructor(id: number, peer: NodeDataChannel.PeerConnection) {
    this.#id = id;
    this.#peer = peer;
    this.#channel = peer.createDataChannel("tutti", { ...CHANNEL, unordered: true });
    this.#channel.onOpen(() => clearTimeout(this.#timer));
    this.#channel.onClosed(() => this.close());
    this.#channel.onMessage((message) => {
      if (this.#messages.take() && message instanceof Uint8Array) outbox.add(id, message);
      else this.close();
    });
    peer.onStateChange((state) => (state === "failed" || state === "closed") && this.close());
    // Nobody would read a second channel, and its messages would pile up.
    peer.onDataChannel(() => this.close());
  }

  /** With no candidates of the client's, the library sends only to where a request with these credentials came from. */
  async answer(offer: Offer, port: number, wanted: Address[]): Promise<void> {
    this.#peer.setRemoteDescription(writeSdp("offer", offer), "offer");
    // On a shared port the ufrag alone leads to a channel, and the library's own are short enough to guess.
    const [iceUfrag, icePwd] = [12, 18].map((bytes) => randomBytes(bytes).toString("base64"));
    this.#peer.setLocalDescription("answer", { iceUfrag, icePwd });
    const description = readSdp(this.#peer.localDescription()?.sdp ?? "");
    const resolved = await Promise.allSettled(wanted.map(({ host }) => resolveHost(host)));
    const addresses = resolved.flatMap((each, index) =>
      each.status === "fulfilled" ? { host: each.value, port: wanted[index].port || port } : [],
    );
    outbox.add(this.#id, { ...description, number: offer.number, addresses, udpPort: port });
  }

  send(packet: Uint8Array): void {
    try {
      // The library's own queue begins where the buffer ends, and what waits there would be stale.
      if (this.#channel.bufferedAmount() === 0) this.#channel.sendMessageBinary(packet);
    } catch {
      // It has just closed, and is about to say so.
    }
  }

  close(): void {
    if (!channels.delete(this.#id)) return;
    clearTimeout(this.#timer);
    this.#channel.close();
    this.#peer.close();
    outbox.add(this.#id, null);
  }
}

/** The library can neither choose a port nor say why it got none. */
async function findPort(address: string, wanted: number): Promise<number> {
  const socket = createSocket(isIPv6(address) ? "udp6" : "udp4");
  await once(socket.bind(wanted, address), "listening").catch((error: unknown) => {
    throw new LastingFailure(`${messageOf(error)}; give the relay a free UDP port for WebRTC`);
  });
  const { port } = socket.address();
  await once(socket.close(), "close");
  return port;
}

/** It holds the port while there is no channel, for as long as it is referred to. */
export let listener: NodeDataChannel.IceUdpMuxListener;

serve(async ({ host, port: wantedPort, addresses }: Setup) => {
  const library = await importPackage<Library>("node-datachannel");
  const bindAddress = await resolveHost(host);
  const port = await findPort(bindAddress, wantedPort);
  library.setSctpSettings({ sendBufferSize: BUFFER_BYTES, recvBufferSize: BUFFER_BYTES });
  listener = new library.IceUdpMuxListener(port, bindAddress);
  const config: NodeDataChannel.RtcConfig = {
    ...{ iceServers: [], enableIceUdpMux: true, bindAddress, portRangeBegin: port, portRangeEnd: port },
    ...{ disableAutoNegotiation: true, mtu: MTU, maxMessageSize: MAX_PACKET_BYTES },
  };
  process.on("message", ({ items, sentAt }: Batch<Offer>) => {
    const isFresh = Date.now() - sentAt < LONGEST_WAIT;
    for (const [id, content] of items) {
      if (content instanceof Uint8Array) {
        if (isFresh) channels.get(id)?.send(content);
      } else if (content) {
        const channel = new Channel(id, new library.PeerConnection("tutti", config));
        channels.set(id, channel);
        channel.answer(content, port, addresses).catch(() => channel.close());
      } else channels.get(id)?.close();
    }
    outbox.wait = [sentAt, Date.now()];
  });
  // A service manager signals the whole group, and the relay has yet to say goodbye through this process.
  process.on("SIGTERM", () => {});
  process.stdin.resume().on("end", () => setTimeout(die, CLOSE_DELAY));
  return { port };
});
