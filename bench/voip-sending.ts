// What echo cancellation, noise suppression, automatic gain and speech detection do to real recordings.
import { available } from "../test/support/requirements.ts";
import { RATE } from "../test/support/signals.ts";
import { type EchoScene, playEchoScene, playerFrom, TROUBLE_AT } from "../test/voip/send/echo-scene.ts";
import { atLevel, between, joined, recording, sentences } from "../test/voip/send/recordings.ts";
import { openRig } from "../test/voip/send/rig.ts";
import * as scenes from "../test/voip/send/speech-scene.ts";
import { printHeading, printTable } from "./support/report.ts";

const { levelOf, NOISE_DELAY, ONLY_ECHO, ONLY_GAIN, ONLY_NOISE } = scenes;

/** Each is measured from its given second until the 14th. */
const ECHOES: [string, EchoScene, number][] = [
  ["Speech from a desk", {}, 4],
  ["With noise suppression and gain", { options: { processing: true } }, 4],
  ["300 ms late", { delay: 0.3 }, 4],
  ["Drift of +125 ppm", { drift: 125 }, 4],
  ["Drift of -125 ppm", { drift: -125 }, 4],
  ["Reference in bursts of 100 ms", { referenceBurst: 0.1 }, 4],
  ["After 0.5 s of late reference", { trouble: ["late reference", 0.5] }, TROUBLE_AT + 1],
  ["Speech from across the room", { loudspeaker: "across" }, 4],
  ["Music", { game: "music" }, 4],
];

async function measureEcho(): Promise<void> {
  const rows = [["Echo", "Removed, dB", "Sent as speech"]];
  for (const [name, scene, from] of ECHOES) {
    const { removedDb, rig } = await playEchoScene(scene);
    const sent = rig.packets.filter(({ position }) => position >= from * RATE).length;
    rows.push([name, removedDb(from).toFixed(0), `${((2 * sent) / (14 - from)).toFixed(0)}%`]);
  }
  printTable(rows);
}

async function measureDoubleTalk(): Promise<void> {
  const rows = [["Player over an echo at -28 dB", "Level lost, dB", "Packets, of those with no echo"]];
  for (const levelDb of [-22, -32]) {
    const near = playerFrom(7, levelDb);
    const { rig, output } = await playEchoScene({ near });
    const alone = await openRig({ processing: ONLY_ECHO });
    alone.capture(between(near, 6, 14));
    const lostDb = levelOf(between(near, 7, 14)) - levelOf(between(output, 7));
    rows.push([
      `${levelDb} dB`,
      lostDb.toFixed(1),
      `${((100 * rig.packets.length) / alone.packets.length).toFixed(0)}%`,
    ]);
  }
  printTable(rows);
}

async function measureHeadset(): Promise<void> {
  const scene = { game: "music", loudspeaker: "headset", near: playerFrom(0, -26), seconds: 10 } as const;
  const { removedDb } = await playEchoScene(scene);
  const packetsWith = async (processing) => (await playEchoScene({ ...scene, options: { processing } })).rig.packets;
  const share = (await packetsWith(true)).length / (await packetsWith({ echoCancellation: false })).length;
  const lostDb = Array.from({ length: 9 }, (_, second) => removedDb(second, second + 1).toFixed(1));
  printTable([
    ["Music in a headset", "Speech lost in each second, dB", "Packets, of those with no canceller"],
    ["Talking from the start", lostDb.join(" "), `${(100 * share).toFixed(0)}%`],
  ]);
}

async function measureNoise(): Promise<void> {
  const rows = [["Noise at -40 dB", "Removed in pauses, dB", "Speech lost, dB", "False starts"]];
  for (const [name, make] of Object.entries(scenes.NOISES)) {
    const { removedDb, speechLostDb, falseStarts } = await scenes.speakOverNoise(sentences()[2], make());
    rows.push([name, removedDb.toFixed(0), speechLostDb.toFixed(1), `${falseStarts.length}`]);
  }
  printTable(rows);
}

async function measureGain(): Promise<void> {
  const rows = [["Talker, dB", "Level in each second, dB"]];
  for (const levelDb of [-50, -44, -34, -12]) {
    const { gains } = await scenes.gainBySecond(atLevel(sentences()[0], levelDb));
    rows.push([`${levelDb}`, gains.map((gain) => (levelDb + gain).toFixed(0)).join(" ")]);
  }
  printTable(rows);
}

async function measureDetection(): Promise<void> {
  const others = ["speech-female-flatland.wav", "speech-male-greeting.wav", "speech-male-librispeech.ogg"];
  const utterances = [...sentences(), ...others.map((name) => recording(`scene/${name}`))];
  const rows = [["Detection at -34 dB", "Loud blocks", "Lost", "In the first or last 200 ms"]];
  for (const [name, options, delay] of [
    ["No processing", {}, 0],
    ["No processing, no pre-roll", { preRoll: 0 }, 0],
    ["Noise suppression", { processing: ONLY_NOISE }, NOISE_DELAY],
  ] as const) {
    const results = [];
    for (const utterance of utterances) results.push(await scenes.sendSentence(utterance, -34, options, delay));
    rows.push([name, ...["loud", "lost", "lostAtEnds"].map((key) => `${results.reduce((sum, r) => sum + r[key], 0)}`)]);
  }
  printTable(rows);
}

async function measureCost(): Promise<void> {
  const speech = joined(...sentences().slice(0, 2));
  const rows = [["With Opus", "Milliseconds for 20 ms"]];
  for (const [name, processing] of Object.entries({ none: false, ONLY_GAIN, ONLY_ECHO, ONLY_NOISE, all: true })) {
    const { sender, capture } = await openRig({ transmit: "open", processing });
    const times = [];
    for (let at = 0; at + 960 <= speech.length; at += 960) {
      const start = performance.now();
      sender.reference(speech.subarray(at, at + 960), RATE);
      capture(speech.subarray(at, at + 960));
      times.push(performance.now() - start);
    }
    // The lower quartile, which other work on the machine hardly moves.
    const time = times.sort((a, b) => a - b)[times.length >> 2];
    rows.push([name.toLowerCase().replace("_", " "), time.toFixed(1)]);
  }
  printTable(rows);
}

if (available("shared", "ffmpeg")) {
  printHeading("Sending speech");
  for (const measure of [
    measureEcho,
    measureDoubleTalk,
    measureHeadset,
    measureNoise,
    measureGain,
    measureDetection,
    measureCost,
  ]) {
    await measure();
  }
}
