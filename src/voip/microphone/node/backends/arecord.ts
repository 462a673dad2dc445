import { type Backend, type BackendDevice, recordWith, run, USUAL_RATE } from "./programs.ts";

/** Reads `arecord -L`. Of a card's many aliases, `plughw` is the one that converts to any format. */
export function parseAlsaDevices(listing: string): BackendDevice[] {
  const entries = listing.matchAll(/^(default|plughw:.*)$(?:\n[ \t]+(.*))?/gm);
  return Array.from(entries, ([, id, name = id]) => ({
    id,
    name,
    isDefault: id === "default",
    sampleRate: USUAL_RATE,
  }));
}

/** ALSA. */
export const arecord: Backend = {
  async list() {
    const devices = parseAlsaDevices((await run("arecord", ["-L"])).stdout);
    if (devices.length !== 1) return devices;
    // With no card, "default" is listed whether or not anything stands behind it.
    const { succeeded } = await run("arecord", ["--file-type=raw", "--period-time=10000", "--samples=1", "/dev/null"]);
    return succeeded ? devices : [];
  },

  record({ id, sampleRate }, _followsDefault, hooks) {
    const format = ["--file-type=raw", "--format=FLOAT_LE", "--channels=1", `--rate=${sampleRate}`];
    // In microseconds. A long buffer adds no delay to capture. `--quiet` would hide overruns.
    const timing = ["--period-time=10000", "--buffer-time=500000"];
    const messages = { overflow: /^overrun!!!/, routine: /^Recording raw data/ };
    return recordWith("arecord", [`--device=${id}`, ...format, ...timing], messages, hooks);
  },
};
