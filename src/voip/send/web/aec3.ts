// A bundle of its own, into which the library's licence is copied.

import createModule, { type WebRtcAec3 } from "@ennuicastr/webrtcaec3.js";
import { aec3WasmUrl } from "./aec3-global.ts";

/** Left to itself the library fetches its `data:` URL, which a content security policy may forbid. */
export function createAec3(): Promise<WebRtcAec3> {
  const base64 = aec3WasmUrl().split(",")[1];
  const wasmBinary = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return (createModule as (settings: object) => Promise<WebRtcAec3>)({ wasmBinary });
}
