import { BatchWriter } from "../protocol/batch.ts";
import { Command } from "../protocol/commands.ts";
import { messageOf, TuttiError } from "../protocol/errors.ts";
import { Status, type Warning } from "../protocol/events.ts";
import type { Overload } from "../protocol/inspection.ts";
import { MAX_CLOCKS, MAX_MODULATIONS, MAX_MODULATORS } from "../protocol/limits.ts";
import type { Clock } from "./clock.ts";
import { Emitter } from "./emitter.ts";
import { callGuarded } from "./guard.ts";
import type { Host, OutputState } from "./host.ts";
import { IdPool } from "./ids.ts";
import type { Modulator } from "./modulators.ts";
import { Names } from "./names.ts";
import type { ParamRow } from "./param.ts";
import type { When } from "./time.ts";

/** The output's state, unless the game has suspended or closed the mixer. */
export type MixerState = OutputState | "suspended" | "closed";

/** What `mixer.on` can listen for. */
export interface MixerEvents {
  /** Something went wrong, and the mixer played on. With no listener it goes to the console. */
  warning: Warning;
  /** The render thread failed, and the mixer has closed. With no listener it goes to the console. */
  error: TuttiError;
  /** `mixer.state` has changed. */
  state: MixerState;
  /** The renderer has backed off a step to meet its deadline, or has taken one back. */
  overload: Overload;
}

/** The longest fade or tween, in frames. It must stay a small integer on the render thread. */
const LONGEST = 2 ** 29;

class MixerWarning implements Warning {
  readonly code: Warning["code"];
  readonly message: string;

  constructor({ code, message }: Warning) {
    this.code = code;
    this.message = message;
  }

  toString(): string {
    return this.message;
  }
}

/** Every handle's line to the renderer. It gathers the commands of one tick, and sends them together. */
export class Link {
  readonly host: Host;
  readonly sampleRate: number;
  readonly commands = new BatchWriter();
  readonly events = new Emitter<MixerEvents>(["warning", "error", "state", "overload"], (name, thrown) => {
    const message = `A listener to the mixer's "${name}" threw: ${messageOf(thrown)}`;
    if (name === "warning") console.warn(`Tutti: ${message}`);
    else this.warn({ code: "callback-failed", message });
  });
  closed = false;
  /** What the renderer holds for queues. */
  queueBytes = 0;
  // What any parameter may need: clocks for its tweens, and modulators.
  readonly clocks = new Names<Clock>("a clock");
  readonly clocksById: (Clock | undefined)[] = [];
  readonly clockIds = new IdPool("clocks", MAX_CLOCKS);
  readonly modulators = new Names<Modulator>("a modulator");
  readonly modulatorIds = new IdPool("modulators, mixes, zones and blended voices", MAX_MODULATORS);
  readonly modulationIds = new IdPool("modulated parameters", MAX_MODULATIONS);
  /** By id, until the renderer releases it. */
  readonly modulationRows: (ParamRow | undefined)[] = [];
  readonly #warned = new Set<string>();
  #flushIsQueued = false;

  constructor(host: Host) {
    this.host = host;
    this.sampleRate = host.config.sampleRate;
  }

  /** The time whose sound is being heard now, in seconds. */
  get heardTime(): number {
    return Math.max(0, this.host.heardFrame - this.host.status[Status.LimiterFrames]) / this.sampleRate;
  }

  /** Appends a command for the caller to fill in, and returns the index of its first argument in `commands.words`. */
  reserve(code: number, argumentCount: number): number {
    if (!this.#flushIsQueued) {
      this.#flushIsQueued = true;
      Promise.resolve().then(this.#flushOnYield);
    }
    return this.commands.add(code, argumentCount);
  }

  /** Like `reserve`, with the arguments. */
  send(code: number, ...values: number[]): number {
    const at = this.reserve(code, values.length);
    const { words } = this.commands;
    for (let i = 0; i < values.length; i++) words[at + i] = values[i];
    return at;
  }

  sendTimed(code: number, when: When, ...values: number[]): number {
    if (typeof when === "number") return this.send(code, when, ...values);
    this.send(Command.OnClock, when.clock, when.moment);
    return this.send(code, when.count, ...values);
  }

  flush(): void {
    if (this.commands.length > 0 && !this.closed) this.host.send(this.commands);
    this.commands.clear();
  }

  framesIn(seconds: number): number {
    return Math.max(0, Math.min(LONGEST, Math.round(seconds * this.sampleRate)));
  }

  checkOpen(): void {
    if (this.closed) throw new TuttiError("closed", "The mixer is closed");
  }

  warn(warning: Warning): void {
    if (!this.events.emit("warning", new MixerWarning(warning))) console.warn(`Tutti: ${warning.message}`);
  }

  /** For what may go wrong on every frame of a game. */
  warnOnce(code: Warning["code"], message: string): void {
    if (this.#warned.has(message)) return;
    this.#warned.add(message);
    this.warn({ code, message });
  }

  /** A setter was given NaN or the like. A glitch in the physics must not end a game. */
  ignoreBadValue(name: string): void {
    this.warnOnce("bad-value", `${name} was given something other than finite numbers, and keeps its last value.`);
  }

  /** Calls the game's delegate. One that throws or rejects is reported, and disturbs nothing. */
  callDelegate(name: string, call: () => unknown): void {
    callGuarded(call, (thrown) => {
      const message = `A delegate given to ${name} threw`;
      if (!this.#warned.has(message))
        this.warn({ code: "callback-failed", message: `${message}: ${messageOf(thrown)}` });
      this.#warned.add(message);
    });
  }

  readonly #flushOnYield = (): void => {
    this.#flushIsQueued = false;
    this.flush();
  };
}
