// A client that goes through the handshake a packet at a time, and can break any rule.
import { Identity } from "../../../src/voip/link/client/handshake.ts";
import { nodeCrypto } from "../../../src/voip/link/node/crypto.ts";
import { ByteWriter } from "../../../src/voip/wire/bytes.ts";
import { FRAME } from "../../../src/voip/wire/chunks.ts";
import { writeTalkerFrame } from "../../../src/voip/wire/frames.ts";
import { CHALLENGE, REFUSAL, readHandshake, SEALED, writeHello } from "../../../src/voip/wire/packets.ts";
import { parseTicket } from "../../../src/voip/wire/ticket.ts";
import { bindUdp, portOf, settle, until } from "./support.ts";

export const identityOf = (ticket: string, keyPair = nodeCrypto.createKeyPair()) =>
  new Identity(nodeCrypto, keyPair, parseTicket(ticket).credential);

export function framePayload(...frames) {
  const writer = new ByteWriter(2000);
  for (const frame of frames) {
    writer.byte(FRAME);
    writeTalkerFrame(writer, frame);
  }
  return writer.written();
}

export async function openRawClient(gateway) {
  const socket = await bindUdp();
  const received: Buffer[] = [];
  socket.on("message", (packet) => received.push(packet));
  const send = (packet: Uint8Array) => socket.send(packet, portOf(gateway.urls[0]), "127.0.0.1");

  async function ask(packet: Uint8Array, ...types: number[]) {
    const start = received.length;
    send(packet);
    return until(() => received.slice(start).find((answer) => types.includes(answer[0])));
  }

  /** Gets a challenge, and makes the request without sending it. */
  async function prepare(identity: Identity) {
    const nonce = nodeCrypto.random(16);
    return identity.prepare(nonce, readHandshake(CHALLENGE, await ask(writeHello(nonce), CHALLENGE)));
  }

  return {
    address: `127.0.0.1:${socket.address().port}`,
    received,
    send,
    ask,
    prepare,
    /** Resolves when the relay has read them all. In batches, so that no socket's buffer overflows. */
    async deliver(packets: Uint8Array[]) {
      for (let start = 0; start < packets.length; start += 32) {
        const batch = packets.slice(start, start + 32);
        const expected = gateway.counters.packetsIn + batch.length;
        for (const packet of batch) send(packet);
        while (gateway.counters.packetsIn < expected) await settle(1);
      }
      await settle();
    },
    async refusalOf(identity: Identity) {
      const { request, openRefusal } = await prepare(identity);
      return openRefusal(readHandshake(REFUSAL, await ask(request, REFUSAL)));
    },
    /** Gives a function that seals a payload for the relay. */
    async enter(identity: Identity) {
      const { request, cipher, mover } = await prepare(identity);
      await ask(request, SEALED);
      let next = 0;
      const seal = (payload: Uint8Array, counter = next++) => {
        let sealed: Uint8Array;
        cipher.seal(counter, payload, (packet) => {
          sealed = packet;
        });
        return sealed;
      };
      return Object.assign(seal, { mover });
    },
  };
}
