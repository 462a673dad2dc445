import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { buildSync } from "esbuild";
import { createRelay } from "tutti-audio/voip/relay";
import { expect, test } from "vitest";
import { MASK_2D, MASK_3D, MASK_SPEAKER } from "../../../src/voip/wire/frames.ts";
import { available } from "../../support/requirements.ts";
import { makeCertificate, serves } from "../link/certificate.ts";
import { join, portOf, SECRET, startClient } from "../link/support.ts";
import { expectBlockToLoseNothing } from "./blocked.ts";
import { at } from "./router.ts";
import { enter, frameOf, logOf, openRelay, until, untilRouted, untilTrue } from "./support.ts";

test("a frame goes once to each listener, with all its flags, over UDP and WebSocket", async () => {
  const relay = await openRelay();
  expect(relay.urls.map((url) => new URL(url).hostname)).toEqual(["127.0.0.1", "127.0.0.1"]);
  const loudspeakers = [{ position: at(5) }, { position: at(300) }];
  const ann = await enter(relay, "ann", { channels: ["red"], position: at(0), loudspeakers });
  const bob = await enter(relay, "bob", { channels: ["red"], position: at(2) }, { schemes: ["ws"] });
  const cy = await enter(relay, "cy", { position: at(310) });
  await enter(relay, "di", { channels: ["red"], position: at(1), room: "elsewhere" });
  ann.connection.sendFrame(frameOf(0));
  await until(() => bob.frames.length && cy.frames.length);

  const { number } = cy
    .notices()
    .find(({ type }) => type === "room")
    .talkers.find(({ id }) => id === "ann");
  expect(bob.frames).toMatchObject([{ talker: number, mask: MASK_2D | MASK_3D | MASK_SPEAKER, loudspeakers: [0] }]);
  expect(cy.frames).toMatchObject([{ mask: MASK_SPEAKER, loudspeakers: [1], opus: frameOf(0).opus }]);
  expect(await relay.stats()).toMatchObject({ connected: 4, rooms: 2, framesRelayed: 1, recipientsPerFrame: 2 });
  expect((await relay.players())[1]).toMatchObject({ id: "bob", state: "connected", transport: "ws" });
});

test("a blocked game thread holds up no connection, no first word and no recording", async () => {
  await expectBlockToLoseNothing(await openRelay());
});

test("the server sees each change of speaking, even of a muted player whom the others do not see", async () => {
  const relay = await openRelay();
  const log = logOf(relay);
  const bob = await enter(relay, "bob", { channels: ["red"] });
  const ann = await enter(relay, "ann", { channels: ["red"], muted: true });
  ann.connection.sendControl({ type: "speaking", speaking: "yes" });
  ann.speak(true);
  ann.speak(true);
  await until(() => relay.isSpeaking("ann"));
  await ann.connection.close();
  await until(() => log.includes("ann left") && bob.notices().some(({ type }) => type === "left"));
  expect(log).toEqual(["bob joined", "ann joined", "ann speaks", "ann stops", "ann left"]);
  expect(bob.notices().map(({ type }) => type)).not.toContain("speaking");
});

test("a kick tells the client why, voids a waiting ticket and keeps a mute, which remove forgets", async () => {
  const relay = await openRelay();
  const ann = await enter(relay, "ann", { muted: true });
  const spare = await relay.admit("ann");
  relay.kick("ann", "<b>too loud</b>");
  expect(await ann.end()).toMatchObject({ reason: "revoked", detail: "<b>too loud</b>" });
  expect(await startClient(spare).end()).toMatchObject({ reason: "revoked" });
  await enter(relay, "ann");
  expect(await relay.players()).toMatchObject([{ state: "connected", muted: true }]);
  relay.remove("ann");
  expect(await relay.players()).toEqual([]);
});

test("a new visit inherits no right from an old one, keeps a mute, and keeps the updates that were made for it", async () => {
  const relay = await openRelay();
  const stateOf = async (id: string) => (await relay.players()).find((player) => player.id === id);
  const red = await enter(relay, "red", { room: "hall", channels: ["red"], position: at(5000) });
  const first = await enter(relay, "ann", { room: "hall", spectator: true, muted: true, channels: ["red"] });
  relay.update("ann", { range: 9000 });
  // It must reach the relay during her visit, and her goodbye takes another way there.
  await relay.players();
  await first.connection.close();
  await untilTrue(async () => (await stateOf("ann")).state === "absent");
  relay.update("ann", { room: "hall" });
  await relay.players();
  const second = await enter(relay, "ann", { position: at(0) });
  expect(await stateOf("ann")).toMatchObject({ room: "hall", channels: [], muted: true });
  await until(() => red.notices().some(({ talker }) => talker?.id === "ann"));
  relay.update("ann", { muted: false });
  await relay.players();
  for (const { connection } of [red, second]) connection.sendFrame(frameOf(0));
  await untilRouted(relay, 2);
  expect(await relay.stats()).toMatchObject({ framesRelayed: 0, framesUnheard: 2 });

  // Her client is still connected, as one that has just crashed seems to be.
  relay.update("ann", { channels: ["blue"] });
  await relay.admit("ann");
  expect(await stateOf("ann")).toMatchObject({ room: "default", channels: ["blue"] });
});

