// Reads what is done to one voice out of the tables that the block was rendered by. The game's side makes sentences of it.
import type { GainRamps, VoicePanning } from "../../director/panning.ts";
import { NO_STRIP } from "../../director/strips.ts";
import { GAIN_AIM, GAIN_WORDS } from "../../kernels/layout.ts";
import { FIRST_VOICE_CHAIN, MASTER, NONE } from "../../protocol/commands.ts";
import type { Feed, GainCode, LayerFacts, Step, SubmixFacts } from "../../protocol/inspection.ts";
import { Law } from "../../protocol/modulation.ts";
import { ClassColumn, SubmixColumn, Table, VoiceColumn } from "../../protocol/params.ts";
import { Clip } from "../../sources/clip.ts";
import { type Attenuation, Spatial } from "../../spatial/attenuation.ts";
import { BASS_BEND } from "../../spatial/rooms/routes.ts";
import type { Stages } from "../stages.ts";
import { VoiceState } from "../voices.ts";

/** A sound is searched for any sample in no more than so many runs of frames. */
const MOST_PROBES = 509;
const PROBE_FRAMES = 64;

/** A parameter's own value, and then what each of its modulations made of it: as a factor, or for a cutoff as the result. */
function stepsOf(
  { tables, modulations }: Stages,
  code: GainCode,
  table: number,
  row: number,
  column: number,
  isCutoff = false,
): Step[] {
  const own = tables[table].values[row * tables[table].columns + column];
  const acts = modulations.actingOn(table, row, column).filter(({ before, after }) => before !== after);
  // What is added to nothing is no factor.
  const from = isCutoff ? acts.length - 1 : acts.findLastIndex(({ before }) => before === 0);
  const modulated = acts.slice(Math.max(0, from)).map(({ signal, law, before, after }): Step => {
    const value = isCutoff || before === 0 ? after : after / before;
    return { code: law === Law.Gate ? "switch" : "modulator", value, table, row, signal };
  });
  return from >= 0 ? modulated : [{ code, value: own, table, row }, ...modulated];
}

function effectsOn({ rack, workspace }: Stages, chain: number, table: number, row: number): Step[] {
  const steps: Step[] = [];
  for (let slot = rack.chains[chain]?.first; slot; slot = slot.next) {
    const [whole, same] = slot.gains;
    // A mono submix takes the mean of a stereo effect's sides, which halves the power of what is new in them.
    const isFolded = table === Table.Submix && (slot.instance?.width ?? 0) > workspace.config.channels;
    const value = isFolded ? Math.hypot(whole, same) * Math.SQRT1_2 : whole;
    if (slot.isOn) steps.push({ code: "effect", value, table, row, effect: slot.name, same });
  }
  return steps;
}

function hindrancesOf({ voices }: Stages, slot: number): LayerFacts["hindrances"] {
  const { state, transport, ranker, playheads, isActive, director } = voices;
  const source = voices.sources[slot]?.source;
  const isDelayed = transport.delay[slot] > 0;
  const isVirtual = isActive[slot] === 1 && !director.strips.isReal[slot];
  const isRead = isActive[slot] === 1 && !isVirtual;
  const lacksAudio = source?.isStarved?.(slot) ?? source?.secondsAhead?.(slot) === 0;
  const found = {
    scheduled: state[slot] === VoiceState.Waiting,
    missed: ranker.runsUnheard[slot] === 1,
    paused: transport.isPaused(slot),
    delayed: isDelayed,
    loading: source instanceof Clip && !source.filled,
    starved: !isDelayed && (playheads.isDry[slot] === 1 || (isRead && lacksAudio)),
    "out-of-earshot": isVirtual && ranker.isOutOfEarshot[slot] === 1 && !ranker.runsUnheard[slot],
    virtual: isVirtual && !ranker.isOutOfEarshot[slot] && !ranker.isResting[slot] && !ranker.closedGates[slot],
  };
  return (Object.keys(found) as (keyof typeof found)[]).filter((code) => found[code]);
}

