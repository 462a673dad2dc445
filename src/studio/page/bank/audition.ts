// The page's own mixer, which plays the banks as they are being edited, and so finds their mistakes.
import { signal } from "@preact/signals";
import type { Bank, LiveBank } from "../../../control/banks/bank.ts";
import type { BankError } from "../../../control/banks/mistakes.ts";
import { BUILT_IN } from "../../../control/built-ins.generated.ts";
import type { Mixer } from "../../../control/mixer.ts";
import { createMixer, decode } from "../../../index.web.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { takingTurns } from "../../../protocol/requests.ts";
import type { Json } from "./draft.ts";
import { isRecord } from "./json-text.ts";

/** A waveform has so many peaks. */
const PEAKS = 400;
const MOST_ROUNDS = 8;
const KNOWN = new Set<unknown>([...BUILT_IN.effect, ...BUILT_IN.source].map(({ name }) => name));

export interface Waveform {
  readonly peaks: Float32Array;
  readonly seconds: number;
}

/** A game's own effects and sources are not here. So a plain filter stands in for each effect, and silence for a source. */
function withStandIns(json: Json, missing: Set<string>): Json {
  const isForeign = (value: unknown): value is { type: string } =>
    isRecord(value) && typeof value.type === "string" && !KNOWN.has(value.type);
  const change = (value: unknown, key = "", outer = ""): unknown => {
    if (outer === "effects" && isForeign(value)) return missing.add(value.type) && { type: "eq", bypassed: true };
    if ((outer === "sounds" || key === "sound") && isForeign(value))
      return missing.add(value.type) && { type: "oscillator", frequency: 0 };
    if (Array.isArray(value)) return value.map((item) => change(item, "", key));
    return isRecord(value)
      ? Object.fromEntries(Object.entries(value).map(([name, member]) => [name, change(member, name)]))
      : value;
  };
  const changed = change(json);
  const isOnMissing = (curve: unknown): boolean => isRecord(curve) && missing.has(String(curve.target).split(".")[1]);
  const keep = (key: string, value: unknown): unknown => {
    if (key === "curves" && Array.isArray(value)) return value.filter((curve) => !isOnMissing(curve));
    return key === "effects" && isRecord(value)
      ? Object.fromEntries(Object.entries(value).filter(([type]) => !missing.has(type)))
      : value;
  };
  return missing.size > 0 ? JSON.parse(JSON.stringify(changed, keep)) : json;
}

