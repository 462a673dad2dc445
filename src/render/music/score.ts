import type { Clock, ClockLeader } from "../../director/clock.ts";
import type { Modulators } from "../../director/modulators.ts";
import { FRAMES } from "../../kernels/layout.ts";
import type { Workspace } from "../../kernels/workspace.ts";
import { type Command, NONE } from "../../protocol/commands.ts";
import { MAX_PITCH } from "../../protocol/limits.ts";
import type { ScoreMessage } from "../../protocol/music.ts";
import { ClassColumn } from "../../protocol/params.ts";
import type { ViewOf } from "../../protocol/records.ts";
import { Reason } from "../../protocol/reports.ts";
import type { Tenant, Voices } from "../voices.ts";
import { Itinerary } from "./itinerary.ts";
import { SAME_FRAME } from "./route.ts";
import { ScoreTime, Take } from "./take.ts";

const isSounding = (take: Take): boolean => take.isSounding;

/** Plays a piece of music on the layers of one voice. It keeps the time, which follows their pauses and pitch, and leads a clock by it. */
export class Score implements ClockLeader {
  readonly #itinerary: Itinerary;
  readonly #workspace: Workspace;
  readonly #voices: Voices;
  readonly #modulators: Modulators;
  readonly #clock: Clock;
  readonly #time = new ScoreTime();
  /** It comes once the sounds have loaded. */
  #score: ScoreMessage | undefined;
  #takes: Take[] = [];
  #layers: Tenant[] = [];
  /** Of the current segment: the clock's beat at its first bar, and the marker that comes next. */
  #firstBeat = 0;
  #nextMarker = 0;
  /** The segment that its parameter chooses, and that value's tenancy. */
  #chosen: number | undefined;
  #tenancy = 0;
  /** What that was set to at the game's last call, and how far it has since been from there. */
  #setTo: number;
  #gap = Infinity;
  /** The frames of this block before its voice sounds. */
  #lead = FRAMES;
  #blocks = 0;
  #clockIsStale = true;

  constructor(
    { workspace, voices, modulators }: { workspace: Workspace; voices: Voices; modulators: Modulators },
    clock: Clock,
    command: ViewOf<typeof Command.CreateScore>,
  ) {
    this.#workspace = workspace;
    this.#voices = voices;
    this.#modulators = modulators;
    this.#clock = clock;
    this.#setTo = command.value;
    this.#itinerary = new Itinerary(this.#time, workspace.config, command);
  }

