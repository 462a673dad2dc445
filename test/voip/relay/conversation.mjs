// Two clients on a thread of their own. One says the given frames in real time, and the other's count goes to `heard`.
import { setTimeout as sleep } from "node:timers/promises";
import { workerData } from "node:worker_threads";
import { openConnection } from "../../../dist/voip/link/node/connect.js";

const { tickets, frames, state } = workerData;
const [BLOCKED, DONE, HEARD] = [0, 1, 2];

function enter(ticket, on = {}) {
  return new Promise((resolve) => {
    const ignore = () => {};
    const connection = openConnection(
      { ticket, timeoutSeconds: 60 },
      {
        ...{ connected: ignore, interrupted: ignore, ended: ignore, frame: on.frame ?? ignore },
        control(notices) {
          if (notices.some(({ type }) => type === "room")) resolve(connection);
          on.notices?.(notices);
        },
      },
    );
  });
}

Atomics.wait(state, BLOCKED, 0);
await enter(tickets[1], {
  frame: () => Atomics.add(state, HEARD, 1),
  notices(notices) {
    if (!notices.some(({ changes }) => changes?.at(-1) < 0)) return;
    Atomics.store(state, DONE, 1);
    Atomics.notify(state, DONE);
  },
});
const talker = await enter(tickets[0]);
talker.sendControl({ type: "speaking", speaking: true, aim: 0 });
const start = performance.now();
for (const [index, frame] of frames.entries()) {
  talker.sendFrame(frame);
  await sleep(Math.max(0, start + 20 * (index + 1) - performance.now()));
}
talker.sendControl({ type: "speaking", speaking: false, aim: 0 });
