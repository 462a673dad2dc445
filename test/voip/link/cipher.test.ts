import { createCipheriv } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { nodeCrypto } from "../../../src/voip/link/node/crypto.ts";
import { webCrypto } from "../../../src/voip/link/web/connect.ts";
import { MAX_PAYLOAD_BYTES } from "../../../src/voip/wire/packets.ts";

/** As the protocol's page has it. */
function reference(key: Uint8Array, counter: number, payload: Uint8Array) {
  const nonce = Buffer.alloc(12);
  nonce.writeUIntBE(counter, 6, 6);
  const cipher = createCipheriv("aes-256-gcm", key, nonce);
  return Buffer.concat([Buffer.of(5), nonce.subarray(6), cipher.update(payload), cipher.final(), cipher.getAuthTag()]);
}

const bytes = (length: number) => fc.uint8Array({ minLength: length, maxLength: length });
const counter = fc.constantFrom(0, 100, 2 ** 31, 2 ** 32 + 1, 2 ** 47 + 1);
const payload = fc.oneof(fc.constantFrom(1, 17, MAX_PAYLOAD_BYTES), fc.integer({ min: 1, max: 250 })).chain(bytes);

test.each([
  ["Node's", nodeCrypto],
  ["the web's", webCrypto],
])("%s cipher is AES-256-GCM, and refuses a packet with any bit after its type changed", async (_name, crypto) => {
  const property = fc.asyncProperty(
    bytes(32),
    bytes(32),
    counter,
    payload,
    fc.nat(),
    async (send, receive, counter, payload, flip) => {
      const cipher = await crypto.createCipher(send, receive);
      const open = (packet: Uint8Array) => new Promise((resolve) => cipher.open(packet, resolve));
      // A session writes its next bundle over the payload at once.
      const reused = payload.slice();
      const sealed = new Promise<Uint8Array>((resolve) => cipher.seal(counter, reused, resolve));
      reused.fill(0);
      expect(reference(send, counter, payload).equals(await sealed)).toBe(true);
      const packet = reference(receive, counter, payload);
      expect(Buffer.from(payload).equals((await open(packet)) as Uint8Array)).toBe(true);
      packet[1 + ((flip >> 3) % (packet.length - 1))] ^= 1 << (flip & 7);
      expect(await open(packet)).toBeUndefined();
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 200 });
});
