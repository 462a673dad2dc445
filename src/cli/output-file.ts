import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { getSystemErrorMap } from "node:util";
import { type WavLayout, WavSampleEncoder, wavFrameBytes, wavHeader, wavPadBytes } from "../codecs/wav-writer.ts";
import { identityOf } from "../platform/node/file-claims.ts";
import { messageOf, UsageError } from "./command.ts";

const OTHER_FORMATS = /\.(aac|aifc?|aiff|flac|m4a|mka|mp3|mp4|oga|ogg|opus|webm)$/i;

const exists = (name: string): string => `${name} exists; choose another name, or add --replace`;

/** Refuses an output that would destroy an input, under any of its names, or another file, or can't be a WAV file. */
export function checkOutput(output: string, inputs: readonly { name: string }[], replace: boolean): void {
  const identity = identityOf(output);
  if (identity && inputs.some(({ name }) => identityOf(/^file:/i.test(name) ? new URL(name) : name) === identity)) {
    throw new UsageError(`${output} is also an input; choose another name for the output`);
  }
  const existing = identity ? fs.statSync(output) : undefined;
  if (existing?.isDirectory() || /[\\/]$/.test(output)) throw new UsageError(`${output} is a folder; name a file`);
  if (output === "-" || existing?.isFile() === false) {
    throw new UsageError(`${output} is not a regular file, and a WAV's header has to be written last`);
  }
  if (OTHER_FORMATS.test(output)) throw new UsageError(`${output}: only WAV can be written; end the name in .wav`);
  if (existing && !replace) throw new UsageError(exists(output));
}

/** A WAV file that grows under a hidden name, and takes its own only when it is whole. */
export class OutputFile {
  readonly #name: string;
  readonly #layout: WavLayout;
  readonly #encoder: WavSampleEncoder;
  #target: string;
  #draft = "";
  #descriptor: number | undefined;
  #position: number;

  constructor(name: string, layout: WavLayout) {
    this.#name = name;
    this.#target = name;
    this.#layout = layout;
    this.#encoder = new WavSampleEncoder(layout);
    this.#position = wavHeader(layout, 0).length;
    this.#attempt(() => {
      const existing = fs.statSync(name, { throwIfNoEntry: false });
      // Replacing a file keeps a link to it, and its permissions.
      if (existing) this.#target = fs.realpathSync(name);
      if (existing) fs.accessSync(this.#target, fs.constants.W_OK);
      this.#draft = join(dirname(this.#target), `.tutti-${randomUUID()}.part`);
      this.#descriptor = fs.openSync(this.#draft, "wx", existing?.mode);
    });
    process.once("exit", this.discard);
  }

  write(channels: readonly Float32Array[]): void {
    const bytes = this.#encoder.encode(channels);
    this.#attempt(() => this.#writeAt(this.#position, bytes));
    this.#position += bytes.length;
  }

  /** Keeps the first `frames`. */
  finish(frames: number, replace: boolean): void {
    // It may have appeared during a long mix.
    if (!replace && fs.lstatSync(this.#target, { throwIfNoEntry: false })) throw new Error(exists(this.#name));
    const header = wavHeader(this.#layout, frames);
    const end = header.length + frames * wavFrameBytes(this.#layout);
    this.#attempt(() => {
      fs.ftruncateSync(this.#descriptor as number, end);
      this.#writeAt(end, new Uint8Array(wavPadBytes(this.#layout, frames)));
      this.#writeAt(0, header);
      this.#close();
      fs.renameSync(this.#draft, this.#target);
    });
  }

  /** Removes what has been written, unless it was finished. */
  readonly discard = (): void => {
    process.off("exit", this.discard);
    this.#close();
    fs.rmSync(this.#draft, { force: true });
  };

  #close(): void {
    const descriptor = this.#descriptor;
    this.#descriptor = undefined;
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }

  #writeAt(position: number, bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length; ) {
      done += fs.writeSync(this.#descriptor as number, bytes, done, bytes.length - done, position + done);
    }
  }

  /** Names the output in an error, and not its draft. */
  #attempt(action: () => void): void {
    try {
      action();
    } catch (cause) {
      const { code, errno = 0 } = cause as NodeJS.ErrnoException;
      const reason = code === "ENOENT" ? "its folder does not exist" : getSystemErrorMap().get(errno)?.[1];
      throw new Error(`${this.#name} could not be written: ${reason ?? messageOf(cause)}`, { cause });
    }
  }
}
