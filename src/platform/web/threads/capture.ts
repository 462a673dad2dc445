import { CaptureProcessor } from "../capture-processor.ts";
import { CAPTURE_PROCESSOR } from "../messages.ts";

registerProcessor(CAPTURE_PROCESSOR, CaptureProcessor);
