// The toolbar.
import { encodeWav, type Mixer, type Recording, type Voice } from "tutti-audio";
import { announce, announceFailure, byId, onSwitch } from "../shared/dom.ts";

const FREEZE_MILLISECONDS = 2000;
/** Bounds the memory of a recording that is left running. */
const LONGEST_TAKE_SECONDS = 600;

export function offerBinaural(mixer: Mixer): void {
  onSwitch("binaural", (isOn) => {
    mixer.setSpatializer(isOn ? "binaural" : "panning").then(
      () => announce(isOn ? "Binaural rendering is on. Use headphones." : "Sounds are panned over the speakers."),
      (error) => announceFailure("Could not switch", error),
    );
  });
}

export function offerCrowd(startCrowd: () => Voice[]): void {
  let crowd: Voice[] = [];
  onSwitch("crowd", (isOn) => {
    for (const voice of crowd) voice.stop({ fade: 0.3 });
    crowd = isOn ? startCrowd() : [];
    announce(isOn ? "The green crickets are real, and the grey ones virtual. Walk among them." : "The crickets left.");
  });
}

export function offerFreeze(mixer: Mixer): void {
  byId("freeze").addEventListener("click", async () => {
    announce("The page is frozen. Listen.");
    // The second frame begins after the message has been painted.
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    const before = { time: mixer.time, underruns: mixer.stats.underruns };
    const end = performance.now() + FREEZE_MILLISECONDS;
    while (performance.now() < end);
    // Without shared memory the figures come by message, and the answer comes after those that were waiting.
    await mixer.inspect();
    const seconds = (mixer.time - before.time).toFixed(1);
    const underruns = mixer.stats.underruns - before.underruns;
    announce(`While the page was frozen, the mixer played ${seconds} s. Underruns: ${underruns}.`);
  });
}

export function offerRecording(mixer: Mixer): void {
  const button = byId("record");
  const link = byId<HTMLAnchorElement>("download");
  let take: Recording | undefined;

  async function offerDownload(finished: Recording): Promise<void> {
    const audio = await finished.stop();
    const wav = encodeWav(audio, { format: "int24" }) as Uint8Array<ArrayBuffer>;
    URL.revokeObjectURL(link.href);
    link.href = URL.createObjectURL(new Blob([wav], { type: "audio/wav" }));
    link.textContent = `Download ${audio.duration.toFixed(1)} s`;
    link.hidden = false;
    announce("The recording is ready to download.");
  }

  button.addEventListener("click", () => {
    if (take) offerDownload(take).catch((error) => announceFailure("Could not record", error));
    else announce("Recording the master submix.");
    take = take ? undefined : mixer.master.record({ lastSeconds: LONGEST_TAKE_SECONDS });
    link.hidden = true;
    button.textContent = take ? "Stop recording" : "Record";
    button.classList.toggle("recording", take !== undefined);
  });
}