test("after a restart, updates let nobody in, the game is told whom to admit, and no old ticket works", async () => {
  const first = await openRelay({ secret: SECRET });
  const ann = await enter(first, "ann", { room: "hall", muted: true });
  const used = await first.admit("cheat");
  await join(used);
  first.kick("cheat");
  await first.close();
  const relay = await openRelay({ secret: SECRET, port: portOf(first.urls[0]) });
  const log = logOf(relay);
  for (const id of ["ann", "cheat"]) relay.update(id, { position: at(0) });
  expect(await until(() => log[0])).toMatch(/^warning: admission-needed: "ann" is back/);
  expect(await relay.players()).toMatchObject([{ state: "waiting" }, { state: "absent" }]);
  await relay.admit("cheat");
  expect(await startClient(used).end()).toMatchObject({ reason: "invalid", message: expect.stringMatching(/restart/) });

  relay.on("waiting", ({ player }) => relay.admit(player, { room: "hall", muted: true }));
  await until(() => ann.notices().filter(({ type }) => type === "room").length === 2);
  expect((await relay.players())[0]).toMatchObject({ state: "connected", room: "hall", muted: true });
});

test("process.exit() does not abort while datagrams wait for a relay that is in a microtask", () => {
  const transport = `import { createSocket } from "node:dgram";
    export default () => ({ listen() {
      const socket = createSocket({ type: "udp4", lookup: (name, _, done) => done(null, name, 4) });
      const send = () => socket.send("x", socket.address().port, "127.0.0.1");
      socket.bind(0, "127.0.0.1", () => [1, 2, 3].forEach(send)).on("message", () => {
        send();
        queueMicrotask(() => { for (const end = Date.now() + 2; Date.now() < end; ); });
      });
      return { urls: ["own://here"], close() {} };
    } })`;
  const script = `import { createRelay } from "tutti-audio/voip/relay";
    await createRelay({ transports: [{ module: ${JSON.stringify(`data:text/javascript,${encodeURIComponent(transport)}`)} }] });
    setTimeout(() => process.exit(3), 100);`;
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", script], { timeout: 60_000 });
  expect([status, String(stderr)]).toEqual([3, ""]);
});

test("a position that is not finite keeps the last, warns once, and lets the other settings through", async () => {
  const relay = await openRelay();
  const log = logOf(relay);
  const ann = await enter(relay, "ann", { position: at(1), muted: true });
  const bob = await enter(relay, "bob", { position: at(2) });
  const mutable = at(4);
  relay.update("ann", { position: mutable });
  mutable.x = Number.NaN;
  relay.update("ann", { position: mutable, muted: false });
  relay.update("ann", { loudspeakers: [{ position: mutable }] });
  await relay.players();
  ann.connection.sendFrame(frameOf(0));
  await untilRouted(relay, 1);
  expect(await until(() => bob.frames[0])).toMatchObject({ mask: MASK_3D, position: at(4) });
  expect(log.filter((line) => line.startsWith("warning"))).toEqual([
    expect.stringMatching(/bad-value: .*"ann" is not finite/),
  ]);
});

test("wrong arguments are named", async () => {
  const relay = await openRelay();
  expect(() => relay.update("ann", { chanels: [] } as never)).toThrow(/no "chanels"/);
  expect(() => relay.update("ann", { channels: "red" } as never)).toThrow(/channels must be an array/);
  expect(() => relay.update("ann", { position: [1, 2, 3] } as never)).toThrow(/position must be/);
  expect(() => relay.update(7 as never, {})).toThrow(/player must be/);
  expect(() => relay.update("ann", undefined)).toThrow(/settings must be an object/);
  expect(() => relay.on("talk" as never, () => {})).toThrow(/event must be one of/);
  await expect(relay.admit("x".repeat(129))).rejects.toThrow(/at most 128/);
  await expect(relay.admit("ann", {}, { expiresIn: -1 })).rejects.toThrow(/expiresIn must be/);
  await expect(relay.listen(() => {}, { players: "ann" } as never)).rejects.toThrow(/filter.players/);
  expect(await relay.players()).toEqual([]);
  await expect(createRelay({ maxTalkers: 0 })).rejects.toThrow(/maxTalkers/);
  await expect(createRelay({ port: 70_000 })).rejects.toThrow(RangeError);
  await expect(createRelay({ secret: "short" })).rejects.toThrow(/secret must have at least 16 bytes/);
  await expect(createRelay({ port: portOf(relay.urls[0]) })).rejects.toMatchObject({ code: "connection-failed" });
});

