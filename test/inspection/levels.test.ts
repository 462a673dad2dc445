import { chorus, compressor, delay, distortion, eq, filter, reverb } from "tutti-audio/effects";
import { noise as noiseSource, oscillator } from "tutti-audio/sources";
import { expect, test } from "vitest";
import { DRY, rowOfRooms } from "../rooms/support.ts";
import { point } from "../support/mixing.ts";
import { sized } from "../support/requirements.ts";
import { noise, RATE, sine } from "../support/signals.ts";
import { hissMixer, levelOf } from "./support.ts";

const WINDOW = 4096 / RATE;

/** Plays one voice, in a scene that has whatever `features` name. */
async function playScene({ mixer, load }, seed, features) {
  const draws = noise(1000, { seed }).subarray(8).values();
  const between = (low, high) => low + (high - low) * (draws.next().value + 0.5);
  const pick = (...choices) => choices[Math.floor(between(0, choices.length))];
  const hertz = (low, high) => low * (high / low) ** between(0, 1);
  const has = (feature) => features.includes(feature);
  const maybe = (feature, make) => (has(feature) && pick(true, true, false) ? make() : undefined);
  const effects = () =>
    maybe("effects", () => [
      pick(
        filter({ frequency: hertz(500, 8000) }),
        eq({ lowDb: between(-9, 9), highDb: between(-9, 9) }),
        compressor({ thresholdDb: -30 }),
        distortion(),
        ...(has("echoes") ? [delay({ time: 0.05 }), chorus(), reverb({ preset: "room" })] : []),
      ),
    ]);

  const [classes, submixes] = [[mixer.masterClass], [mixer.master]];
  for (let i = 0; i < 3; i++) {
    const [name, volume] = [`part ${i}`, () => between(0.4, 1.3)];
    classes.push(
      mixer.createSoundClass({
        name,
        parent: pick(...classes),
        volume: volume(),
        lowpass: pick(undefined, hertz(800, 16000)),
      }),
    );
    const sends = maybe("sends", () => [{ to: mixer.master, volume: between(0, 1) }]);
    submixes.push(mixer.createSubmix({ name, parent: pick(...submixes), volume: volume(), effects: effects(), sends }));
  }
  mixer
    .createMix({
      classes: { "part 0": { volume: between(0.2, 1), lowpass: hertz(1000, 16000) } },
      submixes: { "part 1": { volume: between(0.2, 1) } },
      weight: between(0, 1),
      fadeIn: 0.05,
    })
    .push();
  if (has("binaural")) await mixer.setSpatializer("binaural");
  const place = () => point(between(-2.5, has("rooms") ? 14 : 8), between(-1, 1), between(-2.5, 2.5));
  if (has("room"))
    mixer.createRoom({ position: point(3), size: point(14, 4, 8), material: pick("furnished", "wood", "carpet") });
  if (has("rooms")) {
    const { doors } = rowOfRooms(mixer, 3, has("reverberation") ? {} : DRY);
    for (const door of doors) door.open.set(pick(1, 1, 0, between(0, 1)));
  }
  maybe("space", () =>
    mixer.createZone({
      position: place(),
      radius: 3,
      blend: 2,
      muffle: { lowpass: hertz(500, 4000), volume: between(0.2, 1) },
    }),
  );
  const cone = { type: "cone", innerDegrees: 60, outerDegrees: 240, outerVolume: between(0.1, 0.6) };
  const placing = has("space")
    ? {
        position: place(),
        orientation: point(between(-1, 1), 0, between(-1, 1)),
        occlusion: pick(0, between(0, 1)),
        attenuation: {
          curve: pick("inverse", "linear", "natural"),
          maxDistance: 80,
          shape: pick(undefined, cone, { type: "sphere", radius: 2 }),
          lowpass: pick(undefined, [
            [1, 16000],
            [20, 1000],
          ]),
          stereoWidth: pick(0, 2),
          reverb: maybe("reverb", () => [
            [0, 0.1],
            [20, 0.6],
          ]),
        },
      }
    : { pan: between(-1, 1) };

  const hiss = (own) => noise(RATE / 2, { seed: seed + own });
  const tone = () => sine(2 * Math.round(hertz(100, 1500)), 0.5);
  const source = await pick(
    () => load(hiss(0), pick(RATE, 44100)),
    () => load([hiss(0), hiss(1000)]),
    () => noiseSource(),
    ...(has("tones")
      ? [
          () => load(tone()),
          () => load([tone(), tone()]),
          () => oscillator({ waveform: "sawtooth", frequency: hertz(200, 800) }),
        ]
      : []),
  )();
  return mixer.play(source, {
    loop: true,
    volume: between(0.2, 1),
    pitch: pick(1, hertz(0.5, 2)),
    lowpass: pick(undefined, hertz(1000, 16000)),
    highpass: pick(0, hertz(50, 1000)),
    class: pick(...classes),
    submix: pick(...submixes),
    effects: effects(),
    sends: [
      maybe("sends", () => ({ to: pick(...submixes), volume: between(0, 1) })),
      maybe("reverb", () => ({ to: mixer.reverb, volume: between(0, 1) })),
    ].filter(Boolean),
    ...placing,
  });
}

test.each([
  [1, "tones sends effects"],
  [1, "tones effects echoes"],
  [1, "space reverb"],
  [1, "tones space rooms"],
  [1, "tones space binaural"],
  // A room's reverberation is estimated from its power, and colours the sound in ways that are left out.
  [2, "space room reverberation"],
  [2, "space rooms reverberation"],
])("levelDb is within %d dB of the output in random scenes with %s", async (tolerance, features) => {
  for (let seed = 1; seed <= sized(8, 30); seed++) {
    const rig = await hissMixer({ channels: features.includes("binaural") ? 2 : [2, 2, 1, 6][seed % 4] });
    const voice = await playScene(rig, seed, features.split(" "));
    await rig.render(0.8);
    const heardDb = levelOf(await rig.render(WINDOW));
    const { levelDb } = await voice.explain();
    expect(Math.abs(levelDb - heardDb), `seed ${seed}`).toBeLessThan(tolerance);
    await rig.mixer.close();
  }
});
