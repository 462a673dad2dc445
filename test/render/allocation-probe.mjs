// Records the commands of a busy game, replays them to a render session over shared memory, and prints how many bytes
// each stretch of the replay allocated. It runs on the built package, in a process of its own.
import { getHeapSpaceStatistics } from "node:v8";
import { receiveMessageOnPort } from "node:worker_threads";
import { createOfflineMixer } from "tutti-audio";
import { compressor, defineEffect, delay, filter } from "tutti-audio/effects";
import { oscillator } from "tutti-audio/sources";
import { RenderSession } from "../../dist/platform/render-session.js";
import { BatchWriter } from "../../dist/protocol/batch.js";
import { registry } from "../../dist/protocol/definitions.js";
import { createPipeEnds, Pipe } from "../../dist/protocol/pipe.js";
import { Renderer } from "../../dist/render/renderer.js";

const STRETCHES = 20;
const TICKS = 500;
const TICK_BLOCKS = 4;

let kept = new Float32Array(0);
const planted = defineEffect({
  name: "planted",
  params: { on: { default: 0, min: 0, max: 1 } },
  create: () => ({
    process(block, frames, { on }) {
      if (on > 0) kept = block[0].subarray(0, frames);
    },
    reset: () => kept.fill(0),
  }),
});

async function record() {
  // The batches that came before each block.
  const blocks = [[]];
  const { apply, render } = Renderer.prototype;
  Renderer.prototype.render = function () {
    blocks.push([]);
    return render.call(this);
  };
  Renderer.prototype.apply = function (batch) {
    const copy = new BatchWriter();
    Object.assign(copy, batch.snapshot());
    blocks.at(-1).push(copy);
    apply.call(this, batch);
  };
  const mixer = await createOfflineMixer({ maxVoices: 12 });
  await mixer.addModule(planted);
  const samples = Float32Array.from({ length: 3000 }, (_, i) => Math.sin(i * i) / 4);
  const load = (numberOfChannels) =>
    mixer.load({ sampleRate: 44100, length: 3000, numberOfChannels, getChannelData: () => samples });
  const [mono, stereo] = [await load(1), await load(2)];
  const submix = mixer.createSubmix({ effects: [compressor({ sidechain: "eq" }), planted()] });
  const bus = mixer.createBus();
  const group = mixer.createGroup({ limit: 2, rule: "quietest" });
  const clock = mixer.createClock({ tempo: 1900 });
  const lfo = mixer.createLfo({ frequency: 47 });
  const attenuation = mixer.createAttenuation({
    maxDistance: 9,
    lowpass: [
      [0, 9000],
      [9, 500],
    ],
  });
  mixer.createSoundClass({ name: "speech" });
  mixer.createSoundClass({ name: "world", reverb: 0.2 });
  mixer.createMix({ classes: { world: { volume: 0.5 } }, whilePlaying: "speech" });
  mixer.createZone({ position: { x: 0, y: 0, z: 0 }, radius: 3, muffle: true });
  for (const x of [-8, -4, 0, 4]) {
    mixer.createRoom({ position: { x, y: 0, z: 0 }, size: { x: 4, y: 4, z: 6 }, material: x < 0 ? "wood" : "carpet" });
  }
  const doors = [-6, -2, 2, 6].map((x) =>
    mixer.createPortal({ position: { x, y: 0, z: 0 }, size: { x: 0.2, y: 2, z: 1 } }),
  );
  mixer.setOcclusion((_from, to) => to.x > 0);
  mixer.master.onEnvelope(() => {});
  mixer.play(bus, { pan: 0.3, submix });

  const storm = mixer.createParameter({ name: "storm", glide: 0.02 });
  const surface = mixer.createParameter({ name: "surface", values: ["grass", "stone"] });
  const curve = (by, target, from, to) => ({
    by,
    target,
    points: [
      [0, from],
      [3, to],
    ],
  });
  const follows = [
    curve("storm", "lowpass", 400, 9000),
    curve("distance", "volume", 1, 0.5),
    curve("speed", "pitch", 1, 1.2),
    curve("age", "volume", 0.5, 1),
  ];
  mixer.createSubmix({ name: "weather", sends: [{ to: submix }], curves: [curve("storm", "volume", 0.5, 1)] });
  mixer.createMix({ submixes: { weather: { volume: 0.5 } }, curves: [curve("storm", "weight", 0, 1)] });
  const hero = mixer.createEmitter({ position: { x: 1, y: 0, z: 0 } });
  const sounds = [
    { sound: mono, value: "grass" },
    { sound: stereo, value: "stone" },
  ];
  const step = mixer.createCue({ mode: "switch", by: surface, sounds, fade: 0.02 });
  const scatter = { mode: "scatter", interval: [0.03, 0.06], distance: [1, 3], pitch: [0.9, 1.1] };
  const lasting = { submix: "weather", priority: 1, curves: follows };
  hero.play(step, { ...lasting, loop: true });
  hero.play(mixer.createCue({ ...scatter, sounds: [mono, { sound: step, delay: [0, 0.01] }] }), lasting);
  mixer.play(mixer.createCue({ sounds: [mono], end: stereo }), lasting);

  const loops = [];
  for (let tick = 0; tick < STRETCHES * TICKS; tick++) {
    const x = Math.sin(tick * 1.7);
    const position = { x: 10 * x, y: 1.5, z: Math.cos(tick) };
    const kinds = [
      () =>
        mixer.play(mono, {
          pitch: 1.1 + x / 3,
          lowpass: 3000 + 999 * x,
          position,
          attenuation,
          class: "world",
          submix,
        }),
      () =>
        mixer.play(stereo, {
          at: mixer.time + 0.011,
          highpass: 80.5,
          pan: x,
          fade: 0.02,
          sends: [{ to: bus, pre: true }],
        }),
      () => mixer.play(mono, { group, volume: 0.6 + x / 2, at: clock.nextBeat(), class: "speech", submix: "eq" }),
      () =>
        mixer.play(mono, {
          effects: [filter({ frequency: 900 + x }), delay({ time: 0.01, maxTime: 0.02, feedback: 0, pingPong: true })],
        }),
      () =>
        mixer
          .play(oscillator({ frequency: 300 + x }), { resampler: "linear", pitch: 0.9 })
          .stop({ at: mixer.time + 0.05 }),
      () =>
        loops.push(mixer.play(mono, { loop: true, position, velocity: position, attenuation, sends: [{ to: bus }] })),
    ];
    kinds[tick % kinds.length]();
    const [oldest, paused, swept, newest] = loops.length > 7 ? loops.slice(0, 4) : [];
    if (tick % 6 === 5) loops.at(-1).volume.modulate(lfo, { depth: 0.2 });
    if (oldest) {
      loops.shift().stop({ fade: 0.03 });
      paused.pause();
      paused.resume({ at: mixer.time + 0.02 });
      swept.lowpass.to(700 + x, { seconds: 0.05 });
      swept.seek(0.01);
      newest.pitch.set(1.5 + x / 2);
    }
    for (const voice of loops) voice.setPosition({ ...position, z: loops.indexOf(voice) });
    mixer.listener.setPosition({ x: x + 5 * Math.sin(tick / 40), y: 0, z: 0 });
    if (tick % 5 === 0) doors[tick % 4].open.to(x > 0 ? 1 : 0, { seconds: 0.05 });
    hero.setPosition(position);
    hero.setVelocity(position);
    storm.set(Math.abs(x));
    if (tick % 9 === 0) hero.parameters.get(surface).set(x > 0 ? "grass" : "stone");
    if (tick % 4 === 0) hero.parameters.get(storm).set(x * x);
    if (tick % 8 === 2) hero.parameters.get(storm).reset();
    if (tick % 12 === 0) hero.play(step, { curves: follows, parameters: { storm: x } });
    submix.effects.get(compressor).thresholdDb.set(-20 + x);
    if (tick === (STRETCHES - 1) * TICKS) submix.effects.get(planted).on.set(1);
    await mixer.render((TICK_BLOCKS * 128) / 48000);
  }
  Object.assign(Renderer.prototype, { apply, render });
  return { blocks, config: mixer.core.link.host.config };
}

const { blocks, config } = await record();
const pollPort = (port) => receiveMessageOnPort(port)?.message;
const [near, far] = createPipeEnds({ forth: 2 ** 14, back: 2 ** 14 });
const game = new Pipe(near, pollPort);
const session = new RenderSession({ config, pollPort });
session.renderer.adopt(registry());
session.connectGame(far);
const ignore = () => {};

function replay(stretch) {
  const length = TICKS * TICK_BLOCKS;
  for (let block = stretch * length; block < (stretch + 1) * length; block++) {
    for (let i = 0; i < blocks[block].length; i++) game.send(blocks[block][i]);
    session.poll();
    session.renderer.render();
    session.ship();
    game.poll(ignore);
  }
}

const youngBytes = () => getHeapSpaceStatistics().find((space) => space.space_name === "new_space").space_used_size;

function bytesAllocatedBy(work) {
  globalThis.gc();
  const start = youngBytes();
  work();
  return youngBytes() - start;
}

const stretches = Array.from(
  { length: STRETCHES },
  (_, i) => bytesAllocatedBy(() => replay(i)) - bytesAllocatedBy(ignore),
);
console.log(JSON.stringify({ planted: stretches.pop(), stretches }));
game.close();
