import type { PlayOptions, Voice } from "../../platform/addon.ts";
import { type AudioBuffer, createAudioBuffer } from "../../platform/addon.ts";
import { VOIP_RATE } from "../codec/library.ts";
import type { Seat } from "./seat.ts";

/** A recording of a local player's own voice. */
export interface VoipRecording {
  /** Mono at 48,000 Hz. A recording stops by itself when the player leaves, and can still be fetched. */
  stop(): Promise<AudioBuffer>;
}

/** In seconds: three of a microphone's chunks, and a render burst. */
const LOOPBACK_LATENCY = 0.04;

/** Keeps the microphone open until the returned function is called. */
function holdMicrophone(seat: Seat, onLeave: () => void): () => void {
  if (seat.state === "closed") onLeave();
  else seat.tests.add(onLeave);
  void seat.checkMicrophone();
  return () => {
    seat.tests.delete(onLeave);
    void seat.checkMicrophone();
  };
}

export function startLoopback(seat: Seat, options: PlayOptions): Voice {
  const { mixer } = seat.host;
  const queue = mixer.createQueue({ sampleRate: VOIP_RATE, live: true, latency: LOOPBACK_LATENCY, maxSeconds: 0.3 });
  try {
    const voice = mixer.play(queue, options);
    const writer = queue.transferWriter();
    mixer.flush();
    seat.order({ type: "loopback", writer }, [writer.port]);
    const letGo = holdMicrophone(seat, () => queue.unload());
    void voice.ended.then(() => queue.unload()).then(letGo);
    return voice;
  } catch (thrown) {
    queue.unload();
    throw thrown;
  }
}

export function startRecording(seat: Seat): VoipRecording {
  const chunks: Float32Array[] = [];
  const keep = (samples: Float32Array): void => void chunks.push(samples);
  seat.recorders.add(keep);
  seat.order({ type: "record", on: true });
  const letGo = holdMicrophone(seat, () => {});

  async function finish(): Promise<AudioBuffer> {
    // The answer comes behind all that has been recorded.
    await seat.ask({ type: "record", on: false });
    seat.recorders.delete(keep);
    letGo();
    const frames = chunks.reduce((sum, { length }) => sum + length, 0);
    const buffer = createAudioBuffer(VOIP_RATE, 1, frames);
    let at = 0;
    for (const chunk of chunks.splice(0)) {
      buffer.getChannelData(0).set(chunk, at);
      at += chunk.length;
    }
    return buffer;
  }

  let recorded: Promise<AudioBuffer> | undefined;
  return { stop: () => (recorded ??= finish()) };
}
