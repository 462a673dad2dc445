import { Command, NONE } from "../../protocol/commands.ts";
import { Law } from "../../protocol/modulation.ts";
import { CLASS_PARAMS, Table } from "../../protocol/params.ts";
import type { EndReason } from "../../protocol/reports.ts";
import type { Core } from "../core.ts";
import { Delegates } from "../events.ts";
import { actOn, cellsOf, type Param, Rank, RowParam, Signal } from "../param.ts";
import { refuseAssignments } from "../registry.ts";
import { SoundClass } from "../routing/sound-class.ts";
import { choice, definedOnly, type Input, number, optional, options, parse, text, wrong } from "../schema.ts";
import type { Clock, Time, TimeOptions } from "../time/clock.ts";
import { Ids, type MarkerEvent, MarkerTrack } from "../time/markers.ts";
import type { Playable } from "../voices/cue.ts";
import { Group } from "../voices/group.ts";
import { type PlaySettings, playOptions } from "../voices/plan.ts";
import type { Player } from "../voices/player.ts";
import type { Voice } from "../voices/voice.ts";
import type { Music } from "./music.ts";
import { LINES, type TransitionOptions, transitionOptions } from "./options.ts";

const { class: soundClass, submix, volume, pitch, at, signal, fade } = playOptions.entries;
const { on, every, marker } = transitionOptions.entries;

const position = options({
  /** Its name. */
  segment: text(),
  /** Counted from the segment's first bar. Default 0, which plays its pickup first. */
  beat: optional(number(0, 1e9), 0),
});

/** A place in a piece of music, which can be kept as JSON. */
export interface MusicPosition extends Input<typeof position> {}

type Position = { segment: string; beat: number };

const playMusicOptions = options({
  /** Default: `mixer.masterClass`. */
  class: soundClass,
  /** Default: its class's, or else the master. */
  submix,
  /** Linear. Default 1. */
  volume,
  /** A ratio of speed, which moves its clock too. Default 1. */
  pitch,
  /** When it starts, with its pickup. Default: at once. */
  at,
  /** Aborting it calls the play off, if its time has not come. */
  signal,
  /** Seconds to fade in over. Default: none. */
  fade,
  /** Where it starts. Default: with the segment that its parameter chooses, or else its `start`. */
  position: optional(position),
});

/** For `mixer.playMusic`. */
export interface PlayMusicOptions extends Input<typeof playMusicOptions> {}

const stingerOptions = options({
  /** It sounds `"now"`, or on the next `"beat"` or `"bar"`. Default `"beat"`. */
  on: optional(choice(LINES), "beat"),
  /** The volume of the score while it sounds, from 0 to 1. Default 1. */
  duck: optional(number(0, 1), 1),
  /** Linear. Default 1. */
  volume,
});

/** For `music.stinger`. */
export interface StingerOptions extends Input<typeof stingerOptions> {}

const stopOptions = options({
  /** As for a transition. Default `"now"`. At a segment's end, and with no `fade`, its tail rings out. */
  on,
  /** As for a transition. */
  every,
  /** As for a transition. */
  marker,
  /** Seconds that it plays on as it fades out. Default 10 ms. */
  fade: optional(number(0, 3600)),
});

/** For `music.stop`. */
export interface MusicStopOptions extends Input<typeof stopOptions> {}

/** Music has reached a segment's first bar, or the place where it enters it. It arrives before it is heard. */
export interface SegmentEvent {
  readonly name: string;
  /** It is heard when `mixer.heardTime` reaches this. */
  readonly time: number;
}

/** Stems come before all other voices. */
const PRIORITY = 1000;
/** In seconds. */
const DUCKING = { fadeIn: 0.02, fadeOut: 0.3 };

/** A piece of music that is playing. The renderer runs it, so it needs nothing from the game. Once it has ended it ignores calls. */
export class MusicPlayback {
  /** Its beats and bars, for events and for any `at`. It counts on through all segments, and follows its pauses and its pitch. */
  readonly clock: Clock;
  /** Resolves when its last stem has ended. It never rejects. */
  readonly ended: Promise<EndReason>;
  readonly #core: Core;
  readonly #player: Player;
  readonly #music: Music;
  readonly #ids = new Ids();
  readonly #track: MarkerTrack;
  readonly #onSegment: Delegates<SegmentEvent>;
  /** The second and the third lie in the first. */
  readonly #classes: readonly [all: SoundClass, stems: SoundClass, stingers: SoundClass];
  readonly #start: Position;
  /** The latest few, since the newest may not have been heard yet. */
  #entered: (SegmentEvent & { firstBeat: number })[] = [];
  #lastPosition: Position | undefined;
  readonly #stingers = new Set<Voice>();
  /** Made for the first stinger. */
  #stinging:
    | { readonly group: Group; readonly signal: Signal; readonly duck: Param; waiting?: AbortController }
    | undefined;

