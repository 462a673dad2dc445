import { describe, expect, test } from "vitest";
import { octaveBand } from "../effects/support.ts";
import { clickOf, joined, point } from "../support/mixing.ts";
import { CLICK_LIMIT, decibels, RATE, rms, sine, worstSecondDifference } from "../support/signals.ts";
import { DRY, flatly, roomMixer, rowOfRooms } from "./support.ts";

const SEALED = { ...DRY, material: flatly(0.2, 0) };
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z);
const pathsOf = async (mixer) => (await mixer.inspect()).voices[0].paths;

describe("a voice in another room", () => {
  test("that can be seen through doors sounds as it does with no walls", async () => {
    const { mixer, gainsOf } = await roomMixer();
    const place = point(13, 0.3, 0.2);
    const open = [await gainsOf("bass", place), await gainsOf("treble", place)];
    rowOfRooms(mixer, 3, SEALED);
    const seen = [await gainsOf("bass", place), await gainsOf("treble", place)];
    expect(seen.flat()).toEqual(open.flat().map((gain) => expect.closeTo(gain, 4)));
  });

  test("goes round the door's frame, and has the attenuation of that whole length", async () => {
    const { mixer, gainsOf, hiss, render } = await roomMixer();
    const { doors } = rowOfRooms(mixer, 2, SEALED);
    const [from, frame, to] = [point(4, 0, 2.8), point(3, 0, 0.5), point(2, 0, 2.8)];
    mixer.listener.setPosition(to);
    const length = distance(from, frame) + distance(frame, to);
    const reaching = (maxDistance) => gainsOf("bass", from, { attenuation: { curve: [[0, 1]], maxDistance } });
    expect((await reaching(length + 0.01)).all).toBeGreaterThan(0.3);
    expect((await reaching(length - 0.01)).all).toBe(0);
    expect((await gainsOf("bass", from)).all / (await reaching(100)).all).toBeCloseTo(1 / length, 3);
    mixer.play(hiss, { position: from, loop: true });
    await render(0.02);
    const [path] = await pathsOf(mixer);
    expect(path).toMatchObject({ portals: doors, throughWalls: false });
    expect(path.points.map((corner, i) => distance(corner, [from, frame, to][i]))).toEqual(
      Array(3).fill(expect.closeTo(0)),
    );
  });

  test("is duller and quieter the more its path bends", async () => {
    const { mixer, gainsOf } = await roomMixer();
    rowOfRooms(mixer, 2, SEALED);
    mixer.listener.setPosition(point(0, 0, 0.5));
    const levels = [];
    for (const degrees of [0, 30, 60, 85]) {
      const angle = (degrees * Math.PI) / 180;
      const place = point(3 + 2.4 * Math.cos(angle), 0, 0.5 + 2.4 * Math.sin(angle));
      levels.push([(await gainsOf("bass", place)).all, (await gainsOf("treble", place)).all]);
    }
    for (let i = 1; i < levels.length; i++) {
      expect(levels[i][0]).toBeLessThan(levels[i - 1][0]);
      expect(levels[i][1] / levels[i][0]).toBeLessThan(levels[i - 1][1] / levels[i - 1][0]);
    }
    expect(decibels(levels[3][1] / levels[0][1])).toBeLessThan(-8);
  });

  test.each(["panning", "binaural"])("out of sight is heard from its doorway, with %s", async (spatializer) => {
    const ears = async (place, arrange = () => {}) => {
      const { mixer, hiss, render } = await roomMixer();
      await mixer.setSpatializer(spatializer);
      arrange(mixer);
      // The listener faces the wall. The door is 2.5 m to the right, and the voice is behind the wall to the left.
      mixer.listener.setPosition(point(1, 0, -2.5));
      mixer.listener.setOrientation(point(1, 0, 0));
      mixer.play(hiss, { position: place, loop: true });
      const [left, right] = await render(0.2);
      const lows = [left, right].map((samples) => octaveBand(samples, 500));
      const match = (lag) => lows[0].reduce((sum, x, i) => sum + x * (lows[1][i - lag] ?? 0), 0);
      const lags = Array.from({ length: 81 }, (_, i) => i - 40);
      return {
        levelDb: decibels(rms(right) / rms(left)),
        micros: (1e6 * lags.reduce((a, b) => (match(b) > match(a) ? b : a))) / RATE,
      };
    };
    const voice = point(5, 0, -2.9);
    const [straight, atDoor] = [await ears(voice), await ears(point(3, 0, -0.5))];
    const heard = await ears(voice, (mixer) => rowOfRooms(mixer, 2, DRY));
    expect(straight.levelDb).toBeLessThan(0);
    expect(atDoor.levelDb).toBeGreaterThan(6);
    // A little less than a point there, since it is as wide as the door, and duller.
    expect(heard.levelDb / atDoor.levelDb).toSatisfy((share) => share > 0.7 && share < 1);
    expect(Math.abs(heard.micros - atDoor.micros)).toBeLessThan(100);
    if (spatializer === "binaural") expect([straight.micros < 0, heard.micros > 300]).toEqual([true, true]);
  });

  test("is as wide as its opening looks", async () => {
    const balance = async (x: number) => {
      const { mixer, gainsOf } = await roomMixer();
      rowOfRooms(mixer, 2, SEALED);
      mixer.listener.setPosition(point(x, 0, 0.5));
      const [left, right] = await gainsOf("treble", point(3.2, 0, 2.9));
      return left / right;
    };
    const [far, near] = [await balance(-2.5), await balance(2.5)];
    expect(far).toBeLessThan(0.1);
    expect(near).toBeGreaterThan(3 * far);
  });

  test("comes by two doors at once, and no louder than by one", async () => {
    const { mixer, gainsOf } = await roomMixer();
    rowOfRooms(mixer, 1, SEALED);
    mixer.createRoom({ position: point(0, 0, -6), size: point(6, 3, 6), ...SEALED });
    const doors = [-2.4, 2.4].map((x) =>
      mixer.createPortal({ position: point(x, 0, -3), size: point(1, 2, 0.2), transmission: 0 }),
    );
    const both = await gainsOf("treble", point(0, 0, -6));
    doors[0].open.set(0);
    const right = await gainsOf("treble", point(0, 0, -6));
    expect(both[0]).toBeCloseTo(both[1], 5);
    expect(right[1]).toBeGreaterThan(1.5 * right[0]);
    expect(both.all).toBeCloseTo(right.all, 3);
  });

  test("takes the long way round when the short one is shut", async () => {
    const { mixer, hiss, render } = await roomMixer();
    const { doors } = rowOfRooms(mixer, 2, DRY, { open: 0 });
    mixer.createRoom({ position: point(3, 0, 4), size: point(12, 3, 2), ...DRY });
    const [near, far] = [0, 6].map((x) => mixer.createPortal({ position: point(x, 0, 3), size: point(1, 2, 0.2) }));
    mixer.play(hiss, { position: point(6), loop: true });
    await render(0.02);
    expect((await pathsOf(mixer)).map(({ portals }) => portals).sort()).toEqual([[], [far, near]]);
    doors[0].open.set(1);
    await render(0.05);
    expect((await pathsOf(mixer))[0].portals).toEqual(doors);
  });

  test("passes a wall by its transmission, with no treble, from its true direction", async () => {
    const { mixer, gainsOf } = await roomMixer();
    const place = point(5, 0, -2);
    const open = await gainsOf("bass", place);
    mixer.createRoom({ position: point(6), size: point(6, 3, 6), ...DRY, material: flatly(0.2, 0.25) });
    expect([...(await gainsOf("bass", place))]).toEqual(open.map((gain) => expect.closeTo(0.25 * gain, 3)));
    expect(decibels((await gainsOf("treble", place)).all / (0.25 * open.all))).toBeLessThan(-27);
  });

  test("passes a shut door by its transmission", async () => {
    const { mixer, gainsOf } = await roomMixer();
    rowOfRooms(mixer, 2, SEALED, { open: 0, transmission: 0.3 });
    expect((await gainsOf("bass", point(5))).all).toBeCloseTo(0.3 / 5, 3);
    expect((await gainsOf("treble", point(5))).all).toBeLessThan(0.003);
  });

  test("is far quieter behind a house than before its open door", async () => {
    const { mixer, gainsOf } = await roomMixer();
    rowOfRooms(mixer, 1, SEALED);
    mixer.outside.configure({ reverb: false });
    mixer.createPortal({ position: point(3), size: point(0.2, 2, 1) });
    const levels = [];
    for (const x of [12, -6]) {
      mixer.listener.setPosition(point(x));
      levels.push((await gainsOf("bass", point(2))).all);
    }
    expect(decibels(levels[1] / levels[0])).toBeLessThan(-12);
  });

  test("is in the room on whose floor it stands, and in none that is far smaller than its shape", async () => {
    const { mixer, hiss, render } = await roomMixer();
    const kitchen = mixer.createRoom({ position: point(0, 1.5), size: point(4, 3, 4) });
    const attic = mixer.createRoom({ position: point(0, 4.5), size: point(8, 3, 8) });
    for (const y of [-0.01, 2.9, 3, 6]) mixer.play(hiss, { position: point(0, y), loop: true });
    for (const radius of [3, 50])
      mixer.play(hiss, { position: point(0, 1), loop: true, attenuation: { shape: { type: "sphere", radius } } });
    await render(0.02);
    const rooms = (await mixer.inspect()).voices.map(({ room }) => [kitchen, attic, mixer.outside].indexOf(room));
    expect(rooms).toEqual([0, 0, 1, 1, 0, 2]);
  });

  test("that is nested passes each wall, and is in the smallest room", async () => {
    const { mixer, gainsOf, hiss, render } = await roomMixer();
    const booth = mixer.createRoom({ position: point(10), size: point(2, 2, 2), ...DRY, material: flatly(0.2, 0.5) });
    mixer.createRoom({ position: point(10), size: point(10, 4, 10), ...DRY, material: flatly(0.2, 0.2) });
    expect((await gainsOf("bass", point(10))).all).toBeCloseTo((0.5 * 0.2) / 10, 4);
    mixer.play(hiss, { position: point(10), loop: true });
    await render(0.02);
    expect((await mixer.inspect()).voices[0].room).toBe(booth);
  });

  test("with a cone is heard as it faces the door", async () => {
    const { mixer, gainsOf } = await roomMixer();
    rowOfRooms(mixer, 2, SEALED);
    mixer.listener.setPosition(point(2, 0, 2.8));
    const attenuation = { shape: { type: "cone", innerDegrees: 40, outerDegrees: 60 } };
    const facing = async (orientation) => (await gainsOf("bass", point(4, 0, 2.8), { attenuation, orientation })).all;
    expect(await facing(point(-1, 0, -2.3))).toBeGreaterThan(0.05);
    expect(await facing(point(-1, 0, 0))).toBeCloseTo(0, 7);
  });

  test("is ranked by what arrives", async () => {
    const { mixer, hiss, render } = await roomMixer({ maxVoices: 1 });
    const { doors } = rowOfRooms(mixer, 2, DRY, { open: 0 });
    mixer.listener.setPosition(point(2));
    for (const x of [4, -2.9]) mixer.play(hiss, { position: point(x), loop: true });
    const virtual = async () => (await render(0.2)) && (await mixer.inspect()).voices.map((voice) => voice.virtual);
    expect(await virtual()).toEqual([true, false]);
    doors[0].open.set(1);
    expect(await virtual()).toEqual([false, true]);
  });

  test("is heard by the listener whom it reaches best", async () => {
    const { mixer, gainsOf } = await roomMixer();
    rowOfRooms(mixer, 2, DRY, { open: 0 });
    mixer.listener.setPosition(point(2.5));
    const other = mixer.createListener();
    other.setPosition(point(8));
    expect([...(await gainsOf("treble", point(4)))]).toEqual([expect.closeTo(1 / 4, 2), expect.closeTo(0, 3)]);
    other.remove();
    expect((await gainsOf("treble", point(4))).all).toBeLessThan(0.02);
  });

  test("ignores rooms if its attenuation says so", async () => {
    const { mixer, gainsOf } = await roomMixer();
    rowOfRooms(mixer, 2, {}, { open: 0 });
    expect((await gainsOf("treble", point(5), { attenuation: { rooms: false } })).all).toBeCloseTo(1 / 5, 3);
  });

  test("is tested for occlusion only as far as the door, and not at all through a wall", async () => {
    const { mixer, hiss, render } = await roomMixer();
    const { doors } = rowOfRooms(mixer, 2, DRY);
    const ends = [];
    mixer.setOcclusion((_from, to) => ends.push(to) > 0);
    const voice = mixer.play(hiss, { position: point(4, 0, 2.8), loop: true });
    for (let i = 0; i < 5; i++) await render(0.05);
    expect(ends.length).toBeGreaterThan(1);
    for (const end of ends) expect(distance(end, point(2.7, 0, 0.3))).toBeLessThan(0.01);
    expect(voice.occlusion.value).toBe(1);
    doors[0].open.set(0);
    for (let i = 0; i < 5; i++) await render(0.05);
    expect(voice.occlusion.value).toBe(0);
  });

  test("is muffled by a zone as well", async () => {
    const { mixer, response } = await roomMixer();
    rowOfRooms(mixer, 2);
    mixer.createZone({ position: point(6), radius: 1, muffle: { volume: 0 } });
    expect((await response(point(6), 0.3)).map(rms)).toEqual([0, 0]);
  });
});

