// Plays a ring through an adapter, and through the silent one while that has no device.

import type { OutputInfo, OutputState } from "../../../control/host.ts";
import type { OutputAdapter } from "../../../control/output-node.ts";
import { AudioRing } from "../../../protocol/audio-ring.ts";
import { messageOf } from "../../../protocol/errors.ts";
import type { RenderConfig } from "../../../protocol/limits.ts";
import type { Warning } from "../../../protocol/reports.ts";
import { type DeviceHooks, DeviceSupervisor } from "../../device-supervisor.ts";
import { deferred, settlesWithin } from "../../runtime.ts";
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
  readonly options?: unknown;
  /** Whether to run silently, and not to fail, when there is no device at the start. */
  readonly isOptional?: boolean | undefined;
  tell(news: OutputNews): void;
}

export interface RingSetup {
  readonly config: RenderConfig;
  readonly bufferFrames: number;
  readonly ring: SharedArrayBuffer;
}

export function supplyFrom({ config: { sampleRate, channels }, bufferFrames, ring }: RingSetup): Supply {
  return { ring: new AudioRing(ring, channels), sampleRate, bufferFrames };
}

/** Milliseconds that a closing mixer waits for an attempt to open a device, so that it leaves no process behind. */
const ATTEMPT_PATIENCE = 1000;

interface OpenDevice {
  /** Takes over from the device that was played to. */
  play(state: OutputState, warning?: Warning): void;
  close(): Promise<void>;
}

/** Plays a ring to its end, whatever becomes of the device. Rejects if that can't be opened at first. */
export async function superviseOutput({ supply, adapter, options, isOptional, tell }: OutputJob): Promise<void> {
  const { ring, bufferFrames } = supply;
  const format = { sampleRate: supply.sampleRate, channels: ring.channels };
  const ended = deferred();
  let playing: { device: Device; pump: Pump; state: OutputState } | undefined;

  async function open(through: OutputAdapter, onLost?: DeviceHooks["lost"]): Promise<OpenDevice> {
    let movedTo: string | undefined;
    let isLost = false;
    const lost = (reason: unknown): void => {
      isLost = true;
      onLost?.(messageOf(reason));
    };
    const moved = (id: string): void => {
      movedTo = String(id);
      report({ code: "device-changed", message: `The output "${through.name}" has moved to "${id}".` });
    };
    const ready = (): void => void playing?.pump.nudge();
    const underrun = (): void => ring.countUnderrun();
    let device: Device | undefined;
    const report = (warning: Warning | undefined): void => {
      if (!playing || playing.device !== device) return;
      const { id = movedTo, sampleRate, channels } = playing.device;
      const output = { name: through.name, sampleRate, channels, ...(id && { device: movedTo ?? id }) };
      tell({ state: playing.state, output, warning });
    };
    const opened = await through.open({ ...format, bufferFrames, options, lost, moved, ready, underrun });
    /** A device that has gone often fails to close or never does, and nothing more can be done for it. */
    const close = async (): Promise<void> => {
      const closed = (async () => opened.close())().catch(() => {});
      if (!isLost) await closed;
    };
    try {
      device = checkDevice(opened);
    } catch (thrown) {
      await close();
      throw thrown;
    }
    const onEnd = (problem?: string): void => (problem === undefined ? ended.resolve() : lost(problem));
    const play: OpenDevice["play"] = (state, warning) => {
      playing?.pump.stop();
      // After a rest the next block may be the start of a sound.
      if (ring.framesTaken > 0 && !ring.isResting) ring.fadeIn();
      playing = { device: opened, pump: new Pump(supply, opened, createConverter(format, opened), onEnd), state };
      report(warning);
    };
    return { play, close };
  }

  const supervisor = new DeviceSupervisor<OpenDevice>({
    // Each try may start a process.
    longestWait: 10_000,
    waitsAfterLoss: true,
    open: (_id, { lost }) => open(adapter, lost),
    isLasting: (thrown) => thrown instanceof LastingFailure,
    onOpened: (device) => device.play("running"),
    async onLost(_device, reason) {
      const message = `The output "${adapter.name}" is lost: ${reason}. The mixer plays on silently until it is back.`;
      (await open(silent)).play("reopening", { code: "device-lost", message });
    },
  });
  await supervisor.use(undefined).catch(async (thrown: unknown) => {
    if (!isOptional) throw thrown;
    const message = `The mixer plays silently: ${messageOf(thrown)}.`;
    (await open(silent)).play("running", { code: "no-device", message });
    supervisor.keepTrying();
  });
  await ended.promise;
  await supervisor.close();
  await settlesWithin(ATTEMPT_PATIENCE, supervisor.idle);
}
