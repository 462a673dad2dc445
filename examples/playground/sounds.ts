// The playground's sounds: mono loops, computed from formulas.
export const RATE = 32000;

const sine = (hertz: number, t: number): number => Math.sin(2 * Math.PI * hertz * t);
export const hiss = (): number => 2 * Math.random() - 1;
/** An envelope that rises in 2 ms at `t` = 0, and then decays. */
const strike = (seconds: number, t: number): number => Math.min(1, t / 0.002) * Math.exp(-t / seconds);

export function silence(seconds: number): AudioBuffer {
  return new AudioBuffer({ sampleRate: RATE, length: Math.round(seconds * RATE) });
}

/** Adds a note to a loop. What runs past the end wraps round, so the loop has no seam. */
export function addNote(
  loop: AudioBuffer,
  start: number,
  seconds: number,
  sampleAt: (t: number) => number,
): AudioBuffer {
  const samples = loop.getChannelData(0);
  const first = Math.round(start * RATE);
  for (let i = 0; i < seconds * RATE; i++) samples[(first + i) % samples.length] += sampleAt(i / RATE);
  return loop;
}

export function waterfall(): AudioBuffer {
  let rumble = 0;
  return addNote(silence(4), 0, 4, () => {
    rumble += 0.08 * (hiss() - rumble);
    return 0.55 * rumble + 0.07 * hiss();
  });
}

export function musicBox(): AudioBuffer {
  const semitones = [0, 7, 12, 15, 14, 7, 10, 3, -4, 3, 8, 12, 10, 5, 2, -2];
  const loop = silence(semitones.length * 0.3);
  semitones.forEach((semitone, step) => {
    const hertz = 440 * 2 ** (semitone / 12);
    const tine = (t: number): number => sine(hertz, t) * strike(0.3, t) + 0.4 * sine(hertz * 4, t) * strike(0.08, t);
    addNote(loop, step * 0.3, 2, (t) => 0.3 * tine(t));
  });
  return loop;
}

export function generator(): AudioBuffer {
  return addNote(silence(2), 0, 2, (t) => {
    const piston = strike(0.025, t % (1 / 11));
    return 0.16 * Math.tanh(3 * sine(55, t)) + piston * (0.22 * sine(165, t) + 0.12 * hiss());
  });
}

export function drips(): AudioBuffer {
  const loop = silence(4.3);
  for (const start of [0.1, 0.9, 1.25, 2.3, 3.2, 3.45]) {
    const hertz = 700 + 700 * Math.random();
    // A bubble's pitch rises as it nears the surface.
    addNote(loop, start, 0.25, (t) => 0.7 * sine(hertz * (1 + 7 * t), t) * strike(0.03, t));
  }
  return loop;
}

export function cricket(): AudioBuffer {
  return addNote(silence(1.7), 0, 0.15, (t) => 0.4 * sine(3800, t) * sine(10, t) ** 4);
}
