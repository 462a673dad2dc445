import { MIXER_PROCESSOR } from "../messages.ts";
import { MixerProcessor } from "../mixer-processor.ts";

registerProcessor(MIXER_PROCESSOR, MixerProcessor);
