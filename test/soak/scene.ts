import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CALLS, type Call, MODULE, PARTS } from "./calls.ts";
import { Dice } from "./dice.ts";
import { Watch } from "./watch.ts";

const END_REASONS = ["finished", "stopped", "stolen", "refused", "unloaded", "closed"];

interface Api {
  calls: Record<string, Record<string, Call>>;
  parts: typeof PARTS;
  /** Error codes that these calls can bring about, beyond the mixer's. */
  codes?: string[];
}

/** A mixer, every handle that it has given out, stale or not, and the calls that were made on them. */
export class Scene {
  mixer;
  watch: Watch;
  /** Each call as code, to repeat a failure by hand. */
  log: string[] = [];
  /** The calls that returned or resolved, as "kind.method". */
  succeeded = new Set<string>();
  /** Loads and the like that no step waited for. */
  underWay: Promise<unknown>[] = [];
  #handles: Record<string, unknown[]> = {};
  #labels = new Map<unknown, string>();
  #lots = new Map<unknown, number>();
  #lotDice = new Dice(0);
  #folder: string;
  #paths = 0;
  #isLimited: boolean;
  #api: Api;

  constructor(mixer, { limiter = true }, folder: string, api: Api) {
    this.mixer = mixer;
    this.watch = new Watch(api.codes);
    this.#api = api;
    this.#folder = folder;
    this.#isLimited = limiter;
    mixer.on("warning", (warning) => this.watch.warning(warning));
    mixer.on("error", (error) => this.watch.fault(`The render thread failed: ${error.message}`));
    if (!mixer.render) mixer.master.onBuffer((buffer) => this.watch.output(buffer, limiter));
    this.keep("mixer", mixer, "mixer");
  }

  static async open(mixer, options, folder: string, api: Api = { calls: CALLS, parts: PARTS }) {
    await mixer.addModule(MODULE);
    return new Scene(mixer, options, folder, api);
  }

  all = (kind: string) => this.#handles[kind] ?? [];

  /** Often one of the newest, which are likelier to be alive. It goes by lot, so that shrinking changes few choices. */
  any(d: Dice, kind: string) {
    const drawn = d.between(0, 1);
    const gap = (handle) => (this.#lots.get(handle) - drawn + 1) % 1;
    const choices = this.all(kind).slice(d.chance(0.5) ? (kind === "param" ? -30 : -4) : 0);
    return choices.reduce((best, handle) => (gap(handle) < gap(best) ? handle : best), choices[0]);
  }

  named(d: Dice, kind: string) {
    const handle = this.any(d, kind);
    return (d.chance(0.2) && handle?.name) || handle;
  }

  newPath = (subfolder: string) => join(this.#folder, subfolder, `${this.#paths++}.wav`);

  fileOf(bytes: Uint8Array) {
    const path = this.newPath("");
    writeFileSync(path, bytes);
    return path;
  }

  keep(kind: string, handle, label = `${kind}${this.all(kind).length}`) {
    if (handle === undefined || this.#labels.has(handle)) return handle;
    this.#labels.set(handle, label);
    this.#lots.set(handle, this.#lotDice.between(0, 1));
    this.#handles[kind] = [...this.all(kind), handle];
    const { watch } = this;
    if (kind === "voice") {
      watch.promise(`${label}.ended`, handle.ended, (reason) => {
        if (!END_REASONS.includes(reason)) watch.fault(`${label} ended as ${reason}`);
      });
    } else if (handle.ended instanceof Promise) watch.promise(`${label}.ended`, handle.ended);
    if (kind === "chat") handle.on("talker", (talker) => this.keep("talker", talker));
    if (["chat", "microphone", "relay"].includes(kind)) handle.on("warning", (warning) => watch.warning(warning));
    // The master silences a block that holds NaN, so the output alone would not show one.
    if (kind === "submix") handle.onEnvelope((levels) => watch.numbers(`${label}'s sound`, levels));
    for (const [partKind, part, path] of this.#api.parts[kind]?.(handle) ?? [])
      this.keep(partKind, part, `${label}.${path}`);
    return handle;
  }

  /** Makes one of `calls`, if there is a handle to make it on. `spoiltShare` is the chance of a bad argument. */
  async step(d: Dice, calls: string[], spoiltShare: number) {
    this.watch.check();
    this.#lotDice = new Dice(d.whole(0, 2 ** 30));
    const call = d.pick(...calls);
    const [kind, method] = call.split(".");
    const { args, gives, exact, waits, assigns, through } = this.#api.calls[kind][method];
    const target = this.any(d, kind);
    if (!target) return;
    const values = args?.(d, this, target) ?? [];
    if (!exact && d.chance(spoiltShare)) d.spoil(values, this.#isHandle);
    const code = `${this.#labels.get(target)}.${method}(${values.map(this.#show).join(", ")})`;
    const line = this.log.push(code) - 1;
    const take = (result) => {
      this.succeeded.add(call);
      if (!gives) return this.watch.numbers(`The result of ${code}`, result);
      const handle = this.keep(gives, gives === "pcmStream" ? result.getReader() : result);
      this.log[line] = `${this.#labels.get(handle)} = ${this.log[line]}`;
    };

    let result: unknown;
    try {
      if (call === "mixer.render") result = this.pass(values[0] as number);
      else if (assigns) target[method] = values[0];
      else result = through ? through(target, ...values) : target[method](...values);
    } catch (error) {
      this.log[line] += " // threw";
      return this.watch.thrown(code, error);
    }
    if (!(result instanceof Promise)) return take(result);
    const settled = this.watch.promise(code, result, take);
    if (waits && d.chance(0.9)) {
      this.log[line] = `await ${code}`;
      await this.watch.settle([settled]);
    } else if (waits) this.underWay.push(settled);
  }

  /** Lets time pass: renders it, or waits until a live mixer has. */
  async pass(seconds: number) {
    const { mixer } = this;
    if (mixer.render) this.watch.output(await mixer.render(seconds), this.#isLimited);
    else for (const end = mixer.time + seconds; mixer.state === "running" && mixer.time < end; ) await mixer.inspect();
    this.watch.numbers("The mixer's figures", [mixer.stats, mixer.time, mixer.heardTime]);
    this.watch.numbers(
      "A clock's position",
      this.all("clock").map(({ position }) => position),
    );
    this.watch.numbers(
      "A parameter's value",
      this.all("param").map(({ value }) => value),
    );
  }

  /** An effect that was read from a chain has no label. */
  #isHandle = (value) => this.#labels.has(value) || "definition" in value || "remove" in value;

  #show = (value): string => {
    if (this.#labels.has(value)) return this.#labels.get(value);
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "function") return "delegate";
    if (typeof value !== "object" || value === null) return String(value);
    if (Array.isArray(value)) return `[${value.map(this.#show).join(", ")}]`;
    if (value.constructor !== Object) return `${value.constructor.name}(${value.length ?? ""})`;
    return `{ ${Object.entries(value)
      .map(([key, part]) => `${key}: ${this.#show(part)}`)
      .join(", ")} }`;
  };
}
