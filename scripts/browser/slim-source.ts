// Rewrites of one source file that keep its meaning, and that no minifier makes by itself.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import ts from "typescript";
import { edited, parse } from "./edits.ts";

const enumsByFile = new Map<string, Map<string, number>>();

/** The members of a file's `as const` objects of numbers, by texts such as `Command.Start`. */
function enumsIn(path: string): Map<string, number> {
  const members = enumsByFile.get(path) ?? new Map<string, number>();
  if (enumsByFile.has(path)) return members;
  enumsByFile.set(path, members);
  for (const statement of parse(readFileSync(path, "utf8"), path).statements.filter(ts.isVariableStatement)) {
    const [{ name, initializer }] = statement.declarationList.declarations;
    if (!initializer || !ts.isAsExpression(initializer) || !ts.isConstTypeReference(initializer.type)) continue;
    if (!ts.isObjectLiteralExpression(initializer.expression)) continue;
    for (const member of initializer.expression.properties.filter(ts.isPropertyAssignment)) {
      if (ts.isNumericLiteral(member.initializer))
        members.set(`${name.getText()}.${member.name.getText()}`, Number(member.initializer.text));
    }
  }
  return members;
}

function enumsSeenBy(source: ts.SourceFile): Map<string, number> {
  const seen = [...enumsIn(source.fileName)];
  for (const { moduleSpecifier, importClause } of source.statements.filter(ts.isImportDeclaration)) {
    const { text } = moduleSpecifier as ts.StringLiteral;
    const bindings = importClause?.namedBindings;
    if (!/^\..*\.ts$/.test(text) || !bindings || !ts.isNamedImports(bindings)) continue;
    const names = bindings.elements.filter(({ propertyName }) => !propertyName).map(({ name }) => name.text);
    const offered = enumsIn(resolve(dirname(source.fileName), text));
    seen.push(...[...offered].filter(([member]) => names.includes(member.split(".")[0])));
  }
  return new Map(seen);
}

/** A read-only field with no value is set by the constructor, so it needs no declaration. */
function isSetByConstructor(node: ts.Node): boolean {
  if (!ts.isPropertyDeclaration(node) || node.initializer || ts.isPrivateIdentifier(node.name)) return false;
  return Boolean(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Readonly);
}

/** A byte takes one or two as a character, and up to four in a list. */
export function withBytesAsText(text: string): string {
  return text.replace(/new Uint8Array\(\[([\d,]{200,})\]\)/, (_list, bytes: string) => {
    const characters = String.fromCharCode(...bytes.split(",").map((byte) => Number(byte) + 35));
    return `Uint8Array.from(${JSON.stringify(characters)}, (character) => character.charCodeAt(0) - 35)`;
  });
}

export function slimSource(path: string, text: string): string {
  const source = parse(withBytesAsText(text), path);
  const enums = enumsSeenBy(source);
  return edited(source, (node) => {
    if (ts.isTypeNode(node) && !ts.isExpressionWithTypeArguments(node)) return node.getText();
    if (isSetByConstructor(node)) return "";
    if (ts.isPropertyAccessExpression(node) && node.getText() === "Number.POSITIVE_INFINITY") return "Infinity";
    return ts.isPropertyAccessExpression(node) ? enums.get(node.getText())?.toString() : undefined;
  });
}
