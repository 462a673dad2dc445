// The commands that check, draft and build banks.

import { statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { bankError } from "../control/banks/mistakes.ts";
import { isFile, readBank } from "../tools/bank-file.ts";
import { BITRATES, buildBank, LOUDNESSES } from "../tools/build.ts";
import { BLEMISHES, checkBanks, validateBanks } from "../tools/check.ts";
import { draftBank, layOutJson } from "../tools/draft.ts";
import { isJson } from "../tools/folders.ts";
import { exists, writeWhole } from "../tools/output-folder.ts";
import { type Command, UsageError } from "./command.ts";
import {
  COMMON,
  describeOptions,
  MODULE,
  numberIn,
  type Options,
  on,
  oneOf,
  parse,
  path,
  type Values,
} from "./options.ts";
import { countLine, Display, printable, REDRAW_MILLISECONDS } from "./terminal.ts";

/** Gives `undefined` once it has shown the help instead. */
function read<O extends Options>(args: string[], usage: string, own: O) {
  const all = { ...own, ...COMMON };
  const { values, files } = parse(args, all, {});
  if (!values.help) return { ...(values as Values<O> & Values<typeof COMMON>), names: files.map(({ name }) => name) };
  console.log(`Usage: ${usage}\n\nOptions:\n${describeOptions(all)}`);
  return undefined;
}

/** Shows a bar for as long as `work` takes. */
function withProgress<Result>(
  quiet: boolean | undefined,
  label: string,
  work: (onProgress: (done: number, total: number) => void) => Promise<Result>,
): Promise<Result> {
  const display = new Display(quiet);
  let drawnAt = -Infinity;
  return work((done, total) => {
    if (performance.now() - drawnAt < REDRAW_MILLISECONDS) return;
    drawnAt = performance.now();
    display.draw([`${countLine(done, total, display)} ${printable(label)}`]);
  }).finally(() => display.clear());
}

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

const CHECK = {
  module: MODULE,
  allow: { value: "KIND", many: true, reader: oneOf(BLEMISHES), help: "Only warn of unused, clipping or clicks" },
} satisfies Options;

export const check: Command = {
  summary: "Find mistakes in banks, and missing, unused or faulty audio",
  async run(args, signal) {
    const request = read(args, "tutti check [options] BANK...", CHECK);
    if (!request) return;
    const { names, module: modules = [], allow = [], quiet } = request;
    if (names.length === 0) throw new UsageError("name the banks to check, as in tutti check audio/game.bank.json");
    const { banks, findings } = await withProgress(quiet, "files", (onProgress) =>
      checkBanks({ banks: names, modules, signal, onProgress }),
    );
    let faults = 0;
    for (const { file, message, kind } of findings) {
      const isAllowed = kind !== undefined && allow.includes(kind);
      if (!isAllowed) faults++;
      console.log(printable(`${file}: ${isAllowed ? "warning: " : ""}${message}${kind ? ` [${kind}]` : ""}`));
    }
    if (faults > 0) throw new Error(`found ${counted(faults, "problem")}`);
    const sounds = banks.reduce((sum, bank) => sum + bank.sounds.size, 0);
    if (!quiet) console.log(`Checked ${counted(banks.length, "bank")} with ${counted(sounds, "sound")}: no problems`);
  },
};

const INIT = {
  output: { short: "o", value: "FILE", reader: path, help: "The bank to write (default FOLDER/FOLDER.bank.json)" },
  replace: { reader: on, help: "Overwrite that bank if it exists" },
} satisfies Options;

export const init: Command = {
  summary: "Draft a bank from a folder of audio",
  async run(args, signal) {
    const request = read(args, "tutti init [options] [FOLDER]", INIT);
    if (!request) return;
    const [given = ".", more] = request.names;
    if (more) throw new UsageError(`init takes one folder, and "${more}" is a second`);
    // A sprite map stands for its folder.
    const folder = isJson(given) && isFile(given) ? dirname(given) : given;
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${folder} is not a folder`);
    const { output: bank = join(folder, `${basename(resolve(folder))}.bank.json`), replace, quiet } = request;
    if (!isJson(bank)) throw new UsageError(`${bank}: a bank is JSON; end the name in .bank.json`);
    const checkFree = (): void => {
      if (!replace && exists(bank)) throw new UsageError(`${bank} exists; choose another name, or add --replace`);
    };
    checkFree();
    // One that can't be read at all may be a bank that was mangled.
    const old = await readBank(bank).catch(() => undefined);
    if (old && Object(old.json).version === undefined)
      throw new UsageError(`${bank} is not a bank; choose another name`);
    const display = new Display(quiet);
    const draft = await draftBank({ folder, bank, signal, onWarning: (message) => display.warn(message) });
    const [sounds, cues] = [draft.sounds, draft.cues].map((things) => Object.keys(things).length);
    if (sounds === 0) throw new Error(`there is no audio in ${folder}`);
    checkFree();
    writeWhole(bank, `${layOutJson(draft)}\n`);
    if (!quiet) console.log(`Wrote ${printable(bank)}: ${counted(sounds, "sound")} and ${counted(cues, "cue")}`);
  },
};

const BUILD = {
  output: { short: "o", value: "FOLDER", reader: path, help: "Where the built banks and their audio go" },
  types: { value: "FOLDER", reader: path, help: "Where each bank's .d.ts goes (default: beside the bank)" },
  "no-types": { reader: on, help: "Write no .d.ts" },
  normalize: { value: "LUFS", reader: numberIn(...LOUDNESSES), help: "Bring each sound to this loudness, such as -18" },
  bitrate: {
    value: "KBPS",
    reader: numberIn(BITRATES[0] / 1000, BITRATES[1] / 1000),
    help: "In kbit/s for stereo (default 96)",
  },
  cache: { value: "FOLDER", reader: path, help: "Keeps encoded sounds (default node_modules/.cache/tutti)" },
  module: MODULE,
} satisfies Options;

export const build: Command = {
  summary: "Make what ships: Opus in few files, and types for the names",
  async run(args, signal) {
    const request = read(args, "tutti build [options] BANK... -o FOLDER", BUILD);
    if (!request) return;
    const { names, output: outDir, module: modules = [], normalize, cache: cacheDir, types, quiet } = request;
    if (names.length === 0) throw new UsageError("name the banks to build, as in tutti build audio/game.bank.json");
    if (outDir === undefined) throw new UsageError("name the folder to write with -o, as in -o public/audio");
    if (types && request["no-types"]) throw new UsageError("--types and --no-types rule each other out");
    const { banks, mistakes } = await validateBanks({ banks: names, modules, signal });
    if (mistakes.length > 0) throw bankError(mistakes);
    const bitrate = request.bitrate && Math.round(1000 * request.bitrate);
    for (const { name: bank, sounds } of banks) {
      const others = banks.flatMap(({ name }) => (name === bank ? [] : name));
      const typesFile = join(types ?? dirname(bank), `${basename(bank).replace(/\.json$/i, "")}.d.ts`);
      const declarations = request["no-types"] ? undefined : typesFile;
      const built = await withProgress(quiet, bank, (onProgress) =>
        buildBank({ bank, others, outDir, cacheDir, declarations, normalize, bitrate, signal, onProgress }),
      );
      const bytes = built.files.reduce((sum, name) => sum + statSync(join(outDir, name)).size, 0);
      const facts = `${counted(sounds.size, "sound")} in ${counted(built.files.length - 1, "file")}, ${Math.ceil(bytes / 1000)} kB`;
      if (!quiet) console.log(printable(`Wrote ${join(outDir, built.bank)}: ${facts}`));
      if (!quiet && declarations) console.log(printable(`Wrote ${declarations}`));
    }
  },
};
