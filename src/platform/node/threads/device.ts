import { parentPort, workerData } from "node:worker_threads";
import type { DeviceSetup } from "../messages.ts";
import { importAdapter } from "../output/contract.ts";
import { isolated } from "../output/isolated.ts";
import { supplyFrom } from "../output/start.ts";
import { superviseOutput } from "../output/supervisor.ts";
import { raisePriority } from "../workers.ts";

const { url, options, isolate, isOptional, ...setup } = workerData as DeviceSetup;
const adapter = isolate ? isolated(url) : await importAdapter(url);

raisePriority();
await superviseOutput({
  supply: supplyFrom(setup),
  adapter,
  options,
  isOptional,
  tell: (news) => parentPort?.postMessage(news),
});
// A user's adapter may have left a timer running.
process.exit();
