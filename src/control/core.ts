import { type Batch, forEachRecord } from "../protocol/batch.ts";
import { Command, Table } from "../protocol/commands.ts";
import type { Reduction } from "../protocol/decode-jobs.ts";
import { type PackedError, type TuttiError, unpackError } from "../protocol/errors.ts";
import { END_REASONS, Reason, Report, type Warning } from "../protocol/events.ts";
import type { Overload, VoiceSnapshot } from "../protocol/inspection.ts";
import {
  MAX_CLASSES,
  MAX_EFFECTS,
  MAX_GROUPS,
  MAX_LISTENERS,
  MAX_SENDS,
  MAX_STREAM_VOICES,
  MAX_SUBMIXES,
  MAX_VOICE_SLOTS,
} from "../protocol/limits.ts";
import { Attenuations } from "./attenuation.ts";
import { Catalogue } from "./catalogue.ts";
import { checkOptions } from "./check.ts";
import type { Cue } from "./cue.ts";
import type { Group } from "./group.ts";
import type { Host, HostListener } from "./host.ts";
import { IdPool } from "./ids.ts";
import { Inspector } from "./inspection.ts";
import { Link, type MixerState } from "./link.ts";
import type { Mix } from "./mix.ts";
import { Names } from "./names.ts";
import { Occlusion } from "./occlusion.ts";
import type { ParamRange, ParamRow } from "./param.ts";
import type { Platform } from "./platform.ts";
import { PoseSender } from "./poses.ts";
import { Routes } from "./routes.ts";
import type { SoundClass } from "./sound-class.ts";
import { Sounds } from "./sounds.ts";
import { Suspension } from "./suspension.ts";
import { Taps } from "./taps.ts";
import type { StopOptions, Voice } from "./voice.ts";
import { type VoicePlan, voiceRanges } from "./voice-plan.ts";

const TOO_MANY_STREAMS = `A voice was refused. A mixer can have at most ${MAX_STREAM_VOICES} streamed voices at once.`;

/** What a mixer's handles share, and where the renderer's reports come in. */
export class Core implements HostListener {
  readonly link: Link;
  readonly platform: Platform;
  readonly catalogue: Catalogue;
  readonly routes = new Routes();
  readonly sounds: Sounds;
  readonly taps: Taps;
  readonly suspension: Suspension;
  readonly voiceIds = new IdPool("voices, scheduled and paused ones included,", MAX_VOICE_SLOTS);
  readonly sendIds = new IdPool("sends", MAX_SENDS);
  readonly submixIds = new IdPool("submixes", MAX_SUBMIXES);
  readonly effectIds = new IdPool("effects and procedural voices", MAX_EFFECTS);
  readonly classIds = new IdPool("sound classes", MAX_CLASSES);
  readonly groupIds = new IdPool("concurrency groups", MAX_GROUPS);
  readonly listenerIds = new IdPool("listeners", MAX_LISTENERS);
  readonly classes = new Names<SoundClass>("a sound class");
  readonly classesById: SoundClass[] = [];
  readonly groups = new Names<Group>("a group");
  readonly mixes = new Names<Mix>("a mix");
  readonly cues = new Names<Cue>("a cue");
  readonly voicePoses: PoseSender;
  readonly listenerPoses: PoseSender;
  readonly attenuations: Attenuations;
  readonly occlusion = new Occlusion(this);
  readonly inspector = new Inspector(this);
  readonly voiceRanges: readonly ParamRange[];
  /** By slot, until the renderer releases it. */
  readonly voices: (Voice | undefined)[] = [];
  #toldState: MixerState;
  #sourceIds = 0;
  #randomStreams = 0;
  #closing: Promise<void> | undefined;

  constructor(host: Host, platform: Platform, loadDefaults: Reduction, memoryBudget: number | undefined) {
    this.link = new Link(host);
    this.platform = platform;
    this.voicePoses = new PoseSender(this.link, Command.PoseVoice, "voice", MAX_VOICE_SLOTS);
    this.listenerPoses = new PoseSender(this.link, Command.PoseListener, "listener", MAX_LISTENERS);
    this.attenuations = new Attenuations(this.link);
    this.catalogue = new Catalogue(this.link);
    this.sounds = new Sounds(this, loadDefaults, memoryBudget);
    this.taps = new Taps(this.link, platform);
    this.suspension = new Suspension(this.link, () => this.stateChanged());
    this.#toldState = host.state;
    this.voiceRanges = voiceRanges(host.config.sampleRate);
    host.listen(this);
  }

