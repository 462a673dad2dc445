import { once } from "node:events";
import { appendFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectRelay, createRelay } from "tutti-audio/voip/relay";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { serveControl } from "../../../dist/voip/relay/control/server.js";
import { available } from "../../support/requirements.ts";
import { openCable, openMember, openNats, untilHeard, untilStatus } from "../cluster/support.ts";
import { portOf, SECRET, startClient } from "../link/support.ts";
import { enter, frameOf, openRelay, scratchFolder, until, untilRouted, untilTrue } from "./support.ts";

const RED = { channels: ["red"] };
const token = "0123456789abcdef";
const muteOf = (client) => client.notices().findLast(({ type }) => type === "serverMute").mute;

test("a mute holds against a client that ignores it, through remove and a new visit, until it ends by itself", async () => {
  const relay = await openRelay();
  const [first, bob] = [await enter(relay, "ann", RED), await enter(relay, "bob", RED)];
  relay.mute("ann", { reason: "spam" });
  expect(await until(() => muteOf(first))).toEqual({ reason: "spam" });
  relay.remove("ann");
  const ann = await enter(relay, "ann", { ...RED, muted: false });
  expect(muteOf(ann)).toEqual({ reason: "spam" });
  ann.connection.sendFrame(frameOf(0));
  await untilRouted(relay, 1);
  expect(await relay.stats()).toMatchObject({ framesRelayed: 0, framesUnheard: 1 });

  const end = Date.now() / 1000 + 0.3;
  relay.mute("ann", { until: end });
  await untilHeard(ann, bob);
  expect(Date.now() / 1000).toBeGreaterThanOrEqual(end);
  await until(() => !muteOf(ann));
  expect(await relay.sanctions()).toEqual([]);
});

test("a ban kicks with its reason, voids unused tickets, and refuses admission until it is lifted or over", async () => {
  const relay = await openRelay();
  const ann = await enter(relay, "ann");
  const spare = await relay.admit("ann");
  relay.ban("ann", { reason: "slurs" });
  expect(await ann.end()).toMatchObject({ reason: "revoked", detail: "slurs" });
  relay.remove("ann");
  await expect(relay.admit("ann")).rejects.toMatchObject({ name: "TuttiError", code: "banned" });
  expect(await relay.sanctions()).toEqual([{ player: "ann", kind: "ban", reason: "slurs" }]);
  relay.unban("ann");
  expect((await startClient(spare).end()).reason).toBe("revoked");
  await enter(relay, "ann");
  relay.ban("ann", { seconds: 0.2 });
  await untilTrue(() => relay.admit("ann").then(Boolean, () => false));
});

test("wrong arguments are refused by name", async () => {
  const relay = await openRelay();
  expect(() => relay.mute("ann", { until: Date.now() })).toThrow(/^until .* not milliseconds/);
  expect(() => relay.mute("ann", { seconds: 1, until: 1 })).toThrow(/not both/);
  expect(() => relay.ban("ann", { seconds: Number.NaN })).toThrow(/^seconds/);
  expect(() => relay.ban("ann", { minutes: 5 })).toThrow(/minutes/);
  expect(() => relay.update("ann", { channels: [{ name: "red", talk: false }] })).toThrow(/channels/);
  expect(await relay.sanctions()).toEqual([]);
});

test("a file keeps them through a restart and a write that was cut short, and a file of anything else is left alone", async () => {
  const sanctionsFile = join(scratchFolder(), "sanctions.jsonl");
  const reason = 'a "quote"\nand }';
  const first = await createRelay({ sanctionsFile });
  first.mute("ann", { until: 1e10, reason });
  first.ban("bob");
  first.ban("cy");
  first.unban("cy");
  await first.close();
  // As the first release that had the file wrote a record.
  appendFileSync(
    sanctionsFile,
    '{"player":"dee","kind":"ban","until":9e9,"reason":"old","stamp":1.7e12}\r\n{"player":"e',
  );

  const second = await openRelay({ sanctionsFile });
  expect(await second.sanctions()).toEqual([
    { player: "ann", kind: "mute", until: 1e10, reason },
    { player: "bob", kind: "ban" },
    { player: "dee", kind: "ban", until: 9e9, reason: "old" },
  ]);
  expect(muteOf(await enter(second, "ann"))).toEqual({ until: 1e10, reason });
  if (process.platform !== "win32") expect(statSync(sanctionsFile).mode & 0o077).toBe(0);
  await second.close();

  for (const text of [
    "my notes\n",
    '{"player":"ann" "kind":"ban","stamp":1}\n',
    '{"player":"ann,"kind":"ban","stamp":1}\n',
    '{"player":"ann","kind":"ban","stamp":1},\n',
    '{"player":"ann","kind":"jail","stamp":1}',
  ]) {
    writeFileSync(sanctionsFile, text);
    const message = expect.stringContaining("line 1");
    await expect(createRelay({ sanctionsFile })).rejects.toMatchObject({ code: "write-failed", message });
    expect(readFileSync(sanctionsFile, "utf8")).toBe(text);
  }
});

