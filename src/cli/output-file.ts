import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { getSystemErrorMap } from "node:util";
import type { WavLayout } from "../codecs/wav-writer.ts";
import { identityOf } from "../platform/node/file-claims.ts";
import { WavFile } from "../platform/node/wav-file.ts";
import { UsageError } from "./command.ts";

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

/** Writes a WAV file under a hidden name, and gives it its own only once `fill` has made it whole. */
export async function writeOutput<Result>(
  name: string,
  layout: WavLayout,
  replace: boolean,
  fill: (file: WavFile) => Promise<Result>,
): Promise<Result> {
  try {
    const existing = fs.statSync(name, { throwIfNoEntry: false });
    // Replacing a file keeps a link to it, and its permissions.
    const target = existing ? fs.realpathSync(name) : name;
    if (existing) fs.accessSync(target, fs.constants.W_OK);
    const draft = join(dirname(target), `.tutti-${randomUUID()}.part`);
    const file = new WavFile(draft, layout, "wx", existing?.mode);
    // This covers a failure, and a second Ctrl-C.
    process.once("exit", () => fs.rmSync(draft, { force: true }));
    const result = await fill(file);
    file.finish();
    // It may have appeared during a long mix.
    if (!replace && fs.lstatSync(target, { throwIfNoEntry: false })) throw new Error(exists(name));
    fs.renameSync(draft, target);
    return result;
  } catch (cause) {
    // The system's errors would name the draft.
    const { code, errno = 0 } = cause as NodeJS.ErrnoException;
    const reason = code === "ENOENT" ? "its folder does not exist" : getSystemErrorMap().get(errno)?.[1];
    throw reason ? new Error(`${name} could not be written: ${reason}`, { cause }) : cause;
  }
}
