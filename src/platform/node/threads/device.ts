import { parentPort, workerData } from "node:worker_threads";
import { importAdapter } from "../output/contract.ts";
import { isolated } from "../output/isolated.ts";
import type { DeviceSetup } from "../output/start.ts";
import { superviseOutput, supplyFrom } from "../output/supervisor.ts";
import { raisePriority } from "../workers.ts";

const { url, isolate, library, options, isOptional, ...setup } = workerData as DeviceSetup;
const supply = supplyFrom(setup);
const adapter = isolate ? isolated(url, supply.ring, library) : await importAdapter(url);

raisePriority();
await superviseOutput({ supply, adapter, options, isOptional, tell: (news) => parentPort?.postMessage(news) });
// A user's adapter may have left a timer running.
process.exit();
