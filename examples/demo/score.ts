// Five bars in D major and a last chord. Times are in beats, and notes are MIDI numbers.

/** In seconds: 126 to the minute. */
export const BEAT = 60 / 126;
/** The drums and the tune come in. */
export const DROP = 8;
export const FINALE = 20;

export const CHORDS = [
  { beat: 0, beats: 4, root: 35, notes: [54, 57, 62, 66] }, // Bm7
  { beat: 4, beats: 4, root: 31, notes: [55, 59, 62, 66] }, // Gmaj7
  { beat: 8, beats: 4, root: 38, notes: [54, 57, 62, 69] }, // D
  { beat: 12, beats: 4, root: 33, notes: [52, 57, 61, 64] }, // A
  { beat: 16, beats: 2, root: 31, notes: [55, 59, 62, 67] }, // G
  { beat: 18, beats: 2, root: 33, notes: [57, 61, 64, 69] }, // A
  { beat: 20, beats: 2, root: 38, notes: [50, 57, 62, 66] }, // D
];

/** Which of a chord's notes each sixteenth takes. */
export const ARPEGGIO = [0, 1, 2, 3, 1, 2, 3, 2];

export const TUNE: readonly (readonly [beat: number, note: number])[] = [
  [8, 78],
  [8.75, 81],
  [9.5, 86],
  [11, 85],
  [11.5, 83],
  [12, 81],
  [13.5, 76],
  [14, 81],
  [15, 85],
  [16, 83],
  [16.75, 81],
  [17.5, 79],
  [18, 76],
  [18.75, 81],
  [19.5, 85],
  [20, 86],
  [20, 74],
];
