// Type-checks the TypeScript in the manual, or in the pages that are named, against the built package.
import { readdirSync, readFileSync } from "node:fs";
import { basename, relative, resolve, sep } from "node:path";
import ts from "typescript";
import { extractSamples, type Sample } from "./samples/extract.ts";

const GIVEN = "scripts/samples/given.ts";
const OPTIONS: ts.CompilerOptions = {
  target: ts.ScriptTarget.ES2022,
  module: ts.ModuleKind.NodeNext,
  moduleDetection: ts.ModuleDetectionKind.Force,
  lib: ["lib.es2023.d.ts", "lib.dom.d.ts", "lib.dom.iterable.d.ts", "lib.dom.asynciterable.d.ts"],
  types: ["node"],
  strict: true,
  verbatimModuleSyntax: true,
  allowImportingTsExtensions: true,
  skipLibCheck: true,
  noEmit: true,
};

// The pages of docs/reference hold declarations, not samples.
const manual = (): string[] => ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)];
const pages = (process.argv.length > 2 ? process.argv.slice(2) : manual()).filter((path) => path.endsWith(".md"));

// No file is written. The paths lie inside the package, so that its name resolves through its own `exports`.
const samples = new Map<string, Sample & { page: string }>();
for (const [index, page] of pages.entries()) {
  for (const sample of extractSamples(readFileSync(page, "utf8"))) {
    const path = resolve("docs", `${index}-${basename(page)}`, sample.name);
    samples.set(path.replaceAll(sep, "/"), { ...sample, page });
  }
}

const host: ts.CompilerHost = ts.createCompilerHost(OPTIONS);
host.readFile = (path) => samples.get(path)?.text ?? ts.sys.readFile(path);
host.fileExists = (path) => samples.has(path) || ts.sys.fileExists(path);
host.directoryExists = () => true;

function describe({ file, start = 0, messageText }: ts.Diagnostic): string {
  const message = ts.flattenDiagnosticMessageText(messageText, "\n");
  if (!file) return message;
  const sample = samples.get(file.fileName);
  const line = file.getLineAndCharacterOfPosition(start).line + (sample?.line ?? 0) + 1;
  return `${sample?.page ?? relative(".", file.fileName)}:${line}: ${message}`;
}

const program = ts.createProgram([GIVEN, "scripts/samples/bundler.d.ts", ...samples.keys()], OPTIONS, host);
const problems = ts.getPreEmitDiagnostics(program).map(describe);
if (samples.size === 0) problems.push("No samples were found.");
console.log(problems.join("\n") || `All ${samples.size} samples have the right types.`);
process.exitCode = problems.length > 0 ? 1 : 0;
