import type { EffectDefinition } from "../effects/contract.ts";
import { FRAMES } from "../kernels/layout.ts";
import { RECORD_HEADER } from "../protocol/batch.ts";
import {
  type ClipMessage,
  Command,
  type EffectKindMessage,
  FIRST_VOICE_CHAIN,
  NONE,
  type QueueMessage,
  Table,
} from "../protocol/commands.ts";
import { Report, type Warning } from "../protocol/events.ts";
import type { PipeEnd } from "../protocol/pipe.ts";
import { Bus } from "../sources/bus.ts";
import { direct } from "./directions.ts";
import type { Stages } from "./stages.ts";

/** Carries out a command that has no time. Its arguments begin at `words[at]`. */
export function runCommand(
  stages: Stages,
  code: number,
  words: Float64Array,
  at: number,
  attachments: readonly unknown[],
): void {
  const { voices, graph, rack, taps, library } = stages;
  // Most arguments are ids, and `| 0` lets them be passed on without being boxed.
  const first = words[at] | 0;
  const second = words[at + 1] | 0;
  switch (code) {
    case Command.CreateVoice:
      library.playheads.resampler[first] = words[at + 3];
      library.playheads.setRegion(first, words, at + 4);
      voices.create(first, second, words[at + 2] | 0);
      break;
    case Command.Generate:
      library.generators.equip(first, second, words[at + 2] | 0, words[at + 3] | 0);
      break;
    case Command.AddSend:
      if (!voices.exists(second)) break;
      voices.sends.add(first, second, words[at + 2] | 0, voices.director.params.heard[second]);
      voices.sends.byDistance[first] = words[at + 3];
      break;
    case Command.AddBusSend:
      addBusSend(stages, first, second, words[at + 2] | 0, words[at + 3] | 0);
      break;
    case Command.CreateSubmix:
      graph.create(first, second);
      break;
    case Command.MoveSubmix:
      graph.move(first, second);
      if (second === NONE) endModulationsOf(stages, first);
      break;
    case Command.ForgetKind:
      rack.forget(first);
      break;
    case Command.DefineEffect:
      defineEffect(stages, second, attachments[first] as EffectKindMessage);
      break;
    case Command.AddEffect:
      addEffect(stages, words, at);
      break;
    case Command.RemoveEffect:
      rack.remove(first);
      break;
    case Command.BypassEffect:
      rack.bypass(first, second === 1);
      break;
    case Command.MoveEffect:
      rack.move(first, second);
      break;
    case Command.LoadClip:
      library.loadClip(second, attachments[first] as ClipMessage);
      break;
    case Command.Evict:
      library.evict(first);
      break;
    case Command.CreateQueue:
      library.createQueue(second, attachments[first] as QueueMessage);
      break;
    case Command.CreateBus:
      library.createBus(first, second);
      break;
    case Command.ConnectStreams:
      library.feeds.streamThread = stages.workspace.connect(attachments[first] as PipeEnd);
      break;
    case Command.FeedSamples:
      library.feeds.find(first)?.take(words, at + 1, (words[at - 1] | 0) - RECORD_HEADER - 1);
      break;
    case Command.FeedEnd:
      library.feeds.find(first)?.end();
      break;
    case Command.FeedLoopEnd: {
      const feed = library.feeds.find(first);
      if (feed) feed.foundEnd = words[at + 1];
      break;
    }
    case Command.EndLoop:
      voices.endLoop(first);
      break;
    case Command.ReadPlayhead:
      voices.reportPlayhead(first);
      break;
    case Command.CreateBank:
    case Command.CreateBankQueue:
    case Command.RemoveBank:
    case Command.BankListen:
    case Command.BankSamples:
    case Command.BankPlace:
    case Command.BankAlign:
      stages.banks.run(code, words, at, attachments);
      break;
    case Command.Warn:
      stages.workspace.warn(attachments[first] as Warning);
      break;
    case Command.Unload:
      voices.unload(first);
      break;
    case Command.OpenSampleTap:
      openSampleTap(stages, first, second, words[at + 2] === 1);
      break;
    case Command.OpenEnvelopeTap:
      if (ownerExists(stages, second))
        taps.openEnvelope(first, second, words[at + 2], words[at + 3], words[at + 4] | 0);
      else stages.workspace.report(Report.TapClosed, first);
      break;
    case Command.OpenPipeTap:
      taps.openPipe(first, second, graph.submixes[second]?.rows.address ?? 0, attachments[words[at + 2]] as PipeEnd);
      break;
    case Command.GateTap:
      taps.gate(first, second === 1, words[at + 2] | 0);
      break;
    case Command.CloseTap:
      taps.close(first);
      break;
    case Command.Suspend:
      stages.suspending = first === 1;
      break;
    case Command.Close:
      stages.closing = true;
      break;
    default:
      direct(stages, code, words, at, attachments);
  }
}

/** A submix that is being removed has to come to rest at volume 1, and the sends to it at 0. */
function endModulationsOf({ modulations, voices }: Stages, submix: number): void {
  modulations.removeAllOn((table, row) =>
    table === Table.Send ? voices.sends.target[row] === submix : table === Table.Submix && row === submix,
  );
}

function ownerExists({ voices }: Stages, chain: number): boolean {
  return chain < FIRST_VOICE_CHAIN || voices.exists(chain - FIRST_VOICE_CHAIN);
}

function addBusSend({ voices, library }: Stages, send: number, slot: number, source: number, pre: number): void {
  const bus = library.find(source)?.source;
  if (!voices.exists(slot) || !(bus instanceof Bus)) return;
  if (pre) voices.ranking.isHeardElsewhere[slot] = 1;
  voices.sends.addToBus(send, slot, bus, voices.bus[slot], pre, voices.director.params.heard[slot]);
}

function defineEffect(stages: Stages, number: number, { kind, name, data, sounds }: EffectKindMessage): void {
  const borrowed = Object.entries(sounds).map(([setting, id]) => [setting, stages.library.borrow(id)]);
  stages.rack.define(number, stages.find(kind, name) as EffectDefinition, data, Object.fromEntries(borrowed));
}

function addEffect(stages: Stages, words: Float64Array, at: number): void {
  const { voices, graph, rack, workspace } = stages;
  const effect = words[at] | 0;
  const chain = words[at + 1] | 0;
  const sidechain = words[at + 5] | 0;
  if (!ownerExists(stages, chain)) {
    workspace.report(Report.EffectReleased, effect);
    return;
  }
  const heard =
    chain >= FIRST_VOICE_CHAIN
      ? voices.director.params.heard[chain - FIRST_VOICE_CHAIN] === 1
      : graph.submixes[chain]?.sounding === true;
  rack.add(effect, chain, words[at + 2] | 0, words[at + 3] | 0, words[at + 4] | 0, sidechain, heard);
  if (sidechain !== NONE) graph.addSidechain(chain, sidechain);
}

function openSampleTap({ taps, graph, clock, workspace }: Stages, id: number, owner: number, replay: boolean): void {
  const tap = taps.openSamples(id, owner);
  const rows = graph.submixes[owner]?.rows;
  if (replay && rows) tap.feed(rows.address, workspace.config.channels, Float64Array.of(clock[0] - FRAMES));
}
