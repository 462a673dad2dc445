import { Random } from "../../dsp/random.ts";
import { DEFAULT_RAMP, NONE } from "../../protocol/commands.ts";
import { Entrance, Exit, type ScoreMessage, type SegmentMessage, type TransitionRule } from "../../protocol/music.ts";
import { entryTo, exitFrom, findRule, follow, SAME_FRAME, Visit, wrapped } from "./route.ts";
import type { ScoreTime, Take } from "./take.ts";

/** In frames. A take that joins the one before it begins so much earlier, for the resampler's ringing before its first frame. */
const JOINT_LEAD = 64;
/** In seconds: how long before it is needed a take is freed by force, and how long its streams may take before they count as late. */
const NOTICE = 0.25;
/** In seconds: the first and the longest head start for a stream that is entered at a moving position. */
const HEAD_START = { least: 0.05, most: 4 };

/** A visit, with the take that sounds it. */
class Stay extends Visit {
  take: Take | undefined = undefined;
  /** Whether its pickup, or else its first bar, is under way. */
  hasBegun = false;
  /** The score's time at which it begins to sound, and whether it joins the stems before it there. */
  beginsAt = Infinity;
  isJoint = false;

  /** Lets go of its take, and fades out what sounds of that. */
  drop(fadeFrames = DEFAULT_RAMP): void {
    this.take?.cut(fadeFrames);
    this.leave();
  }

  /** Lets go of its take, which rings on. */
  leave(): void {
    this.take?.release();
    this.take = undefined;
    this.hasBegun = false;
  }
}

/** The segment that a score is in, and the plan for its next change, of which there always is one. */
export class Itinerary {
  current = new Stay();
  /** The score's time at which it is to stop under a fade, and that fade. */
  stopsAt = Infinity;
  stopFade = DEFAULT_RAMP;
  /** Whether a stop has begun, so that nothing can call it off. */
  isStopped = false;
  readonly #time: ScoreTime;
  readonly #sampleRate: number;
  readonly #random = new Random();
  #score: ScoreMessage = { segments: [], rules: [], start: NONE, by: NONE, choices: [] };
  /** By segment: its takes, the beat at which it was last left, and the item of its `next` that was last drawn. */
  #takesOf: readonly (readonly Take[])[] = [];
  readonly #leftAt: number[] = [];
  readonly #lastPick: number[] = [];
  /** Drawn once a visit, so that planning again chooses alike. */
  #luck = 0;

  #coming = new Stay();
  /** The score's time at which it takes over, and how the current one then fades out. */
  #arrivesAt = Infinity;
  #fadeOut = DEFAULT_RAMP;
  /** Whether the game asked for it, and it does not follow by itself. */
  #isAsked = false;
  /** What would have followed a segment that is left at its end with no tail. It is there to be faded out. */
  #runOn = new Stay();

  /** Where the game wants to go: a segment, `NONE` to stop, or `undefined` to stay. */
  #wanted: number | undefined;
  #ownRule: Partial<TransitionRule> | undefined;
  readonly #rule = {} as TransitionRule;
  /** Where it is to start, until it has. What the game wants comes after that. */
  #start: { readonly segment: number; readonly beat: number } | undefined;
  /** In frames. */
  #headStart = 0;

  constructor(
    time: ScoreTime,
    config: { sampleRate: number; seed: number },
    start: { segment: number; beat: number; randomStream: number },
  ) {
    this.#time = time;
    this.#sampleRate = config.sampleRate;
    this.#start = { segment: start.segment, beat: start.beat };
    this.#random.seed(config.seed, start.randomStream);
  }

  /** That of the current visit. There is none before the first, and none after the last. */
  get segment(): SegmentMessage | undefined {
    return this.current.segment === NONE ? undefined : this.#score.segments[this.current.segment];
  }

  get isOver(): boolean {
    return this.current.segment === NONE && this.#arrivesAt === Infinity;
  }

  get isToStop(): boolean {
    return this.#wanted === NONE || this.stopsAt < Infinity;
  }