/** What rooms leave of the `gain` that a voice would have in the open, after `locate`. */
function roomSteps({ director: { placements }, portals }: Stages, slot: number, gain: number): Step[] {
  const paths = placements.arrivals && placements.pathsOf(slot);
  if (!paths) return [];
  const routes = paths.routesTo(placements.listener);
  const room = paths.roomOf(slot);
  const [way] = paths.ways;
  const wall: Step = {
    code: "wall",
    value: gain,
    table: Table.Room,
    row: (room.boxes.length > 0 ? room : routes.room).id,
  };
  if (paths.wayCount === 0) {
    const shut = room.portals.find(
      (each) => portals.values[each.id] === 0 && routes.audibility[each.beyond(room).id] > 0,
    );
    return [shut ? { code: "portal", value: gain, table: Table.Portal, row: shut.id } : wall];
  }
  let narrowest = routes.portal[way.route].id;
  for (let route = way.route; route !== NONE; route = routes.before[route]) {
    if (portals.values[routes.portal[route].id] < portals.values[narrowest]) narrowest = routes.portal[route].id;
  }
  const path: Step = { code: "path", value: gain, table: Table.Portal, row: routes.portal[routes.exit[way.route]].id };
  if (portals.values[narrowest] === 1) return [way.bass >= paths.throughWalls ? path : wall];
  const bend = Math.max(gain, 1 / (1 + BASS_BEND * way.detour));
  return [
    { code: "portal", value: gain / bend, table: Table.Portal, row: narrowest },
    { ...path, value: bend },
  ];
}

/** Adds the gains and cutoffs of a voice's place. Returns its spatial values. */
function addPlace(stages: Stages, slot: number, steps: Step[], highpasses: Step[], lowpasses: Step[]): Float64Array {
  const { placements } = stages.director;
  const attenuation = placements.attenuations[slot] as Attenuation;
  const cutoffAt = (depth: number): number => (stages.workspace.config.sampleRate / 2) * Math.exp(-depth);
  const open = placements.measureGain(slot).slice();
  const withCone = open[Spatial.Gain];
  attenuation.applyGain(open);
  const zones: Step[] = [];
  placements.zones.onMuffle = ({ id: row }, value, depth) => {
    zones.push({ code: "zone", value, table: Table.Modulator, row });
    lowpasses.push({ code: "zone", value: cutoffAt(depth), table: Table.Modulator, row });
  };
  const spatial = placements.locate(slot).slice();
  placements.zones.onMuffle = undefined;
  const rest =
    (placements.arrivals ? spatial[Spatial.Gain] / spatial[Spatial.Muffling] : withCone) / open[Spatial.Gain];
  const left = Number.isFinite(rest) ? rest : 1;
  steps.push({ code: "attenuation", value: open[Spatial.Gain] }, ...zones);
  steps.push(...(placements.arrivals ? roomSteps(stages, slot, left) : [{ code: "cone" as const, value: left }]));
  lowpasses.push({
    code: attenuation.settings.lowpass ? "attenuation" : "air",
    value: cutoffAt(spatial[Spatial.LowpassDepth]),
  });
  highpasses.push({ code: "attenuation", value: spatial[Spatial.Highpass] });
  return spatial;
}

function submixFacts(stages: Stages, feeds: readonly Feed[]): Map<number, SubmixFacts> {
  const { graph } = stages;
  const found = new Map<number, SubmixFacts>();
  const reached = new Set(feeds.map(({ submix }) => submix));
  for (const id of reached) {
    const { parent, sends = [] } = graph.submixes[id] ?? {};
    const steps = [
      ...effectsOn(stages, id, Table.Submix, id),
      ...stepsOf(stages, "submix-volume", Table.Submix, id, SubmixColumn.Volume),
      ...stepsOf(stages, "submix-muted", Table.Submix, id, SubmixColumn.Unmuted),
    ];
    if (id === MASTER) steps.push({ code: "limiter", value: 1 - (graph.limiter?.cut ?? 0) });
    const sent = sends.filter(({ target }) => !graph.mutesSend(id, target.id));
    const outputs = [
      ...(parent ? [{ submix: parent.id, steps: [] }] : []),
      ...sent.map((send) => ({ submix: send.target.id, steps: stepsOf(stages, "send", Table.Send, send.id, 0) })),
    ];
    found.set(id, { steps, feeds: outputs });
    for (const { submix } of outputs) reached.add(submix);
  }
  return found;
}

/** By track and speaker. There are none while it is not rendered, or its place silences it. */
function responsesOf(
  { director, workspace }: Stages,
  panning: VoicePanning,
  slot: number,
  strip: number,
): Float32Array[][] {
  const { spatializers, smoother, width } = director;
  const placeGain = smoother.targetOf(slot, Spatial.Gain);
  const gainsIn = (ramps: GainRamps, track: number, length: number): number[] =>
    Array.from(
      { length },
      (_, i) => workspace.memory.floats[ramps.address(strip, track) + i * GAIN_WORDS + GAIN_AIM] / placeGain,
    );
  return Array.from({ length: strip === NO_STRIP || placeGain === 0 ? 0 : width[slot] }, (_, track) => {
    const field = panning.isInField[strip] && spatializers.pointPanner ? panning.field : undefined;
    const decoded = field && spatializers.responseTo(gainsIn(field, track, spatializers.channels));
    return decoded ?? gainsIn(panning.speakers, track, workspace.config.channels).map((gain) => Float32Array.of(gain));
  });
}

