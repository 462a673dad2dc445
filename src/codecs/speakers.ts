/** For each channel in WAV order, its place in the order of Vorbis and Opus, which put the centre second and LFE last. */
const VORBIS_PLACES: Readonly<Record<number, readonly number[]>> = {
  3: [0, 2, 1],
  5: [0, 2, 1, 3, 4],
  6: [0, 2, 1, 5, 3, 4],
  7: [0, 2, 1, 6, 5, 3, 4],
  8: [0, 2, 1, 7, 5, 6, 3, 4],
};

export function fromVorbisOrder<Channel>(channels: Channel[]): Channel[] {
  return VORBIS_PLACES[channels.length]?.map((place) => channels[place]) ?? channels;
}
