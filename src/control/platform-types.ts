/** An instance of a global class, or `never` in a project whose types lack it, as a server's lack the DOM's. */
type Instance<Name extends string> = typeof globalThis extends Record<Name, { prototype: infer T }> ? T : never;

// Published declarations use these, so that they check with and without the DOM's types.
export type AudioContext = Instance<"AudioContext">;
export type AudioNode = Instance<"AudioNode">;
export type HTMLElement = Instance<"HTMLElement">;
export type HTMLMediaElement = Instance<"HTMLMediaElement">;
export type MediaStream = Instance<"MediaStream">;
export type MessagePort = Instance<"MessagePort">;
