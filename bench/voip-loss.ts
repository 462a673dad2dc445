// One Chromium speaks to another over a lossy network, by a WebRTC audio track and through a relay at the same time.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createMixer } from "tutti-audio";
import { joinVoip } from "tutti-audio/voip";
import { createRelay, type Relay } from "tutti-audio/voip/relay";
import { launchChromium, openPage, serveTutti } from "../test/support/browser.ts";
import { audioOf } from "../test/support/mixing.ts";
import { ADDRESSES, openNetwork } from "../test/support/network/namespaces.ts";
import { PULSE_PROGRAMS, startPulse } from "../test/support/pulse.ts";
import { available, sharedPath } from "../test/support/requirements.ts";
import { RATE, rms } from "../test/support/signals.ts";
import { readSpeech } from "./jitter/speech.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";

/** Until then the buffers allow for threads that have just started, and the track may have no FEC. */
const SETTLE_SECONDS = 15;
const SECONDS = 30;

/** `others` talk to the listener too, who plays them at no volume. */
const USUAL = { schemes: ["ws", "webrtc"], others: 0, loss: 0.02 };
const SCENES = [
  { ...USUAL, name: "Data channel" },
  { ...USUAL, name: "Data channel, 8 talkers", others: 7 },
  { ...USUAL, name: "WebSocket", schemes: ["ws"] },
  { ...USUAL, name: "Data channel, no loss", loss: 0 },
];
type Scene = (typeof SCENES)[number];

/** The channels of one device, which is recorded whole, so that all three share a clock. */
const [TUTTI, TRACK, MOUTH] = ["front-left", "front-right", "rear-left"];

/** In the talker's page. Neither way processes the speech. Gives the track's offer. */
async function speak(ticket: string): Promise<RTCSessionDescriptionInit> {
  const { joinVoip } = await load("/tutti/voip.js");
  await joinVoip(await start({ channels: 1 }), { ticket, processing: false, transmit: "open" });
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const peer = new RTCPeerConnection();
  Object.assign(globalThis, { peer });
  peer.addTrack((await navigator.mediaDevices.getUserMedia({ audio })).getTracks()[0]);
  await peer.setLocalDescription();
  await until(() => peer.iceGatheringState === "complete");
  return peer.localDescription.toJSON();
}

/** In the listener's page. Gives the track's answer. */
async function listen({ ticket, schemes, others, offer }): Promise<RTCSessionDescriptionInit> {
  const { joinVoip } = await load("/tutti/voip.js");
  const chat = await joinVoip(await start({ channels: 1 }), { ticket, schemes, transmit: "off" });
  for (let other = 0; other < others; other++) chat.player(`other ${other}`).volume.set(0);
  const [peer, element] = [new RTCPeerConnection(), new Audio()];
  Object.assign(globalThis, { chat, peer, element });
  await peer.setRemoteDescription(offer);
  await peer.setLocalDescription();
  element.srcObject = new MediaStream([peer.getReceivers()[0].track]);
  const devices = await navigator.mediaDevices.enumerateDevices();
  await element.setSinkId(devices.find(({ label }) => label === "track").deviceId);
  void element.play();
  await until(() => peer.iceGatheringState === "complete" && chat.stats.connection.url.startsWith(schemes.at(-1)));
  return peer.localDescription.toJSON();
}

/** In the listener's page: for Tutti and the track, the seconds waited, and the frames played, made up and dropped. */
async function count(): Promise<number[][]> {
  const { chat, peer } = globalThis;
  const own = chat.talkers.get("talker").stats;
  const track = [...(await peer.getStats()).values()].find(({ type }) => type === "inbound-rtp");
  return [
    [own.waitedSeconds, own.playedFrames, own.concealedFrames, own.skippedFrames],
    [track.jitterBufferDelay, track.jitterBufferEmittedCount, track.concealedSamples, 960 * track.packetsDiscarded],
  ];
}

/** For each second of speech, the milliseconds by which its loudness is best matched in what was heard. In rising order. */
function delaysOf(said: Float32Array, heard: Float32Array): number[] {
  const step = RATE / 1000;
  const [original, copy] = [said, heard].map((samples) =>
    Float32Array.from({ length: samples.length / step - 10 }, (_, i) =>
      rms(samples.subarray(i * step, (i + 10) * step)),
    ),
  );
  const delays: number[] = [];
  for (let at = 0; at + 2000 < original.length; at += 1000) {
    const scores = Array.from({ length: 1000 }, (_, lag) => {
      let [both, power] = [0, 1e-12];
      for (let i = at; i < at + 1000; i++) {
        both += original[i] * copy[i + lag];
        power += copy[i + lag] ** 2;
      }
      return both / Math.sqrt(power);
    });
    delays.push(scores.indexOf(Math.max(...scores)));
  }
  return delays.sort((a, b) => a - b);
}

