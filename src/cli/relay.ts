import { once } from "node:events";
import { isToken, secretFrom, TOKEN_RULE } from "../voip/relay/control/access.ts";
import type { ClusterOptions } from "../voip/relay/options.ts";
import { type Command, messageOf, UsageError } from "./command.ts";
import { describeOptions, integerIn, numberIn, type Options, on, parse, path, type Reader } from "./options.ts";
import { readSecret, readText } from "./secrets.ts";
import { printable, printProblem } from "./terminal.ts";
import { TlsFiles } from "./tls-files.ts";

const address: Reader<string> = { expected: "an address, such as 0.0.0.0", read: (text) => text || undefined };
const port = integerIn(0, 65_535);
const urls: Reader<string[]> = {
  expected: "URLs with commas between them, such as udp://voice.example.com:7400",
  read(text) {
    const list = text.split(",").map((url) => url.trim());
    return list.every((url) => url.includes("://") && URL.canParse(url)) ? list : undefined;
  },
};

const servers: Reader<string[]> = {
  expected: "NATS servers with commas between them, such as nats://10.0.0.5:4222",
  read: (text) => (text ? text.split(",").map((server) => server.trim()) : undefined),
};
const word: Reader<string> = { expected: "a name", read: (text) => text || undefined };

const OPTIONS = {
  host: { value: "ADDRESS", reader: address, help: "Listen for players here (default 127.0.0.1)" },
  port: { short: "p", value: "PORT", reader: port, help: "For UDP and WebSocket (default 7400; 0 for any)" },
  "webrtc-port": { value: "PORT", reader: port, help: "UDP, for browsers' speech (default: --port + 1000)" },
  "public-urls": { value: "URLS", reader: urls, help: "Where players reach it, behind NAT or a proxy" },
  "control-host": { value: "ADDR", reader: address, help: "Listen for the game here (default 127.0.0.1)" },
  "control-port": { value: "PORT", reader: port, help: "For control, /health and /metrics (default 7401)" },
  "token-file": { value: "FILE", reader: path, help: "The control token, in place of TUTTI_RELAY_TOKEN" },
  "secret-file": { value: "FILE", reader: path, help: "The tickets' secret, in place of TUTTI_RELAY_SECRET" },
  "tls-key": { value: "FILE", reader: path, help: "With --tls-cert, serve wss and https" },
  "tls-cert": {
    value: "FILE",
    reader: path,
    help: "The certificate chain, in PEM. Both are read again when they change",
  },
  "no-udp": { reader: on, help: "Serve only WebSocket" },
  "no-websocket": { reader: on, help: "Serve only UDP" },
  "no-webrtc": { reader: on, help: "Keep browsers on WebSocket" },
  range: { value: "METRES", reader: numberIn(0, 1e9), help: "How far a voice carries (default 30)" },
  "max-talkers": { value: "COUNT", reader: integerIn(1, 1024), help: "For each listener (default 8)" },
  "max-clients": { value: "COUNT", reader: integerIn(1, 1e6), help: "Refuse any more (default 10000)" },
  "sanctions-file": { value: "FILE", reader: path, help: "Keep mutes and bans here through restarts" },
  cluster: { value: "SERVERS", reader: servers, help: "Join other relays through these NATS servers" },
  "cluster-name": { value: "NAME", reader: word, help: "Keeps clusters on one NATS apart (default tutti)" },
  "nats-token-file": { value: "FILE", reader: path, help: "NATS's token, in place of TUTTI_NATS_TOKEN" },
  "nats-ca": { value: "FILE", reader: path, help: "Insist on TLS to NATS, and trust this authority" },
  json: { reader: on, help: "Print where it listens as one line of JSON" },
  help: { short: "h", reader: on, help: "Show this" },
} satisfies Options;

