// Turns the renderer's facts about a voice into causes. It is loaded on first use.
import { toDb } from "../../dsp/levels.ts";
import { mirrored, Resampler } from "../../dsp/resampler.ts";
import { StateVariableFilter } from "../../dsp/state-variable-filter.ts";
import { NONE } from "../../protocol/commands.ts";
import type { Feed, GainCode, LayerFacts, Step } from "../../protocol/inspection.ts";
import { SignalOf } from "../../protocol/modulation.ts";
import { Table } from "../../protocol/params.ts";
import type { EndReason } from "../../protocol/reports.ts";
import { DULL_HERTZ } from "../../protocol/space.ts";
import type { Core } from "../core.ts";
import { NOUNS } from "../registry.ts";
import type { SoundClass } from "../routing/sound-class.ts";
import type { Call } from "../time/calls.ts";
import { estimateTime } from "../time/clock.ts";
import type { LayerPlan, VoicePlan } from "../voices/plan.ts";
import { type Cause, type Explanation, named, silence } from "./causes.ts";

const AUDIBLE_DB = -80;
const NEGLIGIBLE_DB = 0.05;
/** A share of a window's frames in which the filters settle, and which is not measured. */
const SETTLING = 0.125;

/** What `explain` needs of a voice. */
export interface Explained {
  readonly name: string;
  readonly plan: VoicePlan;
  readonly start: Call;
  readonly soundClass: SoundClass;
  /** Why it was refused or stolen. */
  readonly fate: Cause | undefined;
  readonly awaitsSounds: boolean;
  readonly drawn: readonly LayerPlan[];
}

interface Layer {
  /** That of its sound. */
  readonly name: string;
  readonly facts: LayerFacts;
}

const powerDb = (power: number): number => 10 * Math.log10(power);
const brief = (value: number): number => Number(value.toPrecision(3));
const product = (steps: readonly Step[]): number => steps.reduce((gain, { value }) => gain * value, 1);

function powerOf(channels: readonly Float32Array[]): number {
  return channels.reduce((power, samples) => {
    const kept = samples.subarray(Math.floor(SETTLING * samples.length));
    return power + kept.reduce((sum, x) => sum + x * x, 0) / kept.length;
  }, 0);
}

function convolve(samples: Float32Array, response: Float32Array, into: Float32Array): void {
  for (const [delay, gain] of response.entries())
    for (let i = delay; gain !== 0 && i < into.length; i++) into[i] += gain * samples[i - delay];
}

/** The source's latest sound, on its way through a layer's filters and panning. Each step returns its gain. */
class Window {
  channels: Float32Array[];
  readonly #sampleRate: number;

  constructor({ samples, step }: LayerFacts, sampleRate: number) {
    this.#sampleRate = sampleRate;
    this.channels = samples.map((channel) => {
      const output = new Float32Array(Math.max(1, Math.floor(channel.length / step)));
      new Resampler(step).read(channel, 0, output, mirrored);
      return output;
    });
  }

