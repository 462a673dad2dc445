import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { tutti } from "tutti-audio/vite";
import { build, createServer } from "vite";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { flat, useFolder } from "./banks/support.ts";
import { PROJECT } from "./support/browser.ts";
import { until } from "./support/deadline.ts";
import { testMixer } from "./support/mixing.ts";
import { tutorialProject } from "./support/vite-project.ts";

const QUIET = { configFile: false, logLevel: "silent" };

/** Serves `game` of a new folder, and imports banks as a page would. */
async function devServer(files, { options = {}, fs = {} } = {}) {
  const folder = useFolder(files);
  const root = folder.path("game");
  const config = { ...QUIET, root, base: "/base/", plugins: [tutti(options)] };
  const server = await createServer({
    ...config,
    server: { host: "127.0.0.1", port: 0, fs: { allow: [root], ...fs } },
  });
  onTestFinished(() => server.close());
  await server.listen();
  const { client } = server.environments;
  const news = [];
  client.hot.send = (...message) => news.push(message);
  const onServer = (path) => new URL(path, server.resolvedUrls.local[0]).href;
  async function urlOf(name) {
    const { code } = await client.transformRequest((await client.pluginContainer.resolveId(`/${name}`)).id);
    return onServer(/"([^"]*@tutti[^"]*)"/.exec(code)[1]);
  }
  return { ...folder, server, news, onServer, urlOf };
}

describe("in development", () => {
  test("only what a bank names is served, and only what server.fs allows", async () => {
    const sounds = {
      a: "a.wav",
      line: "lines/{locale}.wav",
      outside: "../outside.wav",
      denied: ".env",
      gone: "gone.wav",
    };
    const names = ["a.wav", "lines/pt-BR.wav", "lines/not.this.wav", "other.wav", ".env", "../outside.wav"];
    const files = Object.fromEntries(names.map((name) => [`game/${name}`, flat(1)]));
    const bank = await (await devServer({ ...files, "game/a.bank.json": { sounds } })).urlOf("a.bank.json");
    const statuses = [...names, "gone.wav", "%"].map(async (name) => (await fetch(new URL(name, bank))).status);
    expect(await Promise.all(statuses)).toEqual([200, 200, 404, 404, 403, 403, 404, 400]);
  });

  test("a file is served in ranges", async () => {
    const { urlOf } = await devServer({ "game/a.bin": "0123456789", "game/a.bank.json": { sounds: { a: "a.bin" } } });
    const url = new URL("a.bin", await urlOf("a.bank.json"));
    async function get(range) {
      const response = await fetch(url, { headers: { range: `bytes=${range}` } });
      return [response.status, response.headers.get("content-range"), await response.text()];
    }
    expect(await get("2-4")).toEqual([206, "bytes 2-4/10", "234"]);
    expect(await get("7-99")).toEqual([206, "bytes 7-9/10", "789"]);
    expect(await get("10-")).toEqual([416, "bytes */10", ""]);
  });

  test("banks share a file's URL, whatever its name, and each hears of a save outside the root", async () => {
    const file = "shared/C#4 [100%] é.wav";
    const files = {
      [file]: flat(1),
      "game/a.bank.json": { sounds: { a: `../${file}` } },
      "game/deep/b.bank.json": { sounds: { b: `..\\..\\${file}` } },
    };
    const { urlOf, onServer, write, news, server } = await devServer(files, { fs: { allow: [".."] } });
    const { mixer, render } = await testMixer({ channels: 1 });
    onTestFinished(() => mixer.close());
    const listeners = new Map();
    for (const name of ["a.bank.json", "deep/b.bank.json"]) {
      const url = await urlOf(name);
      await mixer.loadBank({ url, watch: (listener) => listeners.set(url, listener) && (() => {}) });
    }
    for (const name of ["a", "b"]) mixer.play(name, { loop: true });
    await until(() =>
      Object.values(server.watcher.getWatched())
        .flat()
        .some((name) => name.startsWith("C#4")),
    );
    write({ [file]: flat(2) });
    await until(() => news.length === 2);
    expect(news[0][1].files).toEqual(news[1][1].files);
    for (const [, { bank, files }] of news) listeners.get(onServer(bank))(files.map(onServer));
    await until(async () => (await render(0.01))[0][0] === 4);
  });

  test("declarations follow the bank, and never take the place of the game's own", async () => {
    const files = { "game/a.bank.json": { buses: { one: {} } }, "game/b.bank.json": {}, "game/b.bank.d.ts": "mine" };
    const { urlOf, write, path, server } = await devServer(files, { options: { declarations: true } });
    for (const name of ["a.bank.json", "b.bank.json"]) await urlOf(name);
    expect(readFileSync(path("game/a.bank.d.ts"), "utf8")).toContain('"one"');
    expect(readFileSync(path("game/b.bank.d.ts"), "utf8")).toBe("mine");
    await until(() => server.watcher.getWatched()[path("game")]?.includes("a.bank.json"));
    write({ "game/a.bank.json": { buses: { two: {} } } });
    await until(() => readFileSync(path("game/a.bank.d.ts"), "utf8").includes('"two"'));
  });
});

