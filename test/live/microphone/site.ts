import { join } from "node:path";
import { PROJECT, serveTutti } from "../../support/browser.ts";

/** Serves the usual test page. Loading "/game/page.js" there adds the globals of `fixtures/page.js`. */
export const serveMicrophonePage = (headers = {}) =>
  serveTutti({ folders: { "/game/": join(PROJECT, "test/live/microphone/fixtures") }, headers });
