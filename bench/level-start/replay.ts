// Does what a live mixer's render thread does, in a process that has run nothing else.
import { RenderSession } from "../../dist/platform/render-session.js";
import { warmUp } from "../../dist/platform/warm-up.js";
import type { Batch } from "../../dist/protocol/batch.js";
import type { RenderConfig } from "../../dist/protocol/limits.js";

/** After the plays: half a second. */
export const BLOCKS = 188;
/** After the mixer has opened, and after each batch that brings a sound, which a live renderer copies in bit by bit. */
const WAIT_BLOCKS = 16;

export interface Script {
  readonly config: RenderConfig;
  /** What every mixer begins with. */
  readonly opening: readonly Batch[];
  readonly level: readonly Batch[];
}

export interface Replay {
  /** For each block of the level, with the commands before it. */
  readonly milliseconds: number[];
  readonly sound: Float32Array;
}

const soundsIn = ({ attachments }: Batch): number =>
  attachments.filter((attachment) => Array.isArray((attachment as { channels?: unknown })?.channels)).length;

async function replay({ config, opening, level }: Script): Promise<Replay> {
  warmUp(config);
  const { renderer } = new RenderSession({ config, clock: () => performance.now() });
  const milliseconds: number[] = [];
  const sound = new Float32Array(128 * BLOCKS);
  const due = [...opening];
  const sleeper = new Int32Array(new SharedArrayBuffer(4));

  function run(blocks: number): void {
    for (let block = 0; block < blocks; block++) {
      const start = performance.now();
      for (const batch of due.splice(0)) renderer.apply(batch);
      const [left] = renderer.render();
      const spent = performance.now() - start;
      milliseconds.push(spent);
      sound.set(left, 128 * (block % BLOCKS));
      renderer.reports.clear();
      // V8 compiles on other threads meanwhile, as it does while a device plays.
      Atomics.wait(sleeper, 0, 0, Math.max(0, 128_000 / config.sampleRate - spent));
    }
  }

  run(WAIT_BLOCKS);
  milliseconds.length = 0;
  for (const batch of level) {
    due.push(batch);
    // The game sent each later batch only when this one had been answered.
    if (batch !== level.at(-1)) run(Math.max(1, WAIT_BLOCKS * soundsIn(batch)));
  }
  run(BLOCKS);
  return { milliseconds, sound };
}

if (process.send) {
  process.once("message", async (script: Script) => process.send?.(await replay(script), () => process.disconnect()));
}
