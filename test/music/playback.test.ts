import { describe, expect, test } from "vitest";
import { bankMixer, failureOf, flat as flatFile, wavOf } from "../banks/support.ts";
import { rowsOf } from "../soak/leaks.ts";
import { CLICK_LIMIT, maxDifference, RATE, sine, worstSecondDifference } from "../support/signals.ts";
import { BAR, BEAT, scoreMixer, stepsOf } from "./support.ts";

const rising = [
  {
    by: "danger",
    target: "volume",
    points: [
      [0, 0],
      [1, 1],
    ],
  },
];

describe("a stem", () => {
  test.each([false, true])("that is silent is virtual, and comes back in place (streamed: %s)", async (stream) => {
    const { mixer, flat, play, until } = await scoreMixer();
    const danger = mixer.createParameter({ name: "danger" });
    const samples = sine(100, 4);
    const brass = await mixer.load(wavOf(samples), { stream });
    play({ segments: { a: { bars: 8, stems: [await flat(0, 8 * BAR), { sound: brass, curves: rising }] } } });
    await until(3 * BAR);
    expect(mixer.stats.voices).toBe(1);
    danger.set(1);
    const heard = await until(5 * BAR);
    expect([
      mixer.stats.voices,
      maxDifference(heard.subarray(3 * BAR + 2400), samples.subarray(3 * BAR + 2400, 5 * BAR)),
    ]).toEqual([2, 0]);
    expect(worstSecondDifference(heard)).toBeLessThan(CLICK_LIMIT);
  });

  test.each([false, true])("that follows on the bar has changed when that comes (streamed: %s)", async (stream) => {
    const { mixer, play, until } = await scoreMixer();
    const danger = mixer.createParameter({ name: "danger" });
    const sound = await mixer.load(flatFile(1, 4 * BAR), { stream });
    play({ segments: { a: { bars: 4, stems: [{ sound, curves: rising, on: "bar" }] } } });
    for (const [value, beat] of [
      [1, 1],
      [0.5, 9],
      [0, 13],
    ])
      danger.set(value, { at: (beat * BEAT) / RATE });
    const heard = await until(5 * BAR);
    const round = (bar) => [heard[bar * BAR - 1000], heard[bar * BAR]];
    expect([1, 2, 3, 4].map(round)).toEqual([
      [0, 1],
      [1, 1],
      [1, 0.5],
      [0.5, 0],
    ]);
  });
});

describe("the score and its clock", () => {
  test("stay one through slow motion and pauses of their class", async () => {
    const { mixer, load, play, until } = await scoreMixer();
    const world = mixer.createSoundClass();
    const clicks = new Float32Array(22050);
    for (let beat = 0; beat < 4; beat++) clicks[Math.round((beat * 22050) / 4)] = 1;
    const music = play({ segments: { a: { bars: 1, stems: [await load(clicks, 44100)] } } }, { class: world });
    const beats = [];
    music.clock.onBeat(({ beat, time }) => (beats[beat] = Math.round(time * RATE)));
    world.pitch.to(0.4, { at: 0.3, seconds: 0.2 });
    world.pause({ at: 1.01 });
    world.resume({ at: 1.52 });
    world.pitch.set(1.5, { at: 2.03 });
    world.pitch.set(1, { at: 2.44 });
    const heard = await until(4 * RATE);
    const isPeak = (sample, i) => sample > 0.35 && sample >= heard[i + 1] && !(sample <= heard[i - 1]);
    const peaks = [...heard.keys()].filter((i) => isPeak(heard[i], i));
    // The pitches and the pause leave 3.03 s of the score.
    expect([peaks.length, beats.length]).toEqual([25, 25]);
    for (const [beat, frame] of beats.entries()) expect(Math.abs(frame - peaks[beat])).toBeLessThanOrEqual(2);
  });

  test("time any call, by beats and by markers", async () => {
    const { mixer, flat, segment, play, until } = await scoreMixer();
    const music = play({ segments: { a: await segment(0, 2, { markers: { hit: 5.5 } }) } }, { pitch: 0.5 });
    const markers = [];
    music.onMarker(({ name, time }) => markers.push([name, time * RATE]));
    await until(1280);
    mixer.play(await flat(1, 100), { at: music.clock.nextBar() });
    mixer.play(await flat(2, 100), { at: music.marker("hit") });
    expect(stepsOf(await until(4 * BAR))).toEqual([
      [2 * BAR, 1],
      [2 * BAR + 100, 0],
      [11 * BEAT, 2],
      [11 * BEAT + 100, 0],
    ]);
    expect(markers).toEqual([["hit", 11 * BEAT]]);
    expect(() => music.clock.setTempo(90)).toThrow("belongs to a piece of music");
  });

  test("go on from a position that was saved as JSON", async () => {
    const { mixer, ramp, segment, until } = await scoreMixer();
    const segments = { a: await segment(1, 1, { next: "b" }), b: { bars: 2, stems: [await ramp(100, 2 * BAR)] } };
    const theme = mixer.createMusic({ tempo: 480, start: "a", segments });
    const music = mixer.playMusic(theme);
    await until(BAR + 2.5 * BEAT);
    const position = JSON.parse(JSON.stringify(music.position));
    music.stop();
    await until(128 * 400);
    mixer.playMusic(theme, { position });
    expect([position, (await until(4 * BAR))[128 * 400 + BEAT]]).toEqual([{ segment: "b", beat: 2.5 }, 103.5]);
  });
});

