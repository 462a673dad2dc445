// What an add-on, such as voice chat, can do with a mixer beyond its public API.
import { NONE } from "../protocol/commands.ts";
import type { Mixer } from "./mixer.ts";
import type { Param } from "./param.ts";
import { refuseAssignments } from "./registry.ts";
import type { Bus } from "./routing/sends.ts";
import type { Submix } from "./routing/submix.ts";
import { QueueGroup } from "./sounds/queue.ts";

export const isMixer = (value: unknown): value is Mixer => (value as Mixer | undefined)?.core !== undefined;

export interface QueueGroupOptions {
  /** Of what is written, in hertz. Default: the mixer's. */
  sampleRate?: number;
  /** The most that each queue holds, in seconds. One that overflows starts afresh. Default 0.25. */
  maxSeconds?: number;
  /** A submix whose sound the writer is sent in mono, as an echo canceller needs. */
  monitor?: Submix | string | undefined;
}

/** Makes mono queues that another thread writes to in step with the mixer. An empty one has no memory, and its voice is virtual. */
export function createQueueGroup({ core }: Mixer, options: QueueGroupOptions = {}): QueueGroup {
  const { sampleRate = core.link.sampleRate, maxSeconds = 0.25, monitor } = options;
  core.link.checkOpen();
  const monitored = monitor === undefined ? NONE : core.registry.find("monitor", monitor, "submix").row.id;
  const maxFrames = Math.round(maxSeconds * sampleRate);
  return new QueueGroup(core, { sampleRate, channels: 1, maxFrames, latencyFrames: 0, pacing: "synced" }, monitored);
}

/** Lets the voices of a bus play on when their class is stopped, as those of a queue group do. */
export function outlastStops(bus: Bus): void {
  bus.entry.outlastsStops = true;
}

/** Gives a handle a parameter that refuses to be assigned, as the mixer's do. */
export function defineParam(handle: object, name: string, get: () => Pick<Param, "set">): void {
  Object.defineProperty(handle, name, { get, configurable: true });
  refuseAssignments(handle, [name], () => `Call ${name}.set(value)`);
}
