// A queue of spoken lines, one at a time.

import type { EndReason } from "../../protocol/reports.ts";
import type { Core } from "../core.ts";
import { Delegates } from "../events.ts";
import { handleOrName, nameOption, Part } from "../registry.ts";
import type { Mix } from "../routing/mix.ts";
import type { SoundClass } from "../routing/sound-class.ts";
import { choice, custom, type Input, integer, number, optional, options, type Parsed, parse, text } from "../schema.ts";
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
  /** Why its voice has been stopped. One that is `"postponed"` was still in its gap. */
  cutBy: "interrupted" | "postponed" | undefined;
  isShown: boolean;
  resolve(reason: LineEnd): void;
}

/** In seconds. */
const STALE_AFTER = 1;
const CUT_FADE = 0.05;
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
    const line = { ended, voice: undefined, stop: () => this.#stop(request) };
    const request: Request = {
      line,
      source,
      settings,
      resolve,
      staleAt: this.#now + staleAfter,
      startsAt: 0,
      endedAt: undefined,
      cutBy: undefined,
      isShown: false,
    };
    const [speaking, waiting] = [this.#speaking, this.#waiting];
    const interrupts =
      rule === "interrupt" &&
      [speaking, ...waiting].every((other) => (other?.settings.priority ?? priority) <= priority);
    waiting.splice(
      interrupts ? 0 : waiting.findLastIndex((other) => other.settings.priority >= priority) + 1,
      0,
      request,
    );
    const isInGap = speaking !== undefined && this.#now < speaking.startsAt;
    if (speaking && (interrupts || (isInGap && priority > speaking.settings.priority))) {
      speaking.cutBy ??= isInGap ? "postponed" : "interrupted";
      speaking.line.voice?.stop({ fade: CUT_FADE });
    }
    if (this.removed) this.stop();
    this.#advance();
    return line;
  }

  /** Stops the line that is being spoken, and all that wait. */
  stop(): void {
    for (const request of [...this.#waiting, this.#speaking]) if (request) this.#stop(request);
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

  #stop(request: Request): void {
    this.#waiting = this.#waiting.filter((other) => other !== request);
    if (request.cutBy === "postponed") request.cutBy = undefined;
    if (request === this.#speaking) request.line.voice?.stop({ fade: CUT_FADE });
    else request.resolve("stopped");
  }

  /** Lines wait while the mixer is locked or suspended, where a play would be refused. */
  #advance(): void {
    while (!this.#speaking && this.#waiting.length > 0 && !this.#player.isSilenced()) {
      const request = this.#waiting.shift() as Request;
      request.startsAt = this.#lastEnd + (request.settings.gap ?? this.settings.gap);
      if (Math.max(this.#now, request.startsAt) > request.staleAt) request.resolve("dropped");
      else this.#speak(request);
    }
    const mix = this.#speaking && this.#core.registry.lookUp<Mix>("mix", this.settings.mix);
    if (mix === this.#pushed) return;
    mix?.push();
    this.#pushed?.pop();
    this.#pushed = mix;
  }

  #speak(request: Request): void {
    let voice: Voice;
    try {
      voice = this.#play(request.source, request.settings);
      voice.markerTrack.delegates.add((marker) => this.#takeMarker(request, marker));
    } catch {
      // Its bank has gone since it was queued.
      request.resolve("unloaded");
      return;
    }
    // With an `at` in place of this, a pause of its class would let it pass unheard.
    if (request.startsAt > this.#now) {
      voice.pause();
      voice.resume({ at: request.startsAt });
    }
    this.#speaking = request;
    request.line.voice = voice;
    void voice.ended.then((reason) => this.#finish(request, reason));
  }

  #takeMarker(request: Request, { name, isEnd, time }: MarkerEvent): void {
    const { text } = request.settings;
    if (name === WHOLE && isEnd) request.endedAt = time;
    else if (name !== WHOLE && text === undefined) this.#show(request, isEnd ? undefined : name, time);
    else if (name === WHOLE && text !== undefined && !request.isShown) this.#show(request, text, time);
  }

  #finish(request: Request, reason: EndReason): void {
    const { cutBy } = request;
    const end = (reason === "finished" && request.endedAt) || this.#now;
    if (request.isShown) this.#show(request, undefined, end);
    // Whoever interrupts leaves no gap, and a line that was never heard leaves none of its own.
    if (cutBy === "interrupted") this.#lastEnd = -Infinity;
    else if (reason !== "refused" && end > request.startsAt) this.#lastEnd = end;
    this.#speaking = request.cutBy = undefined;
    if (cutBy === "postponed") {
      const behind = this.#waiting.findLastIndex((other) => other.settings.priority > request.settings.priority);
      this.#waiting.splice(Math.max(behind + 1, Number(this.#waiting[0]?.settings.rule === "interrupt")), 0, request);
      request.line.voice = undefined;
    } else request.resolve(reason === "stopped" ? (cutBy ?? reason) : reason);
    this.#advance();
  }

  #show(request: Request, text: string | undefined, time: number): void {
    const { link, platform } = this.#core;
    request.isShown = text !== undefined;
    this.#shown = this.#shown.then(async () => {
      // An offline mixer's time does not pass by itself, and nor does that of one that is suspended.
      const waits = (): boolean => link.host.takenFrame === Infinity && !link.closed && !this.#player.isSilenced();
      while (time > link.heardTime && waits())
        await platform.settlesWithin(1000 * (time - link.heardTime), new Promise(() => {}));
      this.#subtitles.call({ line: request.line, text, time });
    });
  }
}
