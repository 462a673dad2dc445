// All that a page knows of one game.
import { signal } from "@preact/signals";
import { LoudnessMeter } from "../../dsp/loudness-meter.ts";
import { SpectrumAnalyser } from "../../dsp/spectrum-analyser.ts";
import { SURVEY_STATES, Surveyed } from "../../protocol/inspection.ts";
import { Requests } from "../../protocol/requests.ts";
import type { Calls } from "../calls.ts";
import type { FromGame, Happening, Layout, Message, Tick, ToGame, VoiceLabel } from "../messages.ts";

export const HISTORY_SECONDS = 60;
export const SPECTRUM = { bands: 72, lowest: 20, highest: 20_000 };
const FFT_SIZE = 8192;
/** In milliseconds. A game whose thread stands still for longer is asked again. */
const PATIENCE = 10_000;
const LABELS_AT_ONCE = 2000;

export interface VoiceRow extends VoiceLabel {
  readonly state: (typeof SURVEY_STATES)[number];
  /** Linear: its volumes and attenuation, and the amplitude that it has by them. */
  readonly gain: number;
  readonly level: number;
  /** In metres. They are NaN for a voice with no position. */
  readonly distance: number;
  readonly x: number;
  readonly z: number;
}

/** The last minute. Each tick has its sound. */
export interface History {
  readonly ticks: readonly (Tick & { readonly floats: Float32Array })[];
  readonly happenings: readonly Happening[];
  /** The parameters' numbers as it began. */
  readonly before: ReadonlyMap<string, number>;
}

/** Measures the master here, so that the game need not. */
class MasterMeters {
  readonly spectrum: SpectrumAnalyser;
  loudness: LoudnessMeter;
  readonly #channels: number;

  constructor({ sampleRate, channels }: Tick) {
    const { bands, lowest, highest } = SPECTRUM;
    const binAt = (band: number): number =>
      Math.min(FFT_SIZE / 2, (lowest * (highest / lowest) ** (band / bands) * FFT_SIZE) / sampleRate);
    const probes = Array.from({ length: bands }, (_, i) => ({
      bin: binAt(i + 0.5),
      edges: [binAt(i), binAt(i + 1)] as const,
    }));
    this.spectrum = new SpectrumAnalyser(channels, FFT_SIZE, "hann", probes);
    this.loudness = new LoudnessMeter(sampleRate, channels);
    this.#channels = channels;
  }

  push(floats: Float32Array): void {
    const channels = channelsIn(floats, this.#channels);
    const { length } = channels[0];
    const { stepFrames } = this.loudness;
    this.spectrum.push(channels, 0, length);
    for (let start = 0; start < length; start += stepFrames)
      this.loudness.push(channels, start, Math.min(length, start + stepFrames));
  }
}

export function channelsIn(floats: Float32Array, count: number): Float32Array[] {
  const frames = floats.length / count;
  return Array.from({ length: count }, (_, channel) => floats.subarray(channel * frames, (channel + 1) * frames));
}

export class Session {
  readonly tick = signal<Tick | undefined>(undefined);
  readonly layout = signal<Layout>({ submix: [], class: [], effectTypes: [] });
  readonly voices = signal<readonly VoiceRow[]>([]);
  /** The voice that is being explained. */
  readonly selected = signal<VoiceRow | undefined>(undefined);
  /** The last that a change was refused with. */
  readonly problem = signal("");
  readonly history = {
    ticks: [] as History["ticks"][0][],
    happenings: [] as Happening[],
    before: new Map<string, number>(),
  };
  meters: MasterMeters | undefined;
  readonly #send: (body: ToGame) => void;
  readonly #requests = new Requests<Message<{ answer?: unknown }>>();
  /** Several pages may watch one game, and each hears every answer. */
  readonly #page = Math.random();
  #labels = new Map<number, VoiceLabel>();
  #surveying: Promise<void> | undefined;

  constructor(send: (body: ToGame) => void) {
    this.#send = send;
  }

  receive({ body, floats = new Float32Array(0) }: Message<FromGame>): void {
    if ("tick" in body) this.#take(body.tick, floats);
    else if (body.page !== this.#page) return;
    else if (body.error === undefined) this.#requests.resolve(body.request, { body, floats });
    else this.#requests.reject(body.request, new Error(body.error));
  }

  async call<Name extends keyof Calls>(
    call: Name,
    ...args: Calls[Name] extends (...given: infer Args) => unknown ? Args : never
  ): Promise<Calls[Name] extends (...given: never) => infer Answer ? Awaited<Answer> : never> {
    const { body, floats } = await this.#requests.ask(
      (request) => this.#send({ call, args, page: this.#page, request }),
      { signal: AbortSignal.timeout(PATIENCE) },
    );
    return (call === "survey" ? floats : body.answer) as never;
  }

  /** Waits for a change, and shows what it has done, or why it was refused. */
  async settle(change: Promise<unknown>): Promise<void> {
    this.problem.value = await change.then(
      () => "",
      (error) => error.message,
    );
    await this.readLayout().catch(() => {});
  }

  readonly readLayout = async (): Promise<void> => {
    this.layout.value = await this.call("layout");
  };

  /** Views that ask together share one survey. */
  readonly survey = (): Promise<void> => {
    this.#surveying ??= this.#survey().finally(() => (this.#surveying = undefined));
    return this.#surveying;
  };

  resetLoudness(): void {
    this.meters = undefined;
  }

  close(): void {
    this.#requests.close(new Error("The game has gone"));
  }

  async #survey(): Promise<void> {
    const table = await this.call("survey");
    const width = 1 + Surveyed.Count;
    const unknown = [];
    for (let at = 0; at < table.length; at += width) if (!this.#labels.has(table[at])) unknown.push(table[at]);
    while (unknown.length > 0)
      for (const label of await this.call("labels", unknown.splice(0, LABELS_AT_ONCE)))
        this.#labels.set(label.id, label);
    const rows: VoiceRow[] = [];
    for (let at = 1; at < table.length; at += width) {
      const label = this.#labels.get(table[at - 1]);
      if (!label) continue;
      const x = table[at + Surveyed.X];
      rows.push({
        id: label.id,
        name: label.name,
        sound: label.sound,
        class: label.class,
        submix: label.submix,
        range: label.range,
        state: SURVEY_STATES[table[at + Surveyed.State]],
        gain: table[at + Surveyed.Gain],
        level: table[at + Surveyed.Level],
        distance: Number.isNaN(x) ? x : table[at + Surveyed.Distance],
        x,
        z: table[at + Surveyed.Z],
      });
    }
    if (this.#labels.size > 2 * rows.length + 100) this.#labels = new Map(rows.map((row) => [row.id, row]));
    this.voices.value = rows;
  }

  #take(tick: Tick, floats: Float32Array): void {
    const { ticks, happenings } = this.history;
    this.meters ??= new MasterMeters(tick);
    this.meters.push(floats);
    // Time stands still in a mixer that is locked or suspended.
    if (floats.length > 0 || ticks.at(-1)?.time !== tick.time) ticks.push({ ...tick, floats });
    happenings.push(...tick.happenings);
    const countOld = (list: readonly { time: number }[]): number =>
      list.findLastIndex(({ time }) => time <= tick.time - HISTORY_SECONDS) + 1;
    ticks.splice(0, countOld(ticks));
    for (const { kind, name, value } of happenings.splice(0, countOld(happenings))) {
      if (kind === "parameter" && typeof value === "number") this.history.before.set(name, value);
    }
    this.tick.value = tick;
  }
}
