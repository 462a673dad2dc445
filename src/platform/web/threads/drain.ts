import { DrainProcessor } from "../drain-processor.ts";
import { DRAIN_PROCESSOR } from "../messages.ts";

registerProcessor(DRAIN_PROCESSOR, DrainProcessor);
