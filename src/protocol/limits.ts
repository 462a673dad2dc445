/** The renderer works in blocks of this many frames on every host. */
export const BLOCK_FRAMES = 128;

/** Of the output, and of a sound that is to be played. */
export const MAX_CHANNELS = 8;

/** The highest `maxVoices`. */
export const MAX_VOICES = 8192;
/** Voice handles alive at once, scheduled and paused ones included. */
export const MAX_VOICE_SLOTS = 16384;
/** Real voices of streamed sounds. Each holds a decoder, and `streamSeconds` of audio. */
export const MAX_STREAM_VOICES = 64;
export const MAX_SUBMIXES = 256;
/** Over all voices together. */
export const MAX_SENDS = 32768;
/** Over all voices and submixes together. */
export const MAX_EFFECTS = 8192;
export const MAX_LISTENERS = 8;
export const MAX_EMITTERS = 16384;
/** Made with `createAttenuation`. As many again are kept of those given in place. */
export const MAX_ATTENUATIONS = 1024;
/** With the outside. */
export const MAX_ROOMS = 4096;
export const MAX_PORTALS = 8192;
/** Of one room. */
export const MAX_ROOM_BOXES = 16;
export const MAX_CLASSES = 256;
export const MAX_GROUPS = 4096;
/** Each playing piece of music has one too, and so has each voice whose markers are in use. */
export const MAX_CLOCKS = 1024;
/** Of one sound. */
export const MAX_MARKERS = 512;
/** LFOs, followers, zones, mixes (two each) and the values of game parameters together. */
export const MAX_MODULATORS = 16384;
/** Parameters that those act on. */
export const MAX_MODULATIONS = 32768;
/** Of one curve, and the values of one game parameter. */
export const MAX_CURVE_POINTS = 256;
/** The sounds of one play of a cue, counting those that wait their turn. */
export const MAX_LAYERS = 1024;
export const MAX_EFFECT_PARAMS = 28;
/** Pairs of an effect and its fixed settings that keep a pool of processors. The oldest makes way for a new one. */
export const MAX_EFFECT_KINDS = 256;

// The renderer has 4 GiB for everything, and could not go on if these left it none.
/** Of all loaded sounds together. */
export const MAX_SOUND_BYTES = 3 * 2 ** 30;
/** Of all queues together. */
export const MAX_QUEUE_BYTES = 2 ** 29;

/** A voice's effects are faded out this long after its source has ended, if they still ring. */
export const MAX_RING_SECONDS = 60;

export const MAX_VOLUME = 1000;
export const MIN_PITCH = 1 / 256;
export const MAX_PITCH = 64;
/** Source frames read for one output frame: `sourceRate / mixerRate × pitch` stops rising here. */
export const MAX_STEP = 64;

/** How long a change takes when no time is given: about one frame of a game, so that per-frame changes join up. */
export const RAMP_SECONDS = 0.016;

export function rampBlocksAt(sampleRate: number): number {
  return Math.max(2, Math.round((RAMP_SECONDS * sampleRate) / BLOCK_FRAMES));
}

/** What a renderer is built for. Fixed for its life. */
export interface RenderConfig {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  readonly maxVoices: number;
  readonly seed: number;
  /** Whether the output is limited. */
  readonly limiter: boolean;
  /** Whether to try the WebAssembly kernels before their plain twins. */
  readonly simd: boolean;
  /** Whether to give up quality, and then voices, when the load nears 1. */
  readonly shedsLoad: boolean;
  /** How far the stream thread decodes ahead of a voice, at pitch 1. */
  readonly streamSeconds: number;
}
