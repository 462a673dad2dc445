import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { bankMixer } from "../banks/support.ts";
import { correlation, decayTime, energy, octaveBand, skip } from "../effects/support.ts";
import { point } from "../support/mixing.ts";
import { decibels, maxDifference, peak, RATE } from "../support/signals.ts";
import { DRY, flatly, roomMixer, rowOfRooms } from "./support.ts";

const eyring = (volume: number, surface: number, absorption: number) =>
  (0.161 * volume) / (-surface * Math.log(1 - absorption));
const ofBox = ({ x, y, z }) => [x * y * z, 2 * (x * y + y * z + z * x)] as const;
const NEAR = point(0.5, 0, -0.5);

/** The decay of each band, from the tail of a click. Its two channels are averaged, since one band has few modes. */
async function decaysOf(rig, seconds: number, position = NEAR) {
  const channels = await rig.response(position, 1.2 * seconds + 0.3);
  return [125, 1000, 4000].map((hertz) => {
    const [left, right] = channels.map((samples) =>
      decayTime(octaveBand(skip(samples, 0.005), hertz, rig.mixer.sampleRate), rig.mixer.sampleRate),
    );
    return (left + right) / 2;
  });
}

function expectWithin(share: number, measured: number[], expected: number[]) {
  for (const [i, value] of expected.entries())
    expect(Math.abs(measured[i] / value - 1), `${measured} for ${expected}`).toBeLessThan(share);
}

describe("a room's decay", () => {
  test.each([
    ["a stone hall", point(10, 4, 16), "stone", [0.03, 0.05, 0.08]],
    ["a furnished room", point(5, 2.6, 6), "furnished", [0.2, 0.25, 0.32]],
    ["a wooden barn", point(12, 6, 20), "wood", [0.15, 0.08, 0.1]],
    ["a tiled bathroom", point(2, 2.4, 3), "tile", [0.02, 0.03, 0.04]],
    ["a carpeted cinema", point(20, 8, 30), "carpet", [0.08, 0.35, 0.65]],
    ["a glass corridor", point(2, 3, 30), "glass", [0.18, 0.04, 0.05]],
    ["a room of one's own material", point(8, 3, 8), flatly(0.12), [0.12, 0.12, 0.12]],
  ])("in %s is within 15 per cent of Eyring's, in each band", async (_, size, material, absorption) => {
    const rig = await roomMixer();
    rig.mixer.createRoom({ position: point(), size, material, reflections: 0 });
    const expected = absorption.map((share) => eyring(...ofBox(size), share));
    expectWithin(0.15, await decaysOf(rig, Math.max(...expected)), expected);
  });

  test.each([{ sampleRate: 22050 }, { sampleRate: 96000 }, { simd: false }])("holds with %j", async (options) => {
    const rig = await roomMixer(options);
    rig.mixer.createRoom({ position: point(), size: point(8, 3, 8), material: "wood" });
    expectWithin(
      0.15,
      await decaysOf(rig, 2),
      [0.15, 0.08, 0.1].map((share) => eyring(...ofBox(point(8, 3, 8)), share)),
    );
  });

  test("weighs the floor and the ceiling, and takes joined boxes as one space", async () => {
    const rig = await roomMixer();
    const boxes = [{ position: point(-4, 0, 4), size: point(4, 3, 12) }];
    rig.mixer.createRoom({
      position: point(),
      size: point(12, 3, 4),
      boxes,
      material: flatly(0.05),
      floor: flatly(0.3),
      ceiling: flatly(0.1),
    });
    const [floor, walls] = [80, 48 * 3];
    const surface = 2 * floor + walls;
    const expected = eyring(3 * floor, surface, (0.4 * floor + 0.05 * walls) / surface);
    expectWithin(0.1, (await decaysOf(rig, 1)).slice(1), [expected, expected]);
  });

  test("is shorter while a wide door is open", async () => {
    const rig = await roomMixer();
    rig.mixer.outside.configure({ reverb: false });
    rig.mixer.createRoom({ position: point(), size: point(6, 3, 6), material: flatly(0.05) });
    const door = rig.mixer.createPortal({ position: point(3), size: point(0.2, 2.5, 4) });
    const open = (await decaysOf(rig, 2.5))[1];
    door.open.set(0);
    expectWithin(
      0.1,
      [open, (await decaysOf(rig, 2.5))[1]],
      [eyring(108, 144, (0.05 * 134 + 10) / 144), eyring(108, 144, 0.05)],
    );
  });

  test("is the designer's, if there is one", async () => {
    const rig = await roomMixer();
    rig.mixer.createRoom({ position: point(), size: point(4, 3, 4), reverb: { decay: 2.5 } });
    expectWithin(0.1, [(await decaysOf(rig, 3))[1]], [2.5]);
  });
});

