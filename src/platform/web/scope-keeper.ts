/** How many mixers render in each context's worklet, and what ends the keeping when none does. */
const keepers = new WeakMap<AudioContext, { mixers: number; end(): void }>();

/** Whether a context's worklet still runs code, which it does after `close` only while it is kept. */
export const scopeLives = (context: AudioContext): boolean =>
  Reflect.get(AudioContext.prototype, "state", context) !== "closed";

function interceptClose(context: AudioContext): () => void {
  const { close, suspend } = context;
  const refuse = (): Promise<void> => Promise.reject(new DOMException("The context is closed", "InvalidStateError"));
  context.close = () => {
    // A context that stands still already would not tell its listeners.
    if (context.state !== "running") queueMicrotask(() => context.dispatchEvent(new Event("statechange")));
    Object.defineProperty(context, "state", { value: "closed" });
    context.close = context.suspend = context.resume = refuse;
    return suspend.call(context);
  };
  return () => {
    if (context.close === refuse) close.call(context).catch(() => {});
    else context.close = close;
  };
}

/**
 * A browser ends a worklet's scope with its context, and the renderer's state with it. So while a mixer renders there,
 * `close` only suspends the context for good, which frees the device just the same, and reports it as closed. The
 * function that this returns lets go, and the last to do so really closes such a context.
 */
export function keepScope(context: AudioContext): () => void {
  const keeper = keepers.get(context) ?? { mixers: 0, end: interceptClose(context) };
  keepers.set(context, keeper);
  keeper.mixers++;
  return () => {
    if (--keeper.mixers > 0) return;
    keepers.delete(context);
    keeper.end();
  };
}
