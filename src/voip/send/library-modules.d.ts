// The package ships no types.
declare module "@jitsi/rnnoise-wasm/dist/rnnoise-sync.js" {
  export default function createRnnoise(): import("./libraries.ts").RnnoiseModule;
}
