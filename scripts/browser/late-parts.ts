// What a browser's renderer leaves for its second bundle. Whatever only these reach goes with them.
import { readFileSync } from "node:fs";
import { Command } from "../../src/protocol/commands.ts";
import { dropKernels } from "./drop-kernels.ts";
import { withBytesAsText } from "./slim-source.ts";
import type { Cuts } from "./split.ts";

/**
 * Each does nothing, or is never called, while the renderer has had only the commands that
 * `src/platform/web/plain-commands.ts` lets through. `test/platform/web-first-renderer.test.ts` checks that.
 */
const LATE = {
  "modules, and kernels for where WebAssembly is forbidden": ["adopt", "plainKernels"],
  "other sources than clips": ["Stream", "Bus", "Generators.*", "Feeds.*", "Banks.*", "VoicePipeline.#putOff"],
  positions: [
    "Placements.gauge",
    "Placements.locate",
    "Poses.set",
    "Hearing.step",
    "Hearing.glides",
    "Aim.place",
    "Pointer.*",
    "SpeakerRing.*",
  ],
  "spatializers and occlusion": ["Spatializers.*", "Rays.*"],
  "modulation and clocks": ["Modulators.*", "Modulations.*", "TimedCommands.#removeClock", "TimedCommands.#pauseClock"],
  groups: ["Concurrency.#rateFamily", "Concurrency.#findLoser", "Concurrency.#steal"],
  "virtual voices": [
    "Casting.#cast",
    "Casting.#rateShare",
    "Casting.#advance",
    "Dozing.*",
    "Governor.*",
    "Director.placeVirtual",
    "VoicePipeline.#retire",
  ],
  "commands that have a time": ["Schedule.*", "TimedCommands.runDue", "Onsets.*", "GainOnsets.*", "delayFactor"],
  "pausing and seeking": ["Transport.pause", "Transport.#jump"],
  unloading: ["Library.#disposeIfIdle"],
  "short cuts that give the same samples": ["RateConverter.readStraight"],
  filters: ["Director.#stepFilters", "Director.isRinging", "Filters.*", "FilterQueue.*"],
  sends: ["Sends.*", "Router.routeSource", "Router.#sendToBus"],
  taps: ["Taps.*", "Renderer.#feedTaps", "VoicePipeline.#feedTaps"],
  "submixes but the master": ["SubmixGraph.#makeEdits", "SubmixGraph.#takeOut", "SubmixGraph.#passUp", "Submix.feeds"],
  effects: ["EffectRack.*", "TruePeakDetector", "Director.widen"],
};

const LATE_KERNELS = /^filter|^spread|^accumulate|^resample(Linear|Cubic)/;

/** What a thread never runs, but which has the name of something that it does. */
const UNUSED: Record<string, string[]> = {
  worklet: ["BatchSender", "BatchReceiver"],
  render: ["AudioRing.pop", "Pipe.listen"],
};

export function latePartsOf(thread: string): Cuts {
  const [, bytes] = readFileSync("src/kernels/mixer.generated.ts", "utf8").match(/\[([\d,]+)\]/) as string[];
  const firstKernels = `new Uint8Array([${dropKernels(bytes.split(",").map(Number), LATE_KERNELS)}])`;
  return {
    late: [...Object.values(LATE).flat(), ...UNUSED[thread]],
    spared: ["Generators.sourceWith", "Rays.reset"],
    switches: ["runCommand", "direct", "TimedCommands.#run"],
    firstCases: [
      Command.Tween,
      Command.Start,
      Command.Stop,
      Command.CreateVoice,
      Command.Assign,
      Command.DefineAttenuation,
      Command.LoadClip,
      Command.Suspend,
      Command.Close,
    ],
    remade: {
      mixerBinary: () => `var mixerBinary = () => ${withBytesAsText(firstKernels)};`,
      // It holds on to what it has compiled.
      simdKernels: (declaration) => declaration,
    },
  };
}
