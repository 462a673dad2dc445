// The names that the manual's samples take for granted. Not a .d.ts, since mistakes in one of those go unreported.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type * as tutti from "tutti-audio";
import type { Decoder } from "tutti-audio/codecs";
import type * as effects from "tutti-audio/effects";
import type * as voip from "tutti-audio/voip";
import type { PlayerSettings, Relay } from "tutti-audio/voip/relay";

/** A sound card's driver, as the page on outputs imagines one. */
interface Card {
  id: string;
  rate: number;
  channels: number;
  capacity: number;
  delay: number;
  on(event: "unplugged", listener: (reason: Error) => void): void;
  on(event: "rerouted", listener: (id: string) => void): void;
  tryWrite(samples: Float32Array): number;
  close(): void;
}

declare global {
  // What a sample would import.
  const addCodec: typeof tutti.addCodec;
  const createMixer: typeof tutti.createMixer;
  const createOfflineMixer: typeof tutti.createOfflineMixer;
  const decode: typeof tutti.decode;
  const encodeWav: typeof tutti.encodeWav;
  const checkEffect: typeof effects.checkEffect;
  const compressor: typeof effects.compressor;
  const distortion: typeof effects.distortion;
  const defineSource: typeof import("tutti-audio/sources").defineSource;
  const joinVoip: typeof voip.joinVoip;
  const spawn: typeof import("node:child_process").spawn;
  const pipeline: typeof import("node:stream/promises").pipeline;
  const assert: typeof import("node:assert/strict");

  // What earlier samples, or the game, made with the library.
  const mixer: tutti.Mixer;
  const voice: tutti.Voice;
  const other: tutti.Queue;
  const sfx: tutti.Submix, music: tutti.Submix, drums: tutti.Submix;
  const a: tutti.Sound, b: tutti.Sound, c: tutti.Sound, idle: tutti.Sound, mid: tutti.Sound, high: tutti.Sound;
  const shot: tutti.Sound, hit: tutti.Sound, engine: tutti.Sound, guitar: tutti.Sound, line: tutti.Sound;
  const theme: tutti.Sound, verseLoop: tutti.Sound, chorusLoop: tutti.Sound, stinger: tutti.Sound;
  const news: tutti.Sound, taunt: tutti.Sound;
  const megaphone: effects.EffectDescription;
  const tremolo: typeof import("../../examples/effects/tremolo.ts").default;
  const onProgress: NonNullable<tutti.LoadOptions["onProgress"]>;
  const read: Decoder["read"], seek: Decoder["seek"];
  const chat: voip.Chat, microphone: voip.Microphone, headset: voip.MicrophoneDevice;
  const relay: Relay, match: { voiceSettingsOf(player: string): PlayerSettings | undefined };

  // The platform's objects.
  const bytes: Uint8Array, samples: Float32Array, signal: AbortSignal, worker: Worker;
  const response: Response,
    context: AudioContext,
    myEffects: AudioNode,
    slider: HTMLInputElement,
    meter: HTMLMeterElement;
  const ffmpeg: ChildProcessWithoutNullStreams;

  // The game's own.
  const position: tutti.Vector, forward: tutti.Vector, up: tutti.Vector, size: tutti.Vector;
  const camera: { position: tutti.Vector }, radios: { position: tutti.Vector }[];
  const car: { position: tutti.Vector; velocity: tutti.Vector };
  const revs: number, consoleUrl: string, ticket: string, secondTicket: string, token: string, device: string;
  const keys: Set<string>, me: { hasRadio: boolean }, recording: Float32Array[];
  const hud: {
    meter(level: number | number[]): void;
    bars(levels: Float32Array): void;
    text(...values: number[]): void;
  };
  const physics: { raycast(from: tutti.Vector, to: tutti.Vector): object | null };
  const avatars: { get(id: string): { attach(talker: voip.Talker): void } };
  const nameplates: { get(id: string): { light(on: boolean): void } };
  const guards: { alert(player: string, speaking: boolean): void };
  const transcriber: { write(player: string, samples: Float32Array): void };
  const captions: { feed(player: string, samples: Float32Array): void };
  function flashIn(seconds: number, strong: boolean): void;
  function readHeader(head: Uint8Array): { sampleRate: number; channels: number; frames: number };
  function signalFrom(player: string): number;
  function openCard(id: number, sampleRate: number, channels: number): Promise<Card>;
}
