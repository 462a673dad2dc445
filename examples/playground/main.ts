import { createMixer, type Mixer } from "tutti-audio";
import { announce, announceFailure, byId } from "../shared/dom.ts";
import { offerBinaural, offerCrowd, offerFreeze, offerRecording } from "./actions.ts";
import { Cave } from "./cave.ts";
import { EffectRack } from "./effect-rack.ts";
import { showGraph } from "./graph.ts";
import { MapView } from "./map.ts";
import { buildSubmixes, loadCrowd, startEmitters } from "./scene.ts";
import { SoundList } from "./sound-list.ts";
import { showSpectrum } from "./spectrum.ts";
import { showVoices } from "./voice-panel.ts";

const MAX_VOICES = 128;
const MILLISECONDS_BETWEEN_INSPECTIONS = 50;

function showState(mixer: Mixer): void {
  const { state, output, sampleRate } = mixer;
  byId("state").textContent = `${state} · ${output.name} · ${sampleRate / 1000} kHz`;
  // The mixer unlocks itself on any gesture, so the button only gives the user something to press.
  const hadFocus = document.activeElement === byId("unlock");
  byId("locked").hidden = state !== "locked";
  if (state === "locked") byId("unlock").focus();
  else if (hadFocus) document.querySelector<HTMLElement>(".listener")?.focus();
}

async function run(): Promise<void> {
  const mixer = await createMixer({ maxVoices: MAX_VOICES });
  mixer.on("warning", ({ message }) => announce(message));
  mixer.on("error", (error) => announceFailure("The mixer has stopped", error));
  buildSubmixes(mixer);
  const cave = new Cave(mixer);
  const map = new MapView(mixer, cave);
  const sounds = new SoundList(mixer, await startEmitters(mixer));
  showGraph((await mixer.inspect()).submixes, new EffectRack(mixer.submix("world"), cave), cave);
  showSpectrum(mixer.master);
  offerCrowd(await loadCrowd(mixer));
  offerBinaural(mixer);
  offerFreeze(mixer);
  offerRecording(mixer);

  for (const part of document.querySelectorAll("[inert]")) part.removeAttribute("inert");
  announce("Walk round the wall, and into the cave. Drop a sound file anywhere to add it.");
  mixer.on("state", () => showState(mixer));
  showState(mixer);

  // Only the picture needs this loop. The sound goes on without it.
  while (mixer.state !== "closed") {
    const { voices } = await mixer.inspect();
    map.draw(voices, ({ voice }) => sounds.names.has(voice));
    showVoices(mixer, voices, sounds.names, cave);
    await new Promise((resolve) => setTimeout(resolve, MILLISECONDS_BETWEEN_INSPECTIONS));
    await new Promise(requestAnimationFrame);
  }
}

run().catch((error) => announceFailure("The playground has stopped", error));
