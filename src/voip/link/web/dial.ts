// Only a page can make a peer connection. It does so for the voip Worker, which gets the channel and all its packets.
import type { ThreadChannel } from "../../channel.ts";
import type { Answer, Description } from "../../wire/webrtc.ts";
import { type Dial, dialWith, type PeerCall } from "../client/data-channel.ts";

/** Served by the page as "dialler". */
interface Dialler {
  dial(call: number): Promise<Description>;
  accept(call: number, answer: Answer): Promise<void> | undefined;
  close(call: number): void;
}

/** Served by the Worker as "call" and its number. */
interface Caller {
  take(transferred: { port: RTCDataChannel }): void;
}

/** On the page. Returns a function that closes whatever the Worker has left open. */
export function serveDialler(worker: ThreadChannel): () => void {
  const dial = dialWith(() => new RTCPeerConnection());
  const calls = new Map<number, PeerCall>();
  const close = (number: number): void => {
    calls.get(number)?.close();
    calls.delete(number);
  };
  worker.serve<Dialler>("dialler", {
    dial(number) {
      const call = dial((port) => worker.remote<Caller>(`call ${number}`).take({ port }));
      calls.set(number, call);
      return call.offer;
    },
    accept: (number, answer) => calls.get(number)?.accept(answer),
    close,
  });
  return () => [...calls.keys()].forEach(close);
}

/** In the Worker. */
export function dialThrough(page: ThreadChannel): Dial {
  const dialler = page.remote<Dialler>("dialler");
  let calls = 0;
  return (takeChannel) => {
    const number = ++calls;
    const stopServing = page.serve<Caller>(`call ${number}`, { take: ({ port }) => takeChannel(port) });
    return {
      offer: dialler.ask.dial(number).finally(stopServing),
      accept: (answer) => dialler.ask.accept(number, answer),
      close: () => dialler.close(number),
    };
  };
}
