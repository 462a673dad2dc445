import type { NoSpecs, ParamSpecs } from "../effects/contract.ts";
import { Status } from "../protocol/events.ts";
import type { Attenuation } from "./attenuation.ts";
import type { AttenuationOptions } from "./attenuation-options.ts";
import { Bus, type BusOptions } from "./bus.ts";
import { checkUrl } from "./check.ts";
import { Clock, type ClockOptions } from "./clock.ts";
import { Core } from "./core.ts";
import { Cue, type CueOptions } from "./cue.ts";
import { Group, type GroupOptions } from "./group.ts";
import type { Host, OutputInfo } from "./host.ts";
import type { Inspection } from "./inspection.ts";
import type { MixerEvents, MixerState } from "./link.ts";
import { Listener } from "./listener.ts";
import { Mix, type MixOptions } from "./mix.ts";
import type { MixerPlan } from "./mixer-options.ts";
import { createFollower, type FollowerOptions, Lfo, type LfoOptions, type Modulator } from "./modulators.ts";
import type { OcclusionOptions, OcclusionTest } from "./occlusion.ts";
import type { Platform } from "./platform.ts";
import type { AudioNode, HTMLMediaElement, MediaStream } from "./platform-types.ts";
import { type Playable, play } from "./play.ts";
import type { PlayOptions } from "./play-options.ts";
import { type InputOptions, Queue, type QueueOptions } from "./queue.ts";
import type { BankQueue } from "./queue-bank.ts";
import type { Sound } from "./sound.ts";
import { SoundClass, type SoundClassOptions } from "./sound-class.ts";
import type { LoadOptions, SoundInput } from "./sounds.ts";
import { type SpatializerChoice, setSpatializer } from "./spatializer.ts";
import { Submix, type SubmixOptions } from "./submix.ts";
import type { Voice } from "./voice.ts";
import { Zone, type ZoneOptions } from "./zone.ts";

/** The mixer's figures at one moment. */
export interface MixerStats {
  /** Times that the device had nothing to play. */
  readonly underruns: number;
  /** Times that a stream or a queue ran dry. */
  readonly starvations: number;
  /** Time spent rendering as a share of the time rendered, lately. Near 1 the output breaks up. */
  readonly load: number;
  /** Voices that are being rendered: at most `maxVoices`. */
  readonly voices: number;
  /** Voices that only keep their place in time. */
  readonly virtualVoices: number;
  /** Voices that have ended, and whose effects still ring. */
  readonly ringingVoices: number;
  /** Seconds from rendering a frame to hearing it, the limiter's look-ahead included. */
  readonly latency: number;
  /** Bytes that the render thread holds for sounds, streams, queues, effects and procedural sources. */
  readonly memory: number;
  /** Whether the WebAssembly SIMD kernels run, and not their plain twins. */
  readonly simd: boolean;
}

/** The game's side of the engine. Nothing audible waits for it, and there is no `update` to call. */
export class Mixer {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  /** The root of the submix graph. */
  readonly master: Submix;
  /** A child of the master with a fully wet `reverb` effect, for voices to send to. */
  readonly reverb: Submix;
  /** A child of the master with an `eq` effect, flat at first, for voices and submixes to play through. */
  readonly eq: Submix;
  /** The first listener, which zones follow. */
  readonly listener: Listener;
  /** The root of the sound classes, named `"master"`. Every voice is in it or in a class below it. */
  readonly masterClass: SoundClass;
  /** @internal */
  readonly core: Core;
  #lastModule: Promise<void> = Promise.resolve();

  /** @internal */
  constructor(host: Host, platform: Platform, plan: MixerPlan) {
    const core = new Core(host, platform, plan.loadDefaults, plan.memoryBudget);
    this.core = core;
    this.sampleRate = host.config.sampleRate;
    this.channels = host.config.channels;
    this.master = new Submix(core, { name: "master" }, true);
    this.reverb = new Submix(core, { name: "reverb", effects: [{ type: "reverb", mix: 1 }] }, true);
    this.eq = new Submix(core, { name: "eq", effects: [{ type: "eq" }] }, true);
    this.listener = new Listener(core);
    this.masterClass = new SoundClass(core, { name: "master" }, true);
    core.link.flush();
  }

  /** The earliest time that can still be scheduled, in seconds since the mixer began. */
  get time(): number {
    return this.core.link.host.schedulableFrame / this.sampleRate;
  }

  /** The time whose sound is being heard now. */
  get heardTime(): number {
    return this.core.link.heardTime;
  }

  /** Its figures now. */
  get stats(): MixerStats {
    const { status, underruns, latencyFrames } = this.core.link.host;
    return {
      underruns,
      starvations: status[Status.Starvations],
      load: status[Status.Load],
      voices: status[Status.RealVoices],
      virtualVoices: status[Status.VirtualVoices],
      ringingVoices: status[Status.RingingVoices],
      latency: (latencyFrames + status[Status.LimiterFrames]) / this.sampleRate,
      memory: status[Status.SoundBytes],
      simd: status[Status.Simd] === 1,
    };
  }

  /** Whether sound is coming out, or why not. */
  get state(): MixerState {
    return this.core.suspension.state;
  }

  /** What it plays to. */
  get output(): OutputInfo {
    return this.core.link.host.output;
  }

  /** Decodes a sound off the game thread, and resolves when it is ready to play. Failures reject with a `TuttiError`. */
  load(source: SoundInput, options: LoadOptions = {}): Promise<Sound> {
    return this.core.sounds.load(source, options);
  }

