import { QueueGroupWriter } from "../../src/control/sounds/queue-writer.ts";
import { pollPort } from "../../src/platform/node/workers.ts";
import { Pipe } from "../../src/protocol/pipe.ts";

// From the build, whose mixers it must fit.
export { createQueueGroup } from "../../dist/control/addon.js";

/** Opens a group's writer as the voip thread does. */
export const openQueueGroup = (handle) => new QueueGroupWriter(handle, (end) => new Pipe(end, pollPort));
