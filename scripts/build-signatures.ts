import { writeFileSync } from "node:fs";
import { inspect } from "node:util";
import { contentsOf, type Definition, type DefinitionKind } from "../src/protocol/definitions.ts";

function signaturesOf(kind: DefinitionKind, definitions: readonly Definition[]): object[] {
  return contentsOf(definitions.map((definition) => ({ kind, definition }))).map(({ signature }) =>
    Object.fromEntries(Object.entries(signature).filter(([, value]) => value !== undefined)),
  );
}

/** Writes the built-in effects and sources without their code, which the game's thread then need not download. */
export async function buildSignatures(): Promise<void> {
  // Imported late, as some need the kernels to have been built.
  const { builtinEffects } = await import("../src/effects/builtin/index.ts");
  const { builtinSources } = await import("../src/sources/builtin/index.ts");
  const { binauralRenderer } = await import("../src/spatial/binaural/renderer.ts");
  const signatures = {
    effect: signaturesOf("effect", builtinEffects),
    source: signaturesOf("source", builtinSources),
    spatializer: [{ name: binauralRenderer.name }],
  };
  // JSON would lose infinite limits.
  const text = inspect(signatures, { depth: null, maxArrayLength: null, maxStringLength: null });
  writeFileSync(
    "src/control/built-ins.generated.ts",
    `import type { DefinitionKind, Signature } from "../protocol/definitions.ts";\n\n` +
      `export const BUILT_IN: Record<DefinitionKind, readonly Signature[]> = ${text};\n`,
  );
}
