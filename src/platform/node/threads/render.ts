import { once } from "node:events";
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import { AudioRing, RingState } from "../../../protocol/audio-ring.ts";
import { contentsOf } from "../../../protocol/definitions.ts";
import { packError } from "../../../protocol/errors.ts";
import { BLOCK_FRAMES } from "../../../protocol/limits.ts";
import { LoadMeter } from "../../load-meter.ts";
import { importDefinitions } from "../../modules.ts";
import { RenderSession } from "../../render-session.ts";
import { warmUp } from "../../warm-up.ts";
import type { ModuleReply, ModuleRequest, RenderSetup } from "../host.ts";
import { IdleSleep } from "../idle-sleep.ts";
import { nodeImporter } from "../packages.ts";
import { nextTask, pollPort, raisePriority } from "../workers.ts";

/** Commands are still taken this often while the device asks for nothing, in milliseconds. */
const IDLE_WAIT = 20;
const TIMED_BUFFER_STRIDE = 7;

const clock = (): number => performance.now();

const host = parentPort as MessagePort;
const { config, bufferFrames, game, modules, status, ring: ringMemory } = workerData as RenderSetup;
const ring = new AudioRing(ringMemory, config.channels);
warmUp(config);
const session = new RenderSession({ config, clock, status, pollPort });
const { renderer } = session;
const load = new LoadMeter(status, clock, TIMED_BUFFER_STRIDE);
const sleep = new IdleSleep(session, ring, config.sampleRate);
/** Importing needs the event loop, which this thread otherwise never returns to. */
let importing = false;

async function addModule({ id, url }: ModuleRequest): Promise<void> {
  importing = true;
  const reply: ModuleReply = await importDefinitions(url, nodeImporter).then(
    (definitions) => {
      renderer.adopt(definitions);
      return { id, contents: contentsOf(definitions) };
    },
    (thrown: unknown) => ({ id, error: packError(thrown, "module-failed") }),
  );
  importing = false;
  host.postMessage(reply);
}

/** Renders a buffer if the ring has room for one, and otherwise sleeps until it may have. */
function turn(): void {
  const request = importing ? undefined : receiveMessageOnPort(modules);
  if (request) void addModule(request.message);
  if (sleep.isAsleep) {
    const milliseconds = sleep.turn();
    session.waitForGame(needsEventLoop() ? Math.min(1, milliseconds) : milliseconds);
    return;
  }
  session.poll();
  const { wakes } = ring;
  const frames = ring.framesDue(bufferFrames);
  if (frames === 0) {
    if (ring.isResting) ring.isResting = false;
    session.ship();
    ring.wait(wakes, importing ? 1 : IDLE_WAIT);
  } else if (!sleep.begin(frames)) {
    load.begin();
    for (let done = 0; done < frames; done += BLOCK_FRAMES) ring.push(renderer.render());
    load.end(frames, config.sampleRate);
    ring.wake();
    session.ship();
  }
}

const isRunning = (): boolean => !renderer.closed && ring.state === RingState.Open;

/** What an effect prints leaves this thread through the event loop too. */
const { stdout, stderr } = process;
const needsEventLoop = (): boolean => importing || stdout.writableLength + stderr.writableLength > 0;

function runUntilNeeded(): void {
  do turn();
  while (isRunning() && !needsEventLoop());
}

session.connectGame(game);
host.postMessage("ready");
// The first commands build the master's effects, which takes longer than the buffers last.
await once(host, "message");
raisePriority();
while (isRunning()) {
  runUntilNeeded();
  await nextTask();
}
ring.state = RingState.Finished;
session.close();
// A user's module may have left a timer running.
process.exit();
