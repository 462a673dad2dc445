import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

const FOLDER = "src/kernels";
/** Each WebAssembly module by name, with its AssemblyScript entry. */
const MODULES = {
  mixer: `${FOLDER}/assembly/index.ts`,
  convolution: `${FOLDER}/assembly/convolution.ts`,
  effects: `${FOLDER}/assembly/effects.ts`,
  fir: `${FOLDER}/assembly/fir.ts`,
  reverb: `${FOLDER}/assembly/reverb.ts`,
};
const FLAGS = ["-O3", "--noAssert", "--enable", "simd", "--runtime", "stub", "--importMemory", "--noExportMemory"];

async function compile(entry: string): Promise<Uint8Array> {
  const { default: asc } = await import("assemblyscript/asc");
  let binary: Uint8Array = new Uint8Array();
  const { error, stderr } = await asc.main([entry, "--outFile", "kernels.wasm", ...FLAGS], {
    writeFile: (_name, contents) => {
      binary = contents as Uint8Array;
    },
  });
  if (error) throw new Error(`${entry}: ${stderr.toString() || error.message}`);
  return binary;
}

function fingerprint(): string {
  const sources = readdirSync(`${FOLDER}/assembly`).map((name) => `${FOLDER}/assembly/${name}`);
  const hash = createHash("sha256").update(FLAGS.join());
  for (const path of [...sources, `${FOLDER}/layout.ts`, "node_modules/assemblyscript/package.json"]) {
    hash.update(readFileSync(path));
  }
  return hash.digest("hex").slice(0, 16);
}

const moduleOf = (name: string, binary: Uint8Array): string =>
  `export const ${name}Binary = (): Uint8Array<ArrayBuffer> => new Uint8Array([${binary.join(",")}]);\n`;

/** Turns WebAssembly into TypeScript modules, as an AudioWorklet can neither fetch a file nor decode Base64. */
export async function buildKernels(): Promise<void> {
  for (const [name, entry] of Object.entries(MODULES)) {
    const path = `${FOLDER}/${name}.generated.ts`;
    const heading = `// Built from ${entry} (${fingerprint()}).\n`;
    if (existsSync(path) && readFileSync(path, "utf8").startsWith(heading)) continue;
    writeFileSync(path, heading + moduleOf(name, await compile(entry)));
  }
  const minimp3 = readFileSync("scripts/minimp3/minimp3.wasm");
  writeFileSync("src/codecs/mpeg/minimp3.generated.ts", moduleOf("minimp3", minimp3));
}
