import { systemDevices } from "../../../../platform/node/addon.ts";
import { type Backend, recordWith, run, USUAL_RATE } from "./programs.ts";

const MESSAGES = {
  overflow: /^Stream overrun/,
  moved: /^Stream moved/,
  routine: /^(Time:|Opening|Connection established|Connected to|Stream (successfully|started|buffer)|Buffer|Using)/,
};

/** PulseAudio, and PipeWire through its PulseAudio server. */
export const parec: Backend = {
  // Others would take the server's default, which is then the monitor of an output: the player's own sound.
  isConclusive: true,

  async list() {
    // The list alone does not say why it is empty.
    const { succeeded, stderr } = await run("pactl", ["info"]);
    if (!succeeded) throw new Error(`the sound server gives "${stderr.trim().split("\n")[0]}"`);
    return (await systemDevices())
      .filter(({ kind }) => kind === "input")
      .map(({ id, name, isDefault, sampleRate = USUAL_RATE }) => ({ id, name, isDefault, sampleRate }));
  },

  record({ id, sampleRate }, followsDefault, hooks) {
    const format = ["--raw", "--format=float32le", "--channels=1", `--rate=${sampleRate}`, "--latency-msec=4"];
    const device = followsDefault ? [] : [`--device=${id}`];
    // The server moves the stream of an unplugged device to another, and only `--verbose` tells of that.
    const args = ["--verbose", "--client-name=Tutti", "--stream-name=Microphone", ...format, ...device];
    return recordWith("parec", args, MESSAGES, hooks);
  },
};
