import { setTimeout as sleep } from "node:timers/promises";
import type { OutputInfo, OutputState } from "../../../control/host.ts";
import type { OutputAdapter, OutputSetup } from "../../../control/output-node.ts";
import { messageOf } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/events.ts";
import silent from "../adapters/silent.ts";
import { LastingFailure } from "../packages.ts";
import { checkDevice } from "./contract.ts";
import { createConverter } from "./converter.ts";
import { type Device, Pump, type Supply } from "./pump.ts";

/** What the mixer plays to from now on. */
export interface OutputNews {
  readonly state: OutputState;
  readonly output: OutputInfo;
  /** At the mixer's rate. */
  readonly latencyFrames: number;
  readonly warning?: Warning | undefined;
}

export interface OutputJob {
  readonly supply: Supply;
  readonly adapter: OutputAdapter;
  readonly options: unknown;
  /** Whether to run silently, and not to fail, when there is no device at the start. */
  readonly isOptional: boolean;
  tell(news: OutputNews): void;
}

/** Where an adapter's calls go. */
interface Line {
  /** The id that it last gave to `moved`. */
  movedTo?: string;
  /** Set while its device is played to. */
  listener?: Pick<OutputSetup, "moved" | "ready"> | undefined;
}

interface Opened {
  readonly name: string;
  readonly device: Device;
  /** Resolves with the reason when the adapter says so. */
  readonly lost: Promise<string>;
  readonly line: Line;
}

/** Milliseconds between attempts to open a device. They start short, and grow since each may start a process. */
const RETRY = { first: 250, growth: 1.5, longest: 10_000 };
/** Milliseconds that a closing mixer waits for an attempt, so that it leaves no process behind. */
const ATTEMPT_PATIENCE = 1000;

async function closeQuietly(device: Device | undefined): Promise<void> {
  try {
    await device?.close();
  } catch {
    // A device that has gone often fails to close, and nothing more can be done for it.
  }
}

async function open({ supply, options }: OutputJob, adapter: OutputAdapter): Promise<Opened> {
  const { ring, sampleRate, bufferFrames } = supply;
  let onLost!: (reason: string) => void;
  const lost = new Promise<string>((resolve) => {
    onLost = resolve;
  });
  const line: Line = {};
  const events = {
    lost: (reason: unknown) => onLost(messageOf(reason)),
    moved(id: string) {
      line.movedTo = String(id);
      line.listener?.moved(line.movedTo);
    },
    ready: () => line.listener?.ready(),
    underrun: () => ring.countUnderrun(),
  };
  const device = await adapter.open({ sampleRate, channels: ring.channels, bufferFrames, options, ...events });
  try {
    return { name: adapter.name, device: checkDevice(device), lost, line };
  } catch (thrown) {
    await closeQuietly(device);
    throw thrown;
  }
}

function play({ supply, tell }: OutputJob, opened: Opened, state: OutputState, warning?: Warning): Pump {
  const { name, device, lost, line } = opened;
  const { sampleRate, channels } = device;
  const convert = createConverter({ sampleRate: supply.sampleRate, channels: supply.ring.channels }, device);
  const pump = new Pump(supply, device, convert);
  void lost.then((reason) => pump.stop(reason));
  const latencyFrames = Math.round((device.latencyFrames * supply.sampleRate) / sampleRate);
  const report = (id: string | undefined, warning: Warning | undefined): void =>
    tell({ state, output: { name, sampleRate, channels, ...(id && { device: id }) }, latencyFrames, warning });
  report(line.movedTo ?? device.id, warning);
  line.listener = {
    moved: (id) => report(id, { code: "device-changed", message: `The output "${name}" has moved to "${id}".` }),
    ready: () => pump.nudge(),
  };
  return pump;
}

async function keepTrying(job: OutputJob, signal: AbortSignal): Promise<Opened | undefined> {
  for (let delay = RETRY.first; !signal.aborted; delay = Math.min(RETRY.longest, delay * RETRY.growth)) {
    try {
      await sleep(delay, undefined, { signal });
      return await open(job, job.adapter);
    } catch (thrown) {
      if (thrown instanceof LastingFailure) break;
    }
  }
  return undefined;
}

/** Keeps time without a device. Resolves with one when it can be opened, or with nothing when the mixer closes. */
async function standIn(job: OutputJob, state: OutputState, warning: Warning): Promise<Opened | undefined> {
  const pump = play(job, await open(job, silent), state, warning);
  const closing = new AbortController();
  const attempts = keepTrying(job, closing.signal);
  const over = pump.ended.then(() => undefined);
  const found = await Promise.race([attempts.then((opened) => opened ?? over), over]);
  pump.stop();
  closing.abort();
  if (found) return found;
  const cleanUp = attempts.then((late) => closeQuietly(late?.device));
  await Promise.race([cleanUp, sleep(ATTEMPT_PATIENCE, undefined, { ref: false })]);
  return undefined;
}

/** Plays a ring to its end through an adapter, whatever becomes of the device. Rejects if it can't be opened at first. */
export async function superviseOutput(job: OutputJob): Promise<void> {
  let opened = await open(job, job.adapter).catch((thrown: unknown) => {
    if (!job.isOptional) throw thrown;
    return standIn(job, "running", { code: "no-device", message: `The mixer plays silently: ${messageOf(thrown)}.` });
  });
  while (opened) {
    const { ring } = job.supply;
    if (ring.framesTaken > 0) ring.fadeIn();
    const problem = await play(job, opened, "running").ended;
    opened.line.listener = undefined;
    const closed = closeQuietly(opened.device);
    if (problem === undefined) return closed;
    const message = `The output "${opened.name}" is lost: ${problem}. The mixer plays on silently until it is back.`;
    opened = await standIn(job, "reopening", { code: "device-lost", message });
  }
}