test.runIf(available("openssl"))("setTls serves a new certificate, and a wrong pair changes nothing", async () => {
  const [old, renewed] = [makeCertificate(), makeCertificate()];
  await expect((await openRelay()).setTls(old)).rejects.toThrow(/started with tls/);
  const relay = await openRelay({ tls: old, udp: false });
  for (const key of [renewed.key, ""]) await expect(relay.setTls({ ...old, key })).rejects.toThrow(/matching key/);
  expect(await serves(relay.urls[0], old.cert)).toBe(true);
  await relay.setTls(renewed);
  expect([await serves(relay.urls[0], old.cert), await serves(relay.urls[0], renewed.cert)]).toEqual([false, true]);
  await relay.close();
  await expect(relay.setTls(old)).rejects.toMatchObject({ code: "closed" });
});

test("closing tells the clients, frees the port and ends with no error", async () => {
  const relay = await openRelay();
  const log = logOf(relay);
  relay.on("error", (error) => log.push(`error ${error}`));
  relay.ended.then(() => log.push("ended"));
  const ann = await enter(relay, "ann");
  const asked = relay.stats();
  await Promise.all([relay.close(), relay.close()]);
  expect(log).toEqual(["ann joined", "ann left", "ended"]);
  expect((await asked).connected).toBe(1);
  expect(await until(() => ann.interruptions[0])).toBe("shutdown");
  relay.update("ann", { muted: true });
  await expect(relay.admit("ann")).rejects.toMatchObject({ code: "closed" });
  expect((await openRelay({ port: portOf(relay.urls[0]) })).urls).toEqual(relay.urls);
});

test("a relay whose thread dies says so, and fails what was asked", async () => {
  const source = `export default () => ({ listen() {
    new BroadcastChannel("crash").onmessage = () => { throw new Error("boom"); };
    return { urls: ["own://here"], close() {} };
  } })`;
  const relay = await openRelay({ transports: [{ module: `data:text/javascript,${encodeURIComponent(source)}` }] });
  expect(relay.urls[0]).toBe("own://here");
  const failure = new Promise((resolve) => relay.on("error", resolve));
  const channel = new BroadcastChannel("crash");
  channel.postMessage("now");
  channel.close();
  expect(await failure).toMatchObject({ code: "connection-failed", message: expect.stringContaining("boom") });
  await relay.ended;
  await expect(relay.stats()).rejects.toMatchObject({ code: "closed" });
});

test("a transport's module may be a URL, and its options must be fit to post", async () => {
  const source = `export default ({ url }) => ({ listen: () => ({ urls: [url], close() {} }) })`;
  const module = new URL(`data:text/javascript,${encodeURIComponent(source)}`);
  const relay = await openRelay({ transports: [{ module, options: { url: "own://there" } }] });
  expect(relay.urls[0]).toBe("own://there");
  await expect(openRelay({ transports: [{ module, options: () => {} }] })).rejects.toThrow(/^transports\[0\].options/);
});

test("a process ends by itself once its relay is closed", () => {
  const script = `import { createRelay } from "tutti-audio/voip/relay";
    const relay = await createRelay();
    await relay.listen(() => {});
    await relay.close();
    console.log("closed");`;
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", script]).toString()).toBe("closed\n");
});

test.runIf(process.platform === "linux")("the system knows the threads by name", async () => {
  await (await openRelay()).listen(() => {});
  const names = readdirSync("/proc/self/task").map((task) => readFileSync(`/proc/self/task/${task}/comm`, "utf8"));
  expect(names).toEqual(expect.arrayContaining(["tutti-relay\n", "tutti-recorder\n"]));
});

test("the relay does not import the mixer", () => {
  const entryPoints = ["index", "threads/relay", "threads/recorder"].map((name) => `src/voip/relay/${name}.ts`);
  const options = { bundle: true, platform: "node", format: "esm", packages: "external", write: false } as const;
  const files = Object.keys(buildSync({ ...options, entryPoints, outdir: "unused", metafile: true }).metafile.inputs);
  expect(files).toContain("src/voip/relay/routing/router.ts");
  expect(files.filter((file) => /^src\/(render|director|submix|sources|effects|control\/mixer)/.test(file))).toEqual(
    [],
  );
});
