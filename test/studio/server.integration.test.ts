import { once } from "node:events";
import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { get } from "node:http";
import { createMixer } from "tutti-audio";
import { connectStudio } from "tutti-audio/studio";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { pack, unpack } from "../../src/studio/messages.ts";
import { flat, useFolder } from "../banks/support.ts";
import { TUTTI, workshop } from "../cli/support.ts";
import { PROJECT } from "../support/browser.ts";
import { until } from "../support/deadline.ts";
import { startStudio } from "./support.ts";

const BANK = '{\r\n  "version": 1,\r\n  "sounds": { "é": "a.wav" },\r\n  "cues": { "c": { "sounds": ["é"] } }\r\n}\r\n';
const EDITED = BANK.replace('["é"]', '["é"], "volume": 0.5');

async function runStudio(cwd: string, ...args: string[]) {
  const studio = await startStudio(cwd, ...args);
  onTestFinished(studio.stop);
  return studio;
}

async function studioWith(files = {}, args = ["a.bank.json"]) {
  const folder = useFolder({ "a.bank.json": BANK, "b.bank.json": BANK, "a.wav": flat(1), "b.wav": flat(1), ...files });
  return { ...folder, ...(await runStudio(folder.path(""), ...args)) };
}

/** Resolves with the socket, or with `undefined` if it is turned away. */
async function dial(port: number, path: string, headers = {}) {
  const socket = Object.assign(new WebSocket(`ws://127.0.0.1:${port}${path}`, { headers }), { news: [] });
  socket.binaryType = "arraybuffer";
  socket.on("message", (data, isBinary) => socket.news.push(isBinary ? unpack(data).body : JSON.parse(`${data}`)));
  socket.on("error", () => {});
  onTestFinished(() => socket.terminate());
  return once(socket, "open").then(
    () => socket,
    () => undefined,
  );
}

/** Speaks as the studio's page does. */
async function pageOf({ port, url }) {
  const socket = await dial(port, "/page", { origin: new URL(url).origin });
  const latest = (key: string, test = (_value) => true) =>
    until(() => [socket.news.findLast((news) => key in news)?.[key]].find((value) => value && test(value)));
  let requests = 0;
  function ask(send) {
    const request = ++requests;
    socket.send(send(request));
    return until(() => socket.news.find((news) => news.request === request));
  }
  return {
    socket,
    latest,
    save: (save, tag, text) => ask((request) => JSON.stringify({ request, save, tag, text })),
    call: (call, ...args) => ask((request) => pack({ body: { call, args, page: 1, request } })),
    async watch() {
      const [{ id }] = await latest("games", (games) => games.length > 0);
      socket.send(JSON.stringify({ watch: id }));
      await latest("tick");
    },
  };
}

async function statusOf(port: number, path: string, headers = {}) {
  const [response] = await once(get({ host: "127.0.0.1", port, path, headers, agent: false }), "response");
  return response.resume().statusCode;
}

describe("another site", () => {
  test("can read nothing, by a name of its own or by a request from its page", async () => {
    const studio = await studioWith();
    const [{ url }] = await (await pageOf(studio)).latest("banks");
    const asked = [
      {},
      { host: `game.test:${studio.port}` },
      { origin: "https://game.test" },
      { origin: "http://127.0.0.1:1" },
      { "sec-fetch-site": "cross-site" },
      { "sec-fetch-site": "same-site" },
    ].map((headers) => statusOf(studio.port, url, headers));
    expect(await Promise.all(asked)).toEqual([200, 403, 403, 403, 403, 403]);
  });

  test("can be neither a page nor a game, unless --origin lets it in as a game", async () => {
    const { port } = await studioWith({}, ["--origin", "https://mine.test/index.html"]);
    const joins = async (path, origin, host = `127.0.0.1:${port}`) =>
      Boolean(await dial(port, path, { host, ...(origin && { origin }) }));
    const origins = ["https://game.test", "null", "https://mine.test", "http://localhost:5173", undefined];
    expect(await Promise.all(origins.map((origin) => joins("/page", origin)))).not.toContain(true);
    expect(await Promise.all(origins.map((origin) => joins("/game", origin)))).toEqual([
      false,
      false,
      true,
      true,
      true,
    ]);
    expect(await joins("/page", `http://game.test:${port}`, `game.test:${port}`)).toBe(false);
  });
});