async function startDevices(): ReturnType<typeof startPulse> {
  const pulse = await startPulse([{ name: "all", channels: 4 }]);
  const remap = (kind: string, name: string, master: string, channel: string): Promise<string> => {
    const names = [`${kind}_name=${name}`, `${kind}_properties=device.description=${name}`, `master=${master}`];
    const channels = ["channels=1", "channel_map=mono", `master_channel_map=${channel}`, "remix=no"];
    return pulse.pactl("load-module", `module-remap-${kind}`, ...names, ...channels);
  };
  for (const [name, channel] of Object.entries({ tutti: TUTTI, track: TRACK, mouth: MOUTH }))
    await remap("sink", name, "all", channel);
  await remap("source", "microphone", "all.monitor", MOUTH);
  await pulse.pactl("set-default-sink", "tutti");
  await pulse.pactl("set-default-source", "microphone");
  return pulse;
}

async function addOthers(relay: Relay, others: number, speech: Float32Array): Promise<() => Promise<void>> {
  const mixer = await createMixer({ channels: 1, output: "silent" });
  const sound = await mixer.load(audioOf(speech));
  let chat: Awaited<ReturnType<typeof joinVoip>> | undefined;
  for (let other = 0; other < others; other++) {
    const ticket = await relay.admit(`other ${other}`, { channels: ["all"], deafened: true });
    const options = { ticket, microphone: false, processing: false, transmit: "open" } as const;
    const player = await (chat ? chat.addPlayer(options) : joinVoip(mixer, options));
    chat ??= player;
    await player.playInput(sound, { loop: true });
  }
  return () => mixer.close();
}

interface Figures {
  /** In milliseconds. */
  delay: number;
  /** The percentage of the speech that was concealed or dropped. */
  missing: number;
}

const rows = [["", "delay ms", "p90", "jitter buffer ms", "concealed %", "dropped %"]];

/** Adds a row for Tutti and one for the track, and gives their figures. */
async function measure({ name, schemes, others, loss }: Scene, speech: Float32Array): Promise<Figures[]> {
  const network = openNetwork(60, loss);
  const endings: (() => unknown)[] = [network.close];
  try {
    const pulse = await startDevices();
    endings.push(pulse.stop);
    async function openOn(side: keyof typeof ADDRESSES): ReturnType<typeof openPage> {
      network.enter(side);
      const site = await serveTutti();
      const args = ["--use-fake-ui-for-media-stream", "--webrtc-ip-handling-policy=default"];
      const browser = await launchChromium({ env: pulse.env, args });
      endings.push(site.close, () => browser.close());
      return openPage(browser, site.url);
    }
    const listener = await openOn("player");
    const talker = await openOn("server");
    const relay = await createRelay({ host: ADDRESSES.server });
    endings.push(() => relay.close());
    if (others > 0) endings.push(await addOthers(relay, others, speech));
    const offer = await talker.evaluate(speak, await relay.admit("talker", { channels: ["all"], deafened: true }));
    const ticket = await relay.admit("listener", { channels: ["all"] });
    const answer = await listener.evaluate(listen, { ticket, schemes, others, offer });
    await talker.evaluate((answer) => globalThis.peer.setRemoteDescription(answer), answer);

    const format = ["--raw", "--format=float32le", `--rate=${RATE}`, "--channels=1"];
    const mouth = spawn("paplay", ["-d", "mouth", ...format], { env: pulse.env, stdio: ["pipe", "ignore", "inherit"] });
    const said = Float32Array.from({ length: (SETTLE_SECONDS + SECONDS) * RATE }, (_, i) => speech[i % speech.length]);
    const ended = once(mouth, "exit");
    mouth.stdin.end(new Uint8Array(said.buffer));
    const device = await pulse.record("all", { latencyMs: 50 });
    await device.wait(SETTLE_SECONDS);
    const before = await listener.evaluate(count);
    await ended;
    const after = await listener.evaluate(count);
    const heard = (await device.stop()).map((samples) => samples.subarray(SETTLE_SECONDS * RATE));

    return [name, "  a WebRTC track beside it"].map((title, way) => {
      const [waited, played, concealed, dropped] = after[way].map((total, i) => total - before[way][i]);
      const delays = delaysOf(heard[2], heard[way]);
      const [delay, high] = [0.5, 0.9].map((share) => delays[Math.floor(share * delays.length)]);
      const percents = [concealed, dropped].map((frames) => (100 * frames) / (SECONDS * RATE));
      const times = [delay, high, (1000 * waited) / played].map((each) => each.toFixed(0));
      rows.push([title, ...times, ...percents.map((each) => each.toFixed(2))]);
      return { delay, missing: percents[0] + percents[1] };
    });
  } finally {
    for (const end of endings.reverse()) await end();
  }
}

printHeading("A Chromium listener with 2% loss each way and a round trip of 60 ms");
if (available("shared", "chromium", "root", "ip", "paplay", ...PULSE_PROGRAMS)) {
  const speech = await readSpeech(sharedPath("speech"));
  const results: Figures[][] = [];
  for (const scene of SCENES) results.push(await measure(scene, speech));
  printTable(rows);
  const [[own, track]] = results;
  const [ratio, more] = [own.delay / track.delay, own.missing - track.missing];
  printGoal("At most 1.1 times the track's delay", ratio <= 1.1, ratio.toFixed(2));
  printGoal("At most 0.2 points more concealed or dropped", more <= 0.2, more.toFixed(2));
}
