import type { SpeechLibraries } from "./libraries.ts";
import type { SendSettings } from "./options.ts";

export interface SentPacket {
  /** Counts the packets sent, from 0. It doesn't wrap. */
  sequence: number;
  /** Of the first sample, at 48 kHz. It keeps counting through pauses, and doesn't wrap. */
  position: number;
  /** Of a talk spurt. */
  first: boolean;
  last: boolean;
  /** The RMS level from 0 to 1, or the level that is fed from outside. */
  amplitude: number;
  /** The receiver may keep it. */
  opus: Uint8Array;
}

/** What a sender needs of its thread. The callbacks are called from within the sender's methods. */
export interface SenderHost {
  libraries: SpeechLibraries;
  onPacket(packet: SentPacket): void;
  /** Once for each change. It starts as false. */
  onSpeaking(speaking: boolean): void;
  /**
   * Every 10 ms of processed audio, mono at 48 kHz, for loopback and local recording. `sending` is whether the gate is
   * open. The array is used again.
   */
  onAudio?(samples: Float32Array, sending: boolean): void;
  onWarning(message: string): void;
}

/** Turns one microphone into packets. It has no timer: its clock is the audio that it is given. */
export interface Sender {
  /** The smoothed RMS level of the processed audio from 0 to 1, whether or not it is sent; or the level that is fed. */
  readonly level: number;
  readonly speaking: boolean;
  /** Whether a talk spurt is under way. */
  readonly sending: boolean;
  /** Takes effect at once, but for a step whose library must load first. Resolves when those run or have warned. */
  configure(settings: SendSettings): Promise<void>;
  /** The push-to-talk key. */
  setPushed(pushed: boolean): void;
  /** A level from 0 to 1 that stands in for the microphone's until `undefined` is fed. */
  feedLevel(level: number | undefined): void;
  /** One array for each channel, of any length. The format may differ from one call to the next. */
  capture(channels: readonly Float32Array[], sampleRate: number): void;
  /** So many seconds of capture were lost. */
  skip(seconds: number): void;
  /** The mixer's output in mono, as it is rendered. */
  reference(samples: Float32Array, sampleRate: number): void;
  /** The capture has stopped: sends what is held back, and ends the talk spurt. It may start again. */
  flush(): void;
  /** Flushes, and frees the encoder. */
  close(): void;
}