describe("a room's reverberation", () => {
  const tailOf = (channels) => channels.map((samples) => skip(samples, 0.15));

  test.each([2, 6])("is all round on %i speakers, and has a ninth of the power that theory gives", async (channels) => {
    const { mixer, response } = await roomMixer({ channels });
    mixer.createRoom({ position: point(), size: point(10, 4, 16), material: flatly(0.15), reflections: 0 });
    const heard = (await response(point(1), 2))
      .filter((_, channel) => channel !== 3)
      .map((samples) => octaveBand(samples, 1000));
    const tails = heard.map((samples) => skip(samples, 0.012));
    const energies = tails.map(energy);
    expect(decibels(Math.max(...energies) / Math.min(...energies)) / 2).toBeLessThan(1.5);
    expect(Math.abs(correlation(tails[0], tails[1]))).toBeLessThan(0.2);
    const [all, late] = [heard.map(energy), energies].map((each) => each.reduce((a, b) => a + b));
    const theory = (16 * Math.PI * 0.85) / (528 * 0.15);
    expect(Math.abs(decibels(late / (all - late) / (theory / 9)) / 2)).toBeLessThan(1.5);
  });

  test("is heard from the mouth of a cave, with the cave's decay", async () => {
    const { mixer, response } = await roomMixer();
    mixer.outside.configure({ reverb: false });
    mixer.createRoom({ position: point(15), size: point(10, 5, 20), material: flatly(0.06) });
    mixer.createPortal({ position: point(10), size: point(1, 3, 2) });
    const [left, right] = tailOf(await response(point(15, 0, 8), 4));
    expect(decibels(energy(right) / energy(left)) / 2).toBeGreaterThan(15);
    expectWithin(0.15, [decayTime(octaveBand(right, 1000))], [eyring(1000, 700, (0.06 * 694 + 6) / 700)]);
  });

  test("excites the next room, which rings on by itself", async () => {
    const { mixer, response } = await roomMixer();
    const { rooms } = rowOfRooms(mixer, 2, { material: flatly(0.4) });
    rooms[0].configure({ reverb: { decay: 3 } });
    // It can't be seen from the door, and is only heard through its room's reverberation.
    const place = point(3.01, 0, 2.9);
    const ringing = async () => decayTime(octaveBand(skip((await response(place, 4))[0], 0.4), 1000));
    expectWithin(0.15, [await ringing()], [3]);
    const tail = async () => energy(skip((await response(place, 4))[0], 0.4));
    const withBoth = await tail();
    rooms[1].configure({ reverb: false });
    expect(withBoth / (await tail())).toBeGreaterThan(1.3);
  });

  test("follows the volume of the voice's submix, and plays in the room's", async () => {
    const { mixer, response } = await roomMixer();
    const sfx = mixer.createSubmix({ name: "sfx" });
    const [room] = rowOfRooms(mixer, 1).rooms;
    const tail = async () => energy(skip((await response(NEAR, 1.6, { submix: sfx }))[0], 0.05));
    const full = await tail();
    sfx.volume.set(0.5);
    expect((await tail()) / full).toBeCloseTo(0.25, 2);
    room.configure({ submix: sfx });
    expect((await tail()) / full).toBeCloseTo(0.25, 2);
    room.configure({ submix: mixer.createSubmix({ volume: 0 }) });
    expect((await tail()) / full).toBeLessThan(1e-6);
  });

  test("is rendered for the few rooms that are heard most, wherever the listener goes", async () => {
    const { mixer, hiss, render, response } = await roomMixer();
    rowOfRooms(mixer, 40, { material: "wood" });
    for (let i = 0; i < 40; i++) mixer.play(hiss, { position: point(6 * i, 0, 2), loop: true, volume: 1e-3 });
    await render(0.5);
    const { memory } = mixer.stats;
    for (const room of [5, 10, 20, 30]) {
      mixer.listener.setPosition(point(6 * room));
      await render(0.5);
      expect(energy(skip((await response(point(6 * room + 1), 0.4))[0], 0.2))).toBeGreaterThan(1e-3);
    }
    expect(mixer.stats.memory).toBeLessThan(2 * memory);
  });

  test("dies away in any house, however wide its doors and hard its walls", async () => {
    const room = fc.record({
      depth: fc.integer({ min: 2, max: 12 }),
      absorption: fc.constantFrom(0.04, 0.1, 0.5),
      volume: fc.constantFrom(1, 4),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(room, { minLength: 2, maxLength: 4 }), async (house) => {
        const { mixer, response } = await roomMixer();
        for (const [i, { depth, absorption, volume }] of house.entries()) {
          mixer.createRoom({
            position: point(3 * i),
            size: point(3, 3, depth),
            material: flatly(absorption),
            reverb: { volume },
          });
          mixer.createPortal({ position: point(3 * i + 1.5), size: point(0.1, 3, 2) });
        }
        const [left] = await response(NEAR, 6);
        expect(peak(skip(left, 5.5))).toBeLessThan(1e-5);
      }),
      { seed: 21, numRuns: 10 },
    );
  });
});

