// A queue of spoken lines, one at a time.

import type { EndReason } from "../../protocol/reports.ts";
import type { Core } from "../core.ts";
import { Delegates } from "../events.ts";
import { handleOrName, nameOption, Part } from "../registry.ts";
import type { Mix } from "../routing/mix.ts";
import type { SoundClass } from "../routing/sound-class.ts";
import { choice, custom, type Input, integer, number, optional, options, type Parsed, parse, text } from "../schema.ts";
import { Clock } from "../time/clock.ts";
import { type MarkerEvent, WHOLE } from "../time/markers.ts";
import type { Playable } from "./cue.ts";
import { Emitter } from "./emitter.ts";
import { playOptions } from "./plan.ts";
import { fetchSounds, type Player } from "./player.ts";
import type { Voice } from "./voice.ts";

const dialogueOptions = options({
  /** `mixer.dialogue` finds it by this. */
  name: nameOption,
  /** That of its lines. Default: their cue's, or else `mixer.masterClass`. */
  class: optional(handleOrName<SoundClass>("class")),
  /** It holds from the first line until none is left, through the gaps too. Default: none. */
  mix: optional(handleOrName<Mix>("mix")),
  /** Seconds from the end of one line to the start of the next. Default 0.25. */
  gap: optional(number(0, 3600), 0.25),
});

/** For `mixer.createDialogue`. */
export interface DialogueOptions extends Input<typeof dialogueOptions> {}

const { volume, region } = playOptions.entries;

const lineOptions = options({
  /** Of the lines that wait, the highest goes first, and of equals the oldest. From −1,000 to 1,000. Default 0. */
  priority: optional(integer(-1000, 1000), 0),
  /** If another is speaking, it will `"wait"`, the default, `"interrupt"` unless one has a higher priority, or `"drop"` out once it is stale. */
  rule: optional(choice(["wait", "interrupt", "drop"]), "wait"),
  /** Seconds within which it must begin, or else it is dropped. Default: 1 for `"drop"`, and otherwise no limit. */
  staleAfter: optional(number(0)),
  /** Its subtitle. Default: the names of its sound's markers, each from its own time. */
  text: optional(text()),
  /** Who says it. Default: it has no position. */
  emitter: optional(custom<Emitter>("an emitter", (value) => value instanceof Emitter)),
  /** In place of the dialogue's `gap`, before this line. */
  gap: optional(number(0, 3600)),
  /** Linear. Default 1. */
  volume,
  /** As for `play`. */
  region,
});

/** For `dialogue.say`. */
export interface LineOptions extends Input<typeof lineOptions> {}

/** A line that waits, is being spoken, or is over. */
export interface Line {
  /** Resolves as its voice does, or with why it was cut short or never spoken. It never rejects. */
  readonly ended: Promise<EndReason | "interrupted" | "dropped">;
  /** It has none until its turn comes. */
  readonly voice: Voice | undefined;
  /** Takes it out of the queue, or fades it out. It ends as `"stopped"`. */
  stop(): void;
}

/** What is to be shown from now on. It arrives as it is heard. */
export interface Subtitle {
  readonly line: Line;
  /** `undefined` clears it. */
  readonly text: string | undefined;
  /** In `mixer.heardTime`. */
  readonly time: number;
}

type LineEnd = Awaited<Line["ended"]>;

interface Request {
  readonly line: Omit<Line, "voice"> & { voice: Voice | undefined };
  readonly source: Playable;
  readonly settings: Parsed<typeof lineOptions>;
  /** In `mixer.time`, as are the next two. */
  readonly staleAt: number;
  startsAt: number;
  endedAt: number | undefined;
  /** Why it has been cut short. */
  cutBy: "stopped" | "interrupted" | "dropped" | undefined;
  hasStarted: boolean;
  shown: string | undefined;
  resolve(reason: LineEnd): void;
}

/** In seconds. */
const STALE_AFTER = 1;
const CUT_FADE = 0.05;
/** How often a minute it looks for lines that have gone stale. */
const SWEEPS = 600;
/** That of its voices, which no crowd may make virtual. */
const PRIORITY = 1000;