describe("the plan", () => {
  test("takes turned rooms, joined boxes, and doors in thick walls, in any order", async () => {
    const { mixer, hiss, render, warnings } = await roomMixer();
    const turned = point(1, 0, -1);
    const door = mixer.createPortal({ position: point(5.25), size: point(0.5, 2, 1) });
    const diamond = mixer.createRoom({ position: point(0, 0, 20), size: point(2, 3, 10), orientation: turned });
    const ell = mixer.createRoom({
      position: point(),
      size: point(10, 3, 2),
      boxes: [{ position: point(-4, 0, 4), size: point(2, 3, 10) }],
    });
    const annex = mixer.createRoom({ position: point(7.5), size: point(4, 3, 4) });
    const places = [point(3, 0, 17), point(3, 0, 23), point(-4, 0, 8), point(0, 0, 4), point(5.2), point(5.3)];
    for (const position of places) mixer.play(hiss, { position, loop: true });
    await render(0.02);
    const { voices } = await mixer.inspect();
    expect(voices.map(({ room }) => room)).toEqual([diamond, mixer.outside, ell, mixer.outside, ell, annex]);
    expect([voices[5].paths[0].portals, warnings]).toEqual([[door], []]);
  });

  test("follows a portal that moves, and rooms that change and go", async () => {
    const { mixer, gainsOf } = await roomMixer();
    const { rooms, doors } = rowOfRooms(mixer, 2, SEALED);
    const treble = async () => (await gainsOf("treble", point(5))).all;
    doors[0].setPosition(point(3, 0, 2.4));
    expect(await treble()).toBeLessThan(0.08);
    doors[0].remove();
    expect(await treble()).toBe(0);
    rooms[0].configure({ size: point(12, 3, 6) });
    rooms[1].remove();
    expect(await treble()).toBeCloseTo(1 / 5, 3);
  });

  test("warns of a portal that joins nothing", async () => {
    const { mixer, render, warnings } = await roomMixer();
    rowOfRooms(mixer, 1);
    mixer.createPortal({ position: point(1), size: point(0.2, 2, 1) });
    await render(0.01);
    expect(warnings).toMatchObject([
      { code: "bad-value", message: expect.stringContaining("(1, 0, 0) has the same room") },
    ]);
  });

  test("finds the near doors of a town with hundreds", async () => {
    const { mixer, gainsOf } = await roomMixer();
    mixer.outside.configure({ reverb: false, airAbsorption: 0 });
    for (let i = 0; i < 300; i++) {
      mixer.createRoom({ position: point(10 * i, 0, -6), size: point(6, 3, 6), ...SEALED });
      mixer.createPortal({ position: point(10 * i, 0, -3), size: point(1, 2, 0.2) });
    }
    for (const x of [0, 1500, 2990]) {
      mixer.listener.setPosition(point(x));
      expect((await gainsOf("treble", point(x, 0, -5))).all).toBeCloseTo(1 / 5, 3);
    }
  });

  test.each([
    [{ position: point() }, "size must be an object"],
    [{ position: point(), size: point(1, 0, 1) }, "size must be a size with each side above 0"],
    [{ position: point(), size: point(1, 1, 1), material: "stoen" }, 'material must be one of "furnished", "stone"'],
    [{ position: point(), size: point(1, 1, 1), floor: { low: 0, mid: 2, high: 0 } }, "floor.mid"],
    [{ position: point(), size: point(1, 1, 1), reverb: { decay: 0 } }, "decay"],
    [{ position: point(), size: point(1, 1, 1), submix: "none" }, "submix must be a submix"],
    [{ position: point(), size: point(1, 1, 1), airAbsorption: 1 }, "airAbsorption must be left out"],
  ])("refuses %j", async (options, message) => {
    const { mixer } = await roomMixer();
    expect(() => mixer.createRoom(options)).toThrow(message);
  });

  test("keeps its outside", async () => {
    const { mixer } = await roomMixer();
    expect(mixer.room("outside")).toBe(mixer.outside);
    expect(() => mixer.outside.remove()).toThrow("belongs to the mixer");
    expect(() => mixer.outside.configure({ material: "stone" })).toThrow("material must be left out for the outside");
  });
});

