// All of the example's use of voice chat in the page.
import type { Mixer } from "tutti-audio";
import { distortion } from "tutti-audio/effects";
import { type Chat, joinVoip } from "tutti-audio/voip";
import { announce, announceFailure, byId } from "../../shared/dom.ts";
import { VOICE_RANGE } from "../world.ts";
import type { Light } from "./field.ts";

/** The controls are read, never assumed: a browser restores them after Back, and they can change during the join. */
export async function joinChat(mixer: Mixer, ticket: string, signal: AbortSignal): Promise<Chat> {
  const chat = await joinVoip(mixer, {
    ticket,
    transmit: "off", // until the checkbox has been read
    channels: [], // only those nearby hear, until the radio's key is down
    keys: { radio: { channels: "all" } },
    routes: {
      "3d": { attenuation: { curve: "linear", minDistance: 2, maxDistance: VOICE_RANGE } },
      "2d": { highpass: 450, lowpass: 2800, volume: 0.5, effects: [distortion({ driveDb: 12 })], unless: ["3d"] },
    },
  });
  signal.throwIfAborted();
  announce("Walk with the arrow keys or a click. Those in the circle hear you. Click a name to mute it.");
  chat.on("error", (error) => announceFailure("You can listen, but not talk", error));
  chat.on("state", (state) => state !== "closed" && !signal.aborted && announce(`Voice chat is ${state}.`));
  follow(byId("microphone"), signal, ({ checked }) => chat.configure({ transmit: checked ? "speech" : "off" }));
  follow(byId("volume"), signal, ({ valueAsNumber }) => chat.volume.set(valueAsNumber));
  wireRadio(chat, signal);
  return chat;
}

function follow(input: HTMLInputElement, signal: AbortSignal, apply: (input: HTMLInputElement) => unknown): void {
  apply(input);
  input.addEventListener("input", () => apply(input), { signal });
}

/** It is on while it is held: by the pointer, by R, or by Space or Enter on the button. */
function wireRadio(chat: Chat, signal: AbortSignal): void {
  const radio = byId("radio");
  const useRadio = (isOn: boolean): void => {
    radio.setAttribute("aria-pressed", String(isOn));
    chat.key("radio").pushed = isOn;
  };
  const onKey = ({ type, code, target, ctrlKey, metaKey }: KeyboardEvent): void => {
    const isRadioKey = code === "KeyR" || (target === radio && (code === "Space" || code === "Enter"));
    if (isRadioKey) useRadio(type === "keydown" && !ctrlKey && !metaKey);
  };
  for (const name of ["keydown", "keyup"] as const) addEventListener(name, onKey, { signal });
  radio.addEventListener("pointerdown", () => useRadio(true), { signal });
  radio.addEventListener("blur", () => useRadio(false), { signal });
  for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, () => useRadio(false), { signal });
  signal.addEventListener("abort", () => useRadio(false));
}

/** A nameplate lights up for those who are heard, so that it gives no distant enemy away. */
export function lightOf(chat: Chat, id: string): Light {
  if (id === chat.id) {
    const heard = chat.key("radio").pushed ? "radio" : "near";
    return {
      heard: chat.speaking ? heard : "no",
      level: chat.speaking ? chat.level : 0,
      mouth: chat.mouth,
      muted: false,
    };
  }
  const talker = chat.talkers.get(id);
  const heard = talker?.routes.get("3d")?.active ? "near" : talker?.routes.get("2d")?.active ? "radio" : "no";
  return {
    heard,
    level: heard === "no" ? 0 : (talker?.level ?? 0),
    mouth: talker?.mouth,
    muted: chat.player(id).muted,
  };
}

export function figuresOf({ stats: { connection, received } }: Chat): string {
  const milliseconds = (seconds: number): string => `${Math.round(1000 * seconds)} ms`;
  const concealed = (100 * received.concealedFrames) / Math.max(1, received.decodedFrames + received.concealedFrames);
  return `Round trip ${milliseconds(connection.roundTrip)} · buffer ${milliseconds(received.bufferDepth)} · concealed ${concealed.toFixed(1)}%`;
}
