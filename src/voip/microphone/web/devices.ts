import { messageOf, settlesWithin, TuttiError } from "../../../platform/addon.ts";
import { closedEarly, noSuchDevice } from "../capture.ts";
import type { MicrophoneDevice } from "../types.ts";

/** In milliseconds. Firefox does not answer until its window has the focus again. */
const UNFOCUSED_PATIENCE = 1000;

let listing: Promise<void> | undefined;
let lastListed: MediaDeviceInfo[] = [];

async function enumerate(): Promise<void> {
  const all = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
  // Before permission, a browser lists one input with no id.
  lastListed = all.filter(({ kind, deviceId }) => kind === "audioinput" && deviceId !== "");
}

async function audioInputs(): Promise<MediaDeviceInfo[]> {
  listing ??= enumerate().finally(() => {
    listing = undefined;
  });
  await (document.hasFocus() ? listing : settlesWithin(UNFOCUSED_PATIENCE, listing));
  return lastListed;
}

/** A browser lists the default first. */
export async function listInputs(): Promise<MicrophoneDevice[]> {
  return (await audioInputs()).map(({ deviceId, label }, index) => ({
    id: deviceId,
    name: label || `Microphone ${index + 1}`,
    isDefault: index === 0,
  }));
}

/** Changes when `id` comes to mean another device, or none. Chromium's `"default"` has the group of the real one. */
export async function identify(id: string | undefined): Promise<string> {
  const found = (await audioInputs()).find(({ deviceId }) => id === undefined || deviceId === id);
  return found ? `${found.deviceId} ${found.groupId}` : "";
}

function explain(thrown: unknown, id: string | undefined): TuttiError {
  switch ((thrown as DOMException).name) {
    case "NotAllowedError":
    case "SecurityError":
      return new TuttiError(
        "permission-denied",
        `This page may not use the microphone (${messageOf(thrown)}). The player can allow it in the site's settings; ` +
          'a frame also needs allow="microphone".',
        { cause: thrown },
      );
    case "NotFoundError":
    case "OverconstrainedError":
      return noSuchDevice(id);
    default:
      return new TuttiError("device-failed", `The microphone does not open: ${messageOf(thrown)}`, { cause: thrown });
  }
}

/** Asks for a device. The player may never answer, so this ends with `signal`, and a late answer is given back. */
export function requestTrack(
  id: string | undefined,
  processing: MediaTrackConstraints,
  signal: AbortSignal,
): Promise<MediaStreamTrack> {
  return new Promise((resolve, reject) => {
    if (!navigator.mediaDevices)
      throw new TuttiError("device-failed", "Browsers offer a microphone on HTTPS and localhost only");
    const audio = {
      ...(id !== undefined && { deviceId: { exact: id } }),
      channelCount: 1,
      latency: 0.01,
      ...processing,
    };
    const abort = (): void => reject(closedEarly());
    signal.addEventListener("abort", abort);
    navigator.mediaDevices
      .getUserMedia({ audio })
      .then((stream) => {
        const [track] = stream.getAudioTracks();
        if (signal.aborted) track.stop();
        else resolve(track);
      })
      .catch((thrown: unknown) => reject(explain(thrown, id)))
      .finally(() => signal.removeEventListener("abort", abort));
  });
}
