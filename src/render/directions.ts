import { Clock } from "../director/clock.ts";
import { Command, NONE } from "../protocol/commands.ts";
import { Report } from "../protocol/events.ts";
import type { VoiceSnapshot } from "../protocol/inspection.ts";
import type { ModulatorMessage } from "../protocol/modulation.ts";
import type { AttenuationMessage, SpatializerMessage } from "../protocol/space.ts";
import { Attenuation } from "../spatial/attenuation.ts";
import type { SpatializerDefinition } from "../spatial/contract.ts";
import type { Stages } from "./stages.ts";

/** Carries out a command for the director: space, classes, groups, modulation and clocks. */
export function direct(
  stages: Stages,
  code: number,
  words: Float64Array,
  at: number,
  attachments: readonly unknown[],
): void {
  const { director, modulators, modulations } = stages;
  const { placements } = director;
  const first = words[at] | 0;
  const second = words[at + 1] | 0;
  switch (code) {
    case Command.PoseVoice:
      placements.setVoice(first, second, words, at + 2);
      break;
    case Command.Assign:
      assign(stages, first, words, at + 1);
      break;
    case Command.PoseListener:
      placements.setListener(first, second, words, at + 2);
      break;
    case Command.UseListener:
      placements.useListener(first, second === 1);
      break;
    case Command.DefineAttenuation:
      defineAttenuation(stages, second, attachments[first] as AttenuationMessage, words[at + 2] === 1);
      break;
    case Command.Spatialize:
      spatialize(stages, attachments[first] as SpatializerMessage | undefined);
      break;
    case Command.Occlusion:
      stages.rays.configure(words, at);
      break;
    case Command.CreateClass:
      director.classes.create(first, second);
      break;
    case Command.DefineGroup:
      stages.concurrency.define(first, second, words[at + 2] | 0, words[at + 3] | 0);
      break;
    case Command.RemoveGroup:
      stages.concurrency.dissolve(first);
      break;
    case Command.CreateModulator:
      modulators.create(first, second === NONE ? undefined : (attachments[second] as ModulatorMessage));
      break;
    case Command.RemoveModulator:
      modulations.removeAllFrom(first);
      modulators.remove(first);
      break;
    case Command.Modulate:
      if (stages.isOwned(words[at + 2] | 0, words[at + 3] | 0))
        modulations.add(first, words, at + 1, stages.tables[words[at + 2] | 0]);
      else stages.workspace.report(Report.ModulationReleased, first);
      break;
    case Command.RemoveModulation:
      modulations.remove(first);
      break;
    case Command.CreateClock:
      stages.clocks[first] = new Clock(stages.workspace, first, words, at + 1, stages.clock);
      break;
    case Command.Inspect:
      stages.workspace.report(Report.Snapshot, stages.workspace.reports.attach(snapshot(stages)));
      break;
  }
}

function assign({ voices, director, attenuations, rays }: Stages, slot: number, words: Float64Array, at: number): void {
  director.placements.attenuations[slot] = attenuations[words[at] | 0];
  director.soundClass[slot] = words[at + 1];
  voices.group[slot] = words[at + 2];
  voices.ranking.priority[slot] = words[at + 3];
  voices.family[slot] = words[at + 4];
  director.trims[2 * slot] = words[at + 5];
  director.trims[2 * slot + 1] = words[at + 6];
  rays.reset(slot);
}

function defineAttenuation(stages: Stages, id: number, settings: AttenuationMessage, inPlace: boolean): void {
  if (inPlace) {
    stages.attenuations[id].set(settings);
    stages.director.placements.allMoved = true;
  } else {
    stages.attenuations[id] = new Attenuation(stages.workspace.config.sampleRate, settings);
  }
}

function spatialize(stages: Stages, message: SpatializerMessage | undefined): void {
  const definition = message && (stages.find("spatializer", message.name) as SpatializerDefinition);
  if (definition) stages.director.aim.makeField();
  stages.director.spatializers.choose(definition, message?.data);
}

function snapshot({ voices: { active, ranking }, director: { seats, placements } }: Stages): VoiceSnapshot[] {
  return Array.from(active.slots.subarray(0, active.count), (slot) => {
    const [x, y, z] = placements.voices.positions.subarray(3 * slot, 3 * slot + 3);
    const position = placements.positional[slot] ? { x, y, z } : undefined;
    return { slot, virtual: !seats.isReal[slot], volume: ranking.loudness[slot], position };
  });
}
