import { createOfflineMixer } from "tutti-audio";
import { joinVoip } from "tutti-audio/voip";
import { createRelay } from "tutti-audio/voip/relay";
import { expect, onTestFinished } from "vitest";
import { audioOf, channelsOf } from "../../support/mixing.ts";
import { sharedPath } from "../../support/requirements.ts";
import { fitTone, RATE, sine } from "../../support/signals.ts";
import { matchSpeech, WHOLE } from "../../support/speech-match.ts";
import { hear, liveMixer, until } from "../node/support.ts";

/** The amplitude of a talker's tone. */
export const LOUD = 0.25;

export async function useRelay(options = {}) {
  const relay = await createRelay(options);
  onTestFinished(() => relay.close());
  return relay;
}

/** Joins on a mixer, without a microphone unless asked. `chat.heard` gathers its events. */
export async function join(relay, mixer, id: string, settings = {}, options = {}) {
  const ticket = await relay.admit(id, settings);
  const chat = await joinVoip(mixer, { ticket, microphone: false, processing: false, ...options });
  chat.heard = { talker: [], talkerLeft: [], speaking: [], state: [], warning: [], error: [] };
  const briefs = {
    speaking: ({ player, speaking }) => `${player} ${speaking}`,
    other: (event) => event.id ?? event.code ?? event,
  };
  for (const [name, events] of Object.entries(chat.heard))
    chat.on(name, (event) => events.push((briefs[name] ?? briefs.other)(event)));
  return chat;
}

/** A relay, a listener "me" on a mixer of their own, and a way to add talkers, who share another. */
export async function useRoom({ relay: relayOptions = {}, me = {}, ...options } = {}) {
  const [relay, { mixer, warnings }, { mixer: far }] = await Promise.all([
    useRelay(relayOptions),
    liveMixer(),
    liveMixer({ channels: 1 }),
  ]);
  const chat = await join(relay, mixer, "me", { channels: ["team"], ...me }, options.prepare?.(mixer) ?? options);
  /** Joins a player who sends an endless tone. */
  const hum = async (id: string, hertz: number, settings = { channels: ["team"] }, own = {}) => {
    const talker = await join(relay, far, id, { deafened: true, ...settings }, { transmit: "open", ...own });
    talker.voice = await talker.playInput(toneOf(hertz), { loop: true });
    const isHeard = settings.channels?.includes("team");
    await until(() => (isHeard ? chat.talkers.get(id)?.speaking : relay.isSpeaking(id) && chat.talkers.has(id)));
    return talker;
  };
  return { relay, mixer, far, chat, hum, warnings };
}

export const toneOf = (hertz: number, seconds = 1) => audioOf(sine(hertz, seconds, { amplitude: LOUD }));

/** The median over pieces of 20 ms, which a concealed or stretched one does not move. */
export function amplitudeOf(samples: Float32Array, hertz: number) {
  const step = RATE / 50;
  const pieces = Array.from({ length: Math.floor(samples.length / step) }, (_, i) =>
    samples.subarray(i * step, (i + 1) * step),
  );
  return pieces.map((piece) => fitTone(piece, hertz).amplitude).sort((a, b) => a - b)[pieces.length >> 1] ?? Number.NaN;
}

/** Waits until a tone has these amplitudes on a submix's channels, as shares of `LOUD`. */
export async function expectTone(mixer, hertz: number, shares: number[], submix = mixer.master) {
  const measure = async () => {
    const take = submix.record();
    await hear(mixer, 0.02);
    return channelsOf(await take.stop()).map((samples) => amplitudeOf(samples, hertz) / LOUD);
  };
  await expect.poll(measure, { timeout: 20_000, interval: 1 }).toEqual(shares.map((share) => expect.closeTo(share, 1)));
}

export const CENTRE = [Math.SQRT1_2, Math.SQRT1_2];
export const SILENT = [0, 0];

/** One of the shared readings at 48 kHz, after some silence. */
export async function readSpeech(name: string, { after = 0, seconds = undefined } = {}) {
  const mixer = await createOfflineMixer({ channels: 1, limiter: false });
  const sound = await mixer.load(sharedPath("speech", name));
  mixer.play(sound, { at: after });
  const speech = await mixer.render(after + (seconds ?? sound.duration));
  await mixer.close();
  return speech;
}

export function expectWholeSpeech(said: Float32Array, heard: Float32Array) {
  const match = matchSpeech(said, heard);
  expect(match.pieces).toBeGreaterThan(20);
  expect(match.worst, `the piece at ${match.worstAt} s`).toBeGreaterThan(WHOLE);
  expect(match.drift).toBeLessThan(0.3);
}
