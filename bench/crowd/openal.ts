import { Missing, type Runner, timed } from "../support/race.ts";
import { RATE } from "../support/signals.ts";
import { butterworth, type Response, warped } from "./check.ts";
import type { Quality } from "./mixer.ts";
import { CLIP_RATE, type CrowdVoice, makeClips } from "./scene.ts";

const AL = {
  ...{ PITCH: 0x1003, POSITION: 0x1004, LOOPING: 0x1007, BUFFER: 0x1009, VERSION: 0xb002, MONO16: 0x1101 },
  ...{ SEC_OFFSET: 0x1024, DIRECT_FILTER: 0x20005, FILTER_TYPE: 0x8001, FILTER_LOWPASS: 1, LOWPASS_GAINHF: 2 },
  ...{ NUM_RESAMPLERS: 0x1210, SOURCE_RESAMPLER: 0x1212, RESAMPLER_NAME: 0x1213 },
};
const ALC = {
  ...{ FREQUENCY: 0x1007, MONO_SOURCES: 0x1010, HRTF: 0x1992, OUTPUT_LIMITER: 0x199a },
  ...{ FORMAT_CHANNELS: 0x1990, STEREO: 0x1501, FORMAT_TYPE: 0x1991, FLOAT: 0x1406 },
};
const PROTOTYPES = [
  "void *alcLoopbackOpenDeviceSOFT(const char *name)",
  "void *alcCreateContext(void *device, const int *attributes)",
  "bool alcMakeContextCurrent(void *context)",
  "void alcRenderSamplesSOFT(void *device, void *samples, int frames)",
  "void alcDestroyContext(void *context)",
  "bool alcCloseDevice(void *device)",
  "int alGetError()",
  "int alGetInteger(int name)",
  "const char *alGetString(int name)",
  "const char *alGetStringiSOFT(int name, int index)",
  "void alGenBuffers(int count, void *ids)",
  "void alBufferData(uint32_t id, int format, const void *samples, int bytes, int rate)",
  "void alGenFilters(int count, void *ids)",
  "void alFilteri(uint32_t id, int name, int value)",
  "void alFilterf(uint32_t id, int name, float value)",
  "void alGenSources(int count, void *ids)",
  "void alSourcei(uint32_t id, int name, int value)",
  "void alSourcef(uint32_t id, int name, float value)",
  "void alSource3f(uint32_t id, int name, float x, float y, float z)",
  "void alSourcePlayv(int count, const void *ids)",
];
const SYSTEM_LIBRARIES: Record<string, string> = { darwin: "libopenal.1.dylib", win32: "soft_oal.dll" };
/** As OpenAL Soft names them. Up to 1.23 the cubic one is "Cubic", and from 1.24 "Cubic Spline". */
const RESAMPLERS = { cubic: /^Cubic/, sinc: /^23rd order Sinc$/ };
/** OpenAL's low-pass has no cutoff. It is a two-pole shelf, set by its gain at this frequency. */
const SHELF_HERTZ = 5000;

const shelfGain = (cutoff: number): number => Math.sqrt(butterworth(cutoff, SHELF_HERTZ));

/** The shelf that agrees with the scene's filter at `SHELF_HERTZ`. It costs the same: one biquad. */
export const openalResponse: Response = (cutoff, hertz) => {
  const gain = shelfGain(cutoff);
  const fourth = (warped(hertz) / warped(SHELF_HERTZ)) ** 4;
  return (gain ** 2 * (gain ** 2 * fourth + 1)) / (fourth + gain ** 2);
};