describe("the outside", () => {
  test("is as it was until there is a room, and again once there is none", async () => {
    const { mixer, response } = await roomMixer();
    const before = await response(point(30), 2);
    const room = mixer.createRoom({ position: point(0, 0, 500), size: point(4, 3, 4) });
    const [, outdoors] = await response(point(30), 2);
    expect(energy(skip(before[1], 0.05))).toBe(0);
    expectWithin(0.25, [decayTime(octaveBand(skip(outdoors, 0.05), 500))], [1.3]);
    room.remove();
    expect(maxDifference((await response(point(30), 2))[1], before[1])).toBeLessThan(1e-7);
  });

  test("takes the treble by distance, as air does", async () => {
    const { mixer, gainsOf } = await roomMixer();
    mixer.createRoom({ position: point(0, 0, 500), size: point(4, 3, 4) });
    mixer.outside.configure({ reverb: false });
    // ISO 9613-1 gives 0.22 dB a metre at 12 kHz, at 20 °C and 50%.
    const loss = async (metres) => -decibels((await gainsOf("treble", point(metres))).all * metres);
    expect(Math.abs((await loss(14)) - 0.22 * 14)).toBeLessThan(1);
    expect(await loss(50)).toBeGreaterThan(9);
    expect((await gainsOf("bass", point(50))).all).toBeCloseTo(1 / 50, 4);
    mixer.outside.configure({ airAbsorption: 0 });
    expect(await loss(50)).toBeCloseTo(0, 1);
  });
});