/** Leaves out what lies at some paths, or where nothing does, what lacks it. */
function without(value: unknown, paths: readonly string[], at = ""): unknown {
  const isIn = (path: string, root: string): boolean =>
    path.startsWith(root) && /^($|[.[])/.test(path.slice(root.length));
  const blamed = paths.filter((path) => isIn(path, at));
  if (blamed.length === 0) return value;
  const keys = typeof value === "object" ? Object.keys(value ?? {}) : [];
  const pathOf = (key: string): string => (Array.isArray(value) ? `${at}[${key}]` : `${at}.${key}`);
  if (!blamed.every((path) => keys.some((key) => isIn(path, pathOf(key))))) return undefined;
  const kept = keys
    .map((key) => [key, without((value as Json)[key], blamed, pathOf(key))])
    .filter(([, member]) => member !== undefined);
  return Array.isArray(value) ? kept.map(([, item]) => item) : Object.fromEntries(kept);
}

export class Audition {
  locale: string | undefined;
  /** The game's own effects and sources, which it can't play. */
  readonly missing = signal<readonly string[]>([]);
  /** The values that the sliders have given parameters. */
  readonly values = signal<Readonly<Record<string, number | string>>>({});
  /** By section and name. */
  readonly playing = signal<ReadonlyMap<string, { stop(): void }>>(new Map());
  readonly problem = signal("");
  #opening: Promise<Mixer> | undefined;
  readonly #banks = new Map<string, Promise<Bank>>();
  /** By bank: the latest JSON, which takes the place of any that has not had its turn. */
  readonly #wanted = new Map<string, { json: Json; isFresh: boolean }>();
  readonly #turns = new Map<string, Promise<string[]>>();
  readonly #waveforms = new Map<string, Promise<Waveform>>();
  readonly #decodeInTurn = takingTurns();

  /** Resolves with a bank's mistakes. Different banks load side by side, since they may name each other's things. */
  take(url: string, json: Json, isFresh: boolean): Promise<string[]> {
    const waits = this.#wanted.has(url);
    this.#wanted.set(url, { json, isFresh: isFresh || this.#wanted.get(url)?.isFresh === true });
    if (isFresh) this.#waveforms.clear();
    if (!waits)
      this.#turns.set(
        url,
        Promise.resolve(this.#turns.get(url)).then(() => this.#load(url)),
      );
    return this.#turns.get(url) as Promise<string[]>;
  }

  /** Plays a cue, a sound or a piece of music, or stops it if it would never end. */
  async toggle(section: string, name: string): Promise<void> {
    const key = `${section} ${name}`;
    const old = this.playing.value.get(key);
    if (old) return old.stop();
    try {
      const mixer = await this.#mixer();
      await Promise.allSettled(this.#turns.values());
      const started =
        section === "music" ? mixer.playMusic(name) : mixer.play(section === "sounds" ? mixer.sound(name) : name);
      this.problem.value = "";
      this.playing.value = new Map(this.playing.value).set(key, started);
      await started.ended;
    } catch (error) {
      this.problem.value = messageOf(error);
    }
    this.playing.value = new Map([...this.playing.value].filter(([other]) => other !== key));
  }

  async setParameter(name: string, value: number | string): Promise<void> {
    this.values.value = { ...this.values.value, [name]: value };
    (await this.#mixer()).core.registry.lookUp<ReturnType<Mixer["createParameter"]>>("parameter", name)?.set(value);
  }

  /** Resolves with a function that removes the delegate. */
  async onLevels(delegate: (levels: number[]) => void): Promise<() => void> {
    return (await this.#mixer()).master.onEnvelope(delegate, { attack: 0, release: 0.25, interval: 0.05 });
  }

  /** `urls` are the places where a sound may be. */
  waveformOf(urls: readonly string[]): Promise<Waveform> {
    const measure = async (): Promise<Waveform> => {
      const { buffer } = await decode(urls);
      const peaks = new Float32Array(PEAKS);
      for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
        const samples = buffer.getChannelData(channel);
        for (let i = 0; i < samples.length; i++) {
          const at = Math.floor((i * PEAKS) / samples.length);
          peaks[at] = Math.max(peaks[at], Math.abs(samples[i]));
        }
      }
      return { peaks, seconds: buffer.duration };
    };
    if (!this.#waveforms.has(urls.join())) this.#waveforms.set(urls.join(), this.#decodeInTurn(measure));
    return this.#waveforms.get(urls.join()) as Promise<Waveform>;
  }

  #mixer(): Promise<Mixer> {
    this.#opening ??= createMixer().then((mixer) => {
      mixer.on("warning", ({ message }) => (this.problem.value = message));
      return mixer;
    });
    return this.#opening;
  }

  async #load(url: string): Promise<string[]> {
    const { json, isFresh } = this.#wanted.get(url) as { json: Json; isFresh: boolean };
    const missing = new Set(this.missing.value);
    const draft = withStandIns(json, missing);
    this.#wanted.delete(url);
    if (missing.size > this.missing.value.length) this.missing.value = [...missing];
    let found: string[] | undefined;
    // What is wrong is taken out, and then what that has made wrong, so that the rest can be heard.
    for (let round = 0, left: unknown = draft; round < MOST_ROUNDS && isRecord(left); round++) {
      try {
        const mixer = await this.#mixer();
        const bank = await this.#banks.get(url)?.catch(() => undefined);
        if (!bank)
          this.#banks.set(url, mixer.loadBank({ url, draft: left } satisfies LiveBank, { locale: this.locale }));
        await (bank ? bank.redraft(left, isFresh) : this.#banks.get(url));
        break;
      } catch (error) {
        const { mistakes = [{ path: "", message: messageOf(error) }] } = error as Partial<BankError>;
        found ??= mistakes.map(({ message }) => message);
        left = without(
          left,
          mistakes.map(({ path }) => `.${path}`),
        );
      }
    }
    return found ?? [];
  }
}
