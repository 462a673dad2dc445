import { messageOf, TuttiError } from "../../../../platform/addon.ts";
import { PORT_AUDIO } from "../../../../platform/node/addon.ts";
import { denialIn } from "../../supervision.ts";
import type { MicrophoneBackend } from "../../types.ts";
import { arecord } from "./arecord.ts";
import { ffmpeg } from "./ffmpeg.ts";
import { naudiodon } from "./naudiodon.ts";
import { parec } from "./parec.ts";
import type { Backend, BackendDevice } from "./programs.ts";

const BY_NAME: Record<MicrophoneBackend, Backend> = { parec, arecord, naudiodon, ffmpeg };

const HINTS: Record<MicrophoneBackend, string> = {
  parec: "pulseaudio-utils",
  arecord: "alsa-utils",
  naudiodon: `naudiodon ("npm install ${PORT_AUDIO[0]}")`,
  ffmpeg: "ffmpeg",
};

const preferred = (): MicrophoneBackend[] =>
  ["darwin", "win32"].includes(process.platform)
    ? ["naudiodon", "ffmpeg"]
    : ["parec", "arecord", "naudiodon", "ffmpeg"];

export interface FoundBackend {
  readonly name: MicrophoneBackend;
  readonly backend: Backend;
  /** At least one. */
  readonly devices: readonly BackendDevice[];
}

/** Yields the backends that find a device, best first. A refusal is never worked round through another. */
async function* search(names: readonly MicrophoneBackend[], reasons: string[]): AsyncGenerator<FoundBackend> {
  for (const name of names) {
    const backend = BY_NAME[name];
    try {
      const devices = await backend.list();
      if (devices.length > 0) {
        yield { name, backend, devices };
        continue;
      }
      reasons.push(`${name} lists none`);
      if (backend.isConclusive) return;
    } catch (thrown) {
      const denial = denialIn(messageOf(thrown));
      if (denial) throw denial;
      reasons.push(messageOf(thrown));
    }
  }
}

/** The named backend, or the first that finds a device. */
export async function findBackend(only: MicrophoneBackend | undefined): Promise<FoundBackend> {
  const names = only ? [only] : preferred();
  const reasons: string[] = [];
  for await (const found of search(names, reasons)) return found;
  const hint = names.map((name) => HINTS[name]).join(" or ");
  throw new TuttiError(
    "device-failed",
    `No microphone was found: ${reasons.join("; ")}. Capture needs a device, and ${hint}.`,
  );
}

/** Every backend that finds a device, up to any that refuses. */
export async function findBackends(): Promise<FoundBackend[]> {
  const all: FoundBackend[] = [];
  try {
    for await (const found of search(preferred(), [])) all.push(found);
  } catch {
    // A list has no place for the refusal, and opening a microphone reports it.
  }
  return all;
}