describe("a walk through a door", () => {
  const WALKS = [
    ["to a voice in sight", point(7, 0, 0), 0, {}],
    ["to a voice round the corner", point(3.5, 0, 2.8), 0.3, {}],
    ["to a voice round the far corner", point(3.5, 0, -2.8), 0.4, {}],
    ["away from a voice", point(-1, 1, 2.5), -0.3, {}],
    ["to a voice two rooms on", point(13, 0, 2.5), 0, {}],
    ["that is half open", point(6, 0, 2), 0, { open: 0.5 }],
  ];
  const CASES = WALKS.flatMap((walk) =>
    ["furnished", "stone", "dry"].map((material) => [walk[0], material, ...walk.slice(1)]),
  );

  test.each(CASES)("%s in %s rooms has no step over 1.5 dB in 10 cm", async (_, material, place, z, portalOptions) => {
    // By the listener, and by the voice.
    for (const moves of ["listener", "voice"]) {
      const { mixer, hiss, levelDb } = await roomMixer();
      rowOfRooms(mixer, 3, material === "dry" ? DRY : { material }, portalOptions);
      const voice = mixer.play(hiss, { position: place, loop: true });
      mixer.listener.setPosition(place);
      const walker = moves === "voice" ? voice : mixer.listener;
      walker.setPosition(point(0.95, 0, z));
      await levelDb(2);
      const levels = [];
      for (let step = 0; step <= 40; step++) {
        walker.setPosition(point(0.95 + step / 10, 0, z));
        await levelDb(0.1);
        levels.push(await levelDb(0.1));
      }
      expect(Math.max(...levels.slice(1).map((level, i) => Math.abs(level - levels[i]))), moves).toBeLessThan(1.5);
    }
  });

  test.each(["panning", "binaural"])("makes no click with %s", async (spatializer) => {
    const { mixer, load, render } = await roomMixer();
    await mixer.setSpatializer(spatializer);
    rowOfRooms(mixer, 3, { material: "wood" });
    mixer.play(await load(sine(100, 1)), { position: point(4, 0, 0.9), loop: true, fade: 0.05 });
    const parts = [];
    for (let frame = 0; frame < 240; frame++) {
      mixer.listener.setPosition(point(frame / 20, 0, 0.2));
      parts.push(await render(1 / 60));
    }
    for (const ear of [0, 1])
      expect(worstSecondDifference(joined(...parts.map((part) => part[ear])))).toBeLessThan(CLICK_LIMIT);
  });
});

