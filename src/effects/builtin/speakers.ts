/** The left and right channel of each pair of speakers, in WAV order. */
export function stereoPairs(channels: number): [left: number, right: number][] {
  const lefts = [[], [], [0], [0], [0, 2], [0, 3], [0, 4], [0, 5], [0, 4, 6]][channels];
  return lefts.map((left) => [left, left + 1]);
}

/** Every channel but the LFE, which layouts of six or more have at index 3. */
export function fullRangeChannels(channels: number): number[] {
  return Array.from({ length: channels }, (_, channel) => channel).filter((channel) => channels < 6 || channel !== 3);
}
