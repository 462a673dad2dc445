import { factsOf } from "./inspection/facts.ts";
import { Profile } from "./inspection/profiler.ts";
// What each command does.

import type { Clock } from "../director/clock.ts";
import { Curve } from "../dsp/tween-curves.ts";
import type { EffectDefinition } from "../effects/contract.ts";
import { FRAMES } from "../kernels/layout.ts";
import { type Command, DEFAULT_RAMP, FIRST_VOICE_CHAIN, NONE } from "../protocol/commands.ts";
import { Table, VoiceColumn } from "../protocol/params.ts";
import type { Handlers } from "../protocol/records.ts";
import { Reason, Report } from "../protocol/reports.ts";
import { Bus } from "../sources/bus.ts";
import { PausedBy } from "../sources/transport.ts";
import { Attenuation } from "../spatial/attenuation.ts";
import type { SpatializerDefinition } from "../spatial/contract.ts";
import { MarkerWatch } from "./marker-watch.ts";
import { Score } from "./music/score.ts";
import type { Stages } from "./stages.ts";

export function commandHandlers(stages: Stages, governor: { readonly maxVoices: number }): Handlers<typeof Command> {
  const { workspace, voices, graph, rack, taps, library, director, modulators, modulations, tables } = stages;
  const { placements, classes } = director;
  const { sends } = voices;
  const { feeds, queueGroups } = library;
  const { scheduler } = stages;
  const { clocks } = scheduler;
  const rampFrames = workspace.rampBlocks * FRAMES;

  /** Glides to the target in the table's `request`. Only a value that is not being heard can jump. */
  function glide(table: number, row: number, column: number, frames: number, curve: number): void {
    const params = tables[table];
    // A virtual voice's pitch glides as a real one's does, so that it keeps its place in time.
    const keepsTime = table === Table.Voice && column === VoiceColumn.Pitch && voices.isActive[row];
    const shortest = params.heard[row] || keepsTime ? rampFrames : 0;
    params.request[1] = frames === DEFAULT_RAMP ? shortest : Math.max(shortest, frames);
    params.request[2] = scheduler.offset;
    params.glide(row, column, curve);
  }

  const scoreOn = (clock: number): Score => clocks[clock]?.leader as Score;
  const chainExists = (chain: number): boolean => chain < FIRST_VOICE_CHAIN || voices.exists(chain - FIRST_VOICE_CHAIN);

  return {
    Tween(tween) {
      if (tween.table === Table.Modulator) modulators.detach(tween.row);

      tables[tween.table].request[0] = tween.target;
      glide(tween.table, tween.row, tween.column, tween.frames, tween.curve);
    },
    Start: ({ row, fadeFrames, equalPower }) =>
      voices.start(row, scheduler.offset, fadeFrames, equalPower, scheduler.hasWaited),
    Stop({ row, fadeFrames, reason }) {
      if (reason === Reason.Stopped && !stages.isStill && stages.cueTiming.soundsForStop(row, scheduler.offset)) return;
      voices.stop(row, scheduler.offset, fadeFrames, false, reason);
    },
    Pause({ table, row, paused }) {
      const { offset } = scheduler;
      if (table === Table.Voice) voices.pause(row, offset, PausedBy.Game, paused);
      else if (table === Table.Clock && paused) clocks[row]?.pause(offset);
      else if (table === Table.Clock) clocks[row]?.resume(offset);
      else {
        classes.pause(row, offset, paused);
        voices.followClassPauses(offset);
      }
    },
    Seek: ({ row, sourceFrame }) => voices.seek(row, scheduler.offset, sourceFrame),
    EndLoop: ({ row }) => voices.endLoop(row, scheduler.offset, scheduler.hasWaited),
    Tempo: (tempo) => clocks[tempo.row]?.setTempo(tempo, scheduler.offset),
    // Its clock carries it out.
    Metre() {},
    StartClock: ({ row }) => clocks[row]?.begin(scheduler.offset),
    Push(push) {
      const wasPushed = modulators.isPushed(push.row);
      modulators.count(push);
      if (modulators.isPushed(push.row) === wasPushed) return;
      modulators.params.request[0] = wasPushed ? 0 : 1;
      glide(Table.Modulator, push.row, 0, push.fadeFrames, Curve.Linear);
    },
    Cancel: ({ call }) => scheduler.cancel(call),
    CopyValue({ table, row, column, fromRow, fromColumn }) {
      const { columns } = tables[table];
      if (stages.isOwned(table, row)) tables[table].copy(fromRow * columns + fromColumn, row * columns + column);
    },

    CreateVoice(voice) {
      voices.create(voice, stages.attenuations[voice.attenuation]);
      stages.rays.reset(voice.slot);
    },
    Generate: ({ slot, effect, kind, randomStream }) => library.generators.equip(slot, effect, kind, randomStream),
    Crossfade: ({ slot, outgoing }) => voices.crossfade(slot, outgoing),
    CopyPlayhead: ({ slot, from }) => voices.copyPlayhead(slot, from),
    CopyFade({ slot, from }) {
      if (voices.sources[from]) voices.transport.copyFade(slot, from);
    },
    Scatter: ({ settings }) => stages.cueTiming.addScatter(settings),
    Ending: ({ slot, after }) => stages.cueTiming.addEnding(slot, after),
    MoveVoice({ slot, submix }) {
      if (voices.exists(slot)) voices.outputs.move(slot, submix, director.params.heard[slot] === 1);
    },
    AddSend({ send, slot, submix, byDistance }) {
      if (voices.exists(slot)) sends.add(send, slot, submix, byDistance);
      else workspace.reportReleased(Table.Send, send);
    },
    AddBusSend({ send, slot, bus, pre }) {
      const target = library.find(bus)?.source;
      if (voices.exists(slot) && target instanceof Bus) sends.addToBus(send, slot, target, voices.bus[slot], pre);
      else workspace.reportReleased(Table.Send, send);
    },
    ReadPlayhead(read) {
      const report = Report.Playhead.add(workspace.reports);
      report.request = read.request;
      report.frame = voices.playheadOf(read.slot);
    },
    PrepareEffect: ({ request }) => workspace.reply(request, stages.graph.prepareEffect()),
    Inspect({ request, slot }) {
      stages.acoustics?.update();
      workspace.reply(request, stages.survey.snapshot(slot));
    },
    Survey: ({ request, firstSlot }) => workspace.reply(request, stages.survey.read(firstSlot)),
    Explain: ({ request, slot }) => workspace.reply(request, factsOf(stages, slot, governor.maxVoices)),
    Profile({ request, blocks }) {
      stages.profile?.reply();
      stages.profile = blocks > 0 ? new Profile(stages, request, blocks) : undefined;
    },
    DefineGroup: ({ group, limit, rule, fadeFrames }) => stages.concurrency.define(group, limit, rule, fadeFrames),
    RemoveGroup: ({ group }) => stages.concurrency.remove(group),

    Position: (position) => placements.setPosition(position.pose, position),
    Velocity: (velocity) => placements.setVelocity(velocity.pose, velocity),
    Orientation: ({ pose, axes }) => placements.setAxes(pose, axes),
    UseListener({ listener, used }) {
      placements.useListener(listener, used);
      stages.acoustics?.invalidate();
    },
    Attach: ({ slot, pose }) => placements.attach(slot, pose),
    RemoveEmitter: ({ pose }) => placements.reset(pose),
    DefineAttenuation({ attenuation, settings, inPlace }) {
      if (inPlace) stages.attenuations[attenuation].set(settings);
      else stages.attenuations[attenuation] = new Attenuation(workspace.config.sampleRate, settings);
      placements.allMoved ||= inPlace;
    },
    Spatialize({ spatializer }) {
      const definition = spatializer && (stages.find("spatializer", spatializer.name) as SpatializerDefinition);
      if (definition) director.panning.makeField();
      if (definition) stages.acoustics?.makeField();
      director.spatializers.choose(definition, spatializer?.data);
    },
    Occlusion: ({ raysPerSecond, intervalFrames }) => stages.rays.configure(raysPerSecond, intervalFrames),
    RayCast: ({ slot }) => stages.rays.charge(slot),
    DefineRoom: ({ room, settings }) => stages.defineRoom(room, settings),
    DefinePortal: (portal) => stages.definePortal(portal.portal, portal),
    RemovePortal: ({ portal }) => stages.definePortal(portal, undefined),

    CreateSubmix: ({ submix, parent }) => graph.create(submix, parent),
    MoveSubmix({ submix, parent }) {
      graph.move(submix, parent);
      if (parent !== NONE) return;
      // It has to come to rest at volume 1, and the sends to it at 0.
      modulations.removeAllOn((table, row) =>
        table === Table.Send ? sends.target[row] === submix : table === Table.Submix && row === submix,
      );
    },
    SubmixSend({ send, submix, target }) {
      if (target !== NONE) sends.open(send, target, graph.submixes[submix]?.sounding === true);
      else modulations.removeAllOn((table, row) => table === Table.Send && row === send);
      graph.send(send, submix, target);
    },
    CreateClass: ({ soundClass, parent }) => classes.create(soundClass, parent),
    MoveClass({ soundClass, parent }) {
      if (parent !== NONE) classes.move(soundClass, parent);
      else {
        classes.remove(soundClass);
        modulations.removeAllOn((table, row) => table === Table.Class && row === soundClass);
      }
      voices.followClassPauses(0);
    },
    DefineEffect({ kind, settings }) {
      const borrowed = Object.entries(settings.sounds).map(([setting, id]) => [setting, library.borrow(id)]);
      const definition = stages.find(settings.kind, settings.name) as EffectDefinition;
      rack.define(kind, definition, settings.data, Object.fromEntries(borrowed));
    },
    ForgetKind: ({ kind }) => rack.forget(kind),
    AddEffect({ effect, chain, before, kind, randomStream, sidechain }) {
      if (!chainExists(chain)) return workspace.reportReleased(Table.Effect, effect);
      const heard =
        chain >= FIRST_VOICE_CHAIN
          ? director.params.heard[chain - FIRST_VOICE_CHAIN] === 1
          : graph.submixes[chain]?.sounding === true;
      rack.add(effect, chain, before, kind, randomStream, sidechain, heard);
      if (sidechain !== NONE) graph.addSidechain(chain, sidechain);
    },
    RemoveEffect: ({ effect }) => rack.remove(effect),
    BypassEffect: ({ effect, bypassed }) => rack.bypass(effect, bypassed),
    MoveEffect: ({ effect, before }) => rack.move(effect, before),

    DefineModulator: ({ modulator, settings }) => modulators.define(modulator, settings),
    CreateValue: ({ modulator, from, jumps }) => modulators.createValue(modulator, from, jumps),
    RedirectValue: ({ modulator, from }) => modulators.redirect(modulator, from),
    RemoveModulator({ modulator }) {
      modulations.removeAllFrom(modulator);
      modulators.remove(modulator);
    },
    Modulate(modulate) {
      if (stages.isOwned(modulate.table, modulate.row)) modulations.add(modulate, tables[modulate.table]);
      else workspace.reportReleased(Table.Modulation, modulate.modulation);
    },
    Reshape: (reshape) => modulations.reshape(reshape),
    Rebind: ({ modulation, modulator, frames }) => modulations.rebind(modulation, modulator, frames),
    RemoveModulation: ({ modulation }) => modulations.remove(modulation),
    CreateClock: (clock) => scheduler.createClock(clock),
    RemoveClock: ({ clock }) => scheduler.removeClock(clock),

    WatchMarkers({ clock: id, layers }) {
      const clock = clocks[id] as Clock;
      clock.leader = new MarkerWatch(voices, clock, layers);
    },
    CreateScore(command) {
      const clock = clocks[command.clock] as Clock;
      clock.leader = new Score(stages, clock, command);
    },
    DefineScore: ({ clock, score }) => scoreOn(clock).define(score),
    GoTo: (command) => scoreOn(command.clock).goTo(command),

    LoadClip: ({ request, source, clip }) => library.loadClip(request, source, clip),
    Evict: ({ source }) => library.evict(source),
    Unload: ({ source }) => voices.unload(source),
    CreateBus: ({ source, channels }) => library.createBus(source, channels),
    ConnectStreams({ streamThread }) {
      feeds.streamThread = workspace.connect(streamThread);
    },
    OpenQueueGroup: ({ group, settings }) => library.openQueueGroup(group, settings),
    CreateQueue({ group, source }) {
      const queue = queueGroups.get(group)?.createQueue(source);
      if (queue) library.hold(source, queue);
    },
    CloseQueueGroup: ({ group }) => library.closeQueueGroup(group),

    FeedSamples: ({ feed, samples }) => feeds.find(feed)?.take(samples),
    FeedEnd: ({ feed, failed }) => feeds.find(feed)?.end(failed),
    FeedLoopEnd(end) {
      const feed = feeds.find(end.feed);
      if (feed) feed.foundEnd = end.frame;
    },
    Warn: ({ warning }) => workspace.warn(warning),

    QueueSamples: ({ group, queue, samples }) => queueGroups.get(group)?.write(queue, samples),
    EndQueue: ({ group, queue }) => queueGroups.get(group)?.queues.get(queue)?.feed?.end(),
    PlaceQueue(place) {
      const slot = queueGroups.get(place.group)?.queues.get(place.queue)?.reader ?? NONE;
      if (slot !== NONE) placements.setPosition(slot, place);
    },
    AlignQueue: ({ group, queue, leader }) => queueGroups.get(group)?.align(queue, leader),
    FollowBlocks({ group }) {
      const queues = queueGroups.get(group);
      if (queues) queues.isFollowed = true;
    },

    OpenSampleTap({ tap, chain, replay }) {
      const opened = taps.openSamples(tap, chain);
      const rows = replay && graph.submixes[chain]?.rows;
      if (rows) opened.feed(rows.address, graph.channels, Float64Array.of(workspace.now[0] - FRAMES));
      if (!chainExists(chain)) taps.close(tap);
    },
    OpenEnvelopeTap({ tap, chain, attack, release, intervalBlocks }) {
      if (chainExists(chain)) taps.openEnvelope(tap, chain, attack, release, intervalBlocks);
      else Report.TapClosed.add(workspace.reports).tap = tap;
    },
    OpenPipeTap: ({ tap, submix, reader }) =>
      taps.openPipe(tap, submix, graph.submixes[submix]?.rows.address ?? 0, reader),
    GateTap: ({ tap, passing, framesAgo }) => taps.gate(tap, passing, framesAgo),
    CloseTap: ({ tap }) => taps.close(tap),

    Suspend({ suspended }) {
      stages.suspending = suspended;
      // After a resume that no block has followed, there is no fade whose end would report it.
      if (stages.isStill) Report.Suspended.add(workspace.reports);
    },
    Close() {
      stages.closing = true;
    },
  };
}
