import type { NoSpecs, ParamSpecs } from "../effects/contract.ts";
import { Command } from "../protocol/commands.ts";
import { TuttiError } from "../protocol/errors.ts";
import type { Costs } from "../protocol/inspection.ts";
import { BLOCK_FRAMES } from "../protocol/limits.ts";
import { Status } from "../protocol/reports.ts";
import type { Bank, BankLibrary, BankOptions, BankSource } from "./banks/bank.ts";
import { Core } from "./core.ts";
import type { Host, OutputInfo, Platform } from "./host.ts";
import type { Profile } from "./inspection/profile.ts";
import type { MixerEvents, MixerState } from "./link.ts";
import type { MixerPlan } from "./mixer-options.ts";
import { Music } from "./music/music.ts";
import type { MusicOptions } from "./music/options.ts";
import { MusicPlayback, type PlayMusicOptions } from "./music/playback.ts";
import { type MixerParameters, Parameter, type ParameterOptions } from "./parameters/parameter.ts";
import type { AudioNode, HTMLMediaElement, MediaStream } from "./platform-types.ts";
import { type NameIn, type PlayableNames, refuseAssignments } from "./registry.ts";
import { Mix, type MixOptions } from "./routing/mix.ts";
import { Modules } from "./routing/modules.ts";
import { Bus, type BusOptions } from "./routing/sends.ts";
import { SoundClass, type SoundClassOptions } from "./routing/sound-class.ts";
import { Submix, type SubmixOptions } from "./routing/submix.ts";
import { check, type Input, number, optional, options, parse, url as urlOf } from "./schema.ts";
import { Loader, type LoadOptions, type SoundInput } from "./sounds/loader.ts";
import { createInput, type GroupQueue, type InputOptions, Queue, type QueueOptions } from "./sounds/queue.ts";
import type { Sound } from "./sounds/sound.ts";
import { Attenuation, type AttenuationOptions } from "./space/attenuation.ts";
import { Listener, type SpatializerChoice, setSpatializer } from "./space/listener.ts";
import { Occlusion, type OcclusionOptions, type OcclusionTest } from "./space/occlusion.ts";
import { Portal, type PortalOptions, Room, type RoomOptions } from "./space/room.ts";
import { Zone, type ZoneOptions } from "./space/zone.ts";
import { Suspension } from "./suspension.ts";
import { Clock, type ClockOptions } from "./time/clock.ts";
import { Follower, type FollowerOptions, Lfo, type LfoOptions } from "./time/modulators.ts";
import { Cue, type CueOptions, type Playable } from "./voices/cue.ts";
import { Dialogue, type DialogueOptions } from "./voices/dialogue.ts";
import { Emitter, type EmitterOptions } from "./voices/emitter.ts";
import { Group, type GroupOptions } from "./voices/group.ts";
import { originOf } from "./voices/layer.ts";
import type { PlayOptions } from "./voices/plan.ts";
import { type Inspection, Player } from "./voices/player.ts";
import type { Voice } from "./voices/voice.ts";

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
  /** Decibels that the output's limiter is taking off. */
  readonly limiterReductionDb: number;
  /** Whether the WebAssembly SIMD kernels run, and not their plain twins. */
  readonly simd: boolean;
}

const profileOptions = options({
  /** Of sound to time, up to 60. Default 0.5. */
  seconds: optional(number(0.01, 60), 0.5),
});