function isSilent({ voices }: Stages, slot: number): boolean {
  const clip = voices.sources[slot]?.source;
  if (!(clip instanceof Clip) || !clip.filled) return false;
  const { samples } = clip;
  const stride = Math.max(PROBE_FRAMES, Math.ceil((samples.channels * samples.frames) / MOST_PROBES));
  for (let channel = 0; channel < samples.channels; channel++) {
    for (let frame = 0; frame < samples.frames; frame += stride) {
      if (samples.slice(channel, frame, frame + PROBE_FRAMES).some((sample) => sample !== 0)) return false;
    }
  }
  return true;
}

/** `undefined` once its source has ended. */
export function factsOf(stages: Stages, slot: number, maxVoices: number): LayerFacts | undefined {
  const { voices, director, graph, workspace, acoustics } = stages;
  const { placements, classes, strips, panning } = director;
  const { sends, outputs } = voices;
  if (!voices.sources[slot]) return undefined;
  acoustics?.update();
  voices.idle.catchUp(slot);
  const ofVoice = (code: GainCode, column: number, isCutoff = false): Step[] =>
    stepsOf(stages, code, Table.Voice, slot, column, isCutoff);
  const effects = effectsOn(stages, FIRST_VOICE_CHAIN + slot, Table.Voice, slot);
  const isWidened = director.width[slot] > voices.channels[slot];
  const steps: Step[] = [
    {
      code: "fade",
      value: voices.isActive[slot] && !voices.transport.isPaused(slot) ? voices.transport.fadeOf(slot) : 1,
    },
    ...effects,
    ...ofVoice("volume", VoiceColumn.Volume),
    { code: "cue", value: director.cueFactors[2 * slot] },
    ...stepsOf(stages, "solo", Table.Class, director.soundClass[slot], ClassColumn.Admitted),
  ];
  const [highpasses, lowpasses] = [
    ofVoice("highpass", VoiceColumn.Highpass, true),
    ofVoice("lowpass", VoiceColumn.Lowpass, true),
  ];
  for (let id = director.soundClass[slot]; id !== NONE; id = classes.parent[id]) {
    steps.push(...stepsOf(stages, "class-volume", Table.Class, id, ClassColumn.Volume));
    steps.push(...stepsOf(stages, "class-muted", Table.Class, id, ClassColumn.Unmuted));
    lowpasses.push(...stepsOf(stages, "class-lowpass", Table.Class, id, ClassColumn.Lowpass, true));
  }
  const occlusion = ofVoice("occlusion", VoiceColumn.Occlusion, true)[0].value;
  const [depth, occluded] = (placements.attenuations[slot] as Attenuation).occlusion;
  steps.push({ code: "occlusion", value: 1 + (occluded - 1) * occlusion });
  lowpasses.push({ code: "occlusion", value: (workspace.config.sampleRate / 2) * Math.exp(-depth * occlusion) });
  const spatial = placements.positional[slot] ? addPlace(stages, slot, steps, highpasses, lowpasses) : undefined;

  const own = outputs.incoming[slot];
  const feeds: Feed[] =
    own === NONE ? [] : [{ submix: own, steps: stepsOf(stages, "solo", Table.Submix, own, SubmixColumn.Admitted) }];
  for (let send = sends.first[slot]; send !== NONE; send = sends.next[send]) {
    if (sends.bus[send] || graph.mutesSend(own, sends.target[send])) continue;
    const byDistance: Step[] = sends.byDistance[send] ? [{ code: "send", value: spatial?.[Spatial.Reverb] ?? 0 }] : [];
    feeds.push({ submix: sends.target[send], steps: [...stepsOf(stages, "send", Table.Send, send, 0), ...byDistance] });
  }
  const strip = director.params.heard[slot] ? strips.of[slot] : NO_STRIP;
  const roomReverbs =
    strip === NO_STRIP || !spatial
      ? []
      : acoustics
        ? [...acoustics.reverbs.feedsOf(strip), ...acoustics.reflections.feedsOf(strip)]
        : [];
  return {
    hindrances: hindrancesOf(stages, slot),
    maxVoices,
    ...stages.history.read(slot, effects.length > 0 || isWidened),
    isWidened,
    isSoundSilent: isSilent(stages, slot),
    steps,
    highpasses,
    lowpasses,
    distance: spatial?.[Spatial.Distance],
    panning: responsesOf(stages, panning, slot, strip),
    dullPanning: panning.dull && panning.dullBlocks[strip] > 0 ? responsesOf(stages, panning.dull, slot, strip) : [],
    hasSubmix: own !== NONE,
    feeds,
    roomReverbs,
    submixes: submixFacts(stages, [...feeds, ...roomReverbs]),
  };
}