  /** The score's time at which `step` is next to be called. */
  get dueAt(): number {
    return Math.min(this.#runsOnAt, this.#coming.hasBegun ? this.#arrivesAt : this.#coming.beginsAt);
  }

  /** Takes new takes, and goes on from the same beat of the same segment. */
  define(score: ScoreMessage, takesOf: readonly (readonly Take[])[]): void {
    const [current, coming, { now }] = [this.current, this.#coming, this.#time];
    const [was, segment] = [this.segment, score.segments[current.segment]];
    const isBegun = this.#isAsked && coming.hasBegun && score.segments[coming.segment] !== undefined;
    // The old takes fade out as the new ones fade in, and must not run out meanwhile. One that is fired early begins in silence.
    const next = this.#runOn.take ? this.#runOn : coming;
    if (this.#leavesAtEnd && next.entry === 0 && this.#isNear(next)) this.#fire(next);
    const isLost = (id: number | undefined): boolean => id !== undefined && id !== NONE && !score.segments[id];
    if (isLost(this.#wanted)) this.#wanted = undefined;
    for (const stay of [current, coming]) if (isLost(stay.bridgeTo)) stay.bridgeTo = score.start;
    if (isLost(current.segment) || isLost(this.#start?.segment) || (!was && !isBegun && isLost(coming.segment)))
      this.#start = isBegun ? undefined : { segment: score.start, beat: 0 };
    this.#score = score;
    this.#takesOf = takesOf;
    current.take = coming.take = this.#runOn.take = undefined;
    this.#dropRunOn();
    if (was && segment) {
      const position = ((now - current.origin) / was.beatFrames) * segment.beatFrames;
      current.entry = position > segment.length + 1 ? wrapped(segment, position) : position;
      current.origin = now - current.entry;
    } else current.reset(NONE);
    if (isBegun) this.#equipAll();
    else this.#planAfresh();
  }

  /** A `segment` of `NONE` stops it. */
  goTo(segment: number, ownRule: Partial<TransitionRule> | undefined): void {
    if (this.isStopped) return;
    this.#wanted = segment;
    this.#ownRule = ownRule;
    this.#headStart = 0;
    this.stopsAt = Infinity;
    if (this.#score.start !== NONE) this.#plan();
  }

  /** Gives takes to the visits that found none free. One that comes late joins in step. */
  catchUp(): void {
    this.#equipAll();
    if (this.current.hasBegun) this.#fire(this.current);
    if (this.#coming.hasBegun) this.#fire(this.#coming);
  }

  /** Does what is due, and returns whether a new visit has taken over. `blockEnd` is the score's time after this block. */
  step(blockEnd: number): boolean {
    if (this.dueAt === this.#runsOnAt) this.#begin(this.#runOn);
    else if (!this.#coming.hasBegun) this.#beginComing(blockEnd);
    else {
      this.#arrive();
      return true;
    }
    return false;
  }

  get #runsOnAt(): number {
    return this.#runOn.take && !this.#runOn.hasBegun ? this.#runOn.beginsAt : Infinity;
  }

  get #leavesAtEnd(): boolean {
    return this.#arrivesAt > this.current.origin + (this.segment?.length ?? Infinity) - SAME_FRAME;
  }

  #segmentOf({ segment }: Visit): SegmentMessage {
    return this.#score.segments[segment] as SegmentMessage;
  }

  #isNear({ beginsAt }: Stay): boolean {
    return beginsAt - this.#time.now < NOTICE * this.#sampleRate;
  }

  /** If its streams are late, the music stays where it is. */
  #beginComing(blockEnd: number): void {
    const [current, coming, { now }] = [this.current, this.#coming, this.#time];
    const isReady = coming.segment === NONE || coming.take?.isReady === true;
    const hasHadTime = now - (coming.take?.since ?? now) > NOTICE * this.#sampleRate;
    if (!isReady && this.#isAsked) {
      const { least, most } = HEAD_START;
      this.#headStart = Math.min(most * this.#sampleRate, 2 * this.#headStart || least * this.#sampleRate);
      this.#plan(blockEnd);
    } else if (!isReady && hasHadTime && coming.segment !== current.segment) {
      coming.drop();
      this.#dropRunOn();
      // In the same place of its list, so that the same one follows it again.
      Object.assign(coming, current, { take: undefined, hasBegun: false, entry: 0, fadeIn: DEFAULT_RAMP });
      this.#aim(this.#arrivesAt, now, true);
    } else {
      this.isStopped ||= this.#isAsked && coming.segment === NONE;
      if (this.#start) this.#start = undefined;
      else if (this.#isAsked) this.#wanted = this.#ownRule = undefined;
      this.#begin(coming);
    }
  }

  #arrive(): void {
    const [old, left, current] = [this.current, this.segment, this.#coming];
    if (left) this.#leftAt[old.segment] = wrapped(left, this.#arrivesAt - old.origin) / left.beatFrames;
    // At its end, what is left is its tail.
    if (this.#leavesAtEnd && this.#fadeOut === DEFAULT_RAMP) old.leave();
    else old.drop(this.#fadeOut);
    this.#dropRunOn(this.#fadeOut);
    this.current = current;
    this.#coming = old;
    if (current.list !== NONE) this.#lastPick[current.list] = current.index;
    this.#luck = this.#random.next();
    this.#headStart = 0;
    this.#planAfresh();
  }

  #planAfresh(): void {
    this.#coming.hasBegun = false;
    // So that whatever was planned is given up.
    this.#isAsked = true;
    this.#equip(this.current);
    this.#plan();
  }

  /** What the game wants can begin to sound no sooner than `soonest`. */
  #plan(soonest = this.#time.now): void {
    const { segment, bridgeTo } = this.current;
    if (this.#isAsked && this.#coming.hasBegun) return;
    if (this.#wanted === segment && segment !== NONE && bridgeTo === NONE) this.#wanted = undefined;
    if (!this.#planWanted(soonest) && this.#isAsked) this.#planFollower();
  }

  #planFollower(): void {
    const [current, coming, segment, { now }] = [this.current, this.#coming, this.segment, this.#time];
    const otherSide = this.#score.segments[current.bridgeTo];
    coming.drop();
    coming.reset(NONE);
    this.#isAsked = false;
    this.#fadeOut = DEFAULT_RAMP;
    if (this.#runOn.hasBegun && !otherSide) {
      [this.#coming, this.#runOn] = [this.#runOn, coming];
      return;
    }
    this.#dropRunOn();
    if (otherSide) coming.reset(current.bridgeTo, wrapped(otherSide, current.bridgeEntry), current.bridgeFade);
    else if (segment) this.#follow(coming);
    this.#aim(current.origin + (segment?.length ?? Infinity), now, coming.entry === 0);
    if (otherSide) this.#planRunOn(true);
  }

  #follow(next: Visit): void {
    follow(next, this.current, this.#score, this.#luck, this.#lastPick[this.current.segment] ?? NONE);
  }

  /** Returns whether what the game wants can happen before this visit is over. */
  #planWanted(soonest: number): boolean {
    const [current, coming, rule] = [this.current, this.#coming, this.#rule];
    const { segment: wanted = this.#wanted, beat = 0 } = this.#start ?? {};
    if (wanted === undefined || (current.bridgeTo !== NONE && wanted !== NONE)) return false;
    findRule(rule, this.#score, current.segment, this.#start ? NONE : wanted, this.#start ? undefined : this.#ownRule);
    const [from, to] = [this.segment, this.#score.segments[wanted]];
    const bridge = from && this.#score.segments[rule.via];
    const hasPickup = from ? bridge !== undefined || rule.enter === Entrance.Start : beat === 0;
    const pickup = hasPickup ? ((bridge ?? to)?.pickup ?? 0) : 0;
    const exit = from ? this.#exitFor(from, soonest, pickup) : 0;
    if (Number.isNaN(exit)) return false;
    const at = from ? current.origin + exit : soonest + pickup;
    if (!to && rule.fadeOut !== DEFAULT_RAMP) {
      [this.stopsAt, this.stopFade, this.#wanted] = [at, rule.fadeOut, undefined];
      return false;
    }
    const [same, last] = [from ? exit / from.beatFrames : 0, this.#leftAt[wanted] ?? 0];
    const entry = !to ? 0 : from ? entryTo(to, rule, same, last) : wrapped(to, beat * to.beatFrames);
    if (coming.hasBegun || coming.segment !== (bridge ? rule.via : wanted)) coming.drop();
    if (bridge) coming.bridge(rule.via, wanted, entry, rule.fadeIn);
    else coming.reset(wanted, entry, rule.fadeIn);
    this.#isAsked = true;
    this.#fadeOut = rule.fadeOut;
    this.#aim(at, soonest, hasPickup);
    this.#planRunOn(rule.on === Exit.End);
    return true;
  }

  /** The position at which the current visit is left, or `NaN` if the pickup no longer fits before any. */
  #exitFor(from: SegmentMessage, soonest: number, pickup: number): number {
    const [{ origin, entry }, rule] = [this.current, this.#rule];
    const position = soonest - origin + (rule.enter === Entrance.Same ? this.#headStart : 0);
    // A pickup that is longer than all before the last point would never fit, and so is entered partway.
    const fitting = position + Math.min(pickup, exitFrom(from, rule, from.length));
    // What rounds to the next frame is still to come, but the point at which it was entered is not.
    const earliest = rule.on === Exit.Now ? fitting : Math.max(fitting - 0.5 * this.#time.pitch, entry + 1);
    const exit = exitFrom(from, rule, earliest);
    if (exit >= earliest - SAME_FRAME) return exit;
    const isLastChance = from.next.length === 0 && soonest <= origin + from.length;
    return isLastChance ? from.length : Number.NaN;
  }

  /** It is not needed where the composer meant the two to meet, or the first to end. */
  #planRunOn(isByDesign: boolean): void {
    const [coming, runOn] = [this.#coming, this.#runOn];
    if (runOn.hasBegun && this.#leavesAtEnd) return;
    this.#dropRunOn();
    if (!this.#leavesAtEnd || !this.current.take?.lacksTail) return;
    this.#follow(runOn);
    const isMeant = (isByDesign || runOn.segment === coming.segment) && (coming.isJoint || coming.segment === NONE);
    if (isMeant || this.#score.segments[runOn.segment]?.pickup !== 0) runOn.reset(NONE);
    runOn.origin = this.#arrivesAt;
    runOn.beginsAt = Math.max(this.#time.now, runOn.origin - JOINT_LEAD);
    runOn.isJoint = true;
    this.#equip(runOn);
  }

  #dropRunOn(fadeFrames = DEFAULT_RAMP): void {
    this.#runOn.drop(fadeFrames);
    this.#runOn.reset(NONE);
  }

  /** Times the coming visit, and makes it ready. */
  #aim(at: number, soonest: number, hasPickup: boolean): void {
    const coming = this.#coming;
    const pickup = this.#score.segments[coming.segment]?.pickup ?? 0;
    const isPlain = coming.fadeIn === DEFAULT_RAMP && this.#fadeOut === DEFAULT_RAMP && coming.entry + pickup === 0;
    this.#arrivesAt = at;
    coming.isJoint = isPlain && coming.segment !== NONE && this.#leavesAtEnd;
    coming.beginsAt = Math.max(soonest, at - (coming.isJoint ? JOINT_LEAD : hasPickup ? pickup : 0));
    coming.origin = at - coming.entry;
    if (coming.take && Math.abs(coming.take.cuedAt - this.#cueOf(coming)) > 1) coming.take.cue(this.#cueOf(coming));
    this.#equip(coming);
  }

  /** How far into its sounds a visit begins to sound. */
  #cueOf(stay: Stay): number {
    const frame = (stay.hasBegun ? this.#time.now : stay.beginsAt) - stay.origin + this.#segmentOf(stay).pickup;
    return Math.abs(frame) < SAME_FRAME ? 0 : frame;
  }

  /** Gives a visit the take that has been free longest. If none is free in time, the oldest that rings is cut. */
  #equip(stay: Stay): void {
    if (stay.take || stay.segment === NONE) return;
    const takes = this.#takesOf[stay.segment];
    let oldest: Take | undefined;
    let free: Take | undefined;
    for (let i = 0; i < takes.length; i++) {
      const take = takes[i];
      if (take.isTaken) continue;
      if (!oldest || take.since < oldest.since) oldest = take;
      if (!take.isSounding && (!free || take.since < free.since)) free = take;
    }
    stay.take = free;
    if (free) free.cue(this.#cueOf(stay));
    else if (this.#isNear(stay)) oldest?.cut(DEFAULT_RAMP);
  }

  #equipAll(): void {
    this.#equip(this.current);
    this.#equip(this.#coming);
    this.#equip(this.#runOn);
  }

  #begin(stay: Stay): void {
    stay.hasBegun = true;
    this.#fire(stay);
  }

  #fire(stay: Stay): void {
    if (!stay.take || stay.take.isFired) return;
    const isLate = stay === this.current;
    const joint = stay.isJoint && !isLate ? this.current.take?.joint : undefined;
    stay.take.fire(
      stay.origin - this.#segmentOf(stay).pickup,
      joint ?? Number.NaN,
      isLate ? DEFAULT_RAMP : stay.fadeIn,
    );
  }
}
