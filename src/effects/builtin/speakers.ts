import { LAYOUTS } from "../../dsp/channel-layouts.ts";

/** The left and right channel of each pair of speakers. */
export function stereoPairs(channels: number): [left: number, right: number][] {
  return LAYOUTS[channels].flatMap((speaker, left) => (speaker.endsWith("L") ? [[left, left + 1]] : []));
}

/** Every channel but the LFE. */
export function fullRangeChannels(channels: number): number[] {
  return LAYOUTS[channels].flatMap((speaker, channel) => (speaker === "LFE" ? [] : [channel]));
}
