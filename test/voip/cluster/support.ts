import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import { SECRET } from "../link/support.ts";
import { frameOf, openRelay, until, untilTrue } from "../relay/support.ts";
import { startNats } from "./nats.ts";

export async function openNats(args?: string[]) {
  const nats = await startNats(args);
  onTestFinished(nats.kill);
  return nats;
}

export async function openMember(servers: string[], cluster = {}, options = {}) {
  const relay = await openRelay({ secret: SECRET, cluster: { servers, ...cluster }, ...options });
  relay.on("warning", () => {});
  return relay;
}

/** A way to a NATS server that can be cut and mended. */
export async function openCable(url: string) {
  const sockets = new Set<Socket>();
  let whole = true;
  const server = createServer((near) => {
    if (!whole) return void near.destroy();
    const far = connect(Number(new URL(url).port), "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  function cut() {
    whole = false;
    for (const socket of sockets) socket.destroy();
  }
  onTestFinished(() => {
    cut();
    server.close();
  });
  const mend = () => {
    whole = true;
  };
  return { url: `nats://127.0.0.1:${(server.address() as AddressInfo).port}`, cut, mend };
}

let sequence = 1;

/** Talks until the listener has heard one of these frames, and gives that. */
export async function untilHeard(talker, listener) {
  const first = sequence;
  const timer = setInterval(() => talker.connection.sendFrame(frameOf(sequence++)), 20);
  onTestFinished(() => clearInterval(timer));
  const frame = await until(() => listener.frames.find((frame) => frame.sequence >= first));
  clearInterval(timer);
  return frame;
}

export const statusOf = async (relay, player: string) => (await relay.players()).find(({ id }) => id === player);

export const untilStatus = (relay, player: string, name: string, value: unknown) =>
  untilTrue(async () => (await statusOf(relay, player))?.[name] === value);
