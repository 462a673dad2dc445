// Both ends of a channel to a worker of Node's.
import {
  BroadcastChannel,
  type MessagePort,
  parentPort,
  type ResourceLimits,
  threadId,
  type Worker,
} from "node:worker_threads";
import { messageOf, type TuttiErrorCode } from "../platform/addon.ts";
import { endOf, nameThread, startWorker } from "../platform/node/addon.ts";
import { ThreadChannel } from "./channel.ts";

export interface NodeThread {
  readonly worker: Worker;
  readonly channel: ThreadChannel;
  /** Resolves when it has exited, with the message of what it threw, if anything. */
  readonly ended: Promise<string | undefined>;
}

/** `entry` is a path under `dist`. Like a socket, the thread keeps the process alive until it ends. */
export function startThread(entry: string, name: string, data?: unknown, limits?: ResourceLimits): NodeThread {
  const worker = startWorker(entry, name, data, [], limits);
  const channel = new ThreadChannel((message, transfer) => worker.postMessage(message, transfer), "voip-failed");
  worker.on("message", channel.receive);
  return { worker, channel, ended: endOf(worker).then(() => undefined, messageOf) };
}

/** For a thread's entry. */
export function channelToGame(name: string, failure: TuttiErrorCode): ThreadChannel {
  const game = parentPort as MessagePort;
  const channel = new ThreadChannel((message, transfer) => game.postMessage(message, transfer), failure);
  game.on("message", channel.receive);
  nameThread(name);
  return channel;
}

/** Milliseconds to wait for a worker, which may be stuck or still starting. */
const STOP_TIMEOUT = 1000;

const exitChannelOf = (thread: number): BroadcastChannel => new BroadcastChannel(`tutti-exit-${thread}`).unref();

const workers = new Set<Worker>();

function stopWorkers(): void {
  for (const worker of workers) {
    const stopped = new Int32Array(new SharedArrayBuffer(4));
    exitChannelOf(worker.threadId).postMessage(stopped);
    Atomics.wait(stopped, 0, 0, STOP_TIMEOUT);
  }
}

/**
 * `process.exit()` terminates every worker. Node 20 aborts the whole process if that interrupts a worker's microtask
 * and a datagram is waiting for it (in UDPWrap::OnRecv). So a worker that has UDP sockets calls `obeyExit`, and is first
 * asked to stop itself, which it does outside any microtask.
 */
export function stopBeforeExit(worker: Worker): void {
  if (workers.add(worker).size === 1) process.on("exit", stopWorkers);
  worker.once("exit", () => workers.delete(worker) && workers.size === 0 && process.off("exit", stopWorkers));
}

export function obeyExit(): void {
  exitChannelOf(threadId).onmessage = ({ data: stopped }) => {
    Atomics.store(stopped, 0, 1);
    Atomics.notify(stopped, 0);
    process.exit();
  };
}
