import { messageOf, TuttiError } from "../../platform/addon.ts";
import { type CaptureNews, closedEarly } from "./capture.ts";
import type { MicrophoneDevice, MicrophoneWarning } from "./types.ts";

export interface InputHooks {
  /** Once this is aborted, the input must not stay open. */
  readonly signal: AbortSignal;
  lost(reason: string): void;
  /** The system has connected it to another device. */
  moved(): void;
}

export interface OpenInput {
  readonly device: MicrophoneDevice;
  close(): Promise<void>;
}

/** A platform's devices. The audio of an open one flows into the hub. */
export interface Inputs {
  list(): Promise<readonly MicrophoneDevice[]>;
  open(id: string | undefined, hooks: InputHooks): Promise<OpenInput>;
}

/** Milliseconds between looks for a missing device. They double from the first to the longest. */
const FIRST_WAIT = 250;
const LONGEST_WAIT = 2000;

const isDenial = (thrown: unknown): boolean => thrown instanceof TuttiError && thrown.code === "permission-denied";

/** Keeps the chosen device open, or else the default, and goes back to the chosen one when it returns. */
export class DeviceKeeper {
  readonly #inputs: Inputs;
  readonly #tell: (news: CaptureNews) => void;
  readonly #closing = new AbortController();
  #wanted: string | undefined;
  #input: OpenInput | undefined;
  #isFallback = false;
  #hasOpened = false;
  #lastTurn: Promise<unknown> = Promise.resolve();
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(inputs: Inputs, tell: (news: CaptureNews) => void) {
    this.#inputs = inputs;
    this.#tell = tell;
  }

  use(id: string | undefined): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#input && !this.#isFallback && id === this.#wanted) return;
      this.#wanted = id;
      await this.#reopen(FIRST_WAIT);
    });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#release();
  }

  /** One change of device runs at a time. */
  #inTurn(change: () => Promise<void>): Promise<void> {
    const turn = this.#lastTurn.then(() => {
      if (this.#closing.signal.aborted) throw closedEarly();
      return change();
    });
    this.#lastTurn = turn.catch(() => {});
    return turn;
  }

  /** For a change that no caller waits for. After any failure but a denial, `#reopen` has set up the next try. */
  #unasked(change: () => Promise<void>): void {
    this.#inTurn(change).catch((thrown: unknown) => {
      if (isDenial(thrown)) this.#warn("permission-denied", messageOf(thrown));
    });
  }

  /** Runs a change after `wait` milliseconds, unless another comes first. */
  #later(wait: number, change: (nextWait: number) => Promise<void>): void {
    if (this.#closing.signal.aborted) return;
    const timer = setTimeout(() => {
      this.#unasked(async () => {
        if (timer === this.#timer) await change(Math.min(LONGEST_WAIT, 2 * wait));
      });
    }, wait);
    this.#timer = timer;
  }

  async #reopen(retryWait: number): Promise<void> {
    if (this.#hasOpened) this.#tell({ type: "interrupted", state: "reopening" });
    await this.#release();
    try {
      await this.#openWantedOrDefault();
    } catch (thrown) {
      if (!this.#hasOpened) throw thrown;
      // Trying again would ask the user again and again.
      if (isDenial(thrown)) this.#tell({ type: "interrupted", state: "denied" });
      else this.#later(retryWait, (wait) => this.#reopen(wait));
      throw thrown;
    }
  }

  async #openWantedOrDefault(): Promise<void> {
    const wanted = this.#wanted;
    try {
      await this.#open(wanted);
    } catch (thrown) {
      if (wanted === undefined || isDenial(thrown)) throw thrown;
      const isMissing = !(await this.#isListed(wanted));
      const { name } = await this.#open(undefined);
      this.#warn("device-fallback", `${messageOf(thrown)}. The default, ${JSON.stringify(name)}, takes its place.`);
      this.#later(FIRST_WAIT, (wait) => this.#awaitReturn(isMissing, wait));
    }
  }

  async #open(id: string | undefined): Promise<MicrophoneDevice> {
    const { signal } = this.#closing;
    if (signal.aborted) throw closedEarly();
    let input: OpenInput | undefined;
    const replace = (explain: (device: MicrophoneDevice) => Promise<string | undefined>): void =>
      this.#unasked(async () => {
        if (!input || input !== this.#input) return;
        const reason = await explain(input.device);
        if (reason) this.#warn("device-lost", `The microphone ${JSON.stringify(input.device.name)} is lost: ${reason}`);
        await this.#reopen(FIRST_WAIT);
      });
    input = await this.#inputs.open(id, {
      signal,
      lost: (reason) => replace(async () => reason),
      moved: () => replace(async (device) => ((await this.#isListed(device.id)) ? undefined : "it was unplugged")),
    });
    this.#input = input;
    this.#isFallback = id !== this.#wanted;
    this.#hasOpened = true;
    this.#tell({ type: "opened", device: input.device });
    return input.device;
  }

  /** A device that is listed and failed to open is left alone, since each try interrupts the audio. */
  async #awaitReturn(wasMissing: boolean, wait: number): Promise<void> {
    const isListed = await this.#isListed(this.#wanted);
    if (isListed && wasMissing) await this.#reopen(FIRST_WAIT);
    else this.#later(wait, (nextWait) => this.#awaitReturn(!isListed, nextWait));
  }

  async #isListed(id: string | undefined): Promise<boolean> {
    const devices = await this.#inputs.list().catch(() => []);
    return devices.some((device) => device.id === id);
  }

  async #release(): Promise<void> {
    const input = this.#input;
    clearTimeout(this.#timer);
    this.#timer = this.#input = undefined;
    await input?.close();
  }

  #warn(code: MicrophoneWarning["code"], message: string): void {
    this.#tell({ type: "warning", warning: { code, message } });
  }
}
