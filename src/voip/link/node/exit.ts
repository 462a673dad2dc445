// `process.exit()` terminates every worker. Node 20 aborts the whole process if that interrupts a worker's microtask
// and a datagram is waiting for it (in UDPWrap::OnRecv). So a worker that has UDP sockets is first asked to stop
// itself, which it does outside any microtask.
import { BroadcastChannel, threadId, type Worker } from "node:worker_threads";

/** Milliseconds to wait for a worker, which may be stuck or still starting. */
const STOP_TIMEOUT = 1000;

const channelTo = (thread: number): BroadcastChannel => new BroadcastChannel(`tutti-exit-${thread}`).unref();

const workers = new Set<Worker>();

function stopWorkers(): void {
  for (const worker of workers) {
    const stopped = new Int32Array(new SharedArrayBuffer(4));
    channelTo(worker.threadId).postMessage(stopped);
    Atomics.wait(stopped, 0, 0, STOP_TIMEOUT);
  }
}

/** For the thread that started the worker, which calls `obeyExit`. */
export function stopBeforeExit(worker: Worker): void {
  if (workers.add(worker).size === 1) process.on("exit", stopWorkers);
  worker.once("exit", () => workers.delete(worker) && workers.size === 0 && process.off("exit", stopWorkers));
}

export function obeyExit(): void {
  channelTo(threadId).onmessage = ({ data: stopped }) => {
    Atomics.store(stopped, 0, 1);
    Atomics.notify(stopped, 0);
    process.exit();
  };
}
