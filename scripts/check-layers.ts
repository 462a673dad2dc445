// Fails if a folder of src/ imports from one below it in the architecture's table.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import ts from "typescript";

const LAYERS = [
  ...["dsp", "protocol", "codecs", "kernels", "spatial", "effects", "sources", "submix", "director", "render"],
  ...["control", "platform", "voip", "cli"],
];

const root = process.argv[2] ?? "src";

/** The package's entries lie in the root, and stand on the same level as `platform`. */
function layerOf(path: string): number {
  const [folder, ...rest] = path.split(sep);
  return LAYERS.indexOf(rest.length > 0 ? folder : "platform");
}

const platformOf = (path: string): string | undefined => path.match(/^platform[\\/](node|web)[\\/]/)?.[1];

function problemsIn(file: string): string[] {
  if (layerOf(file) < 0) return [`${file}: its folder is not in the table of layers`];
  const { importedFiles } = ts.preProcessFile(readFileSync(join(root, file), "utf8"));
  return importedFiles.flatMap(({ fileName }) => {
    if (!fileName.startsWith(".")) return [];
    const target = relative(root, join(root, dirname(file), fileName));
    const crosses =
      platformOf(target) &&
      file.includes(sep) &&
      layerOf(file) === layerOf(target) &&
      platformOf(file) !== platformOf(target);
    return layerOf(target) > layerOf(file) || crosses ? [`${file} must not import ${target}`] : [];
  });
}

const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"));
const problems = files.flatMap(problemsIn);
console.log(problems.join("\n") || `The imports of ${files.length} files all point the right way.`);
process.exitCode = problems.length > 0 ? 1 : 0;
