import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { connect } from "@nats-io/transport-node";
import fc from "fast-check";
import { connectRelay, createRelay } from "tutti-audio/voip/relay";
import { describe, expect, onTestFinished, test } from "vitest";
import { TUTTI, workshop } from "../../cli/support.ts";
import { available } from "../../support/requirements.ts";
import { makeCertificate } from "../link/certificate.ts";
import { SECRET, startClient } from "../link/support.ts";
import { at } from "../relay/router.ts";
import { enter, frameOf, logOf, scratchFolder, toneFrames, until, untilTrue } from "../relay/support.ts";
import { startNatsPair } from "./nats.ts";
import { openCable, openMember, openNats, statusOf, untilHeard, untilStatus } from "./support.ts";

const RED = { channels: ["red"] };

/** A relay whose tickets name other URLs. */
const naming = (relay, urls: readonly string[]) => ({ admit: (id, settings) => relay.admit(id, settings, { urls }) });

async function runAlone(server: string, port = "0") {
  const token = "0123456789abcdef";
  const shop = workshop({ ...process.env, TUTTI_RELAY_TOKEN: token, TUTTI_RELAY_SECRET: SECRET });
  const { child, done } = shop.start([
    ...TUTTI,
    "relay",
    "--json",
    "-p",
    "0",
    "--control-port",
    port,
    "--cluster",
    server,
  ]);
  const printed = new Promise<string>((resolve) => child.stdout.once("data", resolve));
  const { urls, control } = JSON.parse(
    await Promise.race([printed, done.then(({ stderr }) => Promise.reject(stderr))]),
  );
  return { child, done, urls, control, token };
}