test("a line that was cut short is skipped, though its id or its reason has a brace", async () => {
  const sanctionsFile = join(scratchFolder(), "sanctions.jsonl");
  const line = JSON.stringify({ player: "{3f2a-77}", kind: "ban", reason: 'said "}" \\ :}', stamp: 1 });
  const cuts = Array.from(line, (_, length) => line.slice(0, length)).filter((cut) => !cut.trim().endsWith("}"));
  writeFileSync(sanctionsFile, [...cuts, '{"player":"bob","kind":"ban","stamp":1}'].join("\n"));
  expect(await (await openRelay({ sanctionsFile })).sanctions()).toEqual([{ player: "bob", kind: "ban" }]);
});

test("connectRelay refuses a relay from before mutes and bans, which would keep none", async () => {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => void server.close());
  const hello = { type: "hello", instance: "old", urls: [], time: 0, present: [] };
  server.on("connection", (socket) => socket.send(JSON.stringify([hello])));
  await once(server, "listening");
  await expect(connectRelay(`http://127.0.0.1:${server.address().port}`, { token })).rejects.toMatchObject({
    code: "connection-failed",
    message: expect.stringContaining("version"),
  });
});

test("connectRelay tells a restarted relay of them, also of those that another server posted or lifted", async () => {
  async function start(ports = [0, 0]) {
    const relay = await openRelay({ secret: SECRET, port: ports[0] });
    const control = await serveControl(relay, { host: "127.0.0.1", port: ports[1], token });
    onTestFinished(() => control.close());
    return { relay, control, ports: [relay.urls[0], control.url].map(portOf) };
  }
  const before = await start();
  const game = await connectRelay(before.control.url, { token });
  onTestFinished(() => game.close());
  game.on("warning", () => {});
  const ann = await enter(game, "ann", RED);
  game.ban("cy");
  await game.players();
  const commands = [
    { type: "mute", player: "ann", reason: "spam" },
    { type: "ban", player: "bob" },
    { type: "unban", player: "cy" },
    { type: "admit", player: "bob" },
  ];
  const request = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(commands) };
  const replies = await (await fetch(`${before.control.url}/v1/control`, request)).json();
  expect(replies.map(({ error }) => error?.code)).toEqual([undefined, undefined, undefined, "banned"]);
  const sanctions = await game.sanctions();
  expect(sanctions.map(({ player }) => player)).toEqual(["ann", "bob"]);

  await before.relay.close();
  await before.control.close();
  const { relay } = await start(before.ports);
  await until(() => ann.notices().filter(({ type }) => type === "room").length === 2);
  expect([muteOf(ann), await relay.sanctions()]).toEqual([{ reason: "spam" }, sanctions]);
  await expect(game.admit("bob")).rejects.toMatchObject({ code: "banned" });
});

/** Two relays, of which the first has banned Bob and the second cannot hear of it. */
async function openSplitPair() {
  const { url } = await openNats();
  const cable = await openCable(url);
  const [one, two] = await Promise.all([openMember([url]), openMember([cable.url])]);
  cable.cut();
  one.ban("bob", { reason: "slurs" });
  await one.players();
  return { one, two, cable };
}

describe.runIf(available("nats-server"))("across relays", () => {
  test("they reach clients elsewhere, outlive remove, and are known to a relay that starts later", async () => {
    const { url } = await openNats();
    const [one, two] = await Promise.all([openMember([url]), openMember([url])]);
    const [ann, bob] = [await enter(two, "ann", RED), await enter(two, "bob", RED)];
    one.mute("ann", { reason: "spam" });
    one.ban("bob", { reason: "slurs" });
    await until(() => muteOf(ann));
    expect(await bob.end()).toMatchObject({ reason: "revoked", detail: "slurs" });
    for (const id of ["ann", "bob"]) one.remove(id);
    await ann.end();
    await one.close();

    const three = await openMember([url]);
    await expect(three.admit("bob")).rejects.toMatchObject({ code: "banned" });
    const back = await enter(three, "ann", RED);
    expect(muteOf(back)).toEqual({ reason: "spam" });
    two.unmute("ann");
    await untilHeard(back, await enter(two, "cy", RED));
  });

  test("a player whom a cut-off relay let in is put out when it hears of the ban", async () => {
    const { one, two, cable } = await openSplitPair();
    const unused = await two.admit("bob");
    const bob = await enter(two, "bob", RED);
    cable.mend();
    expect(await bob.end()).toMatchObject({ reason: "revoked", detail: "slurs" });
    for (const relay of [one, two]) await untilStatus(relay, "bob", "state", "absent");
    expect((await startClient(unused).end()).reason).toBe("revoked");
  });

  test("a ticket that a cut-off relay gave is no good where the ban is known", async () => {
    const { one, two } = await openSplitPair();
    const bob = startClient(await two.admit("bob", RED, { urls: one.urls }));
    expect(await bob.end()).toMatchObject({ reason: "revoked", detail: "slurs" });
    expect(bob.controls.flat().filter(({ type }) => type === "room")).toEqual([]);
  });
});
