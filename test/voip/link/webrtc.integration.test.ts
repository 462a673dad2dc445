import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openConnection } from "../../../src/voip/link/node/connect.ts";
import { presentWait } from "../../../src/voip/link/node/webrtc/messages.ts";
import { addressesToOffer } from "../../../src/voip/link/node/webrtc/relay.ts";
import { nodeDial } from "./node-dial.ts";
import { bindUdp, frameOf, IN_CHANNEL, join, portOf, startHop, startRelay, until } from "./support.ts";

const joinAsBrowser = (ticket: string, dial = nodeDial) =>
  join(ticket, { schemes: ["ws", "webrtc"] }, (options, events) => openConnection(options, events, dial));

const isOn = (scheme: string, { connection }, session) =>
  connection.url?.startsWith(`${scheme}:`) && session.transport === scheme;

/** Sends a frame each way at every look, until the condition holds. Gives how many. */
async function talkUntil(client, session, condition, from = 0) {
  let sequence = from;
  let sentAt = 0;
  await until(() => {
    if (performance.now() - sentAt < 15) return false;
    sentAt = performance.now();
    client.connection.sendFrame(frameOf(sequence));
    session.queueFrame(1, frameOf(sequence++), IN_CHANNEL);
    session.flush();
    return condition(sequence);
  });
  return sequence;
}

const sequencesOf = (frames) => frames.map(({ sequence }) => sequence).sort((a, b) => a - b);

test("speech starts on WebSocket and moves to a data channel with no frame lost, which then carries the goodbye", async () => {
  const relay = await startRelay();
  const client = await joinAsBrowser(relay.gateway.issueTicket("ann"));
  const [session] = relay.opened;
  expect(session.transport).toBe("ws");
  const moved = await talkUntil(client, session, () => isOn("webrtc", client, session));
  const count = await talkUntil(client, session, (sent) => !session.spare && sent > moved + 10, moved);
  await until(() => relay.frames.length >= count && client.frames.length >= count);
  const all = Array.from({ length: count }, (_, index) => index);
  expect([sequencesOf(relay.frames), sequencesOf(client.frames)]).toEqual([all, all]);
  expect([client.urls.length, client.controls, relay.controls, relay.warnings]).toEqual([1, [], [], []]);
  await client.connection.close();
  expect(await until(() => relay.closed[0])).toEqual(["ann", "left"]);
});

/** A client on its data channel, which runs through a hop. */
async function joinThroughHop() {
  const relay = await startRelay();
  const hops = [];
  const client = await joinAsBrowser(relay.gateway.issueTicket("ann"), (takeChannel) => {
    const call = nodeDial(takeChannel);
    async function accept(answer) {
      hops.push(await startHop(`udp://127.0.0.1:${answer.udpPort}`));
      await call.accept({ ...answer, addresses: [{ host: "127.0.0.1", port: portOf(hops.at(-1).url) }] });
    }
    return { ...call, accept };
  });
  const [session] = relay.opened;
  await until(() => isOn("webrtc", client, session) && !session.spare);
  return { relay, client, session, hops };
}

test("a lost packet is not sent again and holds up no other, while control messages all come", async () => {
  const { relay, client, session, hops } = await joinThroughHop();
  // Only packets with a frame are this long.
  const counts = { up: 0, down: 0 };
  hops[0].route = (packet, deliver, direction) => (packet.length < 600 || ++counts[direction] !== 3) && deliver();
  for (let sequence = 0; sequence < 12; sequence++) {
    session.sendControl(sequence);
    client.connection.sendControl(sequence);
    client.connection.sendFrame(frameOf(sequence, 600));
    session.queueFrame(1, frameOf(sequence, 600), IN_CHANNEL);
    session.flush();
    await until(() => counts.up > sequence && counts.down > sequence);
  }
  await until(() => [relay, client].every(({ frames, controls }) => frames.length >= 11 && controls.length === 12));
  const all = Array.from({ length: 12 }, (_, index) => index);
  for (const { frames, controls } of [relay, client]) {
    expect([frames.map(({ sequence }) => sequence), controls]).toEqual([all.toSpliced(2, 1), all]);
  }
});

test("a channel that goes silent gives way to WebSocket in the same session, and is used again when it is back", async () => {
  const { relay, client, session, hops } = await joinThroughHop();
  hops[0].route = () => {};
  const back = await talkUntil(client, session, () => isOn("ws", client, session));
  const isHeard = (from: number) => [relay, client].every(({ frames }) => frames.at(-1)?.sequence > from);
  const heard = await talkUntil(client, session, () => isHeard(back), back);
  hops[0].route = (_packet, deliver) => deliver();
  const again = await talkUntil(client, session, () => isOn("webrtc", client, session), heard);
  await talkUntil(client, session, () => isHeard(again), again);
  expect([relay.opened.length, client.interruptions]).toEqual([1, []]);
});

