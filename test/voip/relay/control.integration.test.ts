import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { serveControl } from "../../../dist/voip/relay/control/server.js";
import { enter, openRelay, until } from "./support.ts";

const token = "0123456789abcdef";

async function serve(options = {}) {
  const relay = await openRelay(options);
  const server = await serveControl(relay, { host: "127.0.0.1", port: 0, token });
  onTestFinished(() => server.close());
  const open = (path: string, bearer = token) =>
    new WebSocket(server.url.replace("http", "ws") + path, { headers: { authorization: `Bearer ${bearer}` } });
  return { relay, url: server.url, open };
}

test("a plain WebSocket is greeted, answered and told of events, and outlives junk", async () => {
  const { relay, open } = await serve();
  const ann = await enter(relay, "ann");
  await relay.stats();
  const reports = [];
  const socket = open("/v1/control").on("message", (text) => reports.push(...JSON.parse(text)));
  await once(socket, "open");
  socket.send(Uint8Array.of(0xff, 0));
  socket.send(JSON.stringify({ type: "update", player: "ann", settings: { muted: true } }));
  socket.send(JSON.stringify([{ type: "players", id: 1 }]));
  await until(() => reports.length === 3);
  ann.speak(true);
  await until(() => reports.length === 4);
  expect(reports).toMatchObject([
    { type: "hello", present: [{ player: "ann", speaking: false }] },
    { type: "reply", error: { message: expect.stringContaining("JSON") } },
    { type: "reply", id: 1, result: [{ id: "ann", muted: true }] },
    { type: "speaking", player: "ann", speaking: true },
  ]);
});

test("an admission takes nothing from an update of the last visit that arrives with it, but for a mute", async () => {
  const { relay, url } = await serve();
  const commands = [
    { type: "update", player: "ann", settings: { channels: ["red"], muted: true }, ofVisit: true },
    { type: "update", player: "ann", settings: { room: "next" } },
    { type: "admit", player: "ann" },
  ];
  const headers = { authorization: `Bearer ${token}` };
  await fetch(`${url}/v1/control`, { method: "POST", headers, body: JSON.stringify(commands) });
  expect(await relay.players()).toMatchObject([{ room: "next", channels: [], muted: true }]);
});

test("the feed of everybody's speech needs the token and a filter", async () => {
  const { open } = await serve();
  expect((await once(open("/v1/feed", "guess"), "error"))[0].message).toContain("401");
  const socket = open("/v1/feed").on("open", () => socket.send("[]"));
  expect((await once(socket, "close"))[0]).toBe(1008);
});

test("the health check fails while the relay's thread is stuck, and the stall is counted", async () => {
  const source = `export default (flag) => ({ listen() {
    new BroadcastChannel("stick").onmessage = () => { flag[1] = 1; Atomics.wait(flag, 0, 0); };
    return { urls: ["own://here"], close() {} };
  } })`;
  const flag = new Int32Array(new SharedArrayBuffer(8));
  const { url } = await serve({
    transports: [{ module: `data:text/javascript,${encodeURIComponent(source)}`, options: flag }],
  });
  const channel = new BroadcastChannel("stick");
  channel.postMessage("now");
  channel.close();
  await until(() => Atomics.load(flag, 1));
  expect((await fetch(`${url}/health`)).status).toBe(503);
  Atomics.store(flag, 0, 1);
  Atomics.notify(flag, 0);
  expect((await fetch(`${url}/health`)).status).toBe(200);
  expect(await (await fetch(`${url}/metrics`)).text()).toMatch(/stalls_total\{thread="relay"\} [1-9]/);
});
