// Checks the imports of src/, type-only and dynamic ones too: their direction, voice chat's boundary, and cycles.
import { readdirSync, readFileSync } from "node:fs";
import { join, posix, sep } from "node:path";
import ts from "typescript";

/** The architecture's table. A folder imports only from those before it. */
const LAYERS = [
  ...["dsp", "protocol", "codecs", "kernels", "spatial", "effects", "sources", "submix", "director", "render"],
  ...["control", "platform", "voip", "tools", "studio", "vite", "cli"],
];
const OPEN_TO_VOIP = /^voip\/|^platform\/((node|web)\/)?addon(-\w+)?\.ts$/;

const ROOT = "src";

function specifierOf(node: ts.Node): ts.Node | undefined {
  if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) return node.moduleSpecifier;
  if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword) return node.arguments[0];
  return ts.isImportTypeNode(node) && ts.isLiteralTypeNode(node.argument) ? node.argument.literal : undefined;
}

/** By parsing, since `ts.preProcessFile` misses `export * as name from`. */
function importsOf(file: string): string[] {
  const targets: string[] = [];
  const visit = (node: ts.Node): void => {
    const name = specifierOf(node);
    if (name && ts.isStringLiteralLike(name) && name.text.startsWith(".")) {
      targets.push(posix.join(posix.dirname(file), name.text));
    }
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(file, readFileSync(join(ROOT, file), "utf8"), ts.ScriptTarget.Latest));
  return targets;
}

const files = readdirSync(ROOT, { recursive: true, encoding: "utf8" })
  .filter((name) => /\.tsx?$/.test(name))
  .map((name) => name.replaceAll(sep, "/"))
  .sort();
const imports = new Map(files.map((file) => [file, importsOf(file)]));

/** The package's entries lie in the root, and stand on the level of `platform`, or of a later folder of their name. */
const layerOf = (path: string): number =>
  path.includes("/")
    ? LAYERS.indexOf(path.split("/")[0])
    : Math.max(LAYERS.indexOf("platform"), LAYERS.indexOf(posix.basename(path, ".ts")));
const platformOf = (path: string): string | undefined => path.match(/^platform\/(node|web)\//)?.[1];

function mayImport(file: string, target: string): boolean {
  if (file.startsWith("voip/")) return OPEN_TO_VOIP.test(target);
  if (file.startsWith("platform/") && platformOf(target)) return platformOf(file) === platformOf(target);
  return layerOf(target) <= layerOf(file);
}

function shortestCycleThrough(start: string): string[] | undefined {
  // A map's loop visits what is added during it, which makes this a breadth-first search.
  const paths = new Map([[start, [start]]]);
  for (const [file, path] of paths) {
    for (const target of imports.get(file) ?? []) {
      if (target === start) return [...path, start];
      if (!paths.has(target)) paths.set(target, [...path, target]);
    }
  }
  return undefined;
}

const problems: string[] = [];
const namedInCycles = new Set<string>();
for (const [file, targets] of imports) {
  if (layerOf(file) < 0) problems.push(`${file}: its folder is not in the table of layers`);
  else for (const target of targets) if (!mayImport(file, target)) problems.push(`${file} must not import ${target}`);
  const cycle = namedInCycles.has(file) ? undefined : shortestCycleThrough(file);
  if (!cycle) continue;
  problems.push(`Import cycle: ${cycle.join(" -> ")}`);
  for (const member of cycle) namedInCycles.add(member);
}
console.log(problems.join("\n") || `The imports of ${files.length} files all point the right way, with no cycle.`);
process.exitCode = problems.length > 0 ? 1 : 0;