describe.runIf(available("nats-server", "openssl"))("relays on NATS", { timeout: 60_000 }, () => {
  test("the clients of a killed relay move on with their channels, position and mute, and its restart undoes nothing", async () => {
    const { url } = await openNats();
    const [doomed, heir] = await Promise.all([runAlone(url), openMember([url])]);
    const game = await connectRelay(doomed.control, { token: doomed.token });
    onTestFinished(() => game.close());
    game.on("warning", () => {});
    const log = logOf(heir);
    const both = naming(game, [...doomed.urls, ...heir.urls]);
    const ann = await enter(both as never, "ann", { ...RED, position: at(900) });
    const troll = await enter(both as never, "troll", { ...RED, muted: true });
    const bob = await enter(heir, "bob", { ...RED, position: at(0) });
    const before = await untilHeard(ann, bob);
    expect(before.mask).toBe(1);
    await untilStatus(heir, "troll", "state", "elsewhere");
    expect(await (await fetch(`${doomed.control}/metrics`)).text()).toContain("\ntutti_relay_cluster_peers 1\n");
    // She moves in silence, so no frame tells the heir. The move outlives her relay once it has been spread.
    const nats = await connect({ servers: url });
    onTestFinished(() => nats.close());
    const news = nats.subscribe("tutti.v2.all");
    await nats.flush();
    game.update("ann", { position: at(7) });
    for await (const message of news) if (message.string().includes('"x":7,')) break;

    doomed.child.kill("SIGKILL");
    await until(() => ann.urls.length > 1 && troll.urls.length > 1);
    expect(heir.urls).toContain(ann.urls.at(-1));
    troll.connection.sendFrame(frameOf(0));
    await untilTrue(async () => (await heir.stats()).framesIn > 0);
    expect(await untilHeard(ann, bob)).toMatchObject({ talker: before.talker, mask: 3, position: at(7) });
    expect(bob.frames.every(({ talker }) => talker === before.talker)).toBe(true);
    expect(log.filter((line) => line.endsWith("left"))).toEqual([]);

    heir.update("troll", { muted: false });
    await runAlone(url, new URL(doomed.control).port);
    await untilTrue(() => game.players().then(Boolean, () => false));
    expect(await statusOf(game, "troll")).toMatchObject({ state: "elsewhere", muted: false, channels: ["red"] });
  });

  test("a relay that joins late knows the players, their mutes and their kicks before it is ready", async () => {
    const { url } = await openNats();
    const first = await openMember([url]);
    for (let n = 0; n < 450; n++) first.update(`extra-${n}`, { channels: [`team-${n}`] });
    const blocked = Array.from({ length: 10_000 }, (_, n) => String(n).padEnd(128, "x"));
    const ann = await enter(first, "ann", { ...RED, blocked });
    await enter(first, "troll", { muted: true });
    const late = await openMember([url]);
    const players = await late.players();
    expect(players.length).toBe(452);
    expect(await statusOf(late, "troll")).toMatchObject({ state: "elsewhere", muted: true });

    const voided = await first.admit("cheat", {}, { urls: late.urls });
    first.kick("cheat", "aimbot");
    first.update("cheat", { muted: true });
    await untilStatus(late, "cheat", "muted", true);
    expect(await startClient(voided).end()).toMatchObject({ reason: "revoked", detail: "aimbot" });
    const log = logOf(first);
    const bob = await enter(naming(first, late.urls) as never, "bob", RED);
    bob.speak(true);
    await untilHeard(bob, ann);
    await until(() => first.isSpeaking("bob"));
    first.remove("bob");
    expect(await bob.end()).toMatchObject({ reason: "revoked" });
    await untilStatus(late, "bob", "id", undefined);
    expect(log).toEqual(["bob joined", "bob speaks", "bob stops", "bob left"]);
  });

  test("a relay that loses NATS serves its own players, and then catches up both ways", async () => {
    const { url } = await openNats();
    const cable = await openCable(url);
    const [west, east] = await Promise.all([openMember([url]), openMember([cable.url])]);
    const log = logOf(east);
    const [ann, leaver] = [await enter(west, "ann", RED), await enter(west, "leaver")];
    const [bob, cheat] = [await enter(east, "bob", RED), await enter(east, "cheat", RED)];
    await untilHeard(ann, bob);
    await untilStatus(west, "cheat", "state", "elsewhere");

    cable.cut();
    await until(() => log.some((line) => line.startsWith("warning: cluster-failed: lost NATS")));
    west.kick("cheat");
    west.update("bob", { muted: true });
    east.update("bob", { channels: ["red", "blue"] });
    await leaver.connection.close();
    await untilStatus(west, "leaver", "state", "absent");
    const newcomer = await enter(east, "newcomer", RED);
    await untilHeard(cheat, bob);
    expect((await east.stats()).cluster.connected).toBe(false);

    cable.mend();
    expect(await cheat.end()).toMatchObject({ reason: "revoked" });
    await untilStatus(east, "leaver", "state", "absent");
    await untilHeard(newcomer, ann);
    for (const relay of [west, east]) {
      await expect.poll(() => statusOf(relay, "bob")).toMatchObject({ muted: true, channels: ["red", "blue"] });
    }
  });

  test.each(["SIGKILL", "SIGSTOP"] as const)("speech goes on when one of two NATS servers gets %s", async (signal) => {
    const pair = await startNatsPair();
    for (const { kill } of pair) onTestFinished(kill);
    const servers = pair.map(({ url }) => url);
    const [west, east] = await Promise.all([openMember(servers), openMember(servers.toReversed())]);
    const [ann, bob] = [await enter(west, "ann", RED), await enter(east, "bob", RED)];
    await untilHeard(ann, bob);
    pair[0].signal(signal);
    await untilTrue(async () => (await west.stats()).cluster.reconnects > 0);
    expect(await untilHeard(ann, bob)).toMatchObject({ mask: 1 });
    expect(await untilHeard(bob, ann)).toMatchObject({ mask: 1 });
  });

  test("junk on NATS is dropped and counted", async () => {
    const { url } = await openNats();
    const [west, east] = await Promise.all([openMember([url]), openMember([url])]);
    const [ann, bob] = [await enter(west, "ann", RED), await enter(east, "bob", RED)];
    await untilHeard(ann, bob);
    const nats = await connect({ servers: url });
    onTestFinished(() => nats.close());
    const junk = fc.sample(fc.uint8Array({ maxLength: 200, size: "max" }), { seed: 4, numRuns: 100 });
    for (const subject of ["all", "presence.default", "speech.default.channel.red"]) {
      for (const bytes of junk) nats.publish(`tutti.v2.${subject}`, bytes);
    }
    await expect.poll(async () => (await east.stats()).cluster.junk, { timeout: 20_000 }).toBe(300);
    expect(await untilHeard(ann, bob)).toMatchObject({ mask: 1 });
  });

  test("listening covers a muted talker at another relay", async () => {
    const { url } = await openNats();
    const [west, east] = await Promise.all([openMember([url]), openMember([url])]);
    const ann = await enter(west, "ann", { room: "a.b", muted: true });
    const pieces = [];
    await east.listen((audio) => pieces.push(audio), { room: "a.b" });
    const [frame] = await toneFrames(440, 1);
    for (let n = 0; pieces.length === 0; n++) {
      ann.connection.sendFrame({ ...frame, sequence: n, samplePosition: 960 * n });
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    expect(pieces[0]).toMatchObject({ player: "ann", room: "a.b", muted: true });
  });

  test("it takes a token and TLS, keeps named clusters apart, and warns of a relay with other options", async () => {
    const [folder, { key, cert }] = [scratchFolder(), makeCertificate()];
    for (const [name, text] of Object.entries({ key, cert })) writeFileSync(join(folder, name), text);
    const tls = ["--tls", "--tlskey", join(folder, "key"), "--tlscert", join(folder, "cert")];
    const { url } = await openNats(["--auth", "sesame", ...tls]);
    const access = { token: "sesame", tls: { ca: cert } };
    await expect(openMember([url], { ...access, token: "no" })).rejects.toThrow(
      /cannot connect to NATS.*Authorization/,
    );
    const [first, apart] = await Promise.all([openMember([url], access), openMember([url], { ...access, name: "b" })]);
    const log = logOf(first);
    await openMember([url], access, { range: 10 });
    expect(await until(() => log[0])).toMatch(/different secret, range or maxTalkers/);
    expect((await apart.stats()).cluster.peers).toBe(0);
  });
});

test.each([
  [{ servers: [] }, /must be a list that is not empty/],
  [{ servers: "nats://127.0.0.1:1" }, /cluster.servers must be an array/],
  [{ servers: ["http://127.0.0.1:1"] }, /an address such as/],
  [{ servers: ["nats://me:hunter2@127.0.0.1:1"] }, /^(?!.*hunter2).*no credentials/],
  [{ servers: ["127.0.0.1:1"], name: "a.>" }, /cluster.name/],
  [{ servers: ["127.0.0.1:1"], user: "me" }, /a user and a password/],
  [{ server: "127.0.0.1:1" }, /has no "server"/],
])("cluster: %j is refused", async (cluster, message) => {
  await expect(createRelay({ secret: SECRET, cluster: cluster as never })).rejects.toThrow(message);
});

test("a cluster needs a secret", async () => {
  await expect(createRelay({ cluster: { servers: ["127.0.0.1:1"] } })).rejects.toThrow(/need a secret/);
});

test("without NATS's package one relay runs, and a cluster names the command to install it", async () => {
  const folder = scratchFolder();
  cpSync("dist", join(folder, "dist"), { recursive: true, filter: (path) => !/\.(map|d\.ts)$/.test(path) });
  cpSync("package.json", join(folder, "package.json"));
  mkdirSync(join(folder, "node_modules"));
  for (const name of ["ws", "valibot", "audio-buffer"].map((each) => `node_modules/${each}`))
    symlinkSync(resolve(name), join(folder, name), "junction");
  const script = `
    const { createRelay } = await import(${JSON.stringify(pathToFileURL(join(folder, "dist/voip/relay/index.js")))});
    await (await createRelay()).close();
    await createRelay({ secret: "sixteen bytes or more", cluster: { servers: ["127.0.0.1:1"] } })
      .catch((error) => console.log(error.message));`;
  writeFileSync(join(folder, "game.js"), script);
  const { stdout, stderr } = await workshop().start([process.execPath, join(folder, "game.js")]).done;
  expect(stdout).toBe('@nats-io/transport-node is not installed; run "npm install @nats-io/transport-node"\n');
  // The folder has no optional package either.
  expect(stderr).toMatch(/^Tutti: Browsers stay on WebSocket.*"npm install node-datachannel"\n$/);
});
