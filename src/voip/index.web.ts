import { bindJoinVoip } from "./chat/join.ts";
import { startVoipThread } from "./chat/web/worker.ts";
import { createMicrophone } from "./microphone/web/index.ts";

export * from "./exports.ts";
export * from "./microphone/web/index.ts";

export const joinVoip = bindJoinVoip({ startWorker: startVoipThread, createMicrophone, promptsForMicrophone: true });