test.each([
  ["a door is slammed and thrown open", ({ doors }) => [() => doors[0].open.set(0), () => doors[0].open.set(1)]],
  [
    "the listener jumps",
    ({ mixer }) => [7, 1, 5, 50, 2.5].map((x) => () => mixer.listener.setPosition(point(x, 0, 1))),
  ],
  ["the voice jumps", ({ voice }) => [2, 0, 8, 2.4].map((x) => () => voice.setPosition(point(x, 1, 0)))],
  ["a door moves or goes", ({ doors }) => [() => doors[0].setPosition(point(3, 0, 2)), () => doors[0].remove()]],
  ["the rooms go", ({ rooms }) => rooms.map((room) => () => room.remove())],
  [
    "a room changes",
    ({ rooms }) =>
      [{ material: "carpet" }, { submix: "eq" }, { reverb: false }].map((changes) => () => rooms[1].configure(changes)),
  ],
  ["the spatializer changes", ({ mixer }) => ["binaural", "panning"].map((name) => () => mixer.setSpatializer(name))],
  [
    "its submix goes",
    ({ submix }) =>
      () =>
        submix.remove(),
  ],
  [
    "its submix is muted",
    ({ submix }) =>
      () =>
        submix.configure({ muted: true }),
  ],
  [
    "the voice stops",
    ({ voice }) =>
      () =>
        voice.stop(),
  ],
])("there is no click when %s", async (_, actions) => {
  for (const x of [2.5, 3.5]) {
    const click = await clickOf(({ mixer, tone }) => {
      const submix = mixer.createSubmix();
      const voice = mixer.play(tone, { position: point(3.6, 0, 0.7), submix, fade: 0.05 });
      mixer.listener.setPosition(point(x, 0, 0.9));
      return actions({ mixer, voice, submix, ...rowOfRooms(mixer, 2, { material: "wood" }) });
    });
    expect(click).toBeLessThan(CLICK_LIMIT);
  }
});
