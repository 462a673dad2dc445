import { QueueBankWriter } from "../../src/control/bank-writer.ts";
import { pollPort } from "../../src/platform/node/workers.ts";
import { Pipe } from "../../src/protocol/pipe.ts";

// From the build, whose mixers it must fit.
export { createQueueBank } from "../../dist/control/queue-bank.js";

/** Opens a bank's writer as the voip thread does. */
export const openQueueBank = (handle) => new QueueBankWriter(handle, (end) => new Pipe(end, pollPort));
