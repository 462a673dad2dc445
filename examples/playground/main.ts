import { createMixer, type Mixer } from "tutti-audio";
import { showViews } from "tutti-audio/studio/views";
import { announce, announceFailure, byId } from "../shared/dom.ts";
import { offerBinaural, offerCrowd, offerFreeze, offerRecording } from "./actions.ts";
import { addCave, addDoor, addListener, addWall } from "./map.ts";
import { buildHouse, buildSubmixes, loadCrowd, startEmitters } from "./scene.ts";
import { SoundList } from "./sound-list.ts";
import { MAP } from "./world.ts";

const MAX_VOICES = 128;

function showLock({ state }: Mixer): void {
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
  addWall(mixer);
  addCave(mixer);
  addListener(mixer);
  for (const door of buildHouse(mixer)) addDoor(door);
  new SoundList(mixer, await startEmitters(mixer));
  offerCrowd(await loadCrowd(mixer));
  offerBinaural(mixer);
  offerFreeze(mixer);
  offerRecording(mixer);
  showViews(mixer, {
    status: byId("status"),
    mixer: byId("mixer"),
    voices: byId("voices"),
    map: byId("ground"),
    mapWidth: MAP.width,
  });

  byId("output").textContent = `${mixer.output.name} · ${mixer.sampleRate / 1000} kHz`;
  for (const part of document.querySelectorAll("[inert]")) part.removeAttribute("inert");
  announce("Press a door to shut it. Walk into the house, round the wall and into the cave.");
  mixer.on("state", () => showLock(mixer));
  showLock(mixer);
}

run().catch((error) => announceFailure("The playground has stopped", error));
