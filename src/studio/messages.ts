// What a game, the studio's server and its page say to each other.
import type { Cause } from "../control/inspection/causes.ts";
import type { MixerState } from "../control/link.ts";
import type { MixerStats } from "../control/mixer.ts";
import type { Vector } from "../protocol/space.ts";

export const STUDIO_PORT = 7447;

/** JSON, and a run of numbers that would be slow as JSON. */
export interface Message<Body = unknown> {
  readonly body: Body;
  readonly floats?: Float32Array | undefined;
}

/** The length of the JSON, the JSON padded to whole words, and the floats. An infinite number arrives as `null`. */
export function pack({ body, floats = new Float32Array(0) }: Message): Uint8Array<ArrayBuffer> {
  const json = new TextEncoder().encode(JSON.stringify(body));
  const start = 4 + 4 * Math.ceil(json.length / 4);
  const bytes = new Uint8Array(start + floats.byteLength);
  new DataView(bytes.buffer).setUint32(0, json.length, true);
  bytes.set(json, 4);
  new Float32Array(bytes.buffer, start).set(floats);
  return bytes;
}

export function unpack<Body>(buffer: ArrayBuffer): Message<Body> {
  const length = new DataView(buffer).getUint32(0, true);
  const body = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  return { body, floats: new Float32Array(buffer, 4 + 4 * Math.ceil(length / 4)) };
}

/** To a game. The server says whether any page watches it, and a page calls one of the probe's methods. */
export type ToGame =
  | { readonly watched: boolean }
  | { readonly call: string; readonly args: readonly unknown[]; readonly page: number; readonly request: number };

/** From a game. A tick's floats are the master's latest sound, one channel after another. */
export type FromGame =
  | { readonly tick: Tick }
  | { readonly page: number; readonly request: number; readonly answer?: unknown; readonly error?: string };

/** A bank's file as it is on disk. */
export interface BankText {
  readonly name: string;
  readonly url: string;
  readonly text: string;
  /** Stands for its bytes. */
  readonly tag: string;
  /** Stands for the file, and can't be guessed. A game keeps it with what a page has sent it. */
  readonly key: string;
  /** Such as a name that it has twice, which would hide what an edit does. */
  readonly flaws: readonly string[];
}

/** The server's own talk with a page is text. */
export type ToServer =
  | { readonly watch: number | undefined }
  | { readonly request: number; readonly save: string; readonly tag: string; readonly text: string };
export type FromServer =
  | { readonly games: readonly { readonly id: number; readonly name: string }[] }
  | { readonly banks: readonly BankText[]; readonly locale: string | undefined }
  | { readonly request: number; readonly answer?: BankText; readonly error?: string };

/** Something that has happened in a game, at a `mixer.time`. */
export interface Happening {
  readonly time: number;
  readonly kind: "play" | "end" | "stolen" | "refused" | "parameter" | "music" | "underrun";
  readonly name: string;
  readonly voice?: number;
  readonly value?: number | string;
  readonly cause?: Cause | undefined;
}

export interface Tick {
  readonly time: number;
  readonly state: MixerState;
  readonly stats: MixerStats;
  readonly sampleRate: number;
  readonly channels: number;
  /** By submix: each channel's amplitude. */
  readonly levels: Readonly<Record<number, readonly number[]>>;
  readonly happenings: readonly Happening[];
}

export interface Knob {
  readonly name: string;
  readonly value: number;
  readonly min: number;
  readonly max: number;
  readonly unit?: string | undefined;
}

/** A submix or a class. */
export interface Strip {
  readonly id: number;
  readonly name: string | undefined;
  readonly parent: number | undefined;
  readonly volume: number;
  readonly muted: boolean;
  readonly solo: boolean;
  readonly effects: readonly { readonly type: string; readonly bypassed: boolean; readonly knobs: readonly Knob[] }[];
}

export interface Layout {
  readonly submix: readonly Strip[];
  readonly class: readonly Strip[];
  readonly effectTypes: readonly string[];
}

/** A row of the voices' table is its id, and then the `Surveyed` numbers. */
export interface VoiceLabel {
  readonly id: number;
  readonly name: string;
  readonly sound: string;
  readonly class: number;
  readonly submix: number | undefined;
  /** In metres. */
  readonly range: number | undefined;
}

export interface Bounds {
  readonly west: number;
  readonly east: number;
  readonly north: number;
  readonly south: number;
}

export interface Outline {
  readonly kind: "room" | "portal" | "zone";
  readonly name: string | undefined;
  readonly position: Vector;
  readonly size?: Vector | undefined;
  readonly orientation?: Vector | undefined;
  readonly radius?: number | undefined;
  readonly open?: number;
}

export interface Scene {
  readonly listeners: readonly { readonly position: Vector; readonly forward: Vector }[];
  readonly emitters: readonly Vector[];
  readonly outlines: readonly Outline[];
  readonly paths: readonly {
    readonly voice: number;
    readonly points: readonly Vector[];
    readonly volume: number;
    readonly throughWalls: boolean;
  }[];
}