describe("early reflections", () => {
  const peaksOf = (samples: Float32Array) => [...samples.keys()].filter((i) => Math.abs(samples[i]) > 0.01);
  /** In frames after the direct sound, for a box round the origin. */
  function imageDelays(size, voice, listener) {
    const away = (place) => Math.hypot(place.x - listener.x, place.y - listener.y, place.z - listener.z);
    const images = ["x", "y", "z"].flatMap((axis) =>
      [-1, 1].map((side) => ({ ...voice, [axis]: side * size[axis] - voice[axis] })),
    );
    return images.map((image) => ((away(image) - away(voice)) * RATE) / 343).sort((a, b) => a - b);
  }
  const [VOICE, LISTENER] = [point(0.3, 0.4, -2), point(-0.4, -0.2, 1.1)];

  test.each([
    ["a corridor", point(2, 3, 24)],
    ["a hall", point(14, 7, 20)],
  ])("come within a frame of the image sources of %s, turned or not", async (_, size) => {
    for (const turn of [(p) => p, ({ x, y, z }) => point(0.6 * x - 0.8 * z, y, 0.8 * x + 0.6 * z)]) {
      const { mixer, response } = await roomMixer({ channels: 1 });
      mixer.createRoom({
        position: point(),
        size,
        orientation: turn(point(0, 0, -1)),
        material: flatly(0.1),
        reverb: false,
      });
      mixer.listener.setPosition(turn(LISTENER));
      const [heard] = await response(turn(VOICE), 0.2);
      const [direct, ...echoes] = peaksOf(heard);
      expect(echoes.map((frame) => frame - direct)).toEqual(
        imageDelays(size, VOICE, LISTENER).map((delay) => expect.closeTo(delay, -0.3)),
      );
      const metres = 3.234 + (343 * (echoes[0] - direct)) / RATE;
      expect(heard[echoes[0]]).toBeCloseTo((0.5 * Math.sqrt(0.9)) / metres, 3);
    }
  });

  test("come from their walls, and not from an open door", async () => {
    const { mixer, response } = await roomMixer();
    mixer.createRoom({ position: point(-2), size: point(8, 100, 100), material: flatly(0.1), reverb: false });
    mixer.outside.configure({ reverb: false, airAbsorption: 0 });
    const echoes = async () =>
      (await response(point(0, 0, -0.5), 0.1)).map((samples) =>
        peaksOf(samples)
          .map((frame, _, [direct]) => frame - direct)
          .slice(1),
      );
    const [[far], [near]] = await echoes();
    expect(far).toBeGreaterThan(near);
    const door = mixer.createPortal({ position: point(2), size: point(0.2, 2, 1) });
    expect((await echoes()).flat()).toEqual([far]);
    door.open.set(0);
    expect((await echoes())[1]).toEqual([near]);
  });

  test("follow a voice that has moved, and go to the loudest of many", async () => {
    const { mixer, load, render } = await roomMixer({ channels: 1 });
    const size = point(14, 7, 20);
    mixer.createRoom({ position: point(), size, material: flatly(0.1), reverb: false });
    mixer.listener.setPosition(LISTENER);
    const silence = await load(new Float32Array(1000));
    for (let i = 0; i < 30; i++) mixer.play(silence, { position: point(1), loop: true, volume: 0.1 });
    const late = new Float32Array(RATE + 10).fill(1, RATE, RATE + 1);
    const voice = mixer.play(await load(late), { position: point(5, 2, 5), volume: 1e-3 });
    await render(0.1);
    voice.volume.set(1);
    voice.setPosition(VOICE);
    const [direct, ...echoes] = peaksOf((await render(1.2))[0]);
    expect(echoes.map((frame) => frame - direct)).toEqual(
      imageDelays(size, VOICE, LISTENER).map((delay) => expect.closeTo(delay, -0.3)),
    );
  });
});

test("a bank's rooms and portals are those of code, and reload under a playing voice", async () => {
  const rooms = {
    den: { position: point(), size: point(6, 3, 6), ...DRY, material: flatly(0.2, 0), submix: "world" },
    outside: { reverb: false, airAbsorption: 0 },
  };
  const door = { position: point(3), size: point(0.2, 2, 1), transmission: 0.25 };
  const contents = { sounds: { one: "one.wav" }, portals: { door }, rooms, submixes: { world: {} } };
  const { mixer, bank, write, level } = await bankMixer();
  const loaded = await bank(contents);
  const voice = mixer.play(
    await mixer.load({
      sampleRate: RATE,
      length: 9,
      numberOfChannels: 1,
      getChannelData: () => new Float32Array(9).fill(1),
    }),
    { position: point(5), loop: true },
  );
  expect(await level()).toBeCloseTo(1 / 5, 4);
  mixer.portal("door").open.set(0);
  expect(await level()).toBeCloseTo(0.25 / 5, 4);
  write({ "bank.json": { ...contents, portals: { door: { ...door, transmission: 0.5 } } } });
  await loaded.reload();
  expect(await level()).toBeCloseTo(0.5 / 5, 4);
  loaded.unload();
  expect([await level(), voice.state]).toEqual([expect.closeTo(1 / 5, 4), "playing"]);
  await expect(
    bank({ rooms: { cave: { position: point(), size: point(1, 1, 1), material: "rock" } } }),
  ).rejects.toThrow("rooms.cave.material");
});
