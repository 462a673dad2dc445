// A game's server: a relay in its worker, and a game thread that does nothing but move the players.
import { createRelay, type PlayerSettings, type Relay, type RelayOptions } from "tutti-audio/voip/relay";
import { serve, watchChildrenCpu, watchCpu } from "./helper.ts";

/** At this density about 28 talkers are within the 30 m of a listener who is not near an edge. */
const SQUARE_METRES_EACH = 20;
const METRES_A_SECOND = 5;
const TICKS_A_SECOND = 20;

export interface Admission {
  settings?: PlayerSettings;
  urls?: readonly string[];
}

let relay: Relay;
let watches = [watchCpu()];

/** Evenly spread and the same in each run. Each runs straight on, and turns back at the edges of the square. */
function placeOf(player: number, side: number, seconds: number) {
  const heading = 2.4 * player;
  const along = (start: number, speed: number) => {
    const metres = Math.abs((start % 1) * side + METRES_A_SECOND * speed * seconds) % (2 * side);
    return Math.min(metres, 2 * side - metres);
  };
  return { x: along(0.7549 * player, Math.cos(heading)), y: 0, z: along(0.5698 * player, Math.sin(heading)) };
}

const api = {
  async open(options: RelayOptions) {
    relay = await createRelay(options);
    relay.on("warning", () => {});
    return relay.urls;
  },

  /** Gives their tickets. All run about, but those whose settings take their position away. */
  populate(players: Admission[], roomSize = players.length) {
    const side = Math.sqrt(roomSize * SQUARE_METRES_EACH);
    setInterval(() => {
      const seconds = performance.now() / 1000;
      for (const [index, { settings }] of players.entries()) {
        if (settings?.position !== null) relay.update(`player-${index}`, { position: placeOf(index, side, seconds) });
      }
    }, 1000 / TICKS_A_SECOND);
    return Promise.all(players.map(({ settings, urls }, index) => relay.admit(`player-${index}`, settings, { urls })));
  },

  /** The CPU is the whole process's and that of the one for data channels, since the last call. */
  async read() {
    const cpu = watches.reduce((sum, share) => sum + share(), 0);
    watches = [watchChildrenCpu(), watchCpu()];
    return { cpu, stats: await relay.stats(), residentBytes: process.memoryUsage.rss(), at: performance.now() };
  },
};

export type Host = typeof api;
serve(api);
