import { Socket as UdpSocket } from "node:dgram";
import { once } from "node:events";
import { connect, createServer, Server } from "node:net";
import tls from "node:tls";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { reachableAddresses, urlsOf } from "../../../src/voip/link/node/addresses.ts";
import { udpClient, udpRelay } from "../../../src/voip/link/node/udp.ts";
import { PendingConnections } from "../../../src/voip/link/node/websocket.ts";
import { writeHello } from "../../../src/voip/wire/packets.ts";
import { parseTicket } from "../../../src/voip/wire/ticket.ts";
import { available } from "../../support/requirements.ts";
import { makeCertificate } from "./certificate.ts";
import { frameOf, IN_CHANNEL, join, pass, portOf, simulateTime, startClient, startRelay, until } from "./support.ts";

async function listenTcp(onConnection = undefined) {
  const server = createServer(onConnection);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** A TCP hop whose way down can be held up, while it goes on reading as a roomy network would. */
async function startTcpHop(relayUrl: string) {
  const hop = { url: "", held: undefined as (() => void)[] | undefined, sockets: [] };
  const port = await listenTcp((client) => {
    const relay = connect(portOf(relayUrl), "127.0.0.1");
    for (const socket of [client, relay]) hop.sockets.push(socket.setNoDelay().on("error", () => {}));
    client.pipe(relay);
    relay.on("data", (bytes) => (hop.held ? hop.held.push(() => client.write(bytes)) : client.write(bytes)));
    relay.on("close", () => client.end());
  });
  hop.url = `ws://127.0.0.1:${port}/behind/a/proxy`;
  return hop;
}

async function openStranger(url: string) {
  const socket = new WebSocket(url);
  await once(socket, "open");
  return socket;
}

describe("addresses", () => {
  test("a relay binds to loopback unless told otherwise", async () => {
    const spies = [vi.spyOn(UdpSocket.prototype, "bind"), vi.spyOn(Server.prototype, "listen")];
    onTestFinished(() => void vi.restoreAllMocks());
    const { gateway } = await startRelay();
    const bound = spies.map(({ mock }) => mock.contexts.at(-1).address());
    expect(bound.map(({ address }) => address)).toEqual(["127.0.0.1", "127.0.0.1"]);
    expect(gateway.urls).toEqual([`udp://127.0.0.1:${bound[0].port}`, `ws://127.0.0.1:${bound[1].port}`]);
  });

  test.each(["udp", "ws"])("a host's name works over %s", async (scheme) => {
    const { gateway } = await startRelay({ listen: { host: "localhost" } });
    const client = await join(gateway.issueTicket("ann"), { schemes: [scheme] });
    expect(client.urls[0]).toMatch(`${scheme}://localhost:`);
  });

  test("a wildcard stands for the machine's addresses", () => {
    const loopback = { address: "127.0.0.1", family: "IPv4", internal: true };
    const card = [
      { address: "2001:db8::7", family: "IPv6", scopeid: 0 },
      { address: "fe80::7", family: "IPv6", scopeid: 2 },
      { address: "203.0.113.7", family: "IPv4" },
    ];
    expect(reachableAddresses("0.0.0.0", () => ({ loopback: [loopback], card }))).toEqual(["203.0.113.7"]);
    expect(reachableAddresses("::", () => ({ card }))).toEqual(["203.0.113.7", "2001:db8::7"]);
    expect(reachableAddresses("0.0.0.0", () => ({ loopback: [loopback] }))).toEqual(["127.0.0.1"]);
    expect(urlsOf("udp", "::1", 9)).toEqual(["udp://[::1]:9"]);
  });

  test.runIf(process.platform === "linux")(
    "a wildcard answers from the address that was sent to, and has its port to itself",
    async () => {
      const { gateway } = await startRelay({ host: "0.0.0.0", websocket: false });
      const port = portOf(gateway.urls[0]);
      for (const url of [`udp://127.0.0.2:${port}`, `udp://127.0.0.1:${port}`]) {
        expect((await join(gateway.issueTicket("ann", { urls: [url] }), { timeoutSeconds: 10 })).urls).toEqual([url]);
      }
      await expect(startRelay({ host: "0.0.0.0", websocket: false, port })).rejects.toThrow(/EADDRINUSE/);
      await gateway.close();
      await startRelay({ host: "127.0.0.2", websocket: false, port });
    },
  );

  test("publicUrls go into tickets in place of the relay's own", async () => {
    const publicUrls = ["udp://voice.example:4000", "wss://voice.example/relay"];
    const { gateway } = await startRelay({ publicUrls });
    expect(parseTicket(gateway.issueTicket("ann")).urls).toEqual(publicUrls);
  });

  test("a port that is taken is an error, and leaves the other transport unbound", async () => {
    const port = await listenTcp();
    await expect(startRelay({ listen: { port } })).rejects.toThrow(/EADDRINUSE/);
    await startRelay({ listen: { port, websocket: false } });
    await expect(startRelay({ listen: { port, websocket: false } })).rejects.toThrow(/EADDRINUSE/);
  });
});

test("a UDP client reads a relay's goodbye, though its own next packet is refused first", async () => {
  const log = [];
  let peer = null;
  const relay = await udpRelay("127.0.0.1", 0, () => {}).listen({
    packet: (from) => {
      peer = from;
    },
  });
  const client = await udpClient.connect(relay.urls[0], {
    packet: () => log.push("goodbye"),
    closed: () => log.push("refused"),
  });
  onTestFinished(() => void client.close());
  client.send(Uint8Array.of(1));
  await until(() => peer);
  // All before this thread next reads a socket.
  peer.send(Uint8Array.of(2));
  void relay.close();
  client.send(Uint8Array.of(3));
  await until(() => log.length === 2);
  expect(log).toEqual(["goodbye", "refused"]);
});

test("wrong options are named", async () => {
  const wrongs: [object, RegExp][] = [
    [{ listen: { port: 70_000 } }, /port must be/],
    [{ listen: { hots: "x" } }, /no "hots"/],
    [{ listen: { udp: false, websocket: false } }, /needs udp, websocket or/],
    [{ listen: { tls: { key: "key.pem", cert: "cert.pem" } } }, /contents, not the files' names/],
    [{ listen: { transports: [{}] } }, /transports\[0\]\.module/],
    [{ publicUrls: ["udp://voice.example"] }, /publicUrls\[0\] must be a URL/],
    [{ publicUrls: [] }, /from 1 to 32 URLs/],
    [{ secret: "short" }, /at least 16 bytes/],
    [{ maxClients: 0 }, /maxClients/],
  ];
  for (const [options, message] of wrongs) await expect(startRelay(options)).rejects.toThrow(message);
  const { gateway } = await startRelay();
  const { message } = await startClient(gateway.issueTicket("ann"), { schemes: ["wss"] }).end();
  expect(message).toMatch(/names udp:.*but this client can use wss$/);
});

describe("WebSocket", () => {
  test("a slow listener loses stale frames, keeps its control messages, and delays nobody", async () => {
    simulateTime();
    const { gateway, opened } = await startRelay();
    const hop = await startTcpHop(gateway.urls[1]);
    const slow = await join(gateway.issueTicket("slow", { urls: [hop.url] }));
    const quick = await join(gateway.issueTicket("quick"), { schemes: ["ws"] });
    let sequence = 0;
    const speak = async (frames: number) => {
      for (const end = sequence + frames; sequence < end; sequence++) {
        for (const session of opened) {
          session.queueFrame(1, frameOf(sequence), IN_CHANNEL);
          session.sendControl(sequence);
          session.flush();
        }
        await pass(15);
        expect(quick.frames.at(-1).sequence).toBe(sequence);
      }
    };
    await speak(20);
    hop.held = [];
    await speak(130);
    for (const write of hop.held.splice(0)) write();
    hop.held = undefined;
    await speak(20);

    const heard = slow.frames.map((frame) => frame.sequence);
    const late = heard.filter((each) => each >= 20 && each < 150);
    expect(15 * late.length).toBeLessThan(750);
    expect(heard.slice(-15)).toEqual(quick.frames.slice(-15).map((frame) => frame.sequence));
    expect(gateway.counters.staleFrames).toBe(170 - heard.length);
    expect([slow.controls, slow.interruptions]).toEqual([quick.controls, []]);
  });

  test("a client comes back after its socket is cut", async () => {
    const { gateway, closed } = await startRelay();
    const hop = await startTcpHop(gateway.urls[1]);
    const client = await join(gateway.issueTicket("ann", { urls: [hop.url] }));
    for (const socket of hop.sockets) socket.resetAndDestroy();
    await until(() => client.urls.length === 2);
    expect([client.interruptions, closed.length]).toEqual([["lost"], 1]);
  });

  test("empty, text and oversized messages are counted, and a stranger's flood ends its socket", async () => {
    const { gateway, dropped } = await startRelay();
    const [sloppy, flooding] = [await openStranger(gateway.urls[1]), await openStranger(gateway.urls[1])];
    for (const message of [new Uint8Array(), "hello", new Uint8Array(1201)]) sloppy.send(message);
    await once(sloppy, "close");
    expect(dropped).toMatchObject({ empty: 1, malformed: 1, oversized: 1 });
    for (let count = 0; count < 65; count++) flooding.send(writeHello(new Uint8Array(16)));
    await once(flooding, "close");
    expect(dropped.tooFrequent).toBe(1);
  });

  test("connections that show no ticket are closed after 10 s, and a client's is not", async () => {
    simulateTime();
    const { gateway } = await startRelay();
    const client = await join(gateway.issueTicket("ann"), { schemes: ["ws"] });
    const mute = connect(portOf(gateway.urls[1]), "127.0.0.1").resume();
    const upgraded = await openStranger(gateway.urls[1]);
    await pass(9000);
    expect([mute.closed, upgraded.readyState]).toEqual([false, WebSocket.OPEN]);
    await pass(1500);
    expect([mute.closed, upgraded.readyState, client.interruptions]).toEqual([true, WebSocket.CLOSED, []]);
  });

  test("when too many wait, the oldest gives way", async () => {
    const lobby = new PendingConnections(2);
    onTestFinished(() => lobby.close());
    const entered = [];
    const port = await listenTcp((socket) => {
      entered.push(socket);
      lobby.enter(socket);
    });
    for (let count = 0; count < 3; count++) connect(port, "127.0.0.1").resume();
    await until(() => entered.length === 3);
    expect(entered.map(({ destroyed }) => destroyed)).toEqual([true, false, false]);
  });

  test.skipIf(!available("openssl"))("with TLS it serves wss, to clients that trust its certificate", async () => {
    simulateTime();
    const certificate = makeCertificate();
    const { gateway, opened } = await startRelay({ listen: { udp: false, tls: structuredClone(certificate) } });
    const doubter = startClient(gateway.issueTicket("bob"), { timeoutSeconds: 3 });
    expect((await doubter.end()).message).toMatch(/self.signed certificate/);

    const connectTls = tls.connect;
    vi.spyOn(tls, "connect").mockImplementation((options) => connectTls({ ...options, ca: certificate.cert }));
    onTestFinished(() => void vi.restoreAllMocks());
    const client = await join(gateway.issueTicket("ann"));
    await pass(10_500);
    expect([opened[0].transport, client.urls, client.interruptions]).toEqual(["wss", gateway.urls, []]);
  });
});

describe("a game's own transport", () => {
  const module = new URL("./fixtures/channel-transport.mjs", import.meta.url).href;

  test("is loaded by its URL at both ends, and tried first by clients that have it", async () => {
    const transports = [{ module, options: { name: "lobby" } }];
    const relay = await startRelay({ listen: { transports } });
    const client = await join(relay.gateway.issueTicket("ann"), { transports });
    client.connection.sendFrame(frameOf(1));
    relay.opened[0].sendControl("welcome");
    await until(() => relay.frames.length && client.controls.length);
    expect([client.urls, relay.frames, client.controls]).toEqual([["channel://lobby"], [frameOf(1)], ["welcome"]]);
    expect((await join(relay.gateway.issueTicket("bob"))).urls[0]).toMatch(/^udp:/);
  });

  test("that cannot be loaded is named in the error", async () => {
    const empty = [{ module: new URL("./certificate.ts", import.meta.url).href }];
    await expect(startRelay({ transports: empty })).rejects.toMatchObject({
      code: "module-failed",
      message: expect.stringMatching(/certificate.ts could not be loaded: its default export is not a function/),
    });
    const { gateway } = await startRelay();
    const { message } = await startClient(gateway.issueTicket("ann"), { transports: [{ module: `${module}x` }] }).end();
    expect(message).toMatch(/channel-transport.mjsx could not be loaded/);
  });

  test("that throws on sending ends only that session, and not from within the call", async () => {
    let broken = false;
    const wrap = (peer) => ({ address: peer.address, send: (packet) => (broken ? null.send() : peer.send(packet)) });
    const over = (udp) => (events) =>
      udp.listen({ ...events, packet: (peer, packet) => events.packet(wrap(peer), packet) });
    const relay = await startRelay({ wrap: ([udp]) => [{ listen: over(udp) }] });
    await join(relay.gateway.issueTicket("ann"));
    broken = true;
    relay.opened[0].queueFrame(1, frameOf(1), IN_CHANNEL);
    relay.opened[0].flush();
    expect(relay.closed).toEqual([]);
    expect(await until(() => relay.closed[0])).toEqual(["ann", "lost"]);
  });
});
