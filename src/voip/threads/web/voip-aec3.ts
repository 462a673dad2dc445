import type { WebRtcAec3 } from "@ennuicastr/webrtcaec3.js";

// A bundle of its own, into which the library's licence is copied.

export async function createAec3(): Promise<WebRtcAec3> {
  // The library assigns its `data:` URL to this name without declaring it, which throws in a module unless the global is
  // there first. A bundler may reorder static imports, but runs this one in its turn.
  const globals = globalThis as { WebRtcAec3Wasm?: string };
  globals.WebRtcAec3Wasm ??= "";
  const { default: createModule } = await import("@ennuicastr/webrtcaec3.js");
  // Left to itself the library fetches that URL, which a content security policy may forbid.
  const wasmBinary = Uint8Array.from(atob(globals.WebRtcAec3Wasm.split(",")[1]), (character) =>
    character.charCodeAt(0),
  );
  return (createModule as (settings: object) => Promise<WebRtcAec3>)({ wasmBinary });
}
