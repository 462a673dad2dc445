// Costs that must not grow with what a scene holds besides: the members of a group, and zones that are far away.
import { createOfflineMixer, type GroupOptions } from "tutti-audio";
import { loadClips, playCrowd } from "./crowd/mixer.ts";
import { crowdOf } from "./crowd/scene.ts";
import { type Result, type Runner, race, timed } from "./support/race.ts";
import { printGoal, printHeading } from "./support/report.ts";
import { channelsOf } from "./support/signals.ts";

const ROUNDS = 3;
const RULES = ["refuse", "oldest", "quietest", "farthest", "lowestPriority"] as const;

/** Plays `count` voices at once into a group that holds half of them. */
function burst(count: number, rule: GroupOptions["rule"]): Runner {
  async function lap() {
    const mixer = await createOfflineMixer({ maxVoices: 8 });
    const [clip] = await loadClips(mixer);
    const group = mixer.createGroup({ limit: count / 2, rule });
    const cost = await timed(async () => {
      for (let i = 0; i < count; i++) {
        mixer.play(clip, { group, priority: i % 100, position: { x: 1 + ((i * 617) % 1000), y: 0, z: 0 } });
      }
      return channelsOf(await mixer.render(0.05));
    });
    const playing = mixer.stats.voices + mixer.stats.virtualVoices;
    if (playing !== count / 2) throw new Error(`A group of ${count / 2} has ${playing} voices`);
    await mixer.close();
    return cost;
  }
  return { name: `${count} ${rule}`, lap, close() {} };
}

function zoneAt(index: number) {
  const position = { x: 500 + 30 * (index % 64), y: 0, z: 30 * (index >> 6) };
  return { position, radius: 2 + (index % 20), muffle: true, reverb: { decay: 2 } };
}

function makingZones(count: number): Runner {
  async function lap() {
    const mixer = await createOfflineMixer();
    await mixer.render(0.05);
    const cost = await timed(async () => {
      for (let i = 0; i < count; i++) mixer.createZone(zoneAt(i));
      return channelsOf(await mixer.render(0.01));
    });
    await mixer.close();
    return cost;
  }
  return { name: `making ${count} zones`, lap, close() {} };
}

/** 200 voices, and a listener who moves 60 times a second. */
async function amongZones(count: number): Promise<Runner> {
  const mixer = await playCrowd(crowdOf(200));
  for (let i = 0; i < count; i++) mixer.createZone(zoneAt(i));
  async function walk(): Promise<Float32Array[]> {
    for (let frame = 0; frame < 120; frame++) {
      mixer.listener.setPosition({ x: Math.sin(mixer.time), y: 0, z: 0 });
      await mixer.render(1 / 60);
    }
    return channelsOf(await mixer.render(1 / 60));
  }
  return { name: `among ${count} zones`, lap: () => timed(walk), close: () => mixer.close() };
}

async function compare(goal: string, most: number, small: Runner, large: Runner): Promise<void> {
  const results = await race([small, large], ROUNDS);
  const ratio = (results.get(large) as Result).best / (results.get(small) as Result).best;
  printGoal(`${goal}, at most ${most} times`, ratio <= most, ratio.toFixed(2));
  await Promise.all([small.close(), large.close()]);
}

printHeading("growth: CPU time of a large scene over that of a small one.");
for (const rule of RULES) {
  await compare(`16,000 plays into a "${rule}" group over 4,000`, 6, burst(4000, rule), burst(16000, rule));
}
await compare("Making 4,000 zones over 1,000", 6, makingZones(1000), makingZones(4000));
await compare("200 voices with 1,000 distant zones over none", 1.15, await amongZones(0), await amongZones(1000));
