// Plays a ring through an adapter, and through the silent one while that has no device.

import { setTimeout as sleep } from "node:timers/promises";
import type { OutputInfo, OutputState } from "../../../control/host.ts";
import type { OutputAdapter } from "../../../control/output-node.ts";
import { AudioRing } from "../../../protocol/audio-ring.ts";
import { messageOf } from "../../../protocol/errors.ts";
import type { RenderConfig } from "../../../protocol/limits.ts";
import type { Warning } from "../../../protocol/reports.ts";
import { type DeviceHooks, DeviceSupervisor } from "../../device-supervisor.ts";
import silent from "../adapters/silent.ts";
import { LastingFailure } from "../packages.ts";
import { checkDevice } from "./contract.ts";
import { createConverter } from "./converter.ts";
import { type Device, Pump, type Supply } from "./pump.ts";

/** What the mixer plays to from now on. */
export interface OutputNews {
  readonly state: OutputState;
  readonly output: OutputInfo;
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

export interface RingSetup {
  readonly config: RenderConfig;
  readonly bufferFrames: number;
  readonly ring: SharedArrayBuffer;
}

export function supplyFrom({ config: { sampleRate, channels }, bufferFrames, ring }: RingSetup): Supply {
  return { ring: new AudioRing(ring, channels), sampleRate, bufferFrames, isConcurrent: true };
}

/** Milliseconds that a closing mixer waits for an attempt to open a device, so that it leaves no process behind. */
const ATTEMPT_PATIENCE = 1000;

/** An adapter's open device. */
class OpenOutput {
  readonly #job: OutputJob;
  readonly #adapter: OutputAdapter;
  readonly #onLost: DeviceHooks["lost"] | undefined;
  #device: Device | undefined;
  #movedTo: string | undefined;
  #isLost = false;
  /** Set while the device is played to. */
  #playing: { pump: Pump; state: OutputState } | undefined;

  constructor(job: OutputJob, adapter: OutputAdapter, onLost?: DeviceHooks["lost"]) {
    this.#job = job;
    this.#adapter = adapter;
    this.#onLost = onLost;
  }

  get name(): string {
    return this.#adapter.name;
  }

  async open(): Promise<this> {
    const { ring, sampleRate, bufferFrames } = this.#job.supply;
    this.#device = await this.#adapter.open({
      sampleRate,
      channels: ring.channels,
      bufferFrames,
      options: this.#job.options,
      lost: this.#lose,
      moved: (id) => {
        this.#movedTo = String(id);
        this.#report({ code: "device-changed", message: `The output "${this.name}" has moved to "${id}".` });
      },
      ready: () => this.#playing?.pump.nudge(),
      underrun: () => ring.countUnderrun(),
    });
    try {
      checkDevice(this.#device);
    } catch (thrown) {
      await this.close();
      throw thrown;
    }
    return this;
  }

  /** Calls `onEnd` when the ring's last frame has been heard, unless it is stopped or lost first. */
  play(state: OutputState, warning: Warning | undefined, onEnd: () => void): void {
    const { supply } = this.#job;
    const device = this.#device as Device;
    const convert = createConverter({ sampleRate: supply.sampleRate, channels: supply.ring.channels }, device);
    const pump = new Pump(supply, device, convert);
    this.#playing = { pump, state };
    this.#report(warning);
    void pump.ended.then((problem) => this.#playing && (problem === undefined ? onEnd() : this.#lose(problem)));
  }

  stop(): void {
    this.#playing?.pump.stop();
    this.#playing = undefined;
  }

  /** A device that has gone often fails to close or never does, and nothing more can be done for it. */
  async close(): Promise<void> {
    this.stop();
    const closed = (async () => this.#device?.close())().catch(() => {});
    if (!this.#isLost) await closed;
  }

  readonly #lose = (reason: unknown): void => {
    this.#isLost = true;
    this.#onLost?.(messageOf(reason));
  };

  #report(warning: Warning | undefined): void {
    if (!this.#playing) return;
    const { id, sampleRate, channels } = this.#device as Device;
    const device = this.#movedTo ?? id;
    const output = { name: this.name, sampleRate, channels, ...(device && { device }) };
    this.#job.tell({ state: this.#playing.state, output, warning });
  }
}

/** Plays a ring to its end, whatever becomes of the device. Rejects if that can't be opened at first. */
export async function superviseOutput(job: OutputJob): Promise<void> {
  const { ring } = job.supply;
  let current: OpenOutput | undefined;
  let onEnd!: () => void;
  const ended = new Promise<void>((resolve) => {
    onEnd = resolve;
  });
  const play = (output: OpenOutput, state: OutputState, warning?: Warning): void => {
    current?.stop();
    current = output;
    if (ring.framesTaken > 0) ring.fadeIn();
    output.play(state, warning, onEnd);
  };
  const keepTime = async (state: OutputState, warning: Warning): Promise<void> =>
    play(await new OpenOutput(job, silent).open(), state, warning);
  const supervisor = new DeviceSupervisor<OpenOutput>({
    // Each try may start a process.
    longestWait: 10_000,
    waitsAfterLoss: true,
    open: (_id, { lost }) => new OpenOutput(job, job.adapter, lost).open(),
    isLasting: (thrown) => thrown instanceof LastingFailure,
    onOpened: (output) => play(output, "running"),
    onLost({ name }, reason) {
      const message = `The output "${name}" is lost: ${reason}. The mixer plays on silently until it is back.`;
      return keepTime("reopening", { code: "device-lost", message });
    },
  });
  await supervisor.use(undefined).catch(async (thrown: unknown) => {
    if (!job.isOptional) throw thrown;
    await keepTime("running", { code: "no-device", message: `The mixer plays silently: ${messageOf(thrown)}.` });
    supervisor.keepTrying();
  });
  await ended;
  await supervisor.close();
  await Promise.race([supervisor.idle, sleep(ATTEMPT_PATIENCE, undefined, { ref: false })]);
}
