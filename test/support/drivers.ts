// Chromium, Firefox and WebKitGTK behind one small interface. Each wants a gesture before it sounds, as it does for a player.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { WebSocket } from "ws";
import { launchChromium } from "./browser.ts";
import { until } from "./deadline.ts";

/** A browser's first start on a slow machine, or a page's longest script. */
const PATIENCE_SECONDS = 100;

const CLICK = [
  {
    type: "pointer",
    id: "mouse",
    actions: [
      { type: "pointerMove", x: 10, y: 10 },
      { type: "pointerDown", button: 0 },
      { type: "pointerUp", button: 0 },
    ],
  },
];

/** Runs a program in a process group of its own, so that `stop` ends what it has started too. It ends by itself if the tests are killed. */
function run(program, args, env) {
  const child = spawn("timeout", ["-s", "KILL", "900", program, ...args], {
    env,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (text) => {
      output += text;
    });
  }
  return {
    output: () => output,
    printed: async (pattern) => (await until(() => output.match(pattern), PATIENCE_SECONDS))[1],
    async stop(signal = "SIGKILL") {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, signal);
      await exited;
    },
  };
}

async function startChromium(env, onClose) {
  const browser = await launchChromium({ env, needsGesture: true });
  onClose(() => browser.close());
  let page = null;
  return {
    // A tab keeps its leave to sound from one page to the next.
    async open(url) {
      await page?.close();
      page = await browser.newPage();
      await page.goto(url);
    },
    // Playwright's own `evaluate` counts as a gesture.
    async evaluate(expression) {
      const session = await page.context().newCDPSession(page);
      return (await session.send("Runtime.evaluate", { expression, awaitPromise: true })).result.value;
    },
    click: () => page.mouse.click(10, 10),
  };
}

const FIREFOX_PREFERENCES = {
  "media.autoplay.default": 1,
  "browser.newtab.preload": false,
  // With these it reaches nothing but loopback.
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "network.dns.disabled": true,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "app.normandy.enabled": false,
  "toolkit.telemetry.enabled": false,
  "dom.push.connection.enabled": false,
  "media.peerconnection.ice.obfuscate_host_addresses": false,
};

/** Speaks WebDriver BiDi. */
async function startFirefox(env, onClose) {
  const profile = mkdtempSync(join(tmpdir(), "tutti-firefox-"));
  onClose(() => rmSync(profile, { recursive: true, force: true, maxRetries: 10 }));
  const lines = Object.entries(FIREFOX_PREFERENCES).map(
    ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`,
  );
  writeFileSync(join(profile, "user.js"), lines.join(""));
  const args = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"];
  const firefox = run("firefox-esr", args, { ...env, MOZ_DISABLE_NONLOCAL_CONNECTIONS: "1" });
  onClose(firefox.stop);
  const socket = new WebSocket(`${await firefox.printed(/BiDi listening on (\S+)\n/)}/session`);
  await once(socket, "open");
  socket.on("message", (text) => {
    const reply = JSON.parse(text);
    socket.emit(`reply ${reply.id}`, reply);
  });
  let lastId = 0;
  async function ask(method, params) {
    socket.send(JSON.stringify({ id: ++lastId, method, params }));
    const [{ error, message, result }] = await once(socket, `reply ${lastId}`);
    if (error) throw new Error(`${method}: ${message}`);
    return result;
  }
  await ask("session.new", { capabilities: {} });
  let context = null;
  return {
    async open(url) {
      if (context) await ask("browsingContext.close", { context });
      ({ context } = await ask("browsingContext.create", { type: "tab" }));
      await ask("browsingContext.navigate", { context, url, wait: "complete" });
    },
    evaluate: async (expression) =>
      (await ask("script.evaluate", { expression, target: { context }, awaitPromise: true })).result.value,
    click: () => ask("input.performActions", { context, actions: CLICK }),
  };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Speaks classic WebDriver, on a display of its own. */
async function startWebKit(env, onClose) {
  const display = run("Xvfb", ["-displayfd", "1", "-nolisten", "tcp"], env);
  onClose(() => display.stop("SIGTERM"));
  const variables = { DISPLAY: `:${await display.printed(/^(\d+)\n/m)}`, WEBKIT_DISABLE_COMPOSITING_MODE: "1" };
  const port = await freePort();
  const driver = run("WebKitWebDriver", ["--host=127.0.0.1", `--port=${port}`], { ...env, ...variables });
  onClose(driver.stop);
  async function ask(path, body) {
    const init = body && { method: "POST", body: JSON.stringify(body) };
    const { value } = await (await fetch(`http://127.0.0.1:${port}/${path}`, init)).json();
    if (value?.error) throw new Error(`${path}: ${value.error} ${value.message}\n${driver.output()}`);
    return value;
  }
  await until(() => ask("status").catch(() => false), PATIENCE_SECONDS);
  const binary = readdirSync("/usr/lib")
    .map((folder) => join("/usr/lib", folder, "webkit2gtk-4.1/MiniBrowser"))
    .find(existsSync);
  const alwaysMatch = {
    "webkitgtk:browserOptions": { binary, args: ["--automation", "--autoplay-policy=allow-without-sound"] },
    timeouts: { script: 1000 * PATIENCE_SECONDS },
  };
  const session = `session/${(await ask("session", { capabilities: { alwaysMatch } })).sessionId}`;
  return {
    async open(url) {
      await ask(`${session}/url`, { url });
      // The driver can answer early when a page moves to another process.
      const script = 'return document.readyState === "complete" && location.href';
      await until(async () => (await ask(`${session}/execute/sync`, { script, args: [] })) === new URL(url).href);
    },
    evaluate: (expression) => ask(`${session}/execute/async`, { script: `${expression}.then(arguments[0])`, args: [] }),
    click: () => ask(`${session}/actions`, { actions: CLICK }),
  };
}

/** `programs` is what to pass to `available()`. */
export const BROWSERS = [
  { name: "Chromium", programs: ["chromium"], start: startChromium },
  { name: "Firefox", programs: ["firefox-esr"], start: startFirefox },
  { name: "WebKit", programs: ["WebKitWebDriver", "Xvfb"], start: startWebKit },
];

/**
 * Starts one of `BROWSERS`, which plays to the PulseAudio of `env`. It shows one page at a time. `evaluate` calls a function
 * there with no gesture, and its arguments and result travel as JSON.
 */
export async function drive({ start }, env) {
  const endings = [];
  async function close() {
    while (endings.length > 0) await endings.pop()();
  }
  const { open, evaluate, click } = await start(env, (ending) => endings.push(ending)).catch(async (error) => {
    await close();
    throw error;
  });
  return {
    open,
    click,
    close,
    async evaluate(action, ...args) {
      const outcome = `(async () => (${action})(...${JSON.stringify(args)}))()
        .then((value) => ({ value }), (error) => ({ error: error + "\\n" + error.stack })).then(JSON.stringify)`;
      const { value, error } = JSON.parse(await until(evaluate(outcome), PATIENCE_SECONDS));
      if (error) throw new Error(error);
      return value;
    },
  };
}
