// Asks PulseAudio or PipeWire of devices, and follows a device process's own stream, which they move without a word to our libraries.
import { execFile, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { OutputAdapter } from "../../control/output-node.ts";

/** Its labels are translated, and the devices' names are not. */
const pactlEnvironment = (): NodeJS.ProcessEnv => ({ ...process.env, LC_ALL: "C.UTF-8", LANGUAGE: "C" });

/** Asks PulseAudio or PipeWire. Rejects where there is no such server, or no `pactl`. */
export async function pactl(...args: string[]): Promise<string> {
  return (await promisify(execFile)("pactl", args, { env: pactlEnvironment(), timeout: 5000 })).stdout;
}

/** The entries of a `pactl list`, each with its heading. */
export const entriesOf = (listing: string): string[] => listing.split(/^(?=\S)/m);

/** The number in an entry's heading. */
const indexOf = (entry: string): string | undefined => entry.match(/^.*#(\d+)/)?.[1];

export const field = (text: string, label: string): string =>
  text.match(new RegExp(`^\\t?${label}: (.*)$`, "m"))?.[1] ?? "";

/** The server's numbers for a stream and for the sink that it plays to. */
interface Stream {
  readonly index: string | undefined;
  readonly sink: string;
}

const TAG_PROPERTY = "tutti.stream";
/** Process ids would not do, since containers that share a server repeat them. */
const TAG = Math.random().toString(36).slice(2);
/** `pactl` ignores a broken pipe, so a shell ends it when its input closes, however this process has ended. */
const SUBSCRIBE = "pactl subscribe & read line; kill $!";

/** This process's stream, or nothing if it has none or no server answers. */
export async function findStream(): Promise<Stream | undefined> {
  const listing = await pactl("list", "sink-inputs").catch(() => "");
  const entry = entriesOf(listing).findLast((text) => text.includes(`${TAG_PROPERTY} = "${TAG}"`));
  return entry === undefined ? undefined : { index: indexOf(entry), sink: field(entry, "Sink") };
}

async function sinkId({ sink }: Stream): Promise<string | undefined> {
  const listing = await pactl("list", "sinks").catch(() => "");
  const entry = entriesOf(listing).find((text) => indexOf(text) === sink);
  return entry && field(entry, "Name");
}

/** Tells of every stream that comes, changes or goes. Returns what ends that. */
function subscribe(onEvent: (index: string) => void): () => void {
  // Detached, since a game may play on after a Ctrl-C.
  const options = { env: pactlEnvironment(), detached: true };
  const shell = spawn("/bin/sh", ["-c", SUBSCRIBE], { ...options, stdio: ["pipe", "pipe", "ignore"] });
  // Moves then go unreported, which is no reason to stop the sound.
  shell.on("error", () => {});
  createInterface(shell.stdout).on("line", (line) => {
    const index = line.match(/ on sink-input #(\d+)/)?.[1];
    if (index) onEvent(index);
  });
  return () => shell.stdin.destroy();
}

/** Resolves with the sink that the stream is on, and from then on tells `moved` of each other. */
async function follow(moved: (id: string) => void): Promise<string | undefined> {
  let stream: Stream | undefined;
  let id: string | undefined;
  const look = async (): Promise<void> => {
    const before = id;
    stream = await findStream();
    id = (stream && (await sinkId(stream))) ?? id;
    if (before !== undefined && id !== before) moved(id as string);
  };
  // A look starts processes, so a burst of events, as from a dragged volume slider, shares one.
  let looks = Promise.resolve();
  let isQueued = false;
  const queueLook = (): void => {
    if (isQueued) return;
    isQueued = true;
    looks = looks.then(() => {
      isQueued = false;
      return look();
    });
  };
  const unsubscribe = subscribe((index) => (!stream || stream.index === index) && queueLook());
  queueLook();
  await looks;
  if (id === undefined) unsubscribe();
  return id;
}

/** Makes an adapter say which sink it plays to, and when that changes. Only in a process of its own, for its lifetime. */
export function followingServer<Options>(adapter: OutputAdapter<Options>): OutputAdapter<Options> {
  if (process.platform !== "linux") return adapter;
  return {
    name: adapter.name,
    async open(setup) {
      // libpulse makes a property of each such variable, under ALSA's plugin too.
      process.env[`PULSE_PROP_${TAG_PROPERTY}`] = TAG;
      const device = await adapter.open(setup);
      return { ...device, id: await follow(setup.moved) };
    },
  };
}