/** Lets lines take turns. When it is removed, they all stop. */
export class Dialogue extends Part<typeof dialogueOptions> {
  readonly #core: Core;
  readonly #player: Player;
  readonly #subtitles: Delegates<Subtitle>;
  readonly #stopListening: () => void;
  /** The next to speak comes first. */
  #waiting: Request[] = [];
  #speaking: Request | undefined;
  #lastEnd = -Infinity;
  #pushed: Mix | undefined;
  /** It ticks while a line can go stale. */
  #sweeper: Clock | undefined;
  /** Settles when the last subtitle has been delivered. */
  #shown = Promise.resolve();

  /** @internal */
  constructor(core: Core, player: Player, given: DialogueOptions) {
    super(core.registry, "dialogue", "createDialogue", dialogueOptions, given);
    this.#core = core;
    this.#player = player;
    this.apply(this.settings, this.settings);
    this.#subtitles = new Delegates(core.link, "onSubtitle");
    this.#stopListening = core.link.events.on("state", () => this.#advance());
  }

  /** The line whose turn it is. */
  get line(): Line | undefined {
    return this.#speaking?.line;
  }

  /** Queues a sound or a cue. A name is looked up when its turn comes, so it has the bank's locale as it is then. */
  say(source: Playable, options: LineOptions = {}): Line {
    const settings = parse("say", lineOptions, options);
    const { priority, rule, staleAfter = rule === "drop" ? STALE_AFTER : Infinity } = settings;
    // A play that is called off checks the source now, and draws nothing.
    fetchSounds(this.#play(source, settings, AbortSignal.abort()).drawn);
    let resolve!: Request["resolve"];
    const ended = new Promise<LineEnd>((given) => {
      resolve = given;
    });
    const line = { ended, voice: undefined, stop: () => this.#cut(request, "stopped") };
    const request: Request = {
      line,
      source,
      settings,
      resolve,
      staleAt: this.#now + staleAfter,
      startsAt: 0,
      endedAt: undefined,
      cutBy: undefined,
      hasStarted: false,
      shown: undefined,
    };
    const speaking = this.#speaking;
    const isOutranked = [speaking, ...this.#waiting].some((other) => other && other.settings.priority > priority);
    const interrupts = rule === "interrupt" && !isOutranked;
    const isInGap = speaking !== undefined && !speaking.cutBy && this.#now < speaking.startsAt;
    if (isInGap && (interrupts || priority > speaking.settings.priority)) {
      // It keeps its voice, and so what its cue has drawn.
      speaking.line.voice?.pause();
      this.#waiting.unshift(speaking);
      this.#speaking = undefined;
    } else if (speaking && interrupts) this.#cut(speaking, "interrupted");
    const place = interrupts ? 0 : this.#waiting.findLastIndex((other) => other.settings.priority >= priority) + 1;
    this.#waiting.splice(place, 0, request);
    if (this.removed) this.stop();
    this.#advance();
    return line;
  }

  /** Stops the line that is being spoken, and all that wait. */
  stop(): void {
    for (const request of [...this.#waiting, this.#speaking]) if (request) this.#cut(request, "stopped");
  }

  /** Returns a function that removes the delegate. */
  onSubtitle(delegate: (subtitle: Subtitle) => void): () => void {
    return this.#subtitles.add(delegate);
  }

  /** @internal */
  protected apply(_: unknown, changes: Partial<Parsed<typeof dialogueOptions>>): void {
    for (const kind of ["class", "mix"] as const)
      if (changes[kind] !== undefined) this.#core.registry.find<SoundClass | Mix>(kind, changes[kind], kind);
  }

  /** @internal */
  protected free(): void {
    this.#stopListening();
    this.stop();
    this.#advance();
  }

  get #now(): number {
    const { link } = this.#core;
    return link.host.schedulableFrame / link.sampleRate;
  }

  #play(source: Playable, { volume, region, emitter }: Request["settings"], signal?: AbortSignal): Voice {
    const options = {
      volume,
      region,
      signal,
      class: this.#core.registry.lookUp<SoundClass>("class", this.settings.class),
    };
    return this.#player.play(source, { ...options, priority: PRIORITY }, undefined, emitter);
  }

  #cut(request: Request, reason: NonNullable<Request["cutBy"]>): void {
    this.#waiting = this.#waiting.filter((other) => other !== request);
    request.cutBy ??= reason;
    if (request.line.voice) request.line.voice.stop({ fade: CUT_FADE });
    else request.resolve(request.cutBy);
  }

  /** A line whose turn has come may still be held up, by a pause or by its sound's load. */
  #dropStale(): void {
    const speaking = this.#speaking;
    const voice = speaking?.line.voice;
    const isHeldUp = speaking && !speaking.hasStarted && (voice?.isPaused || voice?.awaitsSounds);
    for (const request of [...this.#waiting, ...(isHeldUp ? [speaking] : [])])
      if (this.#now > request.staleAt) this.#cut(request, "dropped");
  }

  /** Lines wait while the mixer is locked or suspended, where a play would be refused. */
  #advance(): void {
    while (!this.#speaking && this.#waiting.length > 0 && !this.#player.isSilenced()) {
      const request = this.#waiting.shift() as Request;
      request.startsAt = this.#lastEnd + (request.settings.gap ?? this.settings.gap);
      if (Math.max(this.#now, request.startsAt) > request.staleAt) this.#cut(request, "dropped");
      else this.#speak(request);
    }
    if (![...this.#waiting, this.#speaking].some((request) => (request?.staleAt ?? Infinity) < Infinity)) {
      this.#sweeper?.remove();
      this.#sweeper = undefined;
    } else if (!this.#sweeper) {
      this.#sweeper = new Clock(this.#core, { tempo: SWEEPS });
      this.#sweeper.onBeat(() => this.#dropStale());
    }
    const mix = this.#speaking && this.#core.registry.lookUp<Mix>("mix", this.settings.mix);
    if (mix === this.#pushed) return;
    mix?.push();
    this.#pushed?.pop();
    this.#pushed = mix;
  }

  #speak(request: Request): void {
    const voice = request.line.voice ?? this.#begin(request);
    if (!voice) return;
    // With an `at` in place of this, a pause of its class would let it pass unheard.
    if (request.startsAt > this.#now) voice.pause();
    voice.resume({ at: Math.max(0, request.startsAt) });
    this.#speaking = request;
  }

  #begin(request: Request): Voice | undefined {
    try {
      const voice = this.#play(request.source, request.settings);
      request.line.voice = voice;
      void voice.ended.then((reason) => this.#finish(request, reason));
      voice.markerTrack.delegates.add((marker) => this.#takeMarker(request, marker));
    } catch {
      // Its bank has gone since it was queued. With no room for its markers, it is spoken without subtitles.
      if (!request.line.voice) request.resolve("unloaded");
    }
    return request.line.voice;
  }

  #takeMarker(request: Request, { name, isEnd, time }: MarkerEvent): void {
    const { text } = request.settings;
    if (name !== WHOLE) {
      if (text === undefined && (!isEnd || name === request.shown)) this.#show(request, isEnd ? undefined : name, time);
    } else if (isEnd) request.endedAt = time;
    else if (!request.hasStarted) {
      request.hasStarted = true;
      if (text !== undefined) this.#show(request, text, time);
    }
  }

  #finish(request: Request, reason: EndReason): void {
    const { cutBy } = request;
    const end = (reason === "finished" && request.endedAt) || this.#now;
    if (request.shown !== undefined) this.#show(request, undefined, end);
    // Whoever interrupts leaves no gap, and a line that was never heard leaves none of its own.
    if (cutBy === "interrupted") this.#lastEnd = -Infinity;
    else if (request.hasStarted || reason === "finished") this.#lastEnd = end;
    this.#waiting = this.#waiting.filter((other) => other !== request);
    if (this.#speaking === request) this.#speaking = undefined;
    request.resolve(reason === "stopped" ? (cutBy ?? reason) : reason);
    this.#advance();
  }

  #show(request: Request, text: string | undefined, time: number): void {
    const { link, platform } = this.#core;
    request.shown = text;
    this.#shown = this.#shown.then(async () => {
      // An offline mixer's time does not pass by itself, and nor does that of one that is suspended.
      const waits = (): boolean => link.host.takenFrame === Infinity && !link.closed && !this.#player.isSilenced();
      while (time > link.heardTime && waits())
        await platform.settlesWithin(1000 * (time - link.heardTime), new Promise(() => {}));
      this.#subtitles.call({ line: request.line, text, time });
    });
  }
}