  /** Starts a voice. A play that is refused still returns one, which ends as `"refused"`. */
  play<P extends ParamSpecs = NoSpecs>(source: Playable<P>, options?: PlayOptions): Voice<P>;
  /** @internal */
  play(source: BankQueue, options?: PlayOptions): Voice;
  play(source: Playable | BankQueue, options: PlayOptions = {}): Voice<ParamSpecs> {
    return play(this.core, source as Playable, options);
  }

  /** Adds a submix to the graph, under the master unless `parent` says otherwise. */
  createSubmix(options: SubmixOptions = {}): Submix {
    return new Submix(this.#open, options);
  }

  /** The submix with a name. Throws if there is none. */
  submix(name: string): Submix {
    return this.core.routes.submix("name", name);
  }

  /** Makes a bus, which voices can both send to and play. */
  createBus(options: BusOptions = {}): Bus {
    return new Bus(this.#open, options);
  }

  /** Makes a source that plays the audio written to it. */
  createQueue(options: QueueOptions = {}): Queue {
    return new Queue(this.#open, options);
  }

  /** In a browser: makes a source of a `MediaStream`, media element or `AudioNode`. Unload it to disconnect it. */
  async createInput(input: MediaStream | HTMLMediaElement | AudioNode, options: InputOptions = {}): Promise<Queue> {
    const core = this.#open;
    return (await import("./input.ts")).createInput(core, input, options);
  }

  /** Makes a cue, which chooses among sounds each time it is played. */
  createCue(options: CueOptions): Cue {
    return new Cue(this.#open, options);
  }

  /** Makes a concurrency group. */
  createGroup(options: GroupOptions): Group {
    return new Group(this.#open, options);
  }

  /** Adds a sound class to the tree under `masterClass`. */
  createSoundClass(options: SoundClassOptions = {}): SoundClass {
    return new SoundClass(this.#open, options);
  }

  /** The sound class with a name. Throws if there is none. */
  soundClass(name: string): SoundClass {
    return this.core.classes.find("name", name);
  }

  /** Makes a mix, which does nothing until it is pushed or its `whilePlaying` class is heard. */
  createMix(options: MixOptions): Mix {
    return new Mix(this.#open, options);
  }

  /** The mix with a name. Throws if there is none. */
  mix(name: string): Mix {
    return this.core.mixes.find("name", name);
  }

  /** Starts a musical clock. */
  createClock(options: ClockOptions = {}): Clock {
    return new Clock(this.#open.link, options);
  }

  /** Makes a modulator that oscillates. */
  createLfo(options: LfoOptions = {}): Lfo {
    return new Lfo(this.#open, options);
  }

  /** Makes a modulator whose signal is the amplitude of a submix. */
  createFollower(submix: Submix | string, options: FollowerOptions = {}): Modulator {
    return createFollower(this.#open, submix, options);
  }

  /** Makes attenuation settings that voices can share, by handle or by `name`. */
  createAttenuation(options: AttenuationOptions & { name?: string } = {}): Attenuation {
    return this.#open.attenuations.create(options);
  }

  /** Adds a listener, as for a split screen. Each voice is heard by the one that is nearest to it. */
  createListener(): Listener {
    return new Listener(this.#open);
  }

  /** Makes an audio volume. */
  createZone(options: ZoneOptions): Zone {
    return new Zone(this.#open, options);
  }

  /** Sets the game's ray test, which is called within a budget for voices that can be heard. `undefined` removes it. */
  setOcclusion(test: OcclusionTest | undefined, options: OcclusionOptions = {}): void {
    this.core.occlusion.set(test, options);
  }

  /** Chooses how positional voices are rendered, also while they play. It resolves once the choice's data has loaded. */
  setSpatializer(spatializer: SpatializerChoice): Promise<void> {
    return setSpatializer(this.core, spatializer);
  }

  /** The submixes, and the real and virtual voices. */
  inspect(): Promise<Inspection> {
    return this.core.inspector.ask();
  }

  /** Loads a module that calls `defineEffect`, `defineSource` or `defineSpatializer` on the render thread. */
  async addModule(url: string | URL): Promise<void> {
    checkUrl("url", url, "the URL of a module");
    const { link, catalogue } = this.core;
    const added = this.#lastModule.then(async () => {
      link.checkOpen();
      catalogue.add(String(url), await link.host.addModule(url));
    });
    this.#lastModule = added.catch(() => {});
    return added;
  }

  /** Returns a function that removes the listener. */
  on<Name extends keyof MixerEvents>(event: Name, listener: (event: MixerEvents[Name]) => void): () => void {
    return this.core.link.events.on(event, listener);
  }

  /** Sends the commands so far. They leave by themselves when the calling code yields, so this is for before long work. */
  flush(): void {
    this.core.link.flush();
  }

  /** Fades out and stops time, for an advert or a hidden tab. One-shots that are played meanwhile are refused. */
  suspend(): Promise<void> {
    return this.core.suspension.change(true);
  }

  /** Fades in, with everything where it was. */
  resume(): Promise<void> {
    return this.core.suspension.change(false);
  }

  /** Fades out, ends every voice as `"closed"`, and frees the device and the threads. */
  close(): Promise<void> {
    return this.core.close();
  }

  get #open(): Core {
    this.core.link.checkOpen();
    return this.core;
  }
}
