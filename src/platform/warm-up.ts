import type { RenderConfig } from "../protocol/limits.ts";
import { RenderSession } from "./render-session.ts";
import { SCENE } from "./warm-up.generated.ts";

/**
 * Plays a short scene on a renderer that is then thrown away, so that the calling thread has compiled the code that
 * nearly every game runs. Cold, the first blocks of a sound take longer to render than the buffers last. The scene is in
 * `scripts/build-warm-up.ts`.
 */
export function warmUp({ simd }: RenderConfig): void {
  const { renderer } = new RenderSession({ config: { ...SCENE.config, simd }, clock: () => 0 });
  for (const batch of SCENE.batches) {
    renderer.apply(batch);
    renderer.finishUploads();
  }
  for (let block = 0; block < SCENE.blocks; block++) renderer.render();
}
