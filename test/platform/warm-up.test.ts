import { expect, it } from "vitest";
import { RenderSession } from "../../src/platform/render-session.ts";
import { SCENE } from "../../src/platform/warm-up.generated.ts";
import { Status } from "../../src/protocol/reports.ts";
import { peak } from "../support/signals.ts";

it("the recorded scene that warms a render thread up really plays its voices", () => {
  const { renderer } = new RenderSession({ config: SCENE.config, clock: () => 0 });
  for (const batch of SCENE.batches) renderer.apply(batch);
  renderer.finishUploads();
  const peaks = Array.from({ length: 4 }, () => peak(renderer.render()[0]));
  expect(renderer.status[Status.RealVoices]).toBeGreaterThanOrEqual(4);
  expect(Math.max(...peaks)).toBeGreaterThan(0.5);
});
