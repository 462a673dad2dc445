import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

setFlagsFromString("--expose-gc");
/** Call it before measuring memory, so that only what is kept counts. */
export const collectGarbage = runInNewContext("gc") as () => void;
