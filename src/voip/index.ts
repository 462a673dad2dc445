import { bindJoinVoip } from "./chat/join.ts";
import { startVoipThread } from "./chat/node/worker.ts";
import { createMicrophone } from "./microphone/node/index.ts";

export * from "./exports.ts";
export * from "./microphone/node/index.ts";

/**
 * Connects to the ticket's relay, and resolves when the room is known and the microphone is open. It rejects with the
 * code `"connection-failed"` or `"ticket-refused"`. A microphone that fails is an `"error"` event, and listening works.
 */
export const joinVoip = bindJoinVoip({ startWorker: startVoipThread, createMicrophone, promptsForMicrophone: false });
