// No registry has miniaudio with its engine, so this chains the parts that the engine runs for each sound. They come
// from the build in `@audio/speaker`. Leaving out the engine's node graph can only favour miniaudio.
import { createRequire } from "node:module";
import koffi from "koffi";
import { Missing, type Runner, timed } from "../support/race.ts";
import { RATE } from "../support/signals.ts";
import { butterworth, type Response } from "./check.ts";
import { CLIP_RATE, CROWD, makeClips } from "./scene.ts";

const FLOAT32 = 5;
/** Long enough that the calls from JavaScript cost next to nothing. */
const CHUNK_FRAMES = 2400;
/** More than any of its structures takes. */
const STRUCT_BYTES = 1024;
/** Where a resampler's settings hold the order of its own low-pass, which the engine turns off. */
const LOWPASS_ORDER = 4;
const PROTOTYPES = [
  "const char *ma_version_string()",
  "Settings ma_linear_resampler_config_init(int format, int channels, int rateIn, int rateOut)",
  "int ma_linear_resampler_init(void *settings, void *allocator, void *resampler)",
  "int ma_linear_resampler_process_pcm_frames(void *resampler, void *from, void *taken, void *to, void *given)",
  "Settings ma_lpf2_config_init(int format, int channels, int rate, double cutoff, double q)",
  "int ma_lpf2_init(void *settings, void *allocator, void *filter)",
  "int ma_lpf2_process_pcm_frames(void *filter, void *to, void *from, uint64_t frames)",
  "Settings ma_spatializer_listener_config_init(int channels)",
  "int ma_spatializer_listener_init(void *settings, void *allocator, void *listener)",
  "Settings ma_spatializer_config_init(int channelsIn, int channelsOut)",
  "int ma_spatializer_init(void *settings, void *allocator, void *spatializer)",
  "void ma_spatializer_set_position(void *spatializer, float x, float y, float z)",
  "int ma_spatializer_process_pcm_frames(void *spatializer, void *listener, void *to, void *from, uint64_t frames)",
  "int ma_mix_pcm_frames_f32(void *to, void *from, uint64_t frames, int channels, float volume)",
];
koffi.struct("Settings", { words: koffi.array("int32_t", 64) });

/** Its two gains sum to 1, which round a circle leaves three quarters of the power. */
export const miniaudioResponse: Response = (cutoff, hertz) => 0.75 * butterworth(cutoff, hertz);

function loadLibrary() {
  try {
    const addon = `@audio/speaker-${process.platform}-${process.arch}`;
    const library = koffi.load(process.env.TUTTI_MINIAUDIO || createRequire(import.meta.url).resolve(addon));
    return Object.fromEntries(PROTOTYPES.map((text) => [text.match(/(\w+)\(/)?.[1] ?? text, library.func(text)]));
  } catch (error) {
    throw new Missing(`${(error as Error).message}. Put a miniaudio library's path in TUTTI_MINIAUDIO`);
  }
}

export async function openMiniaudio(seconds: number): Promise<Runner> {
  const ma = loadLibrary();
  const make = (init: (typeof ma)[string], { words }: { words: Int32Array }): Buffer => {
    const made = Buffer.alloc(STRUCT_BYTES);
    if (init(words, null, made) !== 0) throw new Error("miniaudio refused the scene");
    return made;
  };
  const clips = makeClips();
  const listener = make(ma.ma_spatializer_listener_init, ma.ma_spatializer_listener_config_init(2));
  const voices = CROWD.map(({ clip, offset, pitch, lowpass, position: { x, y, z } }) => {
    const rates = ma.ma_linear_resampler_config_init(FLOAT32, 1, Math.round(CLIP_RATE * pitch), RATE);
    rates.words[LOWPASS_ORDER] = 0;
    const resampler = make(ma.ma_linear_resampler_init, rates);
    const filter = make(ma.ma_lpf2_init, ma.ma_lpf2_config_init(FLOAT32, 1, RATE, lowpass, Math.SQRT1_2));
    const spatializer = make(ma.ma_spatializer_init, ma.ma_spatializer_config_init(1, 2));
    ma.ma_spatializer_set_position(spatializer, x, y, z);
    return { samples: clips[clip], frame: Math.round(offset * CLIP_RATE), resampler, filter, spatializer };
  });

  const [mono, stereo] = [new Float32Array(CHUNK_FRAMES), new Float32Array(2 * CHUNK_FRAMES)];
  // Each is the low half of a 64-bit count.
  const [taken, given] = [new Int32Array(2), new Int32Array(2)];
  function addChunk(mix: Float32Array): void {
    for (const voice of voices) {
      for (let done = 0; done < CHUNK_FRAMES; done += given[0]) {
        const from = voice.samples.subarray(voice.frame);
        [taken[0], given[0]] = [from.length, CHUNK_FRAMES - done];
        ma.ma_linear_resampler_process_pcm_frames(voice.resampler, from, taken, mono.subarray(done), given);
        voice.frame = (voice.frame + taken[0]) % voice.samples.length;
      }
      ma.ma_lpf2_process_pcm_frames(voice.filter, mono, mono, CHUNK_FRAMES);
      ma.ma_spatializer_process_pcm_frames(voice.spatializer, listener, stereo, mono, CHUNK_FRAMES);
      ma.ma_mix_pcm_frames_f32(mix, stereo, CHUNK_FRAMES, 2, 1);
    }
  }
  return {
    name: `miniaudio ${ma.ma_version_string()}, linear`,
    async lap() {
      const mix = new Float32Array(2 * seconds * RATE);
      const { cpuMilliseconds } = await timed(() => {
        for (let at = 0; at < mix.length; at += stereo.length) addChunk(mix.subarray(at));
        return [];
      });
      return { channels: [0, 1].map((side) => mix.filter((_, i) => i % 2 === side)), cpuMilliseconds };
    },
    close() {},
  };
}