  nextSourceId(): number {
    return this.#sourceIds++;
  }

  /** Each effect and procedural voice draws from a stream of its own, so that none disturbs another's numbers. */
  nextRandomStream(): number {
    this.#randomStreams = (this.#randomStreams + 1) & 0xfffffff;
    return this.#randomStreams;
  }

  stopVoices(isMeant: (plan: VoicePlan) => boolean, options: StopOptions): void {
    checkOptions("stop's options", options, ["at", "fade"]);
    for (const voice of this.voices) if (voice && isMeant(voice.plan)) voice.stop(options);
  }

  reports(batch: Batch): void {
    forEachRecord(batch, (code, values) => this.#take(code, values, batch.attachments));
  }

  warning(warning: Warning): void {
    this.link.warn(warning);
  }

  stateChanged(): void {
    const { state } = this.suspension;
    const isNew = state !== this.#toldState;
    this.#toldState = state;
    if (isNew) this.link.events.emit("state", state);
    this.suspension.checkStill();
  }

  failure(error: TuttiError): void {
    if (this.link.closed) return;
    void this.close();
    if (!this.link.events.emit("error", error)) console.error(error);
  }

  close(): Promise<void> {
    this.#closing ??= this.#shutDown();
    return this.#closing;
  }

  async #shutDown(): Promise<void> {
    const { link } = this;
    this.taps.prepareToClose();
    link.send(Command.Close);
    link.flush();
    link.closed = true;
    this.stateChanged();
    for (const voice of this.voices) voice?.markEnded("closed");
    await link.host.close();
    this.sounds.close();
    this.inspector.close();
    await this.taps.markAllClosed();
  }

  #take(code: number, values: Float64Array, attachments: readonly unknown[]): void {
    const id = values[0];
    switch (code) {
      case Report.VoiceEnded:
        if (values[1] === Reason.TooManyStreams) this.link.warnOnce("voice-limit", TOO_MANY_STREAMS);
        this.voices[id]?.markEnded(END_REASONS[values[1]] ?? "refused");
        break;
      case Report.VoiceReleased:
        this.voices[id]?.freeIds();
        this.voices[id] = undefined;
        break;
      case Report.SubmixReleased:
        this.submixIds.free(id);
        break;
      case Report.KindIdle:
        this.catalogue.forget(id);
        break;
      case Report.EffectReleased:
        this.effectIds.free(id);
        break;
      case Report.SoundReady:
        this.sounds.finishUpload(id);
        break;
      case Report.SoundFailed:
        this.sounds.finishUpload(id, unpackError(attachments[values[1]] as PackedError));
        break;
      case Report.Warning:
        this.link.warn(attachments[id] as Warning);
        break;
      case Report.Samples:
      case Report.Envelope:
        this.taps.take(values);
        break;
      case Report.ModulationReleased:
        (this.link.modulationRows[id] as ParamRow).owned = false;
        this.link.modulationIds.free(id);
        break;
      case Report.Beat:
        this.link.clocksById[id]?.tick(values);
        break;
      case Report.ClockReleased:
        this.link.clockIds.free(id);
        break;
      case Report.Timed:
        (values[4] === Table.Class ? this.classesById : values[4] === Table.Clock ? this.link.clocksById : this.voices)[
          id
        ]?.timeline.note(values[1], values[2], values[3]);
        break;
      case Report.Ray:
        this.occlusion.cast(values);
        break;
      case Report.Overload:
        this.link.events.emit("overload", attachments[id] as Overload);
        break;
      case Report.Snapshot:
        this.inspector.answer(attachments[id] as VoiceSnapshot[]);
        break;
      case Report.Playhead:
        this.inspector.answerPlayhead(id);
        break;
      case Report.Suspended:
        this.suspension.markStill();
        break;
      case Report.TapClosed:
        this.taps.markClosed(id);
        break;
    }
  }
}