describe("the files", () => {
  test("that are served are the banks and their sounds", async () => {
    const studio = await studioWith();
    const [{ url }] = await (await pageOf(studio)).latest("banks");
    const paths = ["a.wav", "b.wav", "b.bank.json", "x/../b.wav", "%"].map((name) => url.replace("a.bank.json", name));
    const asked = [...paths, "/tutti/tutti.js", "/tutti/../../package.json"].map((path) => statusOf(studio.port, path));
    expect(await Promise.all(asked)).toEqual([200, 404, 404, 404, 404, 200, 404]);
  });

  test("that are written are the given banks, as JSON, and never over another program's changes", async () => {
    const studio = await studioWith();
    const page = await pageOf(studio);
    const [{ tag }] = await page.latest("banks");
    expect((await page.save("b.bank.json", tag, EDITED)).error).toContain("was not given");
    expect((await page.save("a.bank.json", tag, "{")).error).toContain("a.bank.json");
    expect(["a", "b"].map((name) => readFileSync(studio.path(`${name}.bank.json`), "utf8"))).toEqual([BANK, BANK]);
    studio.write({ "a.bank.json": `${BANK} ` });
    expect((await page.save("a.bank.json", tag, EDITED)).error).toContain("changed on disk");
    const [changed] = await page.latest("banks", ([{ text }]) => text === `${BANK} `);
    expect((await page.save("a.bank.json", changed.tag, EDITED)).error).toBeUndefined();
    expect(readFileSync(studio.path("a.bank.json"), "utf8")).toBe(EDITED);
  });

  test.each([
    ["UTF-8 with a mark", (text) => Buffer.from(`\uFEFF${text}`)],
    ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["big-endian UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
  ])("keep their encoding, %s, their mode and a link to them", async (_, encode) => {
    const { path } = useFolder({ "real.json": encode(BANK), "a.wav": flat(1) });
    symlinkSync("real.json", path("a.bank.json"));
    chmodSync(path("real.json"), 0o640);
    const page = await pageOf(await runStudio(path(""), "a.bank.json"));
    const [{ tag, text }] = await page.latest("banks");
    expect(text).toBe(BANK);
    await page.save("a.bank.json", tag, EDITED);
    expect(readFileSync(path("real.json"))).toEqual(encode(EDITED));
    expect(statSync(path("real.json")).mode & 0o777).toBe(0o640);
    expect(lstatSync(path("a.bank.json")).isSymbolicLink()).toBe(true);
  });

  test("must be there, and the port free", async () => {
    const { tutti } = workshop();
    const { port } = await studioWith();
    const [missing, busy] = await Promise.all([tutti("studio", "gone.json"), tutti("studio", "--port", `${port}`)]);
    expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("gone.json") });
    expect(busy).toMatchObject({ code: 1, stderr: expect.stringContaining(`port ${port} is in use`) });
  });
});

describe("a game in Node", () => {
  async function gameOf({ port }) {
    const mixer = await createMixer({ output: "silent" });
    onTestFinished(() => mixer.close());
    return { mixer, connection: connectStudio(mixer, { port, name: "<b>Mine</b>" }) };
  }

  test("is seen and changed, and a solo ends with its page", async () => {
    const studio = await studioWith();
    const { mixer } = await gameOf(studio);
    const music = mixer.createSubmix({ name: "music" });
    const page = await pageOf(studio);
    await page.watch();
    expect(await page.latest("games")).toMatchObject([{ name: "<b>Mine</b>" }]);
    const { id } = (await page.call("layout")).answer.submix.find(({ name }) => name === "music");
    await page.call("setStrip", "submix", id, { volume: 0.5, solo: true });
    expect([music.volume.value, music.solo]).toEqual([0.5, true]);
    expect((await page.call("addEffect", id, "unknown")).error).toContain("unknown");
    expect((await page.call("constructor")).error).toBeDefined();
    page.socket.close();
    await until(() => !music.solo);
    expect(music.volume.value).toBe(0.5);
  });

  test("plays on while the studio stands still or is gone, and joins the next", async () => {
    const studio = await studioWith();
    const { mixer, connection } = await gameOf(studio);
    const heard = [];
    for (const event of ["warning", "error"]) mixer.on(event, ({ code }) => heard.push(code));
    await (await pageOf(studio)).watch();
    const sound = await mixer.load(flat(0.1, 12_000));
    for (const signal of ["SIGSTOP", "SIGKILL"]) {
      studio.child.kill(signal);
      expect(await until(mixer.play(sound).ended)).toBe("finished");
    }
    await until(() => !connection.connected);
    const next = await runStudio(studio.path(""), "--port", `${studio.port}`);
    await (await pageOf(next)).watch();
    expect(heard.filter((code) => code !== "underrun")).toEqual([]);
  });

  test("ends when its own work is done, though it is watched", async () => {
    const studio = await studioWith();
    const source = `import { createMixer } from "${PROJECT}dist/index.js";
      import { connectStudio } from "${PROJECT}dist/studio/index.js";
      const mixer = await createMixer({ output: "silent" });
      connectStudio(mixer, { port: ${studio.port} });
      process.once("SIGUSR2", () => mixer.close());
      const timer = setInterval(() => mixer.state === "closed" && clearInterval(timer), 10);`;
    const { child, done } = workshop().start([TUTTI[0], "--input-type=module", "-e", source]);
    await (await pageOf(studio)).watch();
    child.kill("SIGUSR2");
    expect(await until(done)).toMatchObject({ code: 0, stderr: "" });
  });
});
