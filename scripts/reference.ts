// Writes docs/reference and bank.schema.json, or with --check fails if they are out of date. It reads the source and not the built
// declarations, which lose the comments of members that come from another file.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import ts from "typescript";
import { bankSchema } from "./reference/bank-schema.ts";
import { docOf, Printer, targetOf } from "./reference/printer.ts";

const FOLDER = "docs/reference";
const SCHEMA = "bank.schema.json";

// The entries come from package.json, so that a new one can't be left out.
const manifest: { name: string; exports: Record<string, { types?: string }> } = JSON.parse(
  readFileSync("package.json", "utf8"),
);
const entries = Object.entries(manifest.exports).flatMap(([path, { types }]) =>
  types ? [{ path, source: types.replace(/^\.\/dist(.*)\.d\.ts$/, "src$1.ts") }] : [],
);
const { options } = ts.convertCompilerOptionsFromJson(
  JSON.parse(readFileSync("tsconfig.json", "utf8")).compilerOptions,
  ".",
);
// With a stable order, a union does not change when some other file does.
const program = ts.createProgram(
  entries.map(({ source }) => source),
  { ...options, stableTypeOrdering: true },
);
const checker = program.getTypeChecker();

function exportsOf(source: string): ts.Symbol[] {
  const file = program.getSourceFile(source);
  const module = file && checker.getSymbolAtLocation(file);
  if (!module) throw new Error(`${source} is missing.`);
  return checker.getExportsOfModule(module);
}

const everyExport = new Set(entries.flatMap(({ source }) => exportsOf(source)).map((each) => targetOf(checker, each)));
const sorted = (symbols: Iterable<ts.Symbol>): ts.Symbol[] =>
  [...symbols].sort((a, b) => a.name.localeCompare(b.name, "en"));

/** A class that is exported as a type can't be imported as a value. */
const isValue = (symbol: ts.Symbol): boolean =>
  !symbol.declarations?.some(ts.isTypeOnlyImportOrExportDeclaration) &&
  (targetOf(checker, symbol).flags & ts.SymbolFlags.Value) > 0;

function pageOf(specifier: string, exported: readonly ts.Symbol[]): string {
  const printer = new Printer(checker, everyExport);
  const describe = (symbol: ts.Symbol): string[] => {
    const target = targetOf(checker, symbol);
    if (!target.declarations) throw new Error(`${specifier}: ${symbol.name} has no declaration.`);
    const texts = target.declarations.flatMap((node) => [
      docOf(node)
        .replace(/^\/\*\*|\*\/$/g, "")
        .replace(/^ \* ?/gm, "")
        .trim(),
      `\`\`\`ts\n${printer.declaration(target, node)}\n\`\`\``,
    ]);
    return [`### ${symbol.name}`, ...new Set(texts)];
  };
  const section = (title: string, symbols: readonly ts.Symbol[]): string[] =>
    symbols.length > 0 ? [`## ${title}`, ...symbols.flatMap(describe)] : [];
  const [values, types] = [exported.filter(isValue), exported.filter((symbol) => !isValue(symbol))];
  const blocks = [
    `# \`${specifier}\``,
    "`npm run reference` writes this page from the declarations. To change it, change the source.",
    [...values, ...types].map(({ name }) => `[${name}](#${name.toLowerCase()})`).join(",\n"),
    ...section("Values", values),
    ...section("Types", types),
  ];
  // Describing a type can name further ones, which the loop then reaches too.
  for (const symbol of printer.unexported) describe(symbol);
  blocks.push(...section("Named above, but not exported", sorted(printer.unexported)));
  return `${blocks.filter(Boolean).join("\n\n")}\n`.replace(/ +$/gm, "");
}

const pages = new Map(
  entries.map(({ path, source }) => [
    `${FOLDER}/${path === "." ? "mixer" : path.slice(2).replaceAll("/", "-")}.md`,
    pageOf(manifest.name + path.slice(1), sorted(exportsOf(source))),
  ]),
);
if (manifest.exports[`./${SCHEMA}`]) pages.set(SCHEMA, `${JSON.stringify(bankSchema(checker, exportsOf), null, 2)}\n`);
const present = (existsSync(FOLDER) ? readdirSync(FOLDER).map((name) => `${FOLDER}/${name}`) : []).concat(
  existsSync(SCHEMA) ? SCHEMA : [],
);

function differenceIn(path: string): string[] {
  const built = pages.get(path)?.split("\n");
  if (!built) return [`${path} belongs to no entry`];
  if (!present.includes(path)) return [`${path} is missing`];
  const committed = readFileSync(path, "utf8").split(/\r?\n/);
  for (let i = 0; i < Math.max(built.length, committed.length); i++) {
    if (built[i] !== committed[i]) return [`${path}:${i + 1}\n- ${committed[i] ?? ""}\n+ ${built[i] ?? ""}`];
  }
  return [];
}

if (process.argv.includes("--check")) {
  const differences = [...new Set([...pages.keys(), ...present])].flatMap(differenceIn);
  const advice = 'The public API differs from its reference. If that is meant, run "npm run reference" and commit.';
  console.log(differences.length > 0 ? [...differences, advice].join("\n") : "The reference matches the source.");
  process.exitCode = differences.length > 0 ? 1 : 0;
} else {
  for (const path of present) rmSync(path);
  mkdirSync(FOLDER, { recursive: true });
  for (const [path, text] of pages) writeFileSync(path, text);
}
