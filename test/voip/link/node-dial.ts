// Lets a client in Node take a browser's way: `openConnection({ ticket, schemes: ["ws", "webrtc"] }, events, nodeDial)`.
// It has moved when its `url` begins with "webrtc:". Use it on a process's main thread only.
import { RTCPeerConnection } from "node-datachannel/polyfill";
import { dialWith } from "../../../src/voip/link/client/data-channel.ts";

/** Bound to loopback, so that it tries no other network. */
export const nodeDial = dialWith(() => new RTCPeerConnection({ iceServers: [], bindAddress: "127.0.0.1" }));
