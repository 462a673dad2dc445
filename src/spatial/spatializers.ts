import { BROKEN, FRAMES, ROW, UNITY } from "../kernels/layout.ts";
import { Rows } from "../kernels/rows.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { messageOf } from "../protocol/errors.ts";
import type { FieldDecoder, SpatializerDefinition, SpatializerProcessor } from "./contract.ts";
import { PointPanner } from "./point-panner.ts";

const PROBED_FRAMES = 2 * FRAMES;

/** One submix's share of the positional voices, before it is decoded. */
interface Field {
  readonly rows: Rows;
  decoder: FieldDecoder | undefined;
  submix: number;
  /** Whether voices can still be added to it. The field of a removed submix only rings out, into its parent. */
  open: boolean;
  fed: boolean;
  tailFrames: number;
}

interface Chosen {
  readonly name: string;
  readonly channels: number;
  readonly processor: SpatializerProcessor;
  /** For `responseTo`, which must not disturb a field's. */
  probe?: FieldDecoder;
}

/** Runs the mixer's spatializer, if it has one. A change goes by way of plain panning, so it is two crossfades. */
export class Spatializers {
  /** Encodes voices into the field. Without it they fade back to plain panning. */
  pointPanner: PointPanner | undefined = undefined;
  readonly #workspace: Workspace;
  readonly #onChange: () => void;
  readonly #decoded: Rows;
  #current: Chosen | undefined = undefined;
  #next: Chosen | undefined = undefined;
  /** Blocks until every voice has left the field of a spatializer that is being replaced. */
  #leavingBlocks = 0;
  #fields: Field[] = [];

  /** `onChange` is called when voices have to be aimed again. */
  constructor(workspace: Workspace, onChange: () => void) {
    this.#workspace = workspace;
    this.#onChange = onChange;
    this.#decoded = new Rows(workspace.memory, workspace.config.channels);
  }

  /** Of the field. */
  get channels(): number {
    return this.#current?.channels ?? 0;
  }

  /** Without a definition, voices are panned. */
  choose(definition: SpatializerDefinition | undefined, data: unknown): void {
    const { config, rampBlocks } = this.#workspace;
    const { sampleRate, channels, simd } = config;
    const setup = { sampleRate, outputChannels: channels, maxFrames: FRAMES, data, simd };
    if (this.pointPanner) this.#leavingBlocks = rampBlocks + 2;
    this.pointPanner = this.#next = undefined;
    this.#onChange();
    try {
      this.#next = definition && { ...definition, processor: definition.create(setup) };
    } catch (error) {
      this.#warn(definition?.name, `threw "${messageOf(error)}" when it was created`);
    }
  }

  beginBlock(): void {
    if (this.pointPanner || !(this.#current || this.#next)) return;
    if (this.#leavingBlocks > 0) this.#leavingBlocks--;
    if (this.#leavingBlocks > 0 || this.#fields.some((field) => field.tailFrames > 0)) return;
    for (const field of this.#fields) this.#free(field);
    const chosen = this.#next;
    this.#current = chosen;
    this.#next = undefined;
    if (!chosen) return;
    const encode = (direction: Float64Array, gains: Float64Array): void => {
      try {
        chosen.processor.encode(direction, gains);
        for (let i = 0; i < gains.length; i++) if (!Number.isFinite(gains[i])) throw new Error("a gain is not finite");
      } catch (error) {
        gains.fill(0);
        this.#fail(`failed to encode a voice (${messageOf(error)})`);
      }
    };
    this.pointPanner = new PointPanner({ encode }, chosen.channels);
    this.#onChange();
  }

  /** The address of a submix's field, to add voices to. */
  feed(submix: number): number {
    const fields = this.#fields;
    let i = 0;
    while (i < fields.length && !(fields[i].submix === submix && fields[i].open)) i++;
    if (i === fields.length) {
      const rows = new Rows(this.#workspace.memory, this.channels);
      this.#workspace.kernels.clear(rows.address, rows.count * ROW);
      fields.push({ rows, decoder: undefined, submix, open: true, fed: false, tailFrames: 0 });
    }
    fields[i].fed = true;
    return fields[i].rows.address;
  }

  /** Decodes every field that has sound, and adds it to the rows at the address that `feedSubmix` gives. */
  decode(submixes: { feed(id: number): number }): void {
    const { kernels, config } = this.#workspace;
    for (let i = this.#fields.length - 1; i >= 0; i--) {
      const field = this.#fields[i];
      if (field.fed || field.tailFrames > 0) {
        if (this.#run(field))
          kernels.accumulate(this.#decoded.address, submixes.feed(field.submix), config.channels, UNITY);
        kernels.clear(field.rows.address, field.rows.count * ROW);
        field.fed = false;
      } else if (!field.open) {
        this.#free(field);
      }
    }
  }

  /** By speaker: what a click that has these gains in the field decodes to, as far as `PROBED_FRAMES`. */
  responseTo(gains: readonly number[]): Float32Array[] | undefined {
    const chosen = this.#current as Chosen;
    const output = Array.from({ length: this.#workspace.config.channels }, () => new Float32Array(PROBED_FRAMES));
    try {
      chosen.probe ??= chosen.processor.createDecoder();
      chosen.probe.reset();
      for (let at = 0; at < PROBED_FRAMES; at += FRAMES) {
        const field = gains.map((gain) => new Float32Array(FRAMES).fill(at === 0 ? gain : 0, 0, 1));
        chosen.probe.process(
          field,
          output.map((samples) => samples.subarray(at, at + FRAMES)),
          FRAMES,
        );
      }
      return output;
    } catch {
      // A field's decoder reports it, if it fails too.
      return undefined;
    }
  }

  submixGone(id: number, parent: number): void {
    for (const field of this.#fields) if (field.submix === id) Object.assign(field, { submix: parent, open: false });
  }

  #run(field: Field): boolean {
    const { kernels, config } = this.#workspace;
    const decoded = this.#decoded;
    kernels.clear(decoded.address, config.channels * ROW);
    try {
      field.decoder ??= (this.#current as Chosen).processor.createDecoder();
      if (field.tailFrames <= 0) field.decoder.reset();
      field.decoder.process(field.rows.block(field.rows.count), decoded.block(config.channels), FRAMES);
      field.tailFrames = field.fed ? (field.decoder.tailFrames | 0) + 1 : field.tailFrames - FRAMES;
      if (kernels.inspect(decoded.address, config.channels) !== BROKEN) return true;
      this.#fail("put out NaN, infinity or a level above 120 dB");
    } catch (error) {
      this.#fail(`threw "${messageOf(error)}"`);
    }
    field.tailFrames = 0;
    return false;
  }

  #free(field: Field): void {
    this.#workspace.memory.free(field.rows.address, field.rows.count * ROW);
    this.#fields = this.#fields.filter((other) => other !== field);
  }

  #fail(what: string): void {
    if (!this.pointPanner) return;
    this.#warn(this.#current?.name, what);
    this.choose(undefined, undefined);
  }

  #warn(name: string | undefined, what: string): void {
    this.#workspace.warn({
      code: "effect-failed",
      message: `The spatializer "${name}" ${what}, so voices are panned.`,
    });
  }
}
