import { TAP_PROCESSOR } from "../../microphone/web/messages.ts";
import { TapProcessor } from "../../microphone/web/tap-processor.ts";

registerProcessor(TAP_PROCESSOR, TapProcessor);
