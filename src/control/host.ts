import type { Batch, BatchWriter } from "../protocol/batch.ts";
import type { RenderConfig } from "../protocol/config.ts";
import type { ModuleContents } from "../protocol/definitions.ts";
import type { TuttiError } from "../protocol/errors.ts";
import type { Warning } from "../protocol/events.ts";
import type { NodeOutputInfo } from "./output-node.ts";
import type { WebOutputInfo } from "./output-web.ts";
import type { QueueWriterHandle } from "./queue-writer.ts";

/**
 * `"locked"`: a browser lets no sound out until the user's next gesture, and time stands still. `"reopening"`: the
 * device has gone, and the mixer plays on silently until it has one again.
 */
export type OutputState = "running" | "locked" | "reopening";

/** What a mixer plays to. */
export interface OutputInfo extends NodeOutputInfo, WebOutputInfo {
  /** The adapter, or in a browser the thread that renders. */
  readonly name: string;
}

/** What a host tells its mixer. */
export interface HostListener {
  reports(batch: Batch): void;
  warning(warning: Warning): void;
  /** `state` has changed. */
  stateChanged(): void;
  /** The renderer has stopped for good. */
  failure(error: TuttiError): void;
}

/** Sound from outside the mixer. */
export interface LiveInput {
  readonly sampleRate: number;
  /** Makes it flow into a queue, and resolves with what stops that. */
  feed(writer: QueueWriterHandle): Promise<() => void>;
}

/** Places a renderer on a thread and paces it. This is the game thread's end. */
export interface Host {
  readonly config: RenderConfig;
  readonly state: OutputState;
  readonly output: OutputInfo;
  /** The renderer's latest figures, by `Status`. */
  readonly status: Float64Array;
  /** The earliest frame that a command sent now can still reach. */
  readonly schedulableFrame: number;
  /** The frame that is leaving the device now. */
  readonly heardFrame: number;
  /** Frames between the renderer and the listener, without the limiter's. */
  readonly latencyFrames: number;
  readonly underruns: number;
  /** Taps hold back frames from this one on. It is infinite except offline, where a block can be taken in parts. */
  readonly takenFrame: number;
  /** Whether pipes to the renderer should use shared memory. */
  readonly sharesMemory: boolean;
  listen(listener: HostListener): void;
  send(commands: BatchWriter): void;
  /** Calls never overlap. */
  addModule(url: string | URL): Promise<ModuleContents>;
  /** In a browser: checks a `MediaStream`, media element or `AudioNode`. */
  openInput?(input: unknown): Promise<LiveInput>;
  /** Called once the renderer has faded out and stands still, and before it goes on. The device can rest between. */
  rest?(resting: boolean): Promise<void>;
  /** Called once, after the `Close` command has been sent. Resolves when the last reports have been delivered. */
  close(): Promise<void>;
}