describe("for a release", () => {
  function buildWith(files) {
    const folder = useFolder({ "one.wav": flat(0.5, 4800), "package.json": '{ "type": "module" }', ...files });
    const output = { entryFileNames: "far/down/main.js" };
    const rolldownOptions = { input: folder.path("main.js"), output, preserveEntrySignatures: "strict" };
    const config = { ...QUIET, root: folder.path(""), base: "/base/", plugins: [tutti()], build: { rolldownOptions } };
    return build(config).then(() => folder);
  }

  test("banks of one name are kept apart, and share a stream", async () => {
    const { path } = await buildWith({
      "main.js": 'export { default as a } from "./a/x.bank.json"; export { default as b } from "./b/x.bank.json";',
      "a/x.bank.json": { sounds: { wind: { file: "../one.wav", stream: true } } },
      "b/x.bank.json": { sounds: { wind: { file: "../one.wav", stream: true } }, buses: { b: {} } },
    });
    expect(readdirSync(path("dist/assets")).filter((name) => name.endsWith(".opus"))).toHaveLength(1);
    const { a, b } = await import(path("dist/far/down/main.js"));
    expect(a.url).not.toBe(b.url);
    const { mixer } = await testMixer();
    onTestFinished(() => mixer.close());
    await mixer.loadBank(b);
    expect([mixer.sound("wind").duration, mixer.bus("b").name]).toEqual([0.1, "b"]);
  });

  test("a missing file fails the build, and is named", async () => {
    const files = { "main.js": 'export { default } from "./x.bank.json";', "x.bank.json": { sounds: { a: "no.wav" } } };
    await expect(buildWith(files)).rejects.toThrow(/sounds\.a.*no\.wav/);
  });
});

describe("the tutorial's project", () => {
  let project = null;
  beforeAll(() => {
    project = tutorialProject();
  });
  afterAll(() => project?.remove());

  test("passes its own tutti check", () => {
    const command = /^npx tutti (check .*)$/m.exec(project.page)[1].split(" ");
    expect(project.node("node_modules/tutti-audio/dist/cli/main.js", ...command)).toContain("no problems");
  });

  test("passes the type check of Vite's template", () => {
    const compilerOptions = {
      ...{ target: "ES2022", module: "ESNext", moduleResolution: "bundler", lib: ["ES2022", "DOM", "DOM.Iterable"] },
      ...{ types: ["vite/client"], allowImportingTsExtensions: true, verbatimModuleSyntax: true, noEmit: true },
      ...{ strict: true, noUnusedLocals: true, noUncheckedSideEffectImports: true, skipLibCheck: true },
    };
    project.write("tsconfig.json", JSON.stringify({ compilerOptions, include: ["src", "vite.config.ts"] }));
    expect(project.node(join(PROJECT, "node_modules/typescript/bin/tsc"))).toBe("");
  });
});
