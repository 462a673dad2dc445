// Derives the binaural spatializer's filters: `npx tsx scripts/derive-binaural.ts`.
// Needs Debian's libmysofa1 and libmysofa-utils.
import { writeFileSync } from "node:fs";
import { designFilters } from "./binaural/design.ts";
import { readKemar } from "./binaural/kemar.ts";

const { sampleRate, unity, orderShares, leftEar } = designFilters(readKemar());

writeFileSync(
  new URL("../src/spatial/binaural/kemar-filters.ts", import.meta.url),
  `/*!
 * Derived from the KEMAR head-related responses measured by Bill Gardner and Keith Martin.
 * Copyright 1994 MIT Media Laboratory. Free for any use, provided that the authors are cited.
 */

/** Written by scripts/derive-binaural.ts. Divide the shares and the taps by \`unity\`. */
export const kemarFilters = {
  sampleRate: ${sampleRate},
  unity: ${unity},
  orderShares: [${orderShares.join(", ")}],
  // biome-ignore format: one line for each channel of the field
  leftEar: [
${leftEar.map((taps) => `    [${taps.join(",")}],`).join("\n")}
  ],
};
`,
);
