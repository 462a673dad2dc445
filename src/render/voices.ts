import { Director } from "../director/director.ts";
import type { EffectRack } from "../effects/rack.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { DEFAULT_RAMP, FIRST_VOICE_CHAIN } from "../protocol/commands.ts";
import { Reason, Report } from "../protocol/events.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { Bus } from "../sources/bus.ts";
import type { Holding, Library } from "../sources/library.ts";
import { Transport } from "../sources/transport.ts";
import type { Feeders } from "../submix/graph.ts";
import type { Taps } from "../submix/taps.ts";
import { Sends } from "./sends.ts";

/** A voice is `Ringing` after its source has ended, while its effects and filters do. */
export const VoiceState = { Free: 0, Waiting: 1, Playing: 2, Stopping: 3, Ringing: 4 } as const;

/** The voice table, and each voice's life from its creation to its release. */
export class Voices implements Feeders {
  readonly director: Director;
  readonly transport: Transport;
  readonly sends: Sends;
  // By slot.
  readonly state = new Uint8Array(MAX_VOICE_SLOTS);
  /** `NONE` for a voice that is heard through its sends alone. */
  readonly submix = new Int32Array(MAX_VOICE_SLOTS);
  /** Of its source. */
  readonly channels = new Uint8Array(MAX_VOICE_SLOTS);
  readonly holdings: (Holding | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });
  /** The bus that it plays, if any. Unlike its holding, this stays while it rings. */
  readonly bus: (Bus | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });
  readonly #endReason = new Uint8Array(MAX_VOICE_SLOTS);
  /** The slots that are being rendered. Their order depends on the commands alone, never on which slots they got. */
  readonly seated: Int32Array;
  seatedCount = 0;
  /** Voices that count against `maxVoices`. */
  playingCount = 0;
  readonly #workspace: Workspace;
  readonly #library: Library;
  readonly #rack: EffectRack;
  readonly #taps: Taps;

  constructor(workspace: Workspace, library: Library, rack: EffectRack, taps: Taps) {
    this.#workspace = workspace;
    this.#library = library;
    this.#rack = rack;
    this.#taps = taps;
    this.director = new Director(workspace, library.playheads);
    this.transport = new Transport(workspace, library.playheads);
    this.sends = new Sends(workspace);
    this.seated = new Int32Array(this.director.tracks.seats);
  }

  exists(slot: number): boolean {
    return this.state[slot] !== VoiceState.Free;
  }

  /** The voice's playhead is set already. */
  create(slot: number, source: number, submix: number): void {
    const holding = this.#library.find(source);
    if (!holding || holding.source.open?.(slot) === false) {
      this.#workspace.report(Report.VoiceEnded, slot, holding ? Reason.Refused : Reason.Unloaded);
      this.#workspace.report(Report.VoiceReleased, slot);
      return;
    }
    holding.voices++;
    this.holdings[slot] = holding;
    this.state[slot] = VoiceState.Waiting;
    this.submix[slot] = submix;
    this.channels[slot] = holding.source.channels;
    this.bus[slot] = holding.source instanceof Bus ? holding.source : undefined;
    this.#endReason[slot] = Reason.Finished;
    this.director.reset(slot, holding.source);
    this.transport.reset(slot);
  }

  start(slot: number, offset: number, fadeFrames: number): void {
    if (this.state[slot] !== VoiceState.Waiting) return;
    if (this.playingCount >= this.#workspace.config.maxVoices || !this.director.admit(slot)) {
      this.#cancel(slot, Reason.Refused);
      return;
    }
    this.state[slot] = VoiceState.Playing;
    this.playingCount++;
    this.seated[this.seatedCount++] = slot;
    this.transport.start(slot, offset, fadeFrames);
  }

  stop(slot: number, offset: number, fadeFrames: number, reason: number): void {
    const state = this.state[slot];
    if (state === VoiceState.Waiting) this.#cancel(slot, reason);
    if (state !== VoiceState.Playing && state !== VoiceState.Stopping) return;
    if (state === VoiceState.Playing) this.playingCount--;
    this.state[slot] = VoiceState.Stopping;
    if (this.transport.stop(slot, offset, fadeFrames)) this.#endReason[slot] = reason;
  }

  /** Stops the voices that play a source, and frees it once they have faded. */
  unload(source: number): void {
    const holding = this.#library.find(source);
    for (let slot = 0; holding && holding.voices > 0 && slot < MAX_VOICE_SLOTS; slot++) {
      if (this.holdings[slot] === holding) this.stop(slot, 0, DEFAULT_RAMP, Reason.Unloaded);
    }
    this.#library.unload(source);
  }

  /** The voice's source has ended. */
  end(slot: number): void {
    if (this.state[slot] === VoiceState.Playing) this.playingCount--;
    this.state[slot] = VoiceState.Ringing;
    this.#library.letGo(this.holdings[slot] as Holding, slot);
    this.holdings[slot] = undefined;
    this.#workspace.report(Report.VoiceEnded, slot, this.#endReason[slot]);
  }

  /** Takes released voices out of `seated`. */
  dropReleased(): void {
    let kept = 0;
    for (let i = 0; i < this.seatedCount; i++) if (this.exists(this.seated[i])) this.seated[kept++] = this.seated[i];
    this.seatedCount = kept;
  }

  release(slot: number): void {
    this.state[slot] = VoiceState.Free;
    this.director.release(slot);
    this.sends.releaseAll(slot, this.bus[slot]);
    this.#rack.chains[FIRST_VOICE_CHAIN + slot]?.clear();
    if (this.#taps.any) this.#taps.closeAll(FIRST_VOICE_CHAIN + slot);
    this.#workspace.report(Report.VoiceReleased, slot);
  }

  submixLeaving(id: number): void {
    this.sends.fadeOutAllTo(id);
  }

  submixGone(id: number, parent: number): void {
    this.sends.cutAllTo(id);
    this.#taps.closeAll(id);
    for (let slot = this.submix.indexOf(id); slot >= 0; slot = this.submix.indexOf(id, slot + 1)) {
      this.submix[slot] = parent;
    }
  }

  #cancel(slot: number, reason: number): void {
    this.#endReason[slot] = reason;
    this.end(slot);
    this.release(slot);
  }
}
