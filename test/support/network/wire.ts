// The thread that carries IP packets between two TUN devices.
import { readSync, writeSync } from "node:fs";
import { setPriority } from "node:os";
import { workerData } from "node:worker_threads";
import koffi from "koffi";

export interface Wire {
  devices: number[];
  /** Each way, in milliseconds. */
  delay: number;
  loss: number;
}

const POLLIN = 1;
const { devices, delay, loss }: Wire = workerData;
const poll = koffi.load("libc.so.6").func("int poll(void *, unsigned long, int)");
/** Two of `struct pollfd`. The upper half of each second word is what happened. */
const watched = Int32Array.from(devices.flatMap((device) => [device, POLLIN]));
const travelling: { dueAt: number; to: number; packet: Buffer }[] = [];

// A wire does not wait for a busy machine.
setPriority(-15);
for (;;) {
  poll(watched, 2, travelling.length > 0 ? Math.max(0, Math.ceil(travelling[0].dueAt - performance.now())) : 100);
  for (const side of [0, 1]) {
    if (((watched[2 * side + 1] >> 16) & POLLIN) === 0) continue;
    const room = Buffer.allocUnsafe(1500);
    const packet = room.subarray(0, readSync(devices[side], room));
    if (Math.random() >= loss) travelling.push({ dueAt: performance.now() + delay, to: devices[1 - side], packet });
  }
  for (; travelling[0]?.dueAt <= performance.now(); travelling.shift())
    writeSync(travelling[0].to, travelling[0].packet);
}
