// The product's connection on a cheaper cipher and WebSocket, so that one core can play more clients than a relay can serve.
import { createCipheriv, randomBytes } from "node:crypto";
import { connect } from "node:net";
import { Connection } from "../../dist/voip/link/client/connection.js";
import { nodeCrypto } from "../../dist/voip/link/node/crypto.js";
import { udpClient } from "../../dist/voip/link/node/udp.js";
import type { Dial } from "../../src/voip/link/client/data-channel.ts";
import type { ConnectionEvents, ConnectionOptions } from "../../src/voip/link/connection-types.ts";
import type { PacketCipher } from "../../src/voip/link/keys.ts";
import type { ClientTransport } from "../../src/voip/link/transport.ts";
import { FRAME } from "../../src/voip/wire/chunks.ts";
import { counterOf, MAX_PACKET_BYTES, SEALED, SEALED_HEADER_BYTES, TAG_BYTES } from "../../src/voip/wire/packets.ts";

const BLOCK_BYTES = 16;
const POSITION_BYTES = 12;

/** The frames that came, and that no connection was shown. */
export const skimmed = { frames: 0 };

/** GCM's counter blocks: a nonce, and a count from 2. */
const blocks = new Uint8Array(MAX_PACKET_BYTES);
const blockFields = new DataView(blocks.buffer);
for (let at = 0; at < blocks.length; at += BLOCK_BYTES) blockFields.setUint32(at + 12, 2 + at / BLOCK_BYTES);

/** Where the varint that begins at `at` ends, in a packet whose key stream is given. */
function skipVarint(packet: Uint8Array, stream: Uint8Array, at: number): number {
  let end = at;
  while ((packet[SEALED_HEADER_BYTES + end] ^ stream[end++]) >= 128);
  return end;
}

/**
 * Counts a bundle's frames, and decrypts only the last and what follows it. It knows only frames that are heard in range
 * and have under 128 bytes of Opus. It checks no tag, which spares a native object: never do this outside a benchmark.
 */
function skimmingCipher(sendKey: Uint8Array, receiveKey: Uint8Array): PacketCipher {
  const aes = createCipheriv("aes-256-ecb", receiveKey, null);
  const { seal, settle } = nodeCrypto.createCipher(sendKey, receiveKey);
  return {
    seal,
    settle,
    open(packet, done) {
      const counter = counterOf(packet);
      const length = packet.length - SEALED_HEADER_BYTES - TAG_BYTES;
      let end = 0;
      for (; end < length; end += BLOCK_BYTES) blockFields.setUint32(end + 8, counter);
      const stream = aes.update(blocks.subarray(0, end));
      let start = 0;
      for (let at = 0; at < length && (packet[SEALED_HEADER_BYTES + at] ^ stream[at]) === FRAME; ) {
        if (at > 0) skimmed.frames++;
        start = at;
        // The kind, the talker, the flags, the sequence, the sample position and the amplitude.
        at = skipVarint(packet, stream, at + 1) + 1;
        at = skipVarint(packet, stream, skipVarint(packet, stream, at)) + 1;
        at += 1 + (packet[SEALED_HEADER_BYTES + at] ^ stream[at]) + POSITION_BYTES;
      }
      for (let at = start; at < length; at++) stream[at] ^= packet[SEALED_HEADER_BYTES + at];
      done(new Uint8Array(stream.buffer, stream.byteOffset + start, length - start), counter);
    },
  };
}

const readBuffer = Buffer.alloc(1 << 16);
const NOTHING = Buffer.alloc(0);

/** Whole binary messages on a bare TCP socket. */
const bareWebSocket: ClientTransport = {
  schemes: ["ws"],
  connect: (url, events) =>
    new Promise((resolve) => {
      const { hostname, port } = new URL(url);
      let [rest, isOpen, hasSession] = [NOTHING, false, false];
      function read(count: number): boolean {
        const bytes = rest.length > 0 ? Buffer.concat([rest, readBuffer.subarray(0, count)]) : readBuffer;
        const end = rest.length + count;
        // The relay says nothing after its upgrade until it is spoken to.
        let at = isOpen ? 0 : end;
        if (!isOpen) resolve({ send, close: () => socket.destroy() });
        isOpen = true;
        while (at + 4 <= end) {
          const isLong = bytes[at + 1] === 126;
          const start = at + (isLong ? 4 : 2);
          const next = start + (isLong ? bytes.readUInt16BE(at + 2) : bytes[at + 1]);
          if (next > end) break;
          const packet = new Uint8Array(bytes.buffer, bytes.byteOffset + start, next - start);
          // A sealed packet is opened at once, where the handshake keeps its packets for later.
          events.packet(hasSession && packet[0] === SEALED ? packet : packet.slice());
          hasSession ||= packet[0] === SEALED;
          at = next;
        }
        rest = at < end ? Buffer.from(bytes.subarray(at, end)) : NOTHING;
        return true;
      }
      function send(packet: Uint8Array): void {
        const { length } = packet;
        const header = length < 126 ? [0x82, 0x80 | length] : [0x82, 0x80 | 126, length >> 8, length & 255];
        // A mask of zeros would spare the relay its unmasking.
        const message = Buffer.allocUnsafe(header.length + 4 + length).fill(1);
        message.set(header);
        for (let at = 0; at < length; at++) message[header.length + 4 + at] ^= packet[at];
        socket.write(message);
      }
      const onread = { buffer: readBuffer, callback: read };
      const socket = connect({ host: hostname, port: Number(port), noDelay: true, onread });
      socket.on("error", events.closed);
      socket.write(
        `GET / HTTP/1.1\r\nHost: ${hostname}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n` +
          `Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ${randomBytes(16).toString("base64")}\r\n\r\n`,
      );
    }),
};

const crypto = { ...nodeCrypto, createCipher: skimmingCipher };
const transports = [udpClient, bareWebSocket];

export function openCheapConnection(options: ConnectionOptions, events: ConnectionEvents, dial: Dial): Connection {
  return new Connection(options, events, { crypto, transports, importer: (url) => import(url), dial });
}
