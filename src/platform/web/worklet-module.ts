import { messageOf, TuttiError } from "../../protocol/errors.ts";
import { assetUrl } from "./assets.ts";

/** Loads Tutti's processors into a context. A browser does that once, however often it is asked. */
export async function addWorklet(context: BaseAudioContext): Promise<void> {
  if (!context.audioWorklet) {
    throw new TuttiError(
      "device-failed",
      "This page has no AudioWorklet. Browsers offer it on HTTPS and localhost only.",
    );
  }
  const url = assetUrl.worklet();
  await context.audioWorklet.addModule(url).catch((cause: unknown) => {
    throw new TuttiError("module-failed", `Tutti's worklet could not be loaded from ${url}: ${messageOf(cause)}`, {
      cause,
    });
  });
}
