// Where things lie in kernel memory. Both compilers read this file, so it holds integer constants only. Addresses and
// sizes count 32-bit words.

/** Frames in a block. */
export const FRAMES = 128;
/** A row holds one channel of one block. Its slack takes a resampler's overrun, and spreads rows over the cache. */
export const ROW = 144;

/** Two doubles that tell a resampler where to read: the fraction of a frame to start at, and the step. */
export const CURSOR = 4;
/** Their places among the doubles. */
export const CURSOR_FRACTION = CURSOR / 2;
export const CURSOR_STEP = CURSOR_FRACTION + 1;

/** A ramp is two floats: the gain as the last block ended, and the gain for this block's last frame. */
export const RAMP_WORDS = 2;
/** A ramp that stays at 1. */
export const UNITY = 8;
/** A ramp for passing one to a kernel. */
export const SPARE_RAMP = 10;

/** A track's gain to one output: a ramp, then the pan that it was made from, and where that pan is gliding to. */
export const GAIN_PAN = 2;
export const GAIN_AIM = 3;
export const GAIN_WORDS = 4;

/** A mixing job is three integers: a row, its gain to each output, and a ramp that scales them all. */
export const MIX_GAINS = 1;
export const MIX_LEVEL = 2;
export const MIX_WORDS = 4;
/** The jobs that are mixed in one pass over their target. */
export const MIX_JOBS = 4;

/** Room for one vector, which a kernel may use for a moment. */
export const SPARE_VECTOR = 12;

/** A page of 16-bit samples is a float and then these. `storage.ts` describes the forms that sounds are held in. */
export const PAGE_FRAMES = 2048;
export const PAGE_WORDS = 1 + PAGE_FRAMES / 2;
/** The bits of the float 2⁻⁶⁰. A page's peak counts as at least that, so that nothing made from it is denormal. */
export const LEAST_PEAK_BITS = 67 << 23;
export const ADPCM_FRAMES = 64;
export const ADPCM_WORDS = 2 + ADPCM_FRAMES / 8;

/** A sinc filter is two integers and a float, and then its table of 16-bit taps. `dsp/sinc.ts` describes them. */
export const SINC_TAPS = 0;
export const SINC_PHASE_BITS = 1;
export const SINC_UNIT = 2;
export const SINC_TABLE = 4;

/** A filter's two integrators, then its prewarped cutoff and its wet share, as the last block ended and this one ends. */
export const FILTER_BAND = 0;
export const FILTER_LOW = 1;
export const FILTER_CUTOFF_FROM = 2;
export const FILTER_WET_FROM = 3;
export const FILTER_CUTOFF_TO = 4;
export const FILTER_WET_TO = 5;
/** The frames that those hold still for first. */
export const FILTER_ONSET = 6;
export const FILTER_WORDS = 8;

/** A filter job is two integers: a row and a filter. Kernels take jobs four at a time. */
export const JOB_WORDS = 2;
/** In one call. */
export const MOST_JOBS = 40;
/** Where the SIMD kernel keeps each four jobs while it runs them. */
export const QUADS = 16;
export const QUAD_WORDS = 32;

/** A reverb's job is eight vectors with a lane to a way: two of integers, then six of floats. Its ring follows. */
export const REVERB_READS = 0;
export const REVERB_WRITES = 4;
export const REVERB_FEEDS = 8;
export const REVERB_POLES = 12;
export const REVERB_FILTERED = 16;
export const REVERB_SHELVES = 20;
export const REVERB_BASS = 24;
export const REVERB_CORNER = 28;
export const REVERB_RING = 32;

/**
 * A two-pole section of an effect's filter. In a frame, its two integrators grow by themselves times `OWN`, each other
 * times `CROSS`, and the input times `INPUT`. Its output is their sum by `OUTPUT`, and the input times `DIRECT`.
 */
export const SECTION_OWN = 0;
export const SECTION_CROSS = 2;
export const SECTION_INPUT = 4;
export const SECTION_OUTPUT = 6;
export const SECTION_DIRECT = 8;
/** Not zero if it leaves its input untouched. */
export const SECTION_FLAT = 9;
/** The integrators of each channel in turn. */
export const SECTION_STATE = 10;

/**
 * A compressor's numbers, which are doubles. Levels are in doublings. `SLOPE` is the share of the excess that is cut, and
 * `RISE` and `FALL` are the shares of the way to that aim which the cut covers in a frame. `HOLD` is in frames.
 */
export const COMPRESSOR_THRESHOLD = 0;
export const COMPRESSOR_KNEE = 1;
export const COMPRESSOR_SLOPE = 2;
export const COMPRESSOR_RISE = 3;
export const COMPRESSOR_FALL = 4;
export const COMPRESSOR_MAKEUP = 5;
export const COMPRESSOR_HOLD = 6;
/** Its state: the cut, the peak that is held, the largest since, and the frames until that takes over. */
export const COMPRESSOR_CUT = 7;
export const COMPRESSOR_HELD = 8;
export const COMPRESSOR_RUNNER_UP = 9;
export const COMPRESSOR_HOLD_LEFT = 10;
export const COMPRESSOR_NUMBERS = 11;
/** 200 dB. An infinite peak would otherwise never be released. */
export const LOUDEST_PEAK = 1e10;
/** In doublings. A smaller cut is none, long before it turns denormal. */
export const SMALLEST_CUT = 1e-12;

/** A delay's loop: the gain and the pole of its low-pass, the share of echoes in the output, and the last sample fed back. */
export const ECHO_GAIN = 0;
export const ECHO_POLE = 1;
export const ECHO_MIX = 2;
export const ECHO_FED = 3;

/** The most taps of an effect's FIR filter, and the past samples that are kept for one. */
export const PAST = 32;
/** One doubling of an oversampler: its reach, its taps, and the past of its input and of its even and odd output. */
export const OCTAVE_REACH = 0;
export const OCTAVE_TAPS = 4;
export const OCTAVE_INPUT = OCTAVE_TAPS + PAST;
export const OCTAVE_EVEN = OCTAVE_INPUT + PAST;
export const OCTAVE_ODD = OCTAVE_EVEN + PAST;
export const OCTAVE_WORDS = OCTAVE_ODD + PAST;
/** A true-peak detector: the level that it ignores, its past input, and the taps of three phases. */
export const DETECTOR_FLOOR = 0;
export const DETECTOR_INPUT = 4;
export const DETECTOR_TAPS = DETECTOR_INPUT + PAST;
export const DETECTOR_WORDS = DETECTOR_TAPS + 3 * PAST;
/** An effect's kernel works in lines of this length: the past, a block at eight times the rate, and an overrun. */
export const LINE = PAST + 8 * FRAMES + 16;
/** The curves of distortion. */
export const SOFT = 0;
export const HARD = 1;
export const FOLD = 2;

/** Where the SIMD sinc keeps a vector for each frame between its two passes. */
export const SINC_SUMS = QUADS + (MOST_JOBS / 4) * QUAD_WORDS;
/** The first word that is free to allot. */
export const RESERVED_WORDS = SINC_SUMS + 4 * FRAMES;

/** A meter covers 63% of a change in so many of its readings. */
export const METER_BLOCKS = 24;

/** What `inspect` finds. */
export const SILENT = 0;
export const SOUNDING = 1;
export const BROKEN = 2;