test.runIf(process.platform === "linux")(
  "channels share one port, and when their process dies, sessions carry on and get new ones",
  async () => {
    const relay = await startRelay();
    const clients = [];
    for (const id of ["ann", "bob"]) clients.push(await joinAsBrowser(relay.gateway.issueTicket(id)));
    const areOn = (scheme: string) => clients.every((client, i) => isOn(scheme, client, relay.opened[i]));
    await until(() => areOn("webrtc"));
    expect(clients[0].connection.url).toBe(clients[1].connection.url);

    const children = readFileSync("/proc/thread-self/children", "utf8").trim().split(" ");
    const own = children.filter((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("webrtc/process.js"));
    expect(own).toHaveLength(1);
    process.kill(Number(own[0]), "SIGKILL");
    await until(() => areOn("ws"));
    await until(() => areOn("webrtc"));
    expect([relay.closed, relay.warnings]).toEqual([[], [expect.stringMatching(/back on WebSocket.*SIGKILL/)]]);
  },
);

/** Joins, and resolves once the client has let go of its peer connection. */
async function joinInVain(relay, id: string) {
  let isClosed = false;
  const client = await joinAsBrowser(relay.gateway.issueTicket(id), (takeChannel) => {
    const call = nodeDial(takeChannel);
    const close = () => {
      isClosed = true;
      call.close();
    };
    return { ...call, close };
  });
  await until(() => isClosed);
  return client.connection.url;
}

test("a relay whose usual port is taken says so once, and one that was asked for that port does not start", async () => {
  const webrtcPort = (await bindUdp()).address().port;
  await expect(startRelay({ webrtcPort })).rejects.toThrow(/EADDRINUSE.*free UDP port/);
  // Another test may have the port that goes with it.
  const start = async (taken: number) =>
    startRelay({ port: taken - 1000 }).catch(async () => start((await bindUdp()).address().port));
  const relay = await start(webrtcPort);
  for (const id of ["ann", "bob"]) expect(await joinInVain(relay, id)).toMatch(/^ws:/);
  expect(relay.warnings).toEqual([expect.stringMatching(/^Browsers stay on WebSocket.*EADDRINUSE/)]);
});

test.each([{ webrtc: false }, { udp: false }])("with %o browsers stay on WebSocket, unwarned", async (options) => {
  const relay = await startRelay(options);
  expect([await joinInVain(relay, "ann"), relay.warnings]).toEqual([expect.stringMatching(/^ws:/), []]);
});

test("one slow batch counts as a wait only for a moment", () => {
  expect([1060, 1200, 1300].map((now) => presentWait([1000, 1060], now))).toEqual([60, 60, 0]);
});

const OFFER = { number: 1, ufrag: "abcd", password: "p".repeat(22), fingerprint: Array(32).fill("AB").join(":") };

test("a malformed or too frequent offer is dropped, and a port that nobody reaches is warned of once", async () => {
  const relay = await startRelay({ webrtc: true });
  const { connection } = await join(relay.gateway.issueTicket("ann"), { schemes: ["ws"] });
  const wrong = [null, "v=0", { ...OFFER, ufrag: "abcd\r\na=candidate:1" }, { ...OFFER, fingerprint: "AB" }];
  for (const offer of wrong) connection.sendControl({ offer });
  for (let number = 1; number <= 14; number++) connection.sendControl({ offer: { ...OFFER, number } });
  connection.sendControl("done");
  await until(() => relay.controls.length);
  expect(relay.dropped).toMatchObject({ malformed: 4, tooFrequent: 4 });
  expect(relay.warnings).toEqual([expect.stringMatching(/none has reached UDP port \d+ of 127.0.0.1/)]);
});

test.each([
  [undefined, [{ host: "10.0.0.1", port: 0 }]],
  [["wss://proxy.example/voice"], [{ host: "proxy.example", port: 0 }]],
  [["udp://a.example:7400", "wss://proxy.example"], [{ host: "a.example", port: 0 }]],
  [["udp://a.example:7400", "webrtc://b.example:9000"], [{ host: "b.example", port: 9000 }]],
])("with the public URLs %j a browser is offered %j", (urls, addresses) => {
  expect(addressesToOffer("10.0.0.1", urls)).toEqual(addresses);
});

test.each([
  [{ webrtc: true, websocket: false }, /begins over WebSocket/],
  [{ webrtc: false, webrtcPort: 9000 }, /turned off/],
  [{ webrtc: false, publicUrls: ["webrtc://a.example:9000"] }, /turned off/],
  [{ port: 9000, webrtcPort: 9000 }, /must differ/],
])("%j is refused", async (options, message) => {
  await expect(startRelay(options)).rejects.toThrow(message);
});