  filter(mode: "highpass" | "lowpass", hertz: number): number {
    const filter = new StateVariableFilter(mode, this.#sampleRate, this.channels.length);
    filter.frequency = hertz;
    return this.#change(() => filter.process(this.channels, this.channels[0].length));
  }

  /** What a room takes, which is a band of the sum of the channels. This leaves the sound as it is. */
  roomGain(band: Feed["band"]): number {
    const { channels } = this;
    const power = powerOf(channels);
    if (!(power > 0)) return 1;
    this.channels = [channels[0].map((_, i) => channels.reduce((total, samples) => total + samples[i], 0))];
    if (band) for (const mode of ["highpass", "lowpass"] as const) this.filter(mode, band[mode]);
    const taken = powerOf(this.channels) / channels.length;
    this.channels = channels;
    return Math.sqrt(taken / power);
  }

  pan({ panning, dullPanning, isWidened }: LayerFacts): number {
    const { channels } = this;
    if (panning.length !== channels.length || panning.length === 0) return 1;
    const corner = 1 - Math.exp((-2 * Math.PI * DULL_HERTZ) / this.#sampleRate);
    const mixed = panning[0].map(() => new Float32Array(channels[0].length));
    for (const [track, samples] of channels.entries()) {
      let low = samples[0];
      const dull = samples.map((sample) => (low += corner * (sample - low)));
      for (const [output, response] of panning[track].entries()) convolve(samples, response, mixed[output]);
      for (const [output, response] of dullPanning[track]?.entries() ?? []) convolve(dull, response, mixed[output]);
    }
    return (isWidened ? Math.SQRT2 : 1) * this.#change(() => (this.channels = mixed));
  }

  #change(work: () => unknown): number {
    const before = powerOf(this.channels);
    if (before > 0) work();
    return before > 0 ? Math.sqrt(powerOf(this.channels) / before) : 1;
  }
}

/** What reaches the output, as waves that add by their powers: by the submix whose effects made each, or `NONE` for the sound itself. */
type Transfer = ReadonlyMap<number, number>;

const gainOf = (transfer: Transfer): number => Math.hypot(...transfer.values());

function transferOf(feeds: readonly Feed[], facts: LayerFacts, known = new Map<number, Transfer>()): Transfer {
  const waves = new Map<number, number>();
  const add = (wave: number, gain: number): unknown => waves.set(wave, (waves.get(wave) ?? 0) + gain);
  for (const { submix, steps } of feeds) {
    const { steps: own = [], feeds: onward = [] } = facts.submixes.get(submix) ?? {};
    const rest = known.get(submix) ?? (onward.length > 0 ? transferOf(onward, facts, known) : new Map([[NONE, 1]]));
    known.set(submix, rest);
    const whole = product(steps) * product(own);
    const same = own.reduce((gain, step) => gain * (step.same ?? step.value), product(steps));
    for (const [wave, gain] of rest) add(wave, same * gain);
    add(submix, Math.sqrt(Math.max(0, whole ** 2 - same ** 2)) * gainOf(rest));
  }
  return waves;
}

/** The steps from a feed up the tree to the output. */
function routeOf({ submix, steps }: Feed, facts: LayerFacts): Step[] {
  const { steps: own = [], feeds = [] } = facts.submixes.get(submix) ?? {};
  return [...steps, ...own, ...(feeds.length > 0 ? routeOf(feeds[0], facts) : [])];
}

const BUILT_IN = new Map<number, string>(
  Object.entries(SignalOf).map(([name, signal]) => [signal, name.toLowerCase()]),
);
const PLACE_CODES: readonly GainCode[] = ["attenuation", "cone", "zone", "portal", "path", "wall"];

function describe(
  { link }: Core,
  voice: Explained,
  facts: LayerFacts,
  step: Step,
  gain: number,
  cutoff?: number,
): Cause {
  const { code, table, row, signal = SignalOf.Nothing, effect } = step;
  const holder = table === undefined ? undefined : link.holderOf(table, row as number);
  const owner = holder
    ? named(NOUNS[holder.kind].replace(/^an? (sound )?/, ""), holder.name)
    : table === Table.Send
      ? "A send"
      : "The voice";
  const inside = owner[0].toLowerCase() + owner.slice(1);
  const gainDb = toDb(gain);
  const change = gain === 0 ? "silences it" : `${gain < 1 ? "takes" : "adds"} ${Math.abs(gainDb).toFixed(1)} dB`;
  const does = cutoff === undefined ? change : `filters it at ${brief(cutoff)} Hz, which ${change}`;
  const cause = (message: string, name = holder?.name, own: GainCode = code): Cause => ({
    code: own,
    name,
    gainDb,
    ...(cutoff !== undefined && { cutoff }),
    message,
  });
  const attenuation = voice.plan.sharedAttenuation?.name;
  const falloff = attenuation === undefined ? "Its attenuation" : named("attenuation", attenuation);
  if (code === "modulator" || code === "switch") {
    const by = link.holderOf(Table.Modulator, signal);
    const name = by?.name ?? (signal < SignalOf.Nothing ? BUILT_IN.get(signal) : undefined);
    if (code === "switch") return cause(`Its cue's switch on the parameter "${name}" ${does}`, name);
    const kind = by?.kind === "mix" || by?.kind === "zone" || by?.kind === "modulator" ? by.kind : "curve";
    const subject = kind !== "curve" ? named(kind, name) : name ? `The curve by "${name}"` : "A curve or a blend";
    return { ...cause(`${subject}, on ${inside}, ${does}`, undefined, kind), name };
  }
  const messages: Partial<Record<GainCode, string>> = {
    volume: `The voice has volume ${brief(gain)}`,
    cue: `${named("cue", voice.name)} gives it volume ${brief(gain)}`,
    fade: `Its fade ${does}`,
    lowpass: `Its own low-pass ${does}`,
    highpass: `Its own high-pass ${does}`,
    "class-volume": `${owner} has volume ${brief(gain)}`,
    "submix-volume": `${owner} has volume ${brief(gain)}`,
    "class-muted": `${owner} is muted`,
    "submix-muted": `${owner} is muted`,
    solo: `${owner} is not among those on solo`,
    attenuation: `${falloff} ${does}, at ${brief(facts.distance ?? 0)} m`,
    cone: `${falloff} has a cone that faces away from the listener, which ${does}`,
    occlusion: `Occlusion ${does}`,
    portal: `${owner} is not wide open, which ${does}`,
    path: `It bends on its way through ${inside}, which ${does}`,
    wall: `It is heard through the walls of ${inside}, which ${does}`,
    air: `The air ${does}`,
    panning: `Panning it to ${link.host.config.channels} channels ${does}`,
    effect: `The effect "${effect}", on ${inside}, ${does}`,
    send: `What it sends elsewhere ${does}`,
    "room-reverb": `Its rooms' reverberation ${does}`,
    limiter: `The limiter ${does}`,
  };
  const names: Partial<Record<GainCode, string | undefined>> = {
    effect,
    cue: voice.name,
    attenuation,
    cone: attenuation,
  };
  return cause(messages[code] ?? `${owner} ${does}`, names[code]);
}

function hindrancesOf(core: Core, voice: Explained, name: string, facts: LayerFacts): Cause[] {
  let pausedClass: SoundClass | undefined = voice.soundClass;
  while (pausedClass?.parent?.paused) pausedClass = pausedClass.parent;
  const classPause = silence("class-paused", `${named("class", pausedClass.name)} is paused`, pausedClass.name);
  const wait = estimateTime(core, voice.start.when) - core.link.heardTime;
  const causes = {
    scheduled: silence(
      "scheduled",
      `It waits for its time${Number.isFinite(wait) ? `, in ${brief(Math.max(0, wait))} s` : ""}`,
    ),
    missed: classPause,
    paused: pausedClass.paused ? classPause : silence("paused", "The voice is paused"),
    delayed: silence("delayed", "It waits for its delay, or for its turn in its cue"),
    loading: silence("loading", `The sound "${name}" is still loading`, name),
    starved: silence("starved", `The source "${name}" has no audio to play`, name),
  };
  return facts.hindrances.flatMap((code) => causes[code as keyof typeof causes] ?? []);
}

function explainLayer(core: Core, voice: Explained, { name, facts }: Layer): { power: number; causes: Cause[] } {
  const window = new Window(facts, core.link.sampleRate);
  const source = facts.samples.length > 0 ? powerOf(window.channels) / (facts.isWidened ? 2 : 1) : Number.NaN;
  const causes = hindrancesOf(core, voice, name, facts);
  const isHindered = facts.hindrances.length > 0;
  const add = (step: Step, gain = step.value, cutoff?: number): number => {
    causes.push(describe(core, voice, facts, step, gain, cutoff));
    return gain;
  };
  const highpass = facts.highpasses.reduce((a, b) => (b.value > a.value ? b : a));
  const lowpass = facts.lowpasses.reduce((a, b) => (b.value < a.value * 0.999 ? b : a));
  let unplaced = 1;
  if (highpass.value > 0) unplaced *= add(highpass, window.filter("highpass", highpass.value), highpass.value);
  if (lowpass.value < core.link.sampleRate / 2)
    unplaced *= add(lowpass, window.filter("lowpass", lowpass.value), lowpass.value);
  const reverberation = facts.roomReverbs.reduce(
    (power, feed) => power + (window.roomGain(feed.band) * gainOf(transferOf([feed], facts))) ** 2,
    0,
  );
  let place = window.pan(facts);
  // What a wall or a bend does to the treble is in the panning.
  const duller =
    facts.dullPanning.length > 0
      ? facts.steps.find(({ code }) => ["portal", "path", "wall"].includes(code))
      : undefined;
  if (!duller) add({ code: "panning", value: place });
  const panning = place;
  for (const step of facts.steps) {
    add(step, step === duller ? step.value * panning : step.value);
    if (PLACE_CODES.includes(step.code)) place *= step.value;
    else if (!facts.areFaded || (step.code !== "fade" && step.code !== "effect")) unplaced *= step.value;
  }

  const own = facts.hasSubmix ? routeOf(facts.feeds[0], facts) : [];
  const routed = gainOf(transferOf(facts.feeds, facts));
  for (const step of own) add(step);
  if (facts.hasSubmix ? product(own) > 0 : routed > 0) add({ code: "send", value: routed / product(own) });
  if (!facts.hasSubmix && routed === 0)
    causes.push(
      silence("sends-only", "It plays through its sends alone, and none of them reaches the output by itself"),
    );
  const direct = (place * routed) ** 2;
  if (direct > 0) add({ code: "room-reverb", value: Math.sqrt(1 + reverberation / direct) });
  if (facts.isSoundSilent || (source === 0 && !isHindered)) {
    const message = `The sound "${name}" ${facts.isSoundSilent ? "has nothing but silence" : "is silent at this point"}`;
    causes.splice(facts.isSoundSilent ? 0 : causes.length, 0, silence("silent-sound", message, name));
  }

  const sorted = causes
    .filter(({ gainDb }) => Math.abs(gainDb) >= NEGLIGIBLE_DB)
    .sort((a, b) => Math.abs(b.gainDb) - Math.abs(a.gainDb) || 0);
  const firstGain = sorted.findIndex(({ gainDb }) => gainDb > -Infinity);
  if (facts.hindrances.includes("virtual")) {
    const message = `It is virtual, since ${facts.maxVoices} voices are louder or have a higher priority`;
    sorted.splice(firstGain < 0 ? sorted.length : firstGain, 0, silence("virtual", message));
  }
  // What has put it out of earshot weighs more.
  if (facts.hindrances.includes("out-of-earshot"))
    sorted.splice(1, 0, silence("virtual", "It is virtual, since it is out of earshot"));
  return { power: isHindered ? 0 : (source || 0) * unplaced ** 2 * (direct + reverberation), causes: sorted };
}

const MIXER_CAUSES = {
  closed: silence("closed", "The mixer is closed"),
  locked: silence("locked", "The browser lets no sound out until the user's first click or key press"),
  suspended: silence("suspended", "The mixer is suspended"),
  reopening: silence("no-device", "The mixer has lost its device"),
};

const ENDS: Record<EndReason, string> = {
  finished: "It has played to its end",
  stopped: "It has been stopped",
  stolen: "It was stolen",
  refused: "It was refused",
  unloaded: "Its sound has been unloaded, or could not be loaded",
  closed: "The mixer is closed",
  failed: "Its source failed",
};

/** The causes are those of the voice's loudest layer, or of the one that is nearest to being heard. */
export function explain(core: Core, voice: Explained, live: readonly Layer[], end: EndReason | undefined): Explanation {
  const state = core.state();
  const awaited = voice.awaitsSounds && !end ? voice.drawn.find(({ entry }) => entry.fetch)?.entry.name : undefined;
  const silences = (causes: readonly Cause[]): number => causes.filter(({ gainDb }) => gainDb === -Infinity).length;
  const layers = awaited === undefined ? live.map((layer) => explainLayer(core, voice, layer)) : [];
  layers.sort((a, b) => b.power - a.power || silences(a.causes) - silences(b.causes));
  const first = end ? [voice.fate?.code === end ? voice.fate : silence(end, ENDS[end])] : [];
  if (state !== "running" && !end) first.push({ ...MIXER_CAUSES[state] });
  if (awaited !== undefined) first.push(silence("loading", `The sound "${awaited}" is still loading`, awaited));
  const levelDb = first.length > 0 ? -Infinity : powerDb(layers.reduce((sum, { power }) => sum + power, 0));
  // One that has been stolen may still be fading out.
  const fading = voice.fate && !end ? [voice.fate] : [];
  return { audible: levelDb > AUDIBLE_DB, levelDb, causes: [...fading, ...first, ...(layers[0]?.causes ?? [])] };
}
