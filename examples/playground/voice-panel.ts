import { type Mixer, toDb, type Voice, type VoiceInfo } from "tutti-audio";
import { byId, element } from "../shared/dom.ts";
import type { Cave } from "./cave.ts";

const ROWS = 5;

/** How loud a voice is at the listener, and why. */
function hearingOf(
  { voice, virtual, volume, position }: VoiceInfo,
  cave: Cave,
): { voice: Voice; volume: number; states: string[] } {
  if (voice.state === "paused") return { voice, volume: 0, states: ["paused"] };
  const throughCave = position ? cave.volumeFrom(position) : 1;
  const states = [virtual ? "virtual" : "real"];
  if (voice.occlusion.value > 0.5) states.push("occluded");
  if (throughCave < 1) states.push("muffled");
  return { voice, volume: volume * throughCave, states };
}

/** Shows the mixer's figures and its loudest voices. A voice with no name is one of the crowd. */
export function showVoices(
  mixer: Mixer,
  voices: readonly VoiceInfo[],
  names: ReadonlyMap<Voice, string>,
  cave: Cave,
): void {
  const { stats } = mixer;
  const figures = {
    real: stats.voices,
    virtual: stats.virtualVoices,
    load: `${Math.round(100 * stats.load)}%`,
    underruns: stats.underruns,
    latency: `${Math.round(1000 * stats.latency)} ms`,
    time: `${mixer.time.toFixed(1)} s`,
  };
  for (const [id, figure] of Object.entries(figures)) byId(id).textContent = String(figure);
  const loudestFirst = voices.map((info) => hearingOf(info, cave)).sort((a, b) => b.volume - a.volume);
  const rows = loudestFirst.slice(0, ROWS).map(({ voice, volume, states }) => {
    const gain = volume > 0 ? `${Math.round(toDb(volume))} dB` : "silent";
    const cells = [names.get(voice) ?? "Cricket", states.join(", "), gain];
    return element("tr", { className: states[0] }, ...cells.map((text) => element("td", {}, text)));
  });
  byId("voices").replaceChildren(...rows);
}
