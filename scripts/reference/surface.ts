// Finds what each entry shows to users: its exports, and the types that those name.
import { resolve } from "node:path";
import ts from "typescript";
import type { Entry } from "./entries.ts";

export interface Item {
  name: string;
  declarations: readonly ts.Declaration[];
  /** Whether it can be imported as a value. A class that is exported as a type can't. */
  isValue: boolean;
}

export interface Surface {
  entry: Entry;
  exported: Item[];
  /** No entry exports these, but a change to one changes the API all the same. */
  named: Item[];
}

const byName = (a: Item, b: Item): number => a.name.localeCompare(b.name, "en");

const isTopLevel = (node: ts.Node): boolean =>
  ts.isSourceFile(node.parent) || (ts.isVariableDeclaration(node) && ts.isSourceFile(node.parent.parent.parent));

function targetOf(checker: ts.TypeChecker, symbol: ts.Symbol): ts.Symbol {
  return symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

/** Adds to `found` all of the package's own declarations that `symbol` leads to, short of those in `known`. */
function follow(checker: ts.TypeChecker, symbol: ts.Symbol, known: Set<ts.Symbol>, found: Set<ts.Symbol>): void {
  const isOurs = (node: ts.Node): boolean => resolve(node.getSourceFile().fileName).startsWith(resolve("dist"));
  const visit = (node: ts.Node): void => {
    const named = ts.isIdentifier(node) ? checker.getSymbolAtLocation(node) : undefined;
    const target = named && targetOf(checker, named);
    const declaration = target?.declarations?.[0];
    if (target && declaration && !known.has(target) && !found.has(target)) {
      if (!ts.isSourceFile(declaration) && isTopLevel(declaration) && isOurs(declaration)) {
        found.add(target);
        follow(checker, target, known, found);
      }
    }
    ts.forEachChild(node, visit);
  };
  symbol.declarations?.forEach(visit);
}

export function readSurfaces(entries: readonly Entry[]): Surface[] {
  // Only names are resolved, so the libraries of the language and of Node need not be parsed.
  const options = { module: ts.ModuleKind.NodeNext, noLib: true, types: [] };
  const program = ts.createProgram({ rootNames: entries.map(({ types }) => types), options });
  const checker = program.getTypeChecker();
  const modules = entries.map(({ types }) => {
    const file = program.getSourceFile(types);
    const module = file && checker.getSymbolAtLocation(file);
    if (!module) throw new Error(`${types} is missing. Run "npm run build" first.`);
    return module;
  });
  const exportsOf = (module: ts.Symbol): ts.Symbol[] => checker.getExportsOfModule(module);
  const known = new Set(modules.flatMap(exportsOf).map((symbol) => targetOf(checker, symbol)));

  return modules.map((module, index) => {
    const found = new Set<ts.Symbol>();
    const exported = exportsOf(module).map((symbol): Item => {
      const target = targetOf(checker, symbol);
      if (!target.declarations) throw new Error(`${entries[index].specifier}: ${symbol.name} has no declaration.`);
      follow(checker, target, known, found);
      const typeOnly = symbol.declarations?.some(ts.isTypeOnlyImportOrExportDeclaration);
      const isValue = !typeOnly && (target.flags & ts.SymbolFlags.Value) !== 0;
      return { name: symbol.name, declarations: target.declarations, isValue };
    });
    const named = [...found].map(({ name, declarations = [] }): Item => ({ name, declarations, isValue: false }));
    return { entry: entries[index], exported: exported.sort(byName), named: named.sort(byName) };
  });
}
