import { bindVoipApi } from "./chat/join.ts";
import { startVoipThread } from "./chat/node/worker.ts";
import { createMicrophone } from "./microphone/node/index.ts";

export * from "./exports.ts";
export * from "./microphone/node/index.ts";

export const { joinVoip } = bindVoipApi({ startWorker: startVoipThread, createMicrophone });
