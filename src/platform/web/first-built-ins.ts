// In the first part of a browser's renderer, the build puts this in place of `render/built-ins.ts`.
import type { Registered } from "../../protocol/definitions.ts";

export const BUILT_INS: readonly Registered[] = [];