async function loadLibrary() {
  const path = process.env.TUTTI_OPENAL || (SYSTEM_LIBRARIES[process.platform] ?? "libopenal.so.1");
  const library = await import("koffi")
    .then((koffi) => koffi.default.load(path))
    .catch(({ message }: Error) => {
      // A build from conda-forge needs a newer C++ runtime than the one that Node has loaded.
      const advice = /CXXABI|GLIBCXX/.test(message)
        ? "Put the libstdc++.so.6 that came with it in LD_PRELOAD"
        : "Install OpenAL Soft, or put its library's path in TUTTI_OPENAL";
      throw new Missing(`${message}. ${advice}`);
    });
  return Object.fromEntries(PROTOTYPES.map((text) => [text.match(/(\w+)\(/)?.[1] ?? text, library.func(text)]));
}

export async function openOpenal(
  voices: readonly CrowdVoice[],
  { resampler = "sinc", binaural = false, seconds }: Quality & { seconds: number },
): Promise<Runner> {
  const al = await loadLibrary();
  const device = al.alcLoopbackOpenDeviceSOFT(null);
  const format = [ALC.FREQUENCY, RATE, ALC.FORMAT_CHANNELS, ALC.STEREO, ALC.FORMAT_TYPE, ALC.FLOAT];
  const settings = [ALC.MONO_SOURCES, voices.length, ALC.HRTF, Number(binaural), ALC.OUTPUT_LIMITER, 0];
  const context = device && al.alcCreateContext(device, Int32Array.of(...format, ...settings, 0));
  if (!context || !al.alcMakeContextCurrent(context)) throw new Error("OpenAL's loopback device did not open");

  const generate = (make: (count: number, ids: Uint32Array) => void, count: number): Uint32Array => {
    const ids = new Uint32Array(count);
    make(count, ids);
    return ids;
  };
  const offered = Array.from({ length: al.alGetInteger(AL.NUM_RESAMPLERS) }, (_, index): string =>
    al.alGetStringiSOFT(AL.RESAMPLER_NAME, index),
  );
  const chosen = offered.findIndex((name) => RESAMPLERS[resampler].test(name));
  if (chosen < 0) throw new Missing(`its resamplers are ${offered.join(", ")}`);

  // As Tutti's files are. OpenAL is a little faster on these than on floats.
  const clips = makeClips().map((clip) => Int16Array.from(clip, (sample) => Math.round(32768 * sample)));
  const buffers = generate(al.alGenBuffers, clips.length);
  for (const [i, clip] of clips.entries()) al.alBufferData(buffers[i], AL.MONO16, clip, clip.byteLength, CLIP_RATE);
  const [filter] = generate(al.alGenFilters, 1);
  al.alFilteri(filter, AL.FILTER_TYPE, AL.FILTER_LOWPASS);
  const sources = generate(al.alGenSources, voices.length);
  for (const [i, { clip, offset, pitch, lowpass, position }] of voices.entries()) {
    al.alSourcei(sources[i], AL.BUFFER, buffers[clip]);
    al.alSourcei(sources[i], AL.LOOPING, 1);
    al.alSourcei(sources[i], AL.SOURCE_RESAMPLER, chosen);
    al.alSourcef(sources[i], AL.PITCH, pitch);
    al.alSourcef(sources[i], AL.SEC_OFFSET, offset);
    al.alSource3f(sources[i], AL.POSITION, position.x, position.y, position.z);
    // A source copies the filter's settings.
    al.alFilterf(filter, AL.LOWPASS_GAINHF, shelfGain(lowpass));
    al.alSourcei(sources[i], AL.DIRECT_FILTER, filter);
  }
  al.alSourcePlayv(sources.length, sources);
  const error = al.alGetError();
  if (error !== 0) throw new Error(`OpenAL refused the scene with error 0x${error.toString(16)}`);

  const frames = seconds * RATE;
  const interleaved = new Float32Array(2 * frames);
  const side = (channel: number): Float32Array =>
    Float32Array.from({ length: frames }, (_, i) => interleaved[2 * i + channel]);
  return {
    name: `OpenAL Soft ${al.alGetString(AL.VERSION).split(" ").at(-1)}, ${binaural ? "HRTF" : resampler}`,
    async lap() {
      const { cpuMilliseconds } = await timed(() => {
        al.alcRenderSamplesSOFT(device, interleaved, frames);
        return [];
      });
      return { channels: [side(0), side(1)], cpuMilliseconds };
    },
    close() {
      al.alcMakeContextCurrent(null);
      al.alcDestroyContext(context);
      al.alcCloseDevice(device);
    },
  };
}