/** For `mixer.profile`. */
export interface ProfileOptions extends Input<typeof profileOptions> {}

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
  /** The room named `"outside"`, which is whatever no other room holds. It does nothing until there is another. */
  readonly outside: Room;
  /** The first listener, which zones follow. */
  readonly listener: Listener;
  /** The root of the sound classes, named `"master"`. Every voice is in it or in a class below it. */
  readonly masterClass: SoundClass;
  /** The game parameters, with their values for the whole mixer. */
  readonly parameters: MixerParameters;
  /** @internal */
  readonly core: Core;
  /** @internal */
  protected readonly loader: Loader;
  /** @internal */
  protected readonly modules: Modules;
  /** @internal */
  readonly player: Player;
  readonly #occlusion: Occlusion;
  readonly #suspension: Suspension;

  /** @internal */
  banks: BankLibrary | undefined;
  #profiling: Promise<Profile> | undefined;
  #toldState: MixerState;
  #closing: Promise<void> | undefined;

  static {
    refuseAssignments(Mixer.prototype, ["volume", "muted"], (name) => `Use mixer.master.${name}`);
  }

  /** @internal */
  constructor(host: Host, platform: Platform, plan: MixerPlan) {
    const core = new Core(host, platform);
    const { link } = core;
    this.core = core;
    this.sampleRate = host.config.sampleRate;
    this.channels = host.config.channels;
    this.loader = new Loader(core, plan.loadDefaults, plan.memoryBudget);
    this.player = new Player(core);
    this.modules = new Modules(core, this.player);
    this.#occlusion = new Occlusion(this.player);
    this.#suspension = new Suspension(link, () => this.#tellState());
    core.state = () => this.state;
    this.#toldState = host.state;
    this.parameters = {
      get: (name) => core.registry.find<Parameter>("name", name, "parameter"),
      [Symbol.iterator]: () => core.registry.all<Parameter>("parameter").values(),
    };
    this.master = this.createSubmix({ name: "master" }).makePermanent();
    this.reverb = this.createSubmix({ name: "reverb", effects: [{ type: "reverb", mix: 1 }] }).makePermanent();
    this.eq = this.createSubmix({ name: "eq", effects: [{ type: "eq" }] }).makePermanent();
    this.outside = this.createRoom({ name: "outside" }).makePermanent();
    this.listener = this.createListener();
    this.masterClass = this.createSoundClass({ name: "master" }).makePermanent();
    link.on({
      Overload: ({ overload: { culprit, ...state } }) => {
        const submix = core.registry.all<Submix>("submix").find(({ row }) => row.id === culprit?.submix)?.name;
        link.events.emit("overload", { ...state, culprit: culprit && { ...culprit, submix } });
      },
    });
    host.listen({
      reports: (batch) => link.receive(batch),
      warning: (warning) => link.warn(warning),
      stateChanged: () => this.#tellState(),
      failure: (error) => {
        if (link.closed) return;
        void this.close();
        if (!link.events.emit("error", error)) console.error(error);
      },
    });
    link.flush();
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
      limiterReductionDb: 20 * Math.log10(1 / (1 - status[Status.LimiterCut])),
      simd: status[Status.Simd] === 1,
    };
  }

  /** Whether sound is coming out, or why not. */
  get state(): MixerState {
    return this.#suspension.state;
  }

  /** What it plays to. */
  get output(): OutputInfo {
    return this.core.link.host.output;
  }

  /** Decodes a sound off the game thread, and resolves when it is ready to play. Failures reject with a `TuttiError`. */
  load(source: SoundInput, options: LoadOptions = {}): Promise<Sound> {
    return this.loader.load(source, options);
  }

  /**
   * Loads a bank: sounds, cues and the rest, as JSON under their names. If it has mistakes, nothing is made, and it
   * rejects with a `BankError` that lists them all.
   */
  async loadBank(source: BankSource, options: BankOptions = {}): Promise<Bank> {
    // On demand, so that a page with no bank does not download the code for one.
    const { Bank, BankLibrary } = await import("./banks/bank.ts");
    this.banks ??= new BankLibrary(this.#open, this.loader, this.player);
    return Bank.load(this.banks, source, options);
  }

  /** Starts a voice. A play that is refused still returns one, which ends as `"refused"`. */
  play<P extends ParamSpecs = NoSpecs>(source: Playable<P>, options?: PlayOptions): Voice<P>;
  /** @internal */
  play(source: GroupQueue, options?: PlayOptions): Voice;
  play(source: Playable | GroupQueue, options: PlayOptions = {}): Voice<ParamSpecs> {
    return this.player.play(source as Playable, options);
  }

  /** Starts a piece of music, from a bank or from `createMusic`. */
  playMusic(music: Music | string, options: PlayMusicOptions = {}): MusicPlayback {
    return new MusicPlayback(this.core, this.player, music, options);
  }

  /** Adds a submix to the graph, under the master unless `parent` says otherwise. */
  createSubmix(options: SubmixOptions = {}): Submix {
    return this.core.registry.add(new Submix(this.#open, options));
  }

  /** Makes a bus, which voices can both send to and play. */
  createBus(options: BusOptions = {}): Bus {
    return this.core.registry.add(new Bus(this.#open, options));
  }

  /** Makes a source that plays the audio written to it. */
  createQueue(options: QueueOptions = {}): Queue {
    return new Queue(this.#open, options);
  }

  /** In a browser: makes a source of a `MediaStream`, media element or `AudioNode`. Unload it to disconnect it. */
  async createInput(input: MediaStream | HTMLMediaElement | AudioNode, options: InputOptions = {}): Promise<Queue> {
    return createInput(this.#open, input, options);
  }

  /** Makes a cue, which chooses among sounds each time it is played. */
  createCue(options: CueOptions): Cue {
    return this.core.registry.add(new Cue(this.#open, this.player, options));
  }

  /** Makes a game parameter, for curves and cues to follow. */
  createParameter(options: ParameterOptions): Parameter {
    return this.core.registry.add(new Parameter(this.#open, options));
  }

  /** Makes a game object, whose voices follow it and share its parameters. */
  createEmitter(options: EmitterOptions = {}): Emitter {
    return new Emitter(this.#open, this.player, options);
  }

  /** Makes a concurrency group. */
  createGroup(options: GroupOptions): Group {
    return this.core.registry.add(new Group(this.#open, options));
  }

  /** Adds a sound class to the tree under `masterClass`. */
  createSoundClass(options: SoundClassOptions = {}): SoundClass {
    return this.core.registry.add(new SoundClass(this.#open, options));
  }

  /** Makes a mix, which does nothing until it is pushed or its `whilePlaying` class is heard. */
  createMix(options: MixOptions): Mix {
    return this.core.registry.add(new Mix(this.#open, options));
  }

  /** Starts a musical clock. */
  createClock(options: ClockOptions = {}): Clock {
    return this.core.registry.add(new Clock(this.#open, options));
  }

  /** Makes a piece of interactive music, for `playMusic`. */
  createMusic(options: MusicOptions): Music {
    return this.core.registry.add(new Music(this.#open, this.player, options));
  }

  /** Makes a queue for spoken lines. */
  createDialogue(options: DialogueOptions = {}): Dialogue {
    return this.core.registry.add(new Dialogue(this.#open, this.player, options));
  }

  /** Makes a modulator that oscillates. */
  createLfo(options: LfoOptions = {}): Lfo {
    return this.core.registry.add(new Lfo(this.#open, options));
  }

  /** Makes a modulator whose signal is the amplitude of a submix. */
  createFollower(submix: Submix | string, options: FollowerOptions = {}): Follower {
    return this.core.registry.add(new Follower(this.#open, submix, options));
  }

  /** Makes attenuation settings that voices can share, by handle or by `name`. */
  createAttenuation(options: AttenuationOptions & { name?: string } = {}): Attenuation {
    return this.core.registry.add(new Attenuation(this.#open, options));
  }

  /** Adds a listener, as for a split screen. Each voice is heard by the one that is nearest to it. */
  createListener(): Listener {
    return new Listener(this.#open);
  }

  /** Makes an audio volume. */
  createZone(options: ZoneOptions): Zone {
    return this.core.registry.add(new Zone(this.#open, options));
  }

  /** Makes a room, which gives the voices in it their reverberation, and keeps them from those outside it. */
  createRoom(options: RoomOptions): Room {
    return this.core.registry.add(new Room(this.#open, options));
  }

  /** Makes an opening between two rooms, or between a room and the outside. */
  createPortal(options: PortalOptions): Portal {
    return this.core.registry.add(new Portal(this.#open, options));
  }

  /** The sound with a name. Throws if there is none. */
  sound(name: string): Sound {
    return this.core.registry.find<Sound>("name", name, "sound");
  }

  /** The submix with a name. Throws if there is none. */
  submix(name: string): Submix {
    return this.core.registry.find<Submix>("name", name, "submix");
  }

  /** The bus with a name. Throws if there is none. */
  bus(name: string): Bus {
    return this.core.registry.find<Bus>("name", name, "bus");
  }

  /** The sound class with a name. Throws if there is none. */
  soundClass(name: string): SoundClass {
    return this.core.registry.find<SoundClass>("name", name, "class");
  }

  /** The mix with a name. Throws if there is none. */
  mix(name: string): Mix {
    return this.core.registry.find<Mix>("name", name, "mix");
  }

  /** The cue with a name. Throws if there is none. */
  cue(name: NameIn<PlayableNames>): Cue {
    return this.core.registry.find<Cue>("name", name, "cue");
  }

  /** The concurrency group with a name. Throws if there is none. */
  group(name: string): Group {
    return this.core.registry.find<Group>("name", name, "group");
  }

  /** The clock with a name. Throws if there is none. */
  clock(name: string): Clock {
    return this.core.registry.find<Clock>("name", name, "clock");
  }

  /** The piece of music with a name. Throws if there is none. */
  music(name: string): Music {
    return this.core.registry.find<Music>("name", name, "music");
  }

  /** The dialogue with a name. Throws if there is none. */
  dialogue(name: string): Dialogue {
    return this.core.registry.find<Dialogue>("name", name, "dialogue");
  }

  /** The LFO or follower with a name. Throws if there is none. */
  modulator(name: string): Lfo | Follower {
    return this.core.registry.find<Lfo | Follower>("name", name, "modulator");
  }

  /** The attenuation with a name. Throws if there is none. */
  attenuation(name: string): Attenuation {
    return this.core.registry.find<Attenuation>("name", name, "attenuation");
  }

  /** The zone with a name. Throws if there is none. */
  zone(name: string): Zone {
    return this.core.registry.find<Zone>("name", name, "zone");
  }

  /** The room with a name. Throws if there is none. */
  room(name: string): Room {
    return this.core.registry.find<Room>("name", name, "room");
  }

  /** The portal with a name. Throws if there is none. */
  portal(name: string): Portal {
    return this.core.registry.find<Portal>("name", name, "portal");
  }

  /** Sets the game's ray test, which is called within a budget for voices that can be heard. `undefined` removes it. */
  setOcclusion(test: OcclusionTest | undefined, options: OcclusionOptions = {}): void {
    this.#occlusion.set(test, options);
  }

  /** Chooses how positional voices are rendered, also while they play. It resolves once the choice's data has loaded. */
  setSpatializer(spatializer: SpatializerChoice): Promise<void> {
    return setSpatializer(this.core, spatializer);
  }

  /** The submixes, and the real and virtual voices. */
  inspect(): Promise<Inspection> {
    return this.player.inspect();
  }

  /**
   * Times the next `seconds` of sound, and resolves with what its stages, submixes, effects and cues cost, and with what
   * holds memory. A call during another shares its result. Offline, it times the `render` calls that come straight after it.
   */
  async profile(options: ProfileOptions = {}): Promise<Profile> {
    const { seconds } = parse("profile", profileOptions, options);
    this.#profiling ??= this.#profile(this.#open.link.framesIn(seconds)).finally(() => {
      this.#profiling = undefined;
    });
    return this.#profiling;
  }

  /**
   * Loads a module that calls `defineEffect`, `defineSource` or `defineSpatializer` on the render thread. Running effects
   * and sources whose names it defines anew fade over to its code.
   */
  async addModule(url: string | URL): Promise<void> {
    return this.modules.add(check("url", urlOf("the URL of a module"), url));
  }

  /** Returns a function that removes the listener. */
  on<Name extends keyof MixerEvents>(event: Name, listener: (event: MixerEvents[Name]) => void): () => void {
    return this.core.link.events.on(event, listener);
  }

  /** Sends the commands so far. They leave by themselves when the calling code yields, so this is for before long work. */
  flush(): void {
    this.core.link.flush();
  }

  /** Fades out and stops time, for an advert or a hidden tab. One-shots under 8 s that are played meanwhile are refused. */
  suspend(): Promise<void> {
    return this.#suspension.change(true);
  }

  /** Fades in, with everything where it was. */
  resume(): Promise<void> {
    return this.#suspension.change(false);
  }

  /** Fades out, ends every voice as `"closed"`, and frees the device and the threads. */
  close(): Promise<void> {
    this.#closing ??= this.#shutDown();
    return this.#closing;
  }

  /** @internal Resolves once a profile is `done`, or has no more blocks to wait for. */
  protected async untilTimed(done: Promise<unknown>): Promise<void> {
    let off = (): void => {};
    const stilled = new Promise((resolve) => (off = this.on("state", resolve)));
    await Promise.race([done, this.player.isSilenced() || stilled]).finally(off);
  }

  async #profile(frames: number): Promise<Profile> {
    const { core, player } = this;
    const names = new Map<number, string>();
    const note = (voice: Voice): void => {
      for (const layer of voice.drawn) names.set(originOf(layer), voice.name);
    };
    for (const layer of player.layers) if (layer) note(layer.voice);
    player.onPlay.add(note);
    const asked = core.link.ask(Command.Profile, { blocks: Math.ceil(frames / BLOCK_FRAMES) }) as Promise<Costs>;
    const [{ profileFrom }] = await Promise.all([import("./inspection/profile.ts"), this.untilTimed(asked)]).finally(
      () => player.onPlay.delete(note),
    );
    core.link.send(Command.Profile, { request: 0, blocks: 0 });
    return profileFrom(core, await asked, names, this.loader.clips.all, this.banks);
  }

  async #shutDown(): Promise<void> {
    const { link, taps } = this.core;
    taps.prepareToClose();
    link.send(Command.Close, {});
    link.flush();
    link.closed = true;
    this.#tellState();
    this.player.close();
    this.banks?.close();
    this.modules.close();
    await link.host.close();
    this.loader.close();
    for (const writer of this.core.openWriters) writer.hangUp();
    link.requests.close(new TuttiError("closed", "The mixer is closed"));
    await taps.markAllClosed();
  }

  #tellState(): void {
    const { state } = this;
    const isNew = state !== this.#toldState;
    this.#toldState = state;
    if (isNew) this.core.link.events.emit("state", state);
    this.#suspension.checkStill();
  }

  get #open(): Core {
    this.core.link.checkOpen();
    return this.core;
  }
}
