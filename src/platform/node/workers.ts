import { receiveMessageOnPort, Worker, type WorkerOptions } from "node:worker_threads";
import type { PortPoller } from "../../protocol/pipe.ts";

export const pollPort: PortPoller = (port) => receiveMessageOnPort(port as never)?.message;

export const nextTask = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

export function startWorker(entry: URL, name: string, workerData?: unknown, transfer: readonly object[] = []): Worker {
  // A worker inherits the process's flags, and refuses to start from a file under `--input-type`.
  const flags = process.execArgv.some((flag) => flag.startsWith("--input-type")) ? { execArgv: [] } : {};
  return new Worker(entry, { ...flags, name, workerData, transferList: transfer as WorkerOptions["transferList"] });
}