describe("stingers", () => {
  test("are quantised, and never pile up", async () => {
    const { flat, segment, play, until } = await scoreMixer();
    const [hit, other] = [await flat(10, 2 * BAR), await flat(100, BEAT)];
    const music = play({ segments: { a: await segment(1) } });
    await until(1280);
    const voices = [music.stinger(other, { on: "bar" }), music.stinger(other), music.stinger(hit)];
    await until(2 * BEAT);
    voices.push(music.stinger(other, { on: "bar" }));
    expect(stepsOf(await until(2 * BAR))).toEqual([
      [0, 1],
      [BEAT, 11],
      [BAR, 101],
      [BAR + BEAT, 1],
    ]);
    expect(await Promise.all(voices.map(({ ended }) => ended))).toEqual(["stopped", "stopped", "stolen", "finished"]);
  });

  test("duck the score for as long as they sound", async () => {
    const { flat, segment, play, until } = await scoreMixer();
    const music = play({ segments: { a: await segment(1) } });
    await until(1280);
    music.stinger(await flat(10), { on: "bar", duck: 0.25 });
    const heard = await until(3 * BAR);
    expect([BAR - 1, 1.5 * BAR, 3 * BAR - 1].map((frame) => heard[frame])).toEqual([1, 10.25, 1]);
  });
});

test("music that has ended leaves nothing behind", async () => {
  const { mixer, flat, segment, until } = await scoreMixer();
  const [theme, hit] = [mixer.createMusic({ segments: { a: await segment(1) } }), await flat(1)];
  const before = rowsOf(mixer);
  const ends = [(music) => music.stop(), (music) => music.stop({ on: "beat" }), () => mixer.masterClass.stop()];
  for (const [i, end] of ends.entries()) {
    const music = mixer.playMusic(theme);
    music.stinger(hit, { duck: 0.5 });
    await until((3 * i + 0.25) * BAR);
    end(music);
    await until(3 * (i + 1) * BAR);
    music.goTo("a");
    expect([await music.ended, await music.stinger(hit).ended, rowsOf(mixer)]).toEqual(["stopped", "stopped", before]);
  }
});

test("music ends when one of its sounds is unloaded", async () => {
  const { segment, play, until } = await scoreMixer();
  const segments = { a: await segment(1), b: await segment(2) };
  const music = play({ segments });
  await until(1280);
  segments.b.stems[0].unload();
  expect([(await until(BAR)).at(-1), await music.ended]).toEqual([0, "unloaded"]);
});

describe("music in a bank", () => {
  const files = {
    "a.wav": wavOf(Float32Array.from({ length: 2 * BAR }, (_, i) => i / BEAT)),
    "b.wav": flatFile(100, 2 * BAR),
  };
  const contents = (stems, more = {}) => ({
    sounds: { a: "a.wav", b: { file: "b.wav", lazy: true } },
    music: { theme: { tempo: 480, segments: { main: { bars: 2, stems } }, ...more } },
  });

  test("goes on from its beat when it is reloaded, waits for a lazy stem, and stops when it is unloaded", async () => {
    const { mixer, bank, write, level } = await bankMixer(files);
    const loaded = await bank(contents(["a"]));
    const music = mixer.playMusic("theme");
    await level(0.256);
    write({ "bank.json": contents([{ sound: "a", volume: 2 }]) });
    await loaded.reload();
    expect(await level(0.128)).toBeCloseTo(2 * ((0.384 * RATE - 1) / BEAT), 4);
    write({ "bank.json": contents(["a", "b"]) });
    await loaded.reload();
    expect(await level(0.128)).toBeCloseTo(100 + (0.512 * RATE - 1) / BEAT, 4);
    loaded.unload();
    expect([await level(), await music.ended]).toEqual([0, "unloaded"]);
  });

  test.each([
    [
      ["aa"],
      {},
      'music.theme.segments.main.stems[0] must be a loaded sound, or one of the names "a", "b", but got "aa". Did you mean "a"?',
    ],
    [["a"], { start: "mian" }, 'music.theme.start must be one of "main", but got "mian". Did you mean "main"?'],
    [["a"], { transitions: [{ via: "x" }] }, "music.theme.transitions[0].via must be one of"],
    [
      ["a"],
      { transitions: [{ on: "marker", marker: "x" }] },
      "music.theme.transitions[0].marker must be a marker's name",
    ],
    [["a"], { transitions: [{ on: "end", every: 2 }] }, "music.theme.transitions[0].every must be left out"],
  ])("with stems %j and %j is refused", async (stems, more, message) => {
    const { bank } = await bankMixer(files);
    expect((await failureOf(bank(contents(stems, more)))).message).toContain(message);
  });
});

test("a delegate that is given to onBeat twice is called once a beat", async () => {
  const { mixer, until } = await scoreMixer();
  const [clock, beats] = [mixer.createClock({ tempo: 480 }), []];
  const note = ({ beat }) => beats.push(beat);
  clock.onBeat(note);
  clock.onBeat(note);
  await until(1.5 * BEAT);
  expect(beats).toEqual([0, 1]);
});
