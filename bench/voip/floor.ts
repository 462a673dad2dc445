// The floor: one AES-GCM and one UDP send for each packet, and nothing else.
import { createCipheriv, createSecretKey, randomBytes } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { everyMillisecond, serve, watchCpu } from "./helper.ts";

const TAG_BYTES = 16;

const api = {
  /** Gives the share of a core that this rate takes. If it fell behind, that is scaled up to the rate. */
  async send(ports: number[], packetsASecond: number, packetBytes: number, seconds: number) {
    const socket = createSocket("udp4");
    await once(socket.bind(0, "127.0.0.1"), "listening");
    const [key, nonce, payload] = [
      createSecretKey(randomBytes(32)),
      Buffer.alloc(12),
      randomBytes(packetBytes - TAG_BYTES),
    ];
    let [sent, owed] = [0, 0];
    everyMillisecond((_count, lateness) => {
      if (lateness > 20) return;
      for (owed += packetsASecond / 1000; owed >= 1; owed--) {
        nonce.writeUInt32BE(sent);
        const cipher = createCipheriv("aes-256-gcm", key, nonce);
        const packet = Buffer.concat([cipher.update(payload), cipher.final(), cipher.getAuthTag()]);
        socket.send(packet, ports[sent++ % ports.length], "127.0.0.1");
      }
    });
    await sleep(1000);
    const [cpu, before, start] = [watchCpu(), sent, performance.now()];
    await sleep(1000 * seconds);
    return (cpu() * packetsASecond * (performance.now() - start)) / 1000 / (sent - before);
  },
};

export type Floor = typeof api;
serve(api);
