import { messageOf, TuttiError } from "../../../../protocol/errors.ts";
import { denialIn } from "../../supervision.ts";
import type { MicrophoneBackend } from "../../types.ts";
import { arecord } from "./arecord.ts";
import type { Backend, BackendDevice } from "./contract.ts";
import { ffmpeg } from "./ffmpeg.ts";
import { naudiodon } from "./naudiodon.ts";
import { parec } from "./parec.ts";

const BY_NAME: Record<MicrophoneBackend, Backend> = { parec, arecord, naudiodon, ffmpeg };

const HINTS: Record<MicrophoneBackend, string> = {
  parec: "pulseaudio-utils",
  arecord: "alsa-utils",
  naudiodon: 'naudiodon ("npm install naudiodon")',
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

/** The named backend, or the first that finds a device. A refusal is never worked round through another. */
export async function findBackend(only: MicrophoneBackend | undefined): Promise<FoundBackend> {
  const names = only ? [only] : preferred();
  const reasons: string[] = [];
  for (const name of names) {
    try {
      const devices = await BY_NAME[name].list();
      if (devices.length > 0) return { name, backend: BY_NAME[name], devices };
      reasons.push(`${name} lists none`);
    } catch (thrown) {
      const denial = denialIn(messageOf(thrown));
      if (denial) throw denial;
      reasons.push(messageOf(thrown));
    }
  }
  const hint = names.map((name) => HINTS[name]).join(" or ");
  throw new TuttiError("device-failed", `No microphone was found: ${reasons.join("; ")}. Capture needs ${hint}.`);
}
