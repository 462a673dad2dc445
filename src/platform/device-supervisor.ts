// Keeps an output or a microphone open, whatever becomes of the device.
import { TuttiError } from "../protocol/errors.ts";

export interface DeviceHooks {
  /** Once this is aborted, the device is no longer wanted. */
  readonly signal: AbortSignal;
  /** Has the device closed, and opened again. */
  lost(reason?: string): void;
}

/** One kind of device, and who is told of it. */
export interface DeviceDriver<Device> {
  /** Milliseconds between tries, which double up to this. */
  readonly longestWait: number;
  /** Whether the first try after a loss waits too, so that a device which opens and fails at once does not spin. */
  readonly waitsAfterLoss?: boolean;
  /** Without an `id` it opens the default. */
  open(id: string | undefined, hooks: DeviceHooks): Promise<Device>;
  /** Whether trying again is of no use, or would pester the user. */
  isLasting(thrown: unknown): boolean;
  /** Without this, the default never gives way to a chosen device that has come back. */
  isListed?(id: string | undefined): Promise<boolean>;
  onOpened(device: Device): void;
  onLost(device: Device, reason: string | undefined): Promise<void>;
  onReopening?(): void;
  /** The default has taken the place of a chosen device that does not open. */
  onFallback?(device: Device, thrown: unknown): void;
  /** It tries no more until `use` is called. `wasAsked` says that a call of `use` rejects with the same. */
  onGivenUp?(thrown: unknown, wasAsked: boolean): void;
}

/** In milliseconds. */
const FIRST_WAIT = 250;

/** Keeps the chosen device open, or else the default, and goes back to the chosen one when it returns. */
export class DeviceSupervisor<Device extends { close(): Promise<void> }> {
  readonly #driver: DeviceDriver<Device>;
  readonly #closing = new AbortController();
  #wanted: string | undefined;
  #device: Device | undefined;
  #isFallback = false;
  /** A failure is final until there has been a device, or `keepTrying` has been called. */
  #retries = false;
  #lastTurn: Promise<unknown> = Promise.resolve();
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(driver: DeviceDriver<Device>) {
    this.#driver = driver;
  }

  /** Resolves when the changes that are under way have ended. */
  get idle(): Promise<unknown> {
    return this.#lastTurn;
  }

  use(id: string | undefined): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#device && !this.#isFallback && id === this.#wanted) return;
      this.#wanted = id;
      await this.#reopen(FIRST_WAIT, true);
    });
  }

  /** Goes on looking for a device that did not open. */
  keepTrying(firstWait = FIRST_WAIT): void {
    this.#retries = true;
    this.#later(firstWait, (wait) => this.#reopen(wait));
  }

  async close(): Promise<void> {
    this.#closing.abort(new TuttiError("closed", "The device was closed while it was opening"));
    await this.#release();
  }

  /** One change of device runs at a time. A failure has been told or will be tried again, so nobody need wait for it. */
  #inTurn(change: () => Promise<void>): Promise<void> {
    const turn = this.#lastTurn.then(() => {
      this.#closing.signal.throwIfAborted();
      return change();
    });
    this.#lastTurn = turn.catch(() => {});
    return turn;
  }

  /** Runs a change after `wait` milliseconds, unless another comes first. */
  #later(wait: number, change: (nextWait: number) => Promise<void>): void {
    if (this.#closing.signal.aborted) return;
    const timer = setTimeout(() => {
      void this.#inTurn(async () => {
        if (timer === this.#timer) await change(Math.min(this.#driver.longestWait, 2 * wait));
      });
    }, wait);
    this.#timer = timer;
  }

  async #reopen(retryWait: number, wasAsked = false): Promise<void> {
    if (this.#retries) this.#driver.onReopening?.();
    await this.#release();
    try {
      await this.#openWantedOrDefault();
    } catch (thrown) {
      if (this.#retries && this.#driver.isLasting(thrown)) this.#driver.onGivenUp?.(thrown, wasAsked);
      else if (this.#retries) this.keepTrying(retryWait);
      throw thrown;
    }
  }

  async #openWantedOrDefault(): Promise<void> {
    const wanted = this.#wanted;
    try {
      await this.#open(wanted);
    } catch (thrown) {
      if (wanted === undefined || this.#driver.isLasting(thrown)) throw thrown;
      const isMissing = !(await this.#driver.isListed?.(wanted));
      const standIn = await this.#open(undefined);
      this.#driver.onFallback?.(standIn, thrown);
      this.#later(FIRST_WAIT, (wait) => this.#awaitReturn(isMissing, wait));
    }
  }

  async #open(id: string | undefined): Promise<Device> {
    const { signal } = this.#closing;
    signal.throwIfAborted();
    let device: Device | undefined;
    const lost = (reason?: string): void =>
      void this.#inTurn(async () => {
        if (!device || device !== this.#device) return;
        await this.#driver.onLost(device, reason);
        if (!this.#driver.waitsAfterLoss) return this.#reopen(FIRST_WAIT);
        await this.#release();
        this.keepTrying();
      });
    device = await this.#driver.open(id, { signal, lost });
    this.#device = device;
    if (signal.aborted) await this.#release();
    signal.throwIfAborted();
    this.#isFallback = id !== this.#wanted;
    this.#retries = true;
    this.#driver.onOpened(device);
    return device;
  }

  /** A device that is listed and failed to open is left alone, since each try interrupts the audio. */
  async #awaitReturn(wasMissing: boolean, wait: number): Promise<void> {
    const isListed = await this.#driver.isListed?.(this.#wanted);
    if (isListed && wasMissing) await this.#reopen(FIRST_WAIT);
    else this.#later(wait, (nextWait) => this.#awaitReturn(!isListed, nextWait));
  }

  async #release(): Promise<void> {
    const device = this.#device;
    clearTimeout(this.#timer);
    this.#timer = this.#device = undefined;
    await device?.close();
  }
}
