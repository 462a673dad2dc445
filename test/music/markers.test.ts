import { decode } from "tutti-audio";
import { describe, expect, test } from "vitest";
import { wavOf } from "../banks/support.ts";
import { audioOf, point } from "../support/mixing.ts";
import { RATE } from "../support/signals.ts";
import { markedWav, scoreMixer, stepsOf } from "./support.ts";

async function markedMixer(options = {}, stream = false) {
  const rig = await scoreMixer(options);
  const markers = { zero: 0, one: 0.25, part: { start: 0.5, end: 0.75 } };
  const sound = await rig.mixer.load(wavOf(new Float32Array(44100), 44100), { markers, stream });
  const events = [];
  function play(playOptions = {}) {
    const voice = rig.mixer.play(sound, playOptions);
    voice.onMarker(({ name, isEnd, time }) => events.push([isEnd ? `/${name}` : name, Math.round(time * RATE)]));
    return voice;
  }
  return { ...rig, sound, events, play };
}

const at = (...pairs) => pairs.map(([name, seconds]) => [name, Math.round(seconds * RATE)]);

describe("a file's markers", () => {
  const cues = [[300, Buffer.from("Café", "latin1")], [100, "Größe ♪", 50], [200], [400, "b", 10]];
  const file = markedWav(new Float32Array(1000), 10000, cues);
  const wanted = [
    { name: "Größe ♪", start: 0.01, end: 0.015 },
    { name: "2", start: 0.02 },
    { name: "Café", start: 0.03 },
    { name: "b", start: 0.04, end: 0.041 },
  ];

  test("come from a WAV file's cues and labels, in UTF-8 or a code page, however it is loaded", async () => {
    const { mixer } = await scoreMixer();
    for (const [source, options] of [
      [file],
      [file, { stream: true }],
      [file, { maxSampleRate: 5000 }],
      [await decode(file)],
    ])
      expect((await mixer.load(source, options)).markers).toEqual(wanted);
  });

  test("give way to those of the load that have their names", async () => {
    const { mixer } = await scoreMixer();
    const { markers } = await mixer.load(file, { markers: { b: 0, c: 0.05 } });
    expect(markers.map(({ name }) => name)).toEqual(["b", "Größe ♪", "2", "Café", "c"]);
  });
});

describe.each([false, true])("a voice's markers (streamed: %s)", (stream) => {
  test("are on their frames, from a scheduled start and at any pitch", async () => {
    const { play, events, until } = await markedMixer({}, stream);
    play({ at: 0.1, pitch: 1.25 });
    await until(2 * RATE);
    expect(events).toEqual(at(["zero", 0.1], ["one", 0.3], ["part", 0.5], ["/part", 0.7]));
  });

  test.each([{}, { position: point(1e6), attenuation: { maxDistance: 10, doppler: 0 } }])(
    "come in each round of a loop, with %j",
    async (place) => {
      const { mixer, play, events, until } = await markedMixer({}, stream);
      play({ loop: { start: 0.25, end: 0.75 }, ...place });
      await until(1.3 * RATE);
      expect(mixer.stats.virtualVoices).toBe("position" in place ? 1 : 0);
      const round = (from) => [
        ["one", from],
        ["part", from + 0.25],
        ["/part", from + 0.5],
      ];
      expect(events).toEqual(at(["zero", 0], ...round(0.25), ...round(0.75), ["one", 1.25]));
    },
  );

  test("are places to seek to, and wait through a pause", async () => {
    const { play, events, until } = await markedMixer({}, stream);
    const voice = play();
    await until(4800);
    voice.pause();
    await until(RATE);
    voice.seek("part");
    voice.resume({ at: 1.5 });
    await until(2 * RATE);
    expect(events).toEqual(at(["zero", 0], ["part", 1.5], ["/part", 1.75]));
    expect(() => play().seek("prat")).toThrow('Did you mean "part"?');
  });
});

test("each marker comes once under a pitch that never rests", async () => {
  const { mixer, until } = await scoreMixer();
  const markers = Object.fromEntries(Array.from({ length: 400 }, (_, i) => [`${i}`, (i * 97) / RATE]));
  const ramp = Float32Array.from({ length: 400 * 97 }, (_, i) => i / 97);
  const voice = mixer.play(await mixer.load(audioOf(ramp), { markers }), { loop: true, resampler: "linear" });
  voice.pitch.modulate(mixer.createLfo({ frequency: 9 }), { depth: 0.5 });
  const events = [];
  voice.onMarker((event) => events.push(event));
  const heard = await until(2 * RATE);
  expect(events.length).toBeGreaterThan(900);
  expect(events.map(({ name }) => +name)).toEqual(events.map((_, i) => i % 400));
  const inside = events.filter(({ name }) => +name % 399 > 0);
  for (const { name, time } of inside) expect(Math.abs(heard[Math.round(time * RATE)] - name) * 97).toBeLessThan(16);
});

test("a marker is an at, which is called off if its voice ends first", async () => {
  const { mixer, flat, play, until } = await markedMixer();
  const blip = await flat(1, 100);
  const voice = play({ pitch: 0.5 });
  for (const name of ["zero", "one"]) mixer.play(blip, { at: voice.marker(name) });
  const never = mixer.play(blip, { at: voice.marker("part") });
  voice.stop({ at: 0.75 });
  expect(stepsOf(await until(2 * RATE))).toEqual([
    [0, 1],
    [100, 0],
    [RATE / 2, 1],
    [RATE / 2 + 100, 0],
  ]);
  expect(await never.ended).toBe("stopped");
});

test("a marked region plays by its name", async () => {
  const { play, events, until } = await markedMixer();
  play({ region: "part" });
  await until(RATE);
  expect(events).toEqual(at(["part", 0], ["/part", 0.25]));
});
