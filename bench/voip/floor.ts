// The floor: a relay's packets on bare sockets, with one AES-GCM each and nothing else. One process is each end.
import { createCipheriv, createDecipheriv, createSecretKey, randomBytes } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { PeerConnection } from "node-datachannel";
import { CHANNEL, readSdp, writeSdp } from "../../src/voip/wire/webrtc.ts";
import type { Scheme } from "./clients.ts";
import { dial } from "./dial.ts";
import { every, serve, watchCpu } from "./helper.ts";

const HOST = "127.0.0.1";
const TAG_BYTES = 16;

/** Of one direction, in a second. */
export interface Traffic {
  packets: number;
  bytes: number;
}

type Send = (packet: Buffer) => void;

/** A transport with nothing on top. `listen` is told of each client by the time of its first packet, and gives the port. */
interface BareTransport {
  listen(accept: (send: Send) => void, receive: Send): Promise<number>;
  connect(port: number): Promise<Send>;
}

/** Node's own lookup would put off each packet to a later tick. */
const udpSocket = () => createSocket({ type: "udp4", lookup: (name, _options, done) => done(null, name, 4) });

const readJson = async (socket: Socket) => JSON.parse(String(await once(socket, "data")));

/** One that is not referred to would be collected, and close. */
const peerConnections: unknown[] = [];

const TRANSPORTS = {
  udp: {
    async listen(accept, receive) {
      const socket = udpSocket().on("message", (packet, { port }) => {
        if (packet.length === 1) accept((answer) => socket.send(answer, port, HOST));
        else receive(packet);
      });
      await new Promise<void>((resolve) => socket.bind(0, HOST, resolve));
      socket.setRecvBufferSize(4 << 20);
      return socket.address().port;
    },
    async connect(port) {
      const socket = udpSocket().on("message", () => {});
      await new Promise<void>((resolve) => socket.connect(port, HOST, resolve));
      socket.send(Buffer.of(0));
      return (packet) => socket.send(packet);
    },
  },

  // Plain TCP, so that WebSocket's framing counts against the relay.
  ws: {
    async listen(accept, receive) {
      const server = createServer({ noDelay: true }, (socket) => {
        socket.on("data", receive).on("error", () => {});
        accept((packet) => socket.write(packet));
      });
      await once(server.listen(0, HOST), "listening");
      return (server.address() as AddressInfo).port;
    },
    async connect(port) {
      const onread = { buffer: Buffer.alloc(4096), callback: () => true };
      const socket = connect({ host: HOST, port, noDelay: true, onread }).on("error", () => {});
      await once(socket, "connect");
      return (packet) => socket.write(packet);
    },
  },

  // In this process, on one shared port. The offer and its answer pass over TCP.
  webrtc: {
    async listen(accept, receive) {
      const server = createServer(async (socket) => {
        const shared = { enableIceUdpMux: true, bindAddress: HOST, portRangeBegin: port, portRangeEnd: port };
        const peer = new PeerConnection("floor", { iceServers: [], disableAutoNegotiation: true, ...shared });
        const channel = peer.createDataChannel("floor", { ...CHANNEL, unordered: true });
        peerConnections.push(peer);
        channel.onOpen(() => accept((packet) => channel.sendMessageBinary(packet)));
        channel.onMessage((packet) => receive(packet as Buffer));
        peer.setRemoteDescription(writeSdp("offer", await readJson(socket)), "offer");
        peer.setLocalDescription("answer", { iceUfrag: randomBytes(8).toString("hex"), icePwd: "0".repeat(24) });
        socket.end(
          JSON.stringify({ ...readSdp(peer.localDescription()?.sdp ?? ""), addresses: [{ host: HOST, port }] }),
        );
      });
      await once(server.listen(0, HOST), "listening");
      const { port } = server.address() as AddressInfo;
      return port;
    },
    connect: (port) =>
      new Promise<Send>((resolve, reject) => {
        const call = dial((channel) => {
          channel.onopen = () => resolve((packet) => channel.send(packet as Buffer<ArrayBuffer>));
        });
        peerConnections.push(call);
        const socket = connect(port, HOST);
        void call.offer.then((offer) => socket.write(JSON.stringify(offer)));
        readJson(socket).then(call.accept).catch(reject);
      }),
  },
} satisfies Record<Scheme, BareTransport>;

const peers: Send[] = [];
const nonce = Buffer.alloc(12);
/** All that comes up is one packet under one key, since the floor has no sessions to tell senders apart by. */
const upKey = createSecretKey(Buffer.alloc(32));
let sent = 0;

function seal(key: typeof upKey, payload: Buffer): Buffer {
  const cipher = createCipheriv("aes-256-gcm", key, nonce);
  return Buffer.concat([cipher.update(payload), cipher.final(), cipher.getAuthTag()]);
}

function open(packet: Buffer): void {
  const decipher = createDecipheriv("aes-256-gcm", upKey, nonce).setAuthTag(packet.subarray(-TAG_BYTES));
  decipher.update(packet.subarray(0, -TAG_BYTES));
  try {
    decipher.final();
  } catch {
    // TCP has joined two packets.
  }
}

/** Sends to each peer in turn, in steps of so many milliseconds. What it has no time for is left out. */
function pace({ packets, bytes }: Traffic, step: number, packetFor: (payload: Buffer, peer: number) => Buffer): void {
  const payload = randomBytes(Math.round(bytes / packets) - TAG_BYTES);
  let owed = 0;
  every(step, (_count, lateness) => {
    if (lateness > 20) return;
    for (owed += (packets * step) / 1000; owed >= 1; owed--) {
      const peer = sent++ % peers.length;
      peers[peer](packetFor(payload, peer));
    }
  });
}

const api = {
  listen: (scheme: Scheme) => TRANSPORTS[scheme].listen((send) => peers.push(send), open),

  async connect(scheme: Scheme, port: number, count: number) {
    peers.push(...(await Promise.all(Array.from({ length: count }, () => TRANSPORTS[scheme].connect(port)))));
    // From here on, no packet wakes this process.
    every(1, () => {});
  },

  /** In runs of 5 ms, as the relay does. */
  sendDown(traffic: Traffic) {
    const keys = peers.map(() => createSecretKey(randomBytes(32)));
    pace(traffic, 5, (payload, peer) => seal(keys[peer], payload));
  },

  sendUp(traffic: Traffic) {
    let packet: Buffer | undefined;
    pace(traffic, 1, (payload) => (packet ??= seal(upKey, payload)));
  },

  /** Gives the share of a core that the traffic takes. If it fell behind, that is scaled up to the rate. */
  async measure({ packets }: Traffic, seconds: number) {
    const [cpu, before, start] = [watchCpu(), sent, performance.now()];
    await sleep(1000 * seconds);
    return (cpu() * packets * (performance.now() - start)) / 1000 / (sent - before);
  },
};

export type Floor = typeof api;
serve(api);
