// A house of 200 rooms and 400 portals with 2,000 emitters, 128 of them real, heard by a walking listener while doors swing.
import { createOfflineMixer, type Mixer, type Portal } from "tutti-audio";
import { loadClips } from "./crowd/mixer.ts";
import { type Runner, race, timed } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { channelsOf, whiteNoise } from "./support/signals.ts";

const [COLUMNS, ROWS, SIDE] = [20, 10, 8];
const EMITTERS = 2000;
const REAL = 128;
const FRAME_RATE = 60;
const LAP_SECONDS = 2;
const MATERIALS = ["furnished", "stone", "wood", "carpet"] as const;

/** Each room has a door to the east and one to the south, so those at two edges lead outside. */
function build(mixer: Mixer, north: number): Portal[] {
  const shifts = whiteNoise(2 * COLUMNS * ROWS, 2.5, 3);
  return Array.from({ length: COLUMNS * ROWS }, (_, i) => {
    const [x, z] = [SIDE * (i % COLUMNS), SIDE * Math.floor(i / COLUMNS) - north];
    mixer.createRoom({ position: { x, y: 1.5, z }, size: { x: SIDE, y: 3, z: SIDE }, material: MATERIALS[i % 4] });
    return [
      mixer.createPortal({
        position: { x: x + SIDE / 2, y: 1, z: z + (z === 4 * SIDE ? 0 : shifts[2 * i]) },
        size: { x: 0.2, y: 2, z: 1 },
      }),
      mixer.createPortal({
        position: { x: x + shifts[2 * i + 1], y: 1, z: z + SIDE / 2 },
        size: { x: 1, y: 2, z: 0.2 },
      }),
    ];
  }).flat();
}

async function scene(name: string, houses: number, isBinaural: boolean): Promise<Runner> {
  const mixer = await createOfflineMixer({ maxVoices: REAL });
  if (isBinaural) await mixer.setSpatializer("binaural");
  const [doors = []] = Array.from({ length: houses }, (_, house) => build(mixer, 1000 * house));
  const clips = await loadClips(mixer);
  const places = whiteNoise(2 * EMITTERS, 0.5, 7);
  for (let v = 0; v < EMITTERS; v++) {
    const position = {
      x: SIDE * (COLUMNS * (0.5 + places[2 * v]) - 0.5),
      y: 1.2,
      z: SIDE * (ROWS * (0.5 + places[2 * v + 1]) - 0.5),
    };
    mixer
      .createEmitter({ position })
      .play(clips[v % clips.length], { loop: true, pitch: 0.8 + (0.45 * v) / EMITTERS, volume: 0.2 });
  }
  let frames = 0;
  const lap = async (): Promise<Float32Array[]> => {
    const heard = [0, 1].map(() => new Float32Array(LAP_SECONDS * mixer.sampleRate));
    for (let frame = 0; frame < LAP_SECONDS * FRAME_RATE; frame++, frames++) {
      // At 3 m/s, through the doors of one row, while ten doors a second begin to swing.
      mixer.listener.setPosition({ x: 20 + ((3 * mixer.time) % 120), y: 1.6, z: 4 * SIDE });
      if (frames % 6 === 0) doors[(37 * frames + 1) % 400]?.open.to(frames % 18 === 0 ? 0 : 1, { seconds: 0.5 });
      const channels = channelsOf(await mixer.render(1 / FRAME_RATE));
      for (const [ear, samples] of channels.entries()) heard[ear].set(samples, frame * samples.length);
    }
    if (mixer.stats.voices !== REAL) throw new Error(`${name} has ${mixer.stats.voices} real voices`);
    return heard;
  };
  for (let warmUp = 0; warmUp < 4; warmUp++) await lap();
  return { name, lap: () => timed(lap), close: () => mixer.close() };
}

for (const isBinaural of [false, true]) {
  printHeading(`rooms: ${EMITTERS} emitters, ${REAL} of them real, ${isBinaural ? "binaural" : "panned"}.`);
  const runners = [
    await scene("No rooms", 0, isBinaural),
    await scene("200 rooms, 400 portals", 1, isBinaural),
    await scene("2,000 rooms, 4,000 portals", 10, isBinaural),
  ];
  const results = [...(await race(runners, 9)).values()];
  const [open, house, town] = results.map(({ best }) => best);
  const share = (nanoseconds: number): string => `${((nanoseconds * 48_000) / 1e7).toFixed(1)}%`;
  printTable([
    ["Share of a core", "best", "median"],
    ...results.map(({ best, median }, i) => [runners[i].name, share(best), share(median)]),
  ]);
  printGoal("At most twice the scene with no rooms", house <= 2 * open, `${(house / open).toFixed(2)} times`);
  printGoal("Ten times the rooms add under 20%", town < 1.2 * house, `${(100 * (town / house - 1)).toFixed(0)}%`);
  for (const runner of runners) await runner.close();
}
