// Keeps a game joined to the studio, whenever that is running.
import type { Mixer } from "../control/mixer.ts";
import { type Input, integer, optional, options, parse, text, wrong } from "../control/schema.ts";
import { pack, STUDIO_PORT, type ToGame, unpack } from "./messages.ts";
import { Probe } from "./probe.ts";

const studioOptions = options({
  /** That of `tutti studio`, on this machine. Default 7447. */
  port: optional(integer(1, 65_535), STUDIO_PORT),
  /** What the studio calls the game. Default: the page's title, or in Node the script's name. */
  name: optional(text()),
});

/** For `connectStudio`. */
export interface StudioOptions extends Input<typeof studioOptions> {}

/** A game's line to the studio. It ends with its mixer. */
export interface StudioConnection {
  /** Whether the studio is there at present. */
  readonly connected: boolean;
  close(): void;
}

/** In milliseconds, between attempts. It doubles after each that fails. */
const FIRST_WAIT = 500;
const LONGEST_WAIT = 5000;
/** A studio that is this many bytes behind misses ticks, and one that is eight times as far behind is dropped. */
const MOST_BUFFERED = 2 ** 21;

/** Where a mixer keeps its connection. A global symbol, since the Vite plugin may have a copy of this file. */
const CONNECTION = Symbol.for("tutti-audio.studio");
type Connected = Mixer & { [CONNECTION]?: StudioConnection | undefined };

/** @internal */
export const isConnected = (mixer: Mixer): boolean => (mixer as Connected)[CONNECTION] !== undefined;

/** @internal `open` may wait until the studio is known to be there. */
export function connect(
  mixer: Connected,
  given: StudioOptions,
  ownName: string,
  open: (url: string) => Promise<WebSocket>,
): StudioConnection {
  if (typeof mixer?.profile !== "function") throw wrong("mixer", "a mixer", mixer);
  const { port, name = ownName } = parse("connectStudio", studioOptions, given);
  mixer.core.link.checkOpen();
  mixer[CONNECTION]?.close();
  let socket: WebSocket | undefined;
  let timer: NodeJS.Timeout | undefined;
  let wait = FIRST_WAIT;
  const isOpen = (): boolean => socket?.readyState === 1;
  const probe = new Probe(mixer, (message) => {
    if (!socket || !isOpen()) return;
    if (socket.bufferedAmount > 8 * MOST_BUFFERED) hangUp();
    else if (socket.bufferedAmount < MOST_BUFFERED || !("tick" in message.body)) socket.send(pack(message));
  });

  function hangUp(): void {
    if (socket) socket.onclose = socket.onmessage = null;
    // In Node, a studio that stands still would hold the process for as long as it is waited for.
    if (socket && "terminate" in socket) (socket.terminate as () => void)();
    else socket?.close();
    socket = undefined;
    probe.stop();
    if (mixer[CONNECTION] !== connection) return;
    timer = setTimeout(dial, wait);
    timer.unref?.();
    wait = Math.min(LONGEST_WAIT, 2 * wait);
  }

  async function dial(): Promise<void> {
    socket = await open(`ws://127.0.0.1:${port}/game?name=${encodeURIComponent(name.slice(0, 100))}`).catch(
      () => undefined,
    );
    if (socket) socket.onerror = () => {};
    if (!socket || mixer[CONNECTION] !== connection) return hangUp();
    socket.binaryType = "arraybuffer";
    socket.onopen = () => (wait = FIRST_WAIT);
    socket.onclose = hangUp;
    socket.onmessage = async ({ data }) => {
      try {
        await probe.receive(unpack<ToGame>(data).body);
      } catch {
        // Whatever listens there is not the studio.
        hangUp();
      }
    };
  }

  const off = mixer.on("state", (state) => state === "closed" && connection.close());
  const connection: StudioConnection = {
    get connected() {
      return isOpen();
    },
    close() {
      if (mixer[CONNECTION] === connection) mixer[CONNECTION] = undefined;
      off();
      clearTimeout(timer);
      hangUp();
    },
  };
  mixer[CONNECTION] = connection;
  void dial();
  return connection;
}
