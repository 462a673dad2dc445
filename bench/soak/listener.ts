import { createOfflineMixer, type Vector } from "tutti-audio";
import { printGoal, printHeading } from "../support/report.ts";
import { age, type Subject } from "./ageing.ts";
import { toneOf } from "./tone.ts";

const EMITTERS = 16;
const REAL_VOICES = 4;
/** In metres. */
const RADIUS = 20;

const onCircle = (angle: number, radius: number): Vector => ({
  x: radius * Math.cos(angle),
  y: 0,
  z: radius * Math.sin(angle),
});

/** The listener goes round inside a ring of emitters, which become real and virtual in turn. */
async function open(): Promise<Subject> {
  const mixer = await createOfflineMixer({ maxVoices: REAL_VOICES, limiter: false });
  const hum = await mixer.load(toneOf(4400));
  for (let i = 0; i < EMITTERS; i++) {
    mixer.play(hum, { loop: true, position: onCircle((2 * Math.PI * i) / EMITTERS, RADIUS + 2) });
  }
  mixer.createZone({ position: onCircle(0, RADIUS), radius: 5, reverb: { volume: 0.5 } });
  let moves = 0;
  let place = onCircle(0, RADIUS);
  return {
    async work(count) {
      for (const end = moves + count; moves < end; moves++) {
        place = onCircle(moves / 500, RADIUS);
        mixer.listener.setPosition(place);
        mixer.listener.setOrientation(onCircle(moves / 100, 1));
        // A block for each move, since moves within one would merge.
        await mixer.render(128 / mixer.sampleRate);
      }
    },
    async check() {
      await mixer.render(0.5);
      const { voices } = await mixer.inspect();
      const errors = voices.map(({ volume, position = place }) =>
        Math.abs(volume * Math.hypot(position.x - place.x, position.z - place.z) - 1),
      );
      const worst = Math.max(...errors);
      const allPlay = voices.length === EMITTERS && mixer.stats.voices === REAL_VOICES;
      printGoal(
        "Each volume is still the inverse of its distance",
        allPlay && worst < 1e-5,
        `within ${worst.toExponential(0)}`,
      );
    },
    close: () => mixer.close(),
  };
}

printHeading(`soak: a million moves of the listener, among ${EMITTERS} emitters.`);
await age("move", open);
