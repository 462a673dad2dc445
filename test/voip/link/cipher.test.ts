import { createCipheriv, createHmac } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { nodeCrypto } from "../../../src/voip/link/node/crypto.ts";
import { webCrypto } from "../../../src/voip/link/web/connect.ts";
import { MAX_PAYLOAD_BYTES } from "../../../src/voip/wire/packets.ts";

/** As the protocol's page has it, with OpenSSL's own modes. */
function reference(keys: Uint8Array, counter: number, payload: Uint8Array) {
  const block = Buffer.alloc(16);
  block.writeUIntBE(counter, 6, 6);
  const encrypted = createCipheriv("aes-256-ctr", keys.subarray(0, 32), block).update(payload);
  const signed = Buffer.concat([Buffer.of(5), block.subarray(6, 12), encrypted]);
  return Buffer.concat([signed, createHmac("sha256", keys.subarray(32)).update(signed).digest().subarray(0, 16)]);
}

const bytes = (length: number) => fc.uint8Array({ minLength: length, maxLength: length });
const firstCounter = fc.constantFrom(100, 2 ** 31 - 5, 2 ** 32 - 5, 2 ** 47 + 1);
/** Mostly in order, so that key stream made ahead is used, outrun and gone back on. */
const step = fc.constantFrom(1, 1, 1, 1, 2, 3, 4, -1, -3);
const payload = fc
  .oneof(fc.constantFrom(1, 17, 192, 193, MAX_PAYLOAD_BYTES), fc.integer({ min: 1, max: 250 }))
  .chain(bytes);
const packets = fc.array(fc.record({ step, payload, flip: fc.nat() }), { minLength: 12, maxLength: 12 });

test.each([
  ["Node's", nodeCrypto],
  ["the web's", webCrypto],
])("%s cipher is AES-256-CTR and HMAC-SHA-256, and refuses a packet with any bit changed", async (_name, crypto) => {
  const property = fc.asyncProperty(
    bytes(64),
    bytes(64),
    firstCounter,
    packets,
    async (send, receive, first, packets) => {
      let counter = first;
      const cipher = await crypto.createCipher(send, receive);
      const open = (packet: Uint8Array) => new Promise((resolve) => cipher.open(packet, resolve));
      for (const { step, payload, flip } of packets) {
        counter += step;
        const sealed = await new Promise<Uint8Array>((resolve) => cipher.seal(counter, payload, resolve));
        expect(reference(send, counter, payload).equals(sealed)).toBe(true);
        const packet = reference(receive, counter, payload);
        expect(Buffer.from(payload).equals((await open(packet)) as Uint8Array)).toBe(true);
        packet[(flip >> 3) % packet.length] ^= 1 << (flip & 7);
        expect(await open(packet)).toBeUndefined();
      }
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 40 });
});
