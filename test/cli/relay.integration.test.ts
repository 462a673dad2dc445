import { once } from "node:events";
import { cpSync, mkdirSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { connectRelay } from "tutti-audio/voip/relay";
import { expect, onTestFinished, test } from "vitest";
import { available } from "../support/requirements.ts";
import { makeCertificate, serves } from "../voip/link/certificate.ts";
import { portOf } from "../voip/link/support.ts";
import { expectBlockToLoseNothing } from "../voip/relay/blocked.ts";
import { enter, frameOf, logOf, toneFrames, until, untilRouted, untilTrue } from "../voip/relay/support.ts";
import { TUTTI, workshop } from "./support.ts";

const token = "0123456789abcdef-token";
const ENV = { ...process.env, TUTTI_RELAY_TOKEN: token, TUTTI_RELAY_SECRET: "" };

async function serve(args: string[] = [], shop = workshop(ENV), tutti = TUTTI) {
  const { child, done } = shop.start([...tutti, "relay", "--json", "--port", "0", "--control-port", "0", ...args]);
  const printed = new Promise<string>((resolve) => child.stdout.once("data", resolve));
  const { urls, control } = JSON.parse(
    await Promise.race([printed, done.then(({ stderr }) => Promise.reject(stderr))]),
  );
  async function post(body: unknown, bearer = token) {
    const response = await fetch(`${control}/v1/control`, {
      method: "POST",
      headers: { authorization: `Bearer ${bearer}` },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    return { status: response.status, body: await response.json() };
  }
  return { child, done, urls, control, post };
}

async function connect(url: string, options = {}) {
  const relay = await connectRelay(url, { token, ...options });
  onTestFinished(() => relay.close());
  return relay;
}

test("a game controls it, Prometheus reads it, and SIGTERM ends it cleanly", async () => {
  const { child, done, urls, control } = await serve();
  const relay = await connect(control);
  const log = logOf(relay);
  expect(relay.urls).toEqual(urls);
  const ann = await enter(relay, 'ann"}\n', { channels: ["red"] });
  const bob = await enter(relay, "bob", { channels: ["red"] });
  ann.speak(true);
  ann.connection.sendFrame(frameOf(0));
  await until(() => bob.frames.length && log.length === 3);
  const latecomer = await connect(control);
  expect(latecomer.isSpeaking('ann"}\n')).toBe(true);
  await latecomer.close();

  const health = await fetch(`${control}/health`);
  expect(health.headers.get("content-type")).toBe("application/json");
  expect(await health.json()).toEqual({ status: "ok", connected: 2 });
  await (await fetch(`${control}/metrics`)).text();
  const metrics = await (await fetch(`${control}/metrics`)).text();
  for (const line of ["connected 2", "speaking 1", "frames_relayed_total 1", "deliveries_total 1"]) {
    expect(metrics).toContain(`\ntutti_relay_${line}\n`);
  }
  expect(metrics).toMatch(/tutti_relay_stalls_total\{thread="relay"\} \d/);
  expect(metrics).not.toContain('ann"');

  child.kill("SIGTERM");
  expect(await done).toMatchObject({ code: 0, stderr: "" });
  expect(await until(() => bob.interruptions[0])).toBe("shutdown");
  await until(() => log.at(-1).includes("lost touch") || log.at(-1).includes("cannot reach"));
  expect(log).toContain("bob left");
  await expect(relay.admit("cy")).rejects.toMatchObject({ code: "connection-failed" });
});

test("without the token nothing can be done, and wrong commands get answers", async () => {
  const { control, post } = await serve();
  const wrong = `${token}x`;
  await expect(connectRelay(control, { token: wrong })).rejects.toMatchObject({ code: "permission-denied" });
  await expect(connectRelay(`${control}/x`, { token })).rejects.toMatchObject({ code: "connection-failed" });
  expect((await post({ type: "admit", player: "ann" }, wrong)).status).toBe(401);
  expect((await post({ type: "admit", player: "ann" }, "")).status).toBe(401);
  expect((await fetch(`${control}/v1/control`)).status).toBe(405);
  expect((await post("{")).status).toBe(400);
  expect((await post(" ".repeat(17 << 20))).status).toBe(413);
  expect(await post({ type: "players" })).toEqual({ status: 200, body: [{ type: "reply", result: [] }] });

  const { status, body } = await post([
    { type: "close" },
    null,
    { type: "update", player: "ann", settings: { range: "far" }, id: 5 },
    { type: "admit", player: "ann", channels: ["red"] },
    { type: "admit", player: "bob", settings: { channels: ["red"] } },
  ]);
  expect(status).toBe(422);
  expect(body).toMatchObject([
    { error: { message: expect.stringContaining("type must be one of") } },
    { error: { message: expect.stringContaining("command must be an object") } },
    { id: 5, error: { message: expect.stringContaining("range must be") } },
    { error: { message: expect.stringContaining('no "channels"') } },
    { result: expect.any(String) },
  ]);
});

test("a blocked game thread loses nothing of a relay in another process", async () => {
  await expectBlockToLoseNothing(await connect((await serve()).control));
});

test("after a crash and a restart with only a token, clients, settings, kicks and a recording carry on", async () => {
  const shop = workshop(ENV);
  const first = await serve([], shop);
  const relay = await connect(first.control);
  const log = logOf(relay);
  const recording = await relay.record(shop.at("takes"));
  const ann = await enter(relay, "ann", { room: "yard", channels: ["red"] });
  const bob = await enter(relay, "bob", { room: "yard" });
  const cy = await enter(relay, "cy");
  first.child.kill("SIGKILL");
  await until(() => log.some((line) => line.includes("lost touch with the relay at")));
  relay.update("bob", { channels: ["red"] });
  relay.kick("cy", "while it was down");

  await serve(["--port", `${portOf(first.urls[0])}`, "--control-port", `${portOf(first.control)}`], shop);
  expect(await cy.end()).toMatchObject({ reason: "revoked", detail: "while it was down" });
  await untilTrue(async () => (await relay.stats()).connected === 2);
  await until(() => ann.connection.state === "connected" && ann.urls.length > 1 && bob.urls.length > 1);
  for (const frame of await toneFrames(500, 10)) ann.connection.sendFrame(frame);
  await untilRouted(relay, 10);
  await until(() => bob.frames.length === 10);
  expect(await recording.stop()).toMatchObject([{ player: "ann" }]);
});

test.runIf(available("openssl"))("it serves wss and https, and reads a token saved as UTF-16", async () => {
  const shop = workshop({ ...ENV, TUTTI_RELAY_TOKEN: "" });
  const { key, cert } = makeCertificate();
  writeFileSync(shop.at("key.pem"), key);
  writeFileSync(shop.at("cert.pem"), cert);
  writeFileSync(shop.at("token"), `\ufeff${token}\r\n`, "utf16le");
  const args = ["--tls-key", "key.pem", "--tls-cert", "cert.pem", "--token-file", "token", "--no-udp"];
  const { control, urls } = await serve(args, shop);
  expect([control, ...urls]).toEqual([expect.stringMatching(/^https:/), expect.stringMatching(/^wss:/)]);
  await expect(connect(control)).rejects.toThrow(/self.signed/);
  const relay = await connect(control, { ca: String(cert) });
  expect(await (await relay.record(shop.at("takes"))).stop()).toEqual([]);
});

test.runIf(available("openssl"))(
  "it takes up renewed TLS files, keeps its connections, and refuses half a pair",
  async () => {
    const shop = workshop(ENV);
    const [old, renewed] = [makeCertificate(), makeCertificate()];
    for (const name of ["key", "cert"]) writeFileSync(shop.at(name), old[name]);
    const { child, done, control, urls } = await serve(["--tls-key", "key", "--tls-cert", "cert"], shop);
    const relay = await connect(control, { ca: old.cert });
    const log = logOf(relay);
    const bothServe = async ({ cert }) => (await serves(control, cert)) && serves(urls[1], cert);

    writeFileSync(shop.at("key"), renewed.key);
    await once(child.stderr, "data");
    expect([await bothServe(old), await bothServe(renewed)]).toEqual([true, false]);
    writeFileSync(shop.at("cert"), renewed.cert);
    await untilTrue(() => bothServe(renewed));
    expect([await relay.players(), log]).toEqual([[], []]);
    child.kill("SIGTERM");
    const stderr = expect.stringMatching(/^tutti: kept the last certificate: .*matching key.*\n$/);
    expect(await done).toMatchObject({ code: 0, stderr });
  },
);

test("without a working node-datachannel it says so once and serves, unless it was asked for WebRTC", async () => {
  const shop = workshop(ENV);
  for (const name of ["dist", "package.json"]) cpSync(name, shop.at(name), { recursive: true });
  // An empty package, since a folder further up might hold the real one.
  mkdirSync(shop.at("node_modules/node-datachannel"), { recursive: true });
  writeFileSync(shop.at("node_modules/node-datachannel/package.json"), '{ "exports": {} }');
  for (const name of readdirSync("node_modules").filter((name) => !name.includes("node-datachannel")))
    symlinkSync(realpathSync(`node_modules/${name}`), shop.at(`node_modules/${name}`));
  const tutti = [process.execPath, shop.at("dist/cli/main.js")];
  const { child, done, control } = await serve([], shop, tutti);
  await enter(await connect(control), "ann", {}, { schemes: ["ws"] });
  child.kill("SIGTERM");
  const stderr = expect.stringMatching(/^tutti: Browsers stay on WebSocket.*npm rebuild node-datachannel".*\n$/);
  expect(await done).toMatchObject({ code: 0, stderr });
  const asked = await shop.start([...tutti, "relay", "--port", "0", "--webrtc-port", "0"]).done;
  expect(asked).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^tutti: .*node-datachannel does not load/),
  });
});

test("a wrong command line or a taken port is one line of error", async () => {
  const { tutti } = workshop(ENV);
  const { control } = await serve();
  const results = await Promise.all([
    workshop({ ...ENV, TUTTI_RELAY_TOKEN: "short" }).tutti("relay"),
    tutti("relay", "--tls-key", "key.pem"),
    tutti("relay", "--port", "0", "--public-urls", "udp://example.com"),
    tutti("relay", "--token-file", "missing"),
    tutti("relay", "--port", "0", "--control-port", `${portOf(control)}`),
  ]);
  expect(results.map(({ code, stderr }) => [code, stderr])).toEqual([
    [2, expect.stringMatching(/^tutti: TUTTI_RELAY_TOKEN .*\n$/)],
    [2, "tutti: --tls-key and --tls-cert go together\n"],
    [2, expect.stringMatching(/^tutti: publicUrls.* must be a URL.*\n$/)],
    [1, expect.stringMatching(/^tutti: cannot read --token-file missing.*\n$/)],
    [1, expect.stringMatching(/^tutti: cannot serve the control interface.*EADDRINUSE.*\n$/)],
  ]);
});
