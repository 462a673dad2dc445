// All of the example's use of voice chat in the page.
import type { Mixer } from "tutti-audio";
import { distortion } from "tutti-audio/effects";
import { type Chat, joinVoip } from "tutti-audio/voip";
import { announce, announceFailure, byId, onSwitch } from "../../shared/dom.ts";
import { VOICE_RANGE } from "../world.ts";
import type { Light } from "./field.ts";

export async function joinChat(mixer: Mixer, ticket: string): Promise<Chat> {
  const chat = await joinVoip(mixer, {
    ticket,
    transmit: "speech",
    channels: [], // only those nearby hear, until the radio's key is down
    routes: {
      "3d": { attenuation: { curve: "linear", minDistance: 2, maxDistance: VOICE_RANGE } },
      "2d": { highpass: 450, lowpass: 2800, volume: 0.5, effects: [distortion({ driveDb: 12 })], unless: ["3d"] },
    },
  });
  announce("Walk with the arrow keys or a click. Those in the circle hear you. Click a name to mute it.");
  chat.on("error", (error) => announceFailure("You can listen, but not talk", error));
  chat.on("state", (state) => state !== "closed" && announce(`Voice chat is ${state}.`));
  void chat.ended.then(({ reason }) => announce(`Voice chat has ended: ${reason}.`));
  wireControls(chat);
  return chat;
}

function wireControls(chat: Chat): void {
  const radio = byId("radio");
  const volume = byId<HTMLInputElement>("volume");
  const useRadio = (isOn: boolean): void => {
    radio.setAttribute("aria-pressed", String(isOn));
    void chat.configure({ channels: isOn ? "all" : [] });
  };
  radio.addEventListener("pointerdown", () => useRadio(true));
  for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, () => useRadio(false));
  addEventListener("keydown", ({ code, repeat }) => code === "KeyR" && !repeat && useRadio(true));
  addEventListener("keyup", ({ code }) => code === "KeyR" && useRadio(false));
  onSwitch("microphone", (isOn) => void chat.configure({ transmit: isOn ? "speech" : "off" }));
  volume.addEventListener("input", () => chat.volume.set(volume.valueAsNumber));
}

/** A nameplate lights up for those who are heard, so that it gives no distant enemy away. */
export function lightOf(chat: Chat, id: string): Light {
  if (id === chat.id) {
    const heard = chat.settings.channels === "all" ? "radio" : "near";
    return { heard: chat.speaking ? heard : "no", level: chat.speaking ? chat.level : 0, muted: false };
  }
  const talker = chat.talkers.get(id);
  const heard = talker?.routes.get("3d")?.active ? "near" : talker?.routes.get("2d")?.active ? "radio" : "no";
  return { heard, level: heard === "no" ? 0 : (talker?.level ?? 0), muted: chat.player(id).muted };
}

export function figuresOf({ stats: { connection, received } }: Chat): string {
  const milliseconds = (seconds: number): string => `${Math.round(1000 * seconds)} ms`;
  const concealed = (100 * received.concealedFrames) / Math.max(1, received.decodedFrames + received.concealedFrames);
  return `Round trip ${milliseconds(connection.roundTrip)} · buffer ${milliseconds(received.bufferDepth)} · concealed ${concealed.toFixed(1)}%`;
}
