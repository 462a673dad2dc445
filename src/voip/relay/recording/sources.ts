import type { MessagePort } from "node:worker_threads";
import { TuttiError } from "../../../platform/addon.ts";
import type { TalkerFilter } from "../contract.ts";
import type { ControlAddress } from "../control/address.ts";
import { FEED_PATH } from "../messages.ts";

/** How the recorder's thread reaches a feed by itself, so that the game's has no part in it. */
export type FeedAddress = { port: MessagePort } | { control: ControlAddress; filter: TalkerFilter };

export interface FeedEvents {
  batch(bytes: Uint8Array): void;
  /** Frames are being missed until the next batch. */
  interrupted(message: string): void;
  /** The last event. It has an error if the feed never began. */
  ended(error?: unknown): void;
}

/** Milliseconds. */
const RETRY_INTERVAL = 250;
const END_TIMEOUT = 5000;

/** Returns a function that asks for the rest of the feed and its end. */
export async function openFeed(address: FeedAddress, events: FeedEvents): Promise<() => void> {
  if (!("port" in address)) return openRemoteFeed(address.control, address.filter, events);
  address.port.on("message", events.batch).on("close", () => events.ended());
  return () => address.port.postMessage("end");
}

async function openRemoteFeed(control: ControlAddress, filter: TalkerFilter, events: FeedEvents): Promise<() => void> {
  const { dial } = await import("../control/dial.ts");
  let begun = false;
  let ending = false;
  let end: (() => void) | undefined;
  const connect = async (): Promise<void> => {
    const socket = await dial(control, FEED_PATH, {
      opened: (opened) => opened.send(JSON.stringify(filter)),
      message(bytes) {
        begun = true;
        events.batch(bytes);
      },
      closed: () => {
        end = undefined;
        if (begun && !ending)
          events.interrupted("lost touch with the relay, so speech is not being recorded until it is back");
        retry();
      },
    });
    end = () => {
      socket.send("end");
      setTimeout(() => socket.terminate(), END_TIMEOUT).unref();
    };
    if (ending) end();
  };
  const retry = (): void => {
    if (!begun) events.ended(new TuttiError("connection-failed", `the relay at ${control.url} sent no feed`));
    else if (ending) events.ended();
    else setTimeout(() => connect().catch(retry), RETRY_INTERVAL);
  };
  await connect().catch(events.ended);
  return () => {
    ending = true;
    end?.();
  };
}
