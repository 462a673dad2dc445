import { CaptureProcessor } from "../capture-processor.ts";
import { CAPTURE_PROCESSOR, MIXER_PROCESSOR } from "../messages.ts";
import { MixerProcessor } from "../mixer-processor.ts";

registerProcessor(MIXER_PROCESSOR, MixerProcessor);
registerProcessor(CAPTURE_PROCESSOR, CaptureProcessor);