const HELP = `Usage: TUTTI_RELAY_TOKEN=... tutti relay [options]

Runs a voice chat relay until Ctrl-C or SIGTERM. A game server controls it with
connectRelay(url, { token }) from "tutti-audio/voip/relay", or over HTTP.

Options:
${describeOptions(OPTIONS)}`;

type ClusterFlags = { cluster?: string[] } & { [Flag in "cluster-name" | "nats-token-file" | "nats-ca"]?: string };

function readCluster(flags: ClusterFlags): ClusterOptions | undefined {
  const { cluster: servers, "cluster-name": name, "nats-token-file": tokenFile, "nats-ca": ca } = flags;
  if (servers) {
    const token = readSecret("--nats-token-file", tokenFile, "TUTTI_NATS_TOKEN");
    return { servers, name, token, tls: ca ? { ca: readText("--nats-ca", ca) } : undefined };
  }
  if (name || tokenFile || ca) throw new UsageError("--cluster-name, --nats-token-file and --nats-ca need --cluster");
  return undefined;
}

export const relay: Command = {
  summary: "Run a voice chat relay",
  async run(args, signal) {
    const { values, files } = parse(args, OPTIONS, {});
    if (values.help) return console.log(HELP);
    if (files.length > 0) throw new UsageError(`relay takes no "${files[0].name}"; see --help`);
    const token = readSecret("--token-file", values["token-file"], "TUTTI_RELAY_TOKEN");
    if (!isToken(token)) throw new UsageError(`TUTTI_RELAY_TOKEN or --token-file must give a token of ${TOKEN_RULE}`);
    const { "tls-key": keyFile, "tls-cert": certFile } = values;
    if (!keyFile !== !certFile) throw new UsageError("--tls-key and --tls-cert go together");
    const tlsFiles = keyFile && certFile ? new TlsFiles(keyFile, certFile) : undefined;
    const tls = tlsFiles?.first;

    // The other commands have no use for a server, so it loads only here.
    const { EmbeddedRelay } = await import("../voip/relay/embedded.ts");
    const { serveControl } = await import("../voip/relay/control/server.ts");
    const running = await EmbeddedRelay.start({
      host: values.host,
      port: values.port ?? 7400,
      publicUrls: values["public-urls"],
      udp: !values["no-udp"],
      websocket: !values["no-websocket"],
      webrtc: values["no-webrtc"] ? false : undefined,
      webrtcPort: values["webrtc-port"],
      tls,
      secret: readSecret("--secret-file", values["secret-file"], "TUTTI_RELAY_SECRET") ?? secretFrom(token),
      range: values.range,
      maxTalkers: values["max-talkers"],
      maxClients: values["max-clients"],
      sanctionsFile: values["sanctions-file"],
      cluster: readCluster(values),
    }).catch((error) => {
      throw error instanceof TypeError || error instanceof RangeError ? new UsageError(messageOf(error)) : error;
    });
    running.on("warning", ({ message }) => printProblem(message));
    let failure: Error | undefined;
    running.on("error", (error) => {
      failure = error;
    });

    const where = { host: values["control-host"] ?? "127.0.0.1", port: values["control-port"] ?? 7401 };
    const control = await serveControl(running, { ...where, token, tls }).catch(async (error) => {
      await running.close();
      throw error;
    });
    if (values.json) console.log(JSON.stringify({ urls: running.urls, control: control.url }));
    else console.log(`Players: ${printable(running.urls.join(" "))}\nControl: ${printable(control.url)}`);

    const stopWatching = tlsFiles?.watch(async (next) => {
      await running.setTls(next);
      control.setTls(next);
    });
    if (!signal.aborted) await Promise.race([once(signal, "abort"), running.ended]);
    stopWatching?.();
    // The relay goes first, so that the game hears of everybody leaving, and its recordings get their last frames.
    await running.close();
    await control.close();
    if (failure) throw failure;
    // A signal is how a server is meant to be stopped.
    process.exitCode = 0;
  },
};