  static {
    refuseAssignments(MusicPlayback.prototype, ["volume", "pitch", "paused", "position"], () => "Call its methods");
  }

  /** @internal */
  constructor(core: Core, player: Player, given: Music | string, playing: PlayMusicOptions) {
    const { link, registry } = core;
    const { position: from, volume, pitch, ...settings } = parse("playMusic", playMusicOptions, playing);
    const music = registry.find("music", given, "music");
    const { chosen, start, value } = music.arrangement;
    if (from) music.arrangement.checkSegment("position.segment", from.segment);
    const planned = player.planner.planVoice(settings);
    link.checkRoom(Table.Class, 3);
    this.#track = new MarkerTrack(core);
    this.clock = registry.add(this.#track.clock);
    this.#core = core;
    this.#player = player;
    this.#music = music;
    this.#start = from ?? { segment: chosen ?? start, beat: 0 };
    this.#onSegment = new Delegates(link, "onSegment");
    const all = registry.add(
      new SoundClass(core, { parent: planned.soundClass, submix: planned.submix, volume, pitch }),
    );
    const within = (): SoundClass => registry.add(new SoundClass(core, { parent: all }));
    this.#classes = [all, within(), within()];
    for (const each of this.#classes) each.music = music.name ?? "music";
    core.clocks[this.clock.row.id].Segment = ({ segment, leadsTo, frame, firstBeat }) => {
      const event = { name: this.#ids.names[segment], time: frame / link.sampleRate };
      this.#entered = [
        ...this.#entered.slice(-15),
        { name: this.#ids.names[leadsTo], time: event.time, firstBeat: leadsTo === segment ? firstBeat : Infinity },
      ];
      this.#onSegment.call(event);
      for (const tell of core.onSegment) tell(music.name, event.name, event.time);
    };
    link.send(Command.CreateScore, {
      clock: this.clock.row.id,
      segment: this.#ids.of(this.#start.segment),
      beat: this.#start.beat,
      value,
      randomStream: core.nextRandomStream(),
    });
    // The score fades a stem that it enters in the middle, but not in its voice's first block.
    this.ended = this.#play({ fade: from?.beat ? 0.01 : 0, ...definedOnly(settings), submix: undefined }).ended;
    void this.ended.then(() => this.#free());
  }

  /** Linear. It holds for its stingers too. */
  get volume(): Param {
    return this.#classes[0].volume;
  }

  /** A ratio of speed. */
  get pitch(): Param {
    return this.#classes[0].pitch;
  }

  /** Whether it or its class is paused, as of `mixer.time`. */
  get paused(): boolean {
    return this.#classes[0].paused;
  }

  /** The place that is being heard, or in a bridge the start of where that leads. `playMusic` takes it, to go on from there. */
  get position(): { segment: string; beat: number } {
    const heard = this.#entered.findLast(({ time }) => time <= this.#core.link.heardTime);
    const now = heard && { segment: heard.name, beat: Math.max(0, this.clock.position - heard.firstBeat) };
    return { ...(this.#lastPosition ?? now ?? this.#start) };
  }

  /**
   * Goes to a segment by the music's rules, over which `options` are laid. The last call wins until its transition has
   * begun to sound, so going to the segment that is playing calls one off, and a stop that waits too.
   */
  goTo(segment: string, options: TransitionOptions = {}): void {
    const { arrangement } = this.#music;
    const settings = parse("goTo", transitionOptions, options);
    arrangement.checkRule("", settings, undefined, arrangement.checkSegment("segment", segment));
    this.#goTo(this.#ids.of(segment), settings);
  }

  /** Plays a sound or a cue over the score, in time with it. It takes the place of one that waits, and ends one that still sounds. */
  stinger(source: Playable, options: StingerOptions = {}): Voice {
    const { on: line, duck, volume } = parse("stinger", stingerOptions, options);
    if (!this.clock.row.owned) return this.#player.play(source, { signal: AbortSignal.abort() });
    this.#stinging ??= this.#prepareStingers();
    const { group, waiting } = this.#stinging;
    const call = new AbortController();
    const timing = { at: line === "now" ? undefined : { clock: this.clock, next: line }, signal: call.signal };
    const voice = this.#player.play(source, { ...timing, volume, group, class: this.#classes[2], priority: PRIORITY });
    waiting?.abort();
    this.#stinging.waiting = call;
    this.#stinging.duck.set(1 - duck, timing);
    this.#stingers.add(voice);
    void voice.ended.then(() => this.#stingers.delete(voice));
    return voice;
  }

  /** Holds the score, its clock and its stingers. */
  pause(options: TimeOptions = {}): void {
    this.#classes[0].pause(options);
  }

  /** Goes on where it was paused. */
  resume(options: TimeOptions = {}): void {
    const { at } = Object(options) as { at?: { clock?: unknown } };
    if (at?.clock === this.clock) throw wrong("at", "a time, or one on another clock", at, RangeError);
    this.#classes[0].resume(options);
  }

  /** Ends it, by default at once. */
  stop(options: MusicStopOptions = {}): void {
    const { fade: fadeOut, on: exit = "now", ...rest } = parse("stop", stopOptions, options);
    this.#music.arrangement.checkRule("", { ...rest, on: exit });
    if (exit === "now") this.#classes[0].stop({ fade: fadeOut });
    else this.#goTo(NONE, { ...rest, on: exit, fadeOut });
  }

  /** The next time that it passes a marker, for any `at`. */
  marker(name: string): Time {
    this.#music.arrangement.checkMarker("name", name);
    return this.#track.timeOf(name);
  }

  /** Returns a function that removes the delegate. */
  onSegment(delegate: (segment: SegmentEvent) => void): () => void {
    return this.#onSegment.add(delegate);
  }

  /** Returns a function that removes the delegate. */
  onMarker(delegate: (marker: MarkerEvent) => void): () => void {
    return this.#track.delegates.add(delegate);
  }

  #goTo(segment: number, settings: TransitionOptions): void {
    const { arrangement } = this.#music;
    const [rule, { value }] = [arrangement.ruleFor(settings, this.#ids, this.#track), arrangement];
    if (this.clock.row.owned) this.#core.link.send(Command.GoTo, { clock: this.clock.row.id, segment, value, rule });
  }

  #play(settings: PlaySettings): Voice {
    const [music, player] = [this.#music, this.#player];
    const plan = player.planner.planVoice({ ...settings, class: this.#classes[1], priority: PRIORITY });
    const announce = (slots: readonly number[]): void => {
      const score = music.arrangement.messageFor(slots, this.#ids, this.#track);
      this.#core.link.send(Command.DefineScore, { clock: this.clock.row.id, score });
    };
    return player.playScore({
      ...plan,
      ofCue: music.voices,
      score: { music, draw: () => music.arrangement.draw(), announce },
    });
  }

  /** The renderer ducks the score for as long as a stinger is heard, as it would for a mix. */
  #prepareStingers(): { group: Group; signal: Signal; duck: Param } {
    const core = this.#core;
    const [, stems, stingers] = this.#classes;
    const group = core.registry.add(new Group(core, { limit: 1 }));
    const signal = new Signal(core, {
      type: "mix",
      soundClass: stingers.row.id,
      ...DUCKING,
      weight: NONE,
      isHeld: false,
    });
    const row = actOn(core, signal, (stems.volume as RowParam).cell, {
      law: Law.Scale,
      rank: Rank.Mix,
      numbers: [0],
      depth: 0,
    });
    return { group, signal, duck: new RowParam(core, "duck", cellsOf([row], 0, CLASS_PARAMS.volume), 0) };
  }

  /** A stinger may ring on, unless nothing would ever resume it. */
  async #free(): Promise<void> {
    this.#lastPosition = this.position;
    this.clock.end();
    for (const voice of this.#stingers) if (this.paused || voice.isEndless) voice.stop();
    await Promise.all(Array.from(this.#stingers, ({ ended }) => ended));
    this.#stinging?.group.remove();
    this.#stinging?.signal.remove();
    for (const each of this.#classes.toReversed()) each.remove();
  }
}
