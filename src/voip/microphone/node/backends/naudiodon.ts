import { messageOf } from "../../../../platform/addon.ts";
import { ALSA_ENVIRONMENT, Child, probe } from "../../../../platform/node/addon.ts";
import { type Backend, USUAL_RATE } from "./programs.ts";

/** The PortAudio process's first message. */
export interface PortAudioSetup {
  readonly name: string;
  readonly sampleRate: number;
}

/** PortAudio, through `naudiodon` or `naudiodon2`. */
export const naudiodon: Backend = {
  async list() {
    const inputs = (await probe("naudiodon")).filter(({ kind }) => kind === "input");
    return inputs.map(({ id, name, isDefault, sampleRate = USUAL_RATE }) => ({ id, name, isDefault, sampleRate }));
  },

  record({ id, sampleRate }, _followsDefault, hooks) {
    const child = new Child("voip/microphone/node/threads/portaudio.js", ALSA_ENVIRONMENT);
    child.process.on("message", (message) => {
      if (message instanceof Float32Array) hooks.samples(message);
    });
    const ended = child.ask({ name: id, sampleRate } satisfies PortAudioSetup).then(() => child.ended, messageOf);
    return { ended, kill: () => void child.kill() };
  },
};