  define(score: ScoreMessage): void {
    const takesOf = Array.from(
      score.segments,
      (segment) => segment?.takes.map((stems) => new Take(this.#voices, this.#time, segment, stems)) ?? [],
    );
    this.#score = score;
    this.#tenancy = this.#modulators.params.tenancy[score.by];
    this.#takes = takesOf.flat();
    this.#layers = this.#takes.flatMap(({ layers }) => layers);
    if (this.#itinerary.isStopped) this.#stop(0);
    else {
      this.#itinerary.define(score, takesOf);
      this.#enter(SAME_FRAME);
    }
  }

  goTo(command: ViewOf<typeof Command.GoTo>): void {
    this.#chosen = undefined;
    this.#setTo = command.value;
    this.#gap = Infinity;
    this.#itinerary.goTo(command.segment, command.rule);
  }

  beforeBlock(): void {
    const itinerary = this.#itinerary;
    const { director } = this.#voices;
    const time = this.#time;
    const slot = this.#anySlot();
    this.#lead = slot === NONE ? FRAMES : this.#voices.stillFramesOf(slot);
    if (this.#lead === FRAMES) {
      this.#clockIsStale = true;
      this.#clock.hold();
      return;
    }
    if (this.#blocks === 0) time.pitch = director.classes.pitchOf(director.soundClass[slot]);
    time.offset = this.#lead;
    if (this.#clockIsStale) this.#setClock();
    this.#tendTakes();
    itinerary.catchUp();
    this.#runChanges();
    this.#clock.runUntil(FRAMES);
    if (itinerary.isOver && !this.#takes.some(isSounding)) this.#stop(0);
  }

  afterModulation(): void {
    const time = this.#time;
    const { classes, soundClass } = this.#voices.director;
    const slot = this.#anySlot();
    if (slot === NONE) return;
    for (let i = 0; i < this.#takes.length; i++) this.#takes[i].followVolumes();
    if (this.#lead < FRAMES) {
      const pitch = Math.min(MAX_PITCH, classes.effective[soundClass[slot] * ClassColumn.Count + ClassColumn.Pitch]);
      time.blockStart += (FRAMES - this.#lead) * (this.#blocks++ > 0 ? (pitch + time.pitch) / 2 : pitch);
      if (pitch !== time.pitch) time.isAdrift = this.#clockIsStale = true;
      time.pitch = pitch;
      time.now = time.blockStart;
      time.offset = 0;
    }
    this.#followParameter();
  }

  #anySlot(): number {
    for (let i = 0; i < this.#layers.length; i++) if (this.#voices.has(this.#layers[i])) return this.#layers[i].slot;
    return NONE;
  }

  #followParameter(): void {
    const { by, choices } = this.#score as ScoreMessage;
    const { params, signals } = this.#modulators;
    if (by === NONE || params.tenancy[by] !== this.#tenancy) return;
    // The game's call came after it set the value, so the glide there must not undo that call.
    const gap = Math.abs(signals[by] - this.#setTo);
    const value = gap < this.#gap ? this.#setTo : signals[by];
    this.#gap = gap < this.#gap ? gap : 0;
    let chosen = NONE;
    for (let i = 0; i < choices.length && choices[i].from <= value; i++) chosen = choices[i].segment;
    const hasChanged = chosen !== (this.#chosen ?? chosen) && chosen !== NONE;
    if (hasChanged && !this.#itinerary.isToStop) this.#itinerary.goTo(chosen, undefined);
    this.#chosen = chosen;
  }

  #tendTakes(): void {
    const takes = this.#takes;
    let isAdrift = false;
    for (let i = 0; i < takes.length; i++) {
      if (this.#time.isAdrift && takes[i].trim()) isAdrift = true;
      takes[i].holdCurves((this.#workspace.rampBlocks + 1) * FRAMES);
    }
    this.#time.isAdrift = isAdrift;
  }

  /** Goes through what falls in the next block, in its order. */
  #runChanges(): void {
    const itinerary = this.#itinerary;
    const time = this.#time;
    for (;;) {
      const markers = itinerary.segment?.markers;
      const marker = markers && this.#nextMarker < markers.length ? markers[this.#nextMarker] : undefined;
      const markerAt = marker ? itinerary.current.origin + marker.frame : Infinity;
      const due = Math.min(markerAt, itinerary.stopsAt, itinerary.dueAt);
      const offset = Math.round(this.#lead + (due - time.blockStart) / time.pitch);
      if (!(offset < FRAMES)) return;
      time.offset = Math.max(time.offset, offset) | 0;
      time.now = time.blockStart + (time.offset - this.#lead) * time.pitch;
      this.#clock.runUntil(time.offset);
      if (marker && markerAt <= due + SAME_FRAME) {
        this.#clock.passMarker(marker.id, time.offset);
        this.#nextMarker++;
      } else if (due === itinerary.stopsAt) {
        itinerary.stopsAt = Infinity;
        itinerary.isStopped = true;
        this.#stop(itinerary.stopFade);
      } else if (itinerary.step(time.blockStart + (FRAMES - this.#lead) * time.pitch) && itinerary.segment) {
        this.#enter(-SAME_FRAME);
        const { segment, bridgeTo } = itinerary.current;
        this.#clock.reportSegment(segment, bridgeTo === NONE ? segment : bridgeTo, this.#firstBeat, time.offset);
      }
    }
  }

  #stop(fadeFrames: number): void {
    const reason = this.#itinerary.isStopped ? Reason.Stopped : Reason.Finished;
    for (const layer of this.#layers)
      if (this.#voices.has(layer)) this.#voices.stop(layer.slot, this.#time.offset, fadeFrames, false, reason);
  }

  /** Puts the clock and the markers at the current visit's entry. Those up to `margin` past it count as passed. */
  #enter(margin: number): void {
    const { segment, current } = this.#itinerary;
    if (!segment) return;
    const { markers, beatFrames, beatsPerBar } = segment;
    const { now, offset, pitch } = this.#time;
    const ahead = markers.findIndex(({ frame }) => frame > current.entry + margin);
    const exact = offset + (current.origin + current.entry - now) / pitch;
    this.#nextMarker = ahead < 0 ? markers.length : ahead;
    this.#firstBeat = this.#clock.enter(exact, current.entry / beatFrames, beatsPerBar, beatFrames / pitch);
  }

  #setClock(): void {
    const { segment, current } = this.#itinerary;
    if (!segment) return;
    const { now, offset, pitch } = this.#time;
    const beat = this.#firstBeat + (now - current.origin) / segment.beatFrames;
    this.#clockIsStale = !this.#clock.follow(offset, beat, segment.beatFrames / pitch);
  }
}
