// The client's end of a WebRTC data channel. It is agreed on inside a session, and is then one more route to move to.
import { type Answer, CHANNEL, type Description, type Offer, readSdp, writeSdp } from "../../wire/webrtc.ts";
import { tickTime } from "../timing.ts";
import type { ClientTransport, ClientTransportEvents } from "../transport.ts";
import { packetOf, type Route } from "./path.ts";

/** A peer connection, which may be on another thread than its channel. */
export interface PeerCall {
  /** Rejects where there is no WebRTC, or its channels cannot leave the page. */
  readonly offer: Promise<Description>;
  accept(answer: Answer): Promise<void>;
  close(): void;
}

/** Makes a peer connection, and hands over its channel before the offer is ready. */
export type Dial = (takeChannel: (channel: RTCDataChannel) => void) => PeerCall;

/** For a thread that has peer connections. They are given no STUN or TURN server, since the relay can be reached. */
export function dialWith(create: () => RTCPeerConnection): Dial {
  return (takeChannel) => {
    let peer: RTCPeerConnection | undefined;
    async function offer(): Promise<Description> {
      peer = create();
      // A channel can be transferred only in the task that made it.
      takeChannel(peer.createDataChannel("tutti", { ...CHANNEL, ordered: false }));
      await peer.setLocalDescription(await peer.createOffer());
      return readSdp(peer.localDescription?.sdp ?? "");
    }
    return {
      offer: offer(),
      async accept(answer) {
        await peer?.setRemoteDescription({ type: "answer", sdp: writeSdp("answer", answer) });
        const added = answer.addresses.map(({ host, port }, index) => {
          const candidate = `candidate:${index + 1} 1 udp ${2 ** 30 - index} ${host} ${port} typ host`;
          return peer?.addIceCandidate({ candidate, sdpMid: "0" });
        });
        // Not every browser takes a name in place of an address.
        await Promise.allSettled(added);
      },
      close: () => peer?.close(),
    };
  };
}

/** It never reports a close, which would end the session. Silence makes the session move instead. */
function transportOver(channel: RTCDataChannel): ClientTransport {
  // A path that was left is still read while the next is being tried.
  const readers = new Set<ClientTransportEvents>();
  channel.binaryType = "arraybuffer";
  channel.onmessage = ({ data }) => {
    for (const reader of readers) reader.packet(packetOf(data));
  };
  return {
    schemes: ["webrtc"],
    connect(_url, events) {
      readers.add(events);
      return {
        send: (packet) => channel.readyState === "open" && channel.send(packet as Uint8Array<ArrayBuffer>),
        close: () => readers.delete(events),
        get backlog() {
          return channel.bufferedAmount;
        },
      };
    },
  };
}

/**
 * Milliseconds for a channel to open, which takes six round trips and a second for each lost packet. One that the
 * session cannot use is given as long, since a browser takes half a minute to call it dead.
 */
const PATIENCE = 10_000;

/** Milliseconds before a channel that failed is made again. The pause doubles each time, up to the longest. */
const FIRST_PAUSE = 1000;
const LONGEST_PAUSE = 120_000;

export interface DataChannelEvents {
  offer(offer: Offer): void;
  /** The channel has opened, or with no route has closed. */
  changed(route: Route | undefined): void;
}

/** Keeps a data channel open for one session, for as long as both ends can have one. */
export class DataChannelKeeper {
  readonly #dial: Dial;
  readonly #host: string;
  readonly #events: DataChannelEvents;
  #call: PeerCall | undefined;
  #url = "";
  #isOpen = false;
  #offers = 0;
  #pause = FIRST_PAUSE;
  /** By the ticker: when to dial, or to give up on a call. */
  #dueAt = 0;

  /** `host` is the one by which the session reached its relay, as a URL has it. */
  constructor(dial: Dial, host: string, events: DataChannelEvents) {
    this.#dial = dial;
    this.#host = host;
    this.#events = events;
  }

  /** While the session is on WebSocket or on the channel. `url` is that of its path. */
  tick(url: string): void {
    if (this.#isOpen && url === this.#url) {
      this.#dueAt = tickTime() + PATIENCE;
      this.#pause = FIRST_PAUSE;
    }
    if (tickTime() < this.#dueAt) return;
    if (this.#call) this.#retry(this.#call);
    else this.#begin();
  }

  takeAnswer(answer: Answer | null): void {
    const call = this.#call;
    if (!answer) this.close();
    else if (call && answer.number === this.#offers) {
      // A relay behind NAT may not know the address that has just led to it.
      const known = { host: this.#host.replace(/^\[|\]$/g, ""), port: answer.udpPort };
      this.#url = `webrtc://${this.#host}:${answer.udpPort}`;
      call.accept({ ...answer, addresses: [...answer.addresses, known] }).catch(() => this.#retry(call));
    }
  }

  close(): void {
    const call = this.#call;
    this.#call = undefined;
    this.#isOpen = false;
    this.#dueAt = Number.POSITIVE_INFINITY;
    call?.close();
  }

  #begin(): void {
    const number = ++this.#offers;
    const call: PeerCall = this.#dial((channel) => {
      channel.onopen = () => this.#call === call && this.#opened(channel);
      channel.onclose = () => this.#retry(call);
    });
    this.#call = call;
    this.#dueAt = tickTime() + PATIENCE;
    call.offer.then(
      (description) => this.#call === call && this.#events.offer({ ...description, number }),
      () => this.#call === call && this.close(),
    );
  }

  #opened(channel: RTCDataChannel): void {
    this.#isOpen = true;
    this.#dueAt = tickTime() + PATIENCE;
    this.#events.changed({ url: this.#url, transport: transportOver(channel) });
  }

  #retry(call: PeerCall): void {
    if (this.#call !== call) return;
    if (this.#isOpen) this.#events.changed(undefined);
    this.close();
    // Scattered, so that a relay's clients do not all come back in step.
    this.#dueAt = tickTime() + this.#pause * (0.5 + Math.random() / 2);
    this.#pause = Math.min(2 * this.#pause, LONGEST_PAUSE);
  }
}
