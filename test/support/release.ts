import { test } from "vitest";
import { sized } from "./requirements.ts";

/** For a slow test of what seldom changes, such as an example. It runs under `npm run test:release`. */
export const releaseTest = test.runIf(sized(false, true));
