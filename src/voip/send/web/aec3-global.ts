// The library assigns to this name without declaring it, which throws in a module unless the global is there.
Object.assign(globalThis, { WebRtcAec3Wasm: undefined });

/** The `data:` URL of the WebAssembly, once the library has run. */
export const aec3WasmUrl = (): string => Reflect.get(globalThis, "WebRtcAec3Wasm");
