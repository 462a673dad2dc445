import { setSctpSettings } from "node-datachannel";
import type { Dial } from "../../src/voip/link/client/data-channel.ts";
import { nodeDial } from "../../test/voip/link/node-dial.ts";

/** In milliseconds. The standard's 200 has every second packet acked. The library's own 20 acks each one of a slower stream. */
const delayedSackTime = 100;

/** A browser's end of a data channel. The setting holds for the whole process. */
export const dial: Dial = (takeChannel) => {
  setSctpSettings({ delayedSackTime });
  return nodeDial(takeChannel);
};
