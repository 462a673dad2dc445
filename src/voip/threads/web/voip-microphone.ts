import { runCaptureThread } from "../../microphone/web/capture-thread.ts";

runCaptureThread(globalThis as unknown as MessagePort);
