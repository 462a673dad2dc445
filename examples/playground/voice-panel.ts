import { type Mixer, toDb, type Voice, type VoiceInfo } from "tutti-audio";
import { byId, element } from "../shared/dom.ts";

const ROWS = 5;

function rowFor({ voice, virtual, volume }: VoiceInfo, name: string): HTMLElement {
  const kind = voice.state === "paused" ? "paused" : virtual ? "virtual" : "real";
  const cells = [
    name,
    voice.occlusion.value > 0.5 ? `${kind}, occluded` : kind,
    volume > 0 ? `${toDb(volume).toFixed(0)} dB` : "silent",
  ];
  return element("tr", { className: kind }, ...cells.map((text) => element("td", {}, text)));
}

/** Shows the mixer's figures and its loudest voices. A voice with no name is one of the crowd. */
export function showVoices(mixer: Mixer, voices: readonly VoiceInfo[], names: ReadonlyMap<Voice, string>): void {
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
  const loudest = voices.toSorted((a, b) => b.volume - a.volume).slice(0, ROWS);
  byId("voices").replaceChildren(...loudest.map((info) => rowFor(info, names.get(info.voice) ?? "Cricket")));
}
