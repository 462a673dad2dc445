// What `play` and `mix` do with banks.

import { Sound } from "../control/sounds/sound.ts";
import type { Cue, Mixer, Parameter, PlayOptions, Voice } from "../index.ts";
import { filesOf, isFile, readBank } from "../tools/bank-file.ts";
import { UsageError } from "./command.ts";
import { numberIn, oneOf } from "./options.ts";

interface BankRequest {
  readonly banks: readonly string[];
  readonly module?: readonly string[] | undefined;
  readonly locale?: string | undefined;
  readonly set?: readonly { name: string; value: string }[] | undefined;
}

/** The banks and the files that they name. Loading tells of one that can't be read. */
export async function inputsOf(banks: readonly string[]): Promise<{ name: string }[]> {
  const files = await Promise.all(banks.map((name) => readBank(name).then(filesOf, () => [])));
  return [...banks, ...files.flat().map(({ path }) => path)].map((name) => ({ name }));
}

export async function loadBanks(mixer: Mixer, request: BankRequest, signal: AbortSignal): Promise<void> {
  const { banks, module: modules = [], locale, set = [] } = request;
  for (const module of modules) await mixer.addModule(module);
  await Promise.all(banks.map((bank) => mixer.loadBank(bank, { locale, signal })));
  for (const { name, value } of set) {
    const parameter = mixer.core.registry.find<Parameter>("--set", name, "parameter");
    const { min, max } = parameter.range;
    const reader = parameter.values ? oneOf(parameter.values) : numberIn(min, max);
    const read = reader.read(value);
    if (read === undefined) throw new UsageError(`--set ${name} takes ${reader.expected}, not "${value}"`);
    // As its default it holds from the first frame, with no glide.
    parameter.configure({ default: read });
    if (typeof read === "number") parameter.to(read, { seconds: 0 });
  }
}

/** A bank's cue or sound, with all that is lazy in it loaded. It gives nothing for the name of a file. */
export async function loadNamed(mixer: Mixer, name: string): Promise<Cue | Sound | undefined> {
  const { registry } = mixer.core;
  const cue = registry.lookUp<Cue>("cue", name);
  if (!cue && !registry.lookUp("sound", name) && (isFile(name) || URL.canParse(name))) return undefined;
  const named = cue ?? registry.find<Sound>("what is played", name, "cue", "sound");
  const items = [...(cue?.drawer.family ?? [])].flatMap(({ contents }) => [
    contents.start,
    ...contents.sounds,
    contents.end,
  ]);
  for (const sound of [named, ...items.map((item) => item?.sound)]) if (sound instanceof Sound) await sound.load();
  return named;
}

/** The options add to the cue's own. `seconds` is an estimate, and is infinite if it goes on until it is stopped. */
export function playCue(
  mixer: Mixer,
  cue: Cue,
  options: PlayOptions & { volume: number; pitch: number; offset: number },
): { ended: Voice["ended"]; seconds: number } {
  const { volume = 1, pitch = 1, offset = 0, sends = [], loop } = cue.settings.defaults;
  const voice = mixer.play(cue, {
    ...options,
    volume: volume * options.volume,
    pitch: pitch * options.pitch,
    offset: offset + options.offset,
    loop: loop || options.loop || undefined,
    sends: [...sends, ...(options.sends ?? [])],
  });
  const lengths = voice.drawn.map(({ draw, entry, region }) => {
    const duration = (Math.min(region.endFrame, entry.frames) - region.startFrame) / entry.sampleRate;
    return (draw.delay[1] + (duration - offset - options.offset) / draw.pitch[0]) / (pitch * options.pitch);
  });
  return { ended: voice.ended, seconds: voice.isEndless ? Infinity : Math.max(...lengths) };
}
