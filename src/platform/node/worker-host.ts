import { once } from "node:events";
import type { Worker } from "node:worker_threads";
import { checkChoice } from "../../control/check.ts";
import type { Host, HostListener } from "../../control/host.ts";
import type { MixerPlan } from "../../control/mixer-options.ts";
import { AudioRing, RingState } from "../../protocol/audio-ring.ts";
import type { Batch, BatchWriter } from "../../protocol/batch.ts";
import type { RenderConfig } from "../../protocol/config.ts";
import type { ModuleContents } from "../../protocol/definitions.ts";
import { messageOf, TuttiError, unpackError } from "../../protocol/errors.ts";
import { Status } from "../../protocol/events.ts";
import { createPipeEnds, Pipe } from "../../protocol/pipe.ts";
import type { DeviceReport, DeviceSetup, ModuleReply, RenderSetup } from "./messages.ts";
import { nodeRuntime } from "./runtime.ts";
import { pollPort, startWorker } from "./workers.ts";

/** Commands: some 20,000 moves in one tick. Reports: more than a second of a stereo tap. */
const RING_WORDS = { forth: 2 ** 17, back: 2 ** 17 };
/** How long a closing mixer waits for a device that has stalled, in milliseconds. */
const CLOSE_PATIENCE = 2000;

/** Runs the renderer in one worker, some buffers ahead of a second that feeds the device. */
export class WorkerHost implements Host {
  readonly config: RenderConfig;
  readonly state = "running";
  readonly output = { name: "speaker" };
  readonly status = new Float64Array(new SharedArrayBuffer(8 * Status.Count));
  readonly takenFrame = Number.POSITIVE_INFINITY;
  readonly sharesMemory = true;
  readonly #bufferFrames: number;
  readonly #ring: AudioRing;
  readonly #pipe: Pipe;
  readonly #render: Worker;
  readonly #device: Worker;
  readonly #exited: Promise<unknown>;
  #deviceReport: DeviceReport = { latencyFrames: 0 };
  #listener: HostListener | undefined;

  static async start(plan: MixerPlan): Promise<WorkerHost> {
    const host = new WorkerHost(plan);
    try {
      [[host.#deviceReport]] = await Promise.all([once(host.#device, "message"), once(host.#render, "message")]);
      return host;
    } catch (cause) {
      host.#ring.state = RingState.Aborted;
      await host.close();
      throw new TuttiError("device-failed", `The mixer's threads could not start: ${messageOf(cause)}`, { cause });
    }
  }

  private constructor({ config, bufferFrames, bufferCount, output }: MixerPlan) {
    const ring = AudioRing.allocate(bufferFrames * bufferCount, config.channels);
    const [near, game] = createPipeEnds(RING_WORDS);
    const forRender: RenderSetup = { config, bufferFrames, ring, game, status: this.status };
    const forDevice: DeviceSetup = {
      config,
      bufferFrames,
      ring,
      output: checkChoice("output", output, ["default", "silent"]),
    };
    this.config = config;
    this.#bufferFrames = bufferFrames;
    this.#ring = new AudioRing(ring, config.channels);
    this.#pipe = new Pipe(near, pollPort);
    this.#render = startWorker(new URL("./threads/render.js", import.meta.url), "Tutti render", forRender, [game.port]);
    this.#device = startWorker(new URL("./threads/device.js", import.meta.url), "Tutti device", forDevice);
    this.#exited = Promise.all([this.#watch(this.#render, "render"), this.#watch(this.#device, "device")]);
  }

  get schedulableFrame(): number {
    return this.#ring.framesTaken - this.status[Status.IdleFrames] + this.#ring.capacity + this.#bufferFrames;
  }

  get heardFrame(): number {
    return this.#ring.framesTaken - this.status[Status.IdleFrames] - this.#deviceReport.latencyFrames;
  }

  get latencyFrames(): number {
    return this.#ring.capacity + this.#deviceReport.latencyFrames;
  }

  get underruns(): number {
    return this.#ring.underruns;
  }

  listen(listener: HostListener): void {
    this.#listener = listener;
    this.#pipe.listen(this.#deliver);
    const { problem } = this.#deviceReport;
    // Later, so that the game can add its listener first.
    if (problem)
      setImmediate(() => listener.warning({ code: "no-device", message: `The mixer plays silently: ${problem}.` }));
  }

  send(commands: BatchWriter): void {
    this.#pipe.send(commands);
  }

  async addModule(place: string | URL): Promise<ModuleContents> {
    this.#render.postMessage(nodeRuntime.moduleUrl(place));
    const answer = once(this.#render, "message").then(([reply]) => reply as ModuleReply);
    const reply = await Promise.race([answer, this.#exited.then(() => undefined)]);
    if (!reply) throw new TuttiError("closed", "The mixer is closed");
    if ("error" in reply) throw unpackError(reply.error);
    return reply.contents;
  }

  async close(): Promise<void> {
    const giveUp = setTimeout(
      () => {
        this.#ring.state = RingState.Aborted;
        void this.#render.terminate();
      },
      CLOSE_PATIENCE + (1000 * this.latencyFrames) / this.config.sampleRate,
    );
    await this.#exited;
    clearTimeout(giveUp);
    this.#pipe.poll(this.#deliver);
    this.#pipe.close();
  }

  readonly #deliver = (batch: Batch): void => this.#listener?.reports(batch);

  #watch(worker: Worker, role: "render" | "device"): Promise<void> {
    worker.on("error", (cause) => {
      this.#ring.state = RingState.Aborted;
      this.#listener?.failure(
        new TuttiError(`${role}-failed`, `The ${role} thread failed: ${messageOf(cause)}`, { cause }),
      );
    });
    return new Promise((resolve) => worker.once("exit", () => resolve()));
  }
}
