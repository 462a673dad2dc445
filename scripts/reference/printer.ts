// Prints declarations for a reader. The type checker lists members and signatures. A type stays as it was written,
// unless a schema, a mapped type or a type argument computes it.
import { resolve } from "node:path";
import ts from "typescript";

const { SymbolFlags, ModifierFlags, TypeFlags } = ts;
// Only these tell whether a mapped type's member is read-only, and the compiler leaves them out of its declarations.
const { getCheckFlags, CheckFlags } = ts as unknown as {
  getCheckFlags(symbol: ts.Symbol): number;
  CheckFlags: { Readonly: number };
};

export const targetOf = (checker: ts.TypeChecker, symbol: ts.Symbol): ts.Symbol =>
  symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;

export const docOf = (node?: ts.Node): string =>
  (node && ts.getJSDocCommentsAndTags(node).findLast(ts.isJSDoc)?.getText().replace(/^ +/gm, " ")) ?? "";

const withDoc = (node: ts.Node | undefined, text: string): string => `${docOf(node)}\n${text};`.trimStart();
const isOurs = (node: ts.Node): boolean => resolve(node.getSourceFile().fileName).startsWith(resolve("src"));
const has = (node: ts.Declaration, flags: ts.ModifierFlags): boolean => (ts.getCombinedModifierFlags(node) & flags) > 0;
const isShown = (node: ts.Declaration): boolean =>
  isOurs(node) && !has(node, ModifierFlags.NonPublicAccessibilityModifier) && !docOf(node).includes("@internal");
const hasTypeof = (node: ts.Node): boolean => ts.isTypeQueryNode(node) || Boolean(ts.forEachChild(node, hasTypeof));
const angled = (parts: readonly string[] = []): string => (parts.length > 0 ? `<${parts.join(", ")}>` : "");
/** A handle takes the schema of its options as a type argument, which is of no use to a reader. */
const isSchema = (type?: ts.Type): boolean => Boolean(type?.getProperty("~standard"));
const partsOf = (type: ts.Type): ts.Type[] => (type.isUnion() ? type.types : [type]);

function block(members: readonly string[], mayBeOneLine: boolean): string {
  const lines = members.join("\n");
  if (lines === "") return "{}";
  if (mayBeOneLine && lines.length < 160 && !lines.includes("/**")) return `{ ${members.join(" ").slice(0, -1)} }`;
  return `{\n${lines.replace(/^/gm, "  ")}\n}`;
}

/** The name that a type was declared with, unless it is a library's alias, such as the one that reads a schema. */
function nameOf({ aliasSymbol, symbol }: ts.Type): ts.Symbol | undefined {
  if (aliasSymbol?.declarations?.every((node) => isOurs(node) && !/\bInfer(In|Out)put</.test(node.getText())))
    return aliasSymbol;
  return symbol?.flags & (SymbolFlags.Class | SymbolFlags.Interface) ? symbol : undefined;
}

export class Printer {
  /** The package's own types that the printed text names, and that no entry exports. */
  readonly unexported = new Set<ts.Symbol>();
  readonly #checker: ts.TypeChecker;
  readonly #exported: ReadonlySet<ts.Symbol>;
  /** What is being printed, which must not be explained by its own name. */
  #subject?: ts.Symbol;

  constructor(checker: ts.TypeChecker, exported: ReadonlySet<ts.Symbol>) {
    this.#checker = checker;
    this.#exported = exported;
  }

  declaration(symbol: ts.Symbol, node: ts.Declaration): string {
    this.#subject = symbol;
    const { name } = symbol;
    const value = this.#checker.getTypeOfSymbol(symbol);
    if (ts.isTypeAliasDeclaration(node))
      return `type ${name}${this.#generics(node)} = ${this.#written(node.type)};`.replace("= |", "=\n  |");
    if (ts.isFunctionDeclaration(node)) {
      return value
        .getCallSignatures()
        .map((each) => `function ${name}${this.#signature(each)};`)
        .join("\n");
    }
    if (!ts.isClassDeclaration(node) && !ts.isInterfaceDeclaration(node)) {
      return `const ${name}: ${this.#typeOf(node, value)};`;
    }
    const type = this.#checker.getDeclaredTypeOfSymbol(symbol);
    // A base that users can't name says nothing beyond its members, which are all listed.
    const bases = (type.getBaseTypes() ?? [])
      .filter(({ symbol }) => symbol?.flags & (SymbolFlags.Class | SymbolFlags.Interface))
      .filter(({ symbol }) => this.#exported.has(symbol) || !symbol.declarations?.some(isOurs))
      .map((base) => this.#type(base));
    const constructors = value
      .getConstructSignatures()
      .filter(({ declaration }) => declaration?.parent === node && isShown(declaration))
      .map((each) => withDoc(each.declaration, `constructor${this.#parameters(each)}`));
    const statics = value.getProperties().filter(({ flags }) => !(flags & SymbolFlags.Prototype));
    const members = [
      ...constructors,
      ...statics.flatMap((each) => this.#member(each, "static ")),
      ...this.#members(type),
    ];
    const head = `${ts.isClassDeclaration(node) ? "class" : "interface"} ${name}${this.#generics(node)}`;
    return `${head}${bases.length > 0 ? ` extends ${bases.join(", ")}` : ""} ${block(members, false)}`;
  }

  #members(type: ts.Type): string[] {
    const calls = type.getCallSignatures().map((each) => withDoc(each.declaration, this.#signature(each)));
    const indexes = this.#checker
      .getIndexInfosOfType(type)
      .map(({ isReadonly, keyType, type, declaration }) =>
        withDoc(declaration, `${isReadonly ? "readonly " : ""}[key: ${this.#type(keyType)}]: ${this.#type(type)}`),
      );
    return [...calls, ...type.getProperties().flatMap((each) => this.#member(each)), ...indexes];
  }

  #member(symbol: ts.Symbol, prefix = ""): string[] {
    const { name, flags, declarations } = symbol;
    const nodes = declarations?.filter(isShown) ?? [];
    if (name.startsWith("#") || (declarations?.length && nodes.length === 0)) return [];
    const type = this.#checker.getTypeOfSymbol(symbol);
    const isOptional = (flags & SymbolFlags.Optional) > 0;
    const label = this.#checker.symbolToString(symbol) + (isOptional ? "?" : "");
    if (flags & SymbolFlags.Method) {
      const overloads = type
        .getNonNullableType()
        .getCallSignatures()
        .filter((each) => isShown(each.getDeclaration()));
      return overloads.map((each) => withDoc(each.declaration, prefix + label + this.#signature(each)));
    }
    const isReadonly = symbol.valueDeclaration
      ? has(nodes[0], ModifierFlags.Readonly) || nodes.every(ts.isGetAccessor)
      : getCheckFlags(symbol) & CheckFlags.Readonly;
    const text = `${prefix}${isReadonly ? "readonly " : ""}${label}: ${this.#typeOf(nodes[0], type, isOptional)}`;
    return [withDoc(nodes.find(docOf), text)];
  }

  #generics({ typeParameters }: { typeParameters?: readonly ts.TypeParameterDeclaration[] }): string {
    const isForSchema = (node: ts.Node): boolean => isSchema(this.#checker.getTypeAtLocation(node).getConstraint());
    return angled(typeParameters?.map((each) => (isForSchema(each) ? each.name.text : this.#written(each))));
  }

  #parameters({ parameters }: ts.Signature): string {
    const texts = parameters.map((symbol) => {
      const node = symbol.valueDeclaration as ts.ParameterDeclaration;
      const isOptional = this.#checker.isOptionalParameter(node);
      const name = ts.isIdentifier(node.name) ? symbol.name : "options";
      const type = this.#typeOf(node, this.#checker.getTypeOfSymbol(symbol), isOptional);
      return `${node.dotDotDotToken ? "..." : ""}${name}${isOptional ? "?" : ""}: ${type}`;
    });
    return `(${texts.join(", ")})`;
  }

  #signature(signature: ts.Signature, arrow = ":"): string {
    const node = signature.getDeclaration();
    return `${this.#generics(node)}${this.#parameters(signature)}${arrow} ${this.#typeOf(node, signature.getReturnType())}`;
  }

  /** A declaration's annotation, if that still says what its type is here. */
  #typeOf(declaration: ts.Node | undefined, type: ts.Type, isOptional = false): string {
    const node = (declaration as { type?: ts.TypeNode } | undefined)?.type;
    const holds = node && this.#checker.getTypeFromTypeNode(node).getNonNullableType() === type.getNonNullableType();
    return holds ? this.#written(node) : this.#type(type, isOptional);
  }

  #mention(symbol: ts.Symbol): string {
    const isType = symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface | SymbolFlags.TypeAlias);
    if (isType && symbol.declarations?.every(isShown) && !this.#exported.has(symbol)) this.unexported.add(symbol);
    return symbol.name;
  }

  #written(node: ts.Node): string {
    const mayCompute = ts.isTypeReferenceNode(node) || ts.isIndexedAccessTypeNode(node) || ts.isTypeOperatorNode(node);
    if (mayCompute && hasTypeof(node)) return this.#type(this.#checker.getTypeFromTypeNode(node));
    if (ts.isTypeLiteralNode(node)) return block(this.#members(this.#checker.getTypeAtLocation(node)), true);
    const symbol = ts.isIdentifier(node) && this.#checker.getSymbolAtLocation(node);
    if (symbol) this.#mention(targetOf(this.#checker, symbol));
    const source = node.getSourceFile().text;
    let [text, at] = ["", node.getStart()];
    ts.forEachChild(node, (child) => {
      text += source.slice(at, child.getStart()) + this.#written(child);
      at = child.end;
    });
    return text + source.slice(at, node.end);
  }

  /** A schema spells out the options that are nested in it, and this gives them their exported names back. */
  #type(type: ts.Type, isOptional = false): string {
    const checker = this.#checker;
    const parts = new Set(partsOf(type));
    if (isOptional) parts.delete(checker.getUndefinedType());
    const known = [...this.#exported]
      .filter((symbol) => symbol !== this.#subject && symbol.flags & (SymbolFlags.Interface | SymbolFlags.TypeAlias))
      .map((symbol) => ({ name: symbol.name, own: partsOf(checker.getDeclaredTypeOfSymbol(symbol)) }))
      .filter(({ own }) => own.length > 1 || own[0].flags & TypeFlags.Object)
      .sort((a, b) => b.own.length - a.own.length);
    const texts: string[] = [];
    for (const { name, own } of known) {
      const found = own.map((one) => [...parts].find((part) => part === one || this.#spells(part, one)));
      if (found.includes(undefined) || (own[0] as ts.InterfaceType).typeParameters) continue;
      for (const part of found) parts.delete(part as ts.Type);
      texts.push(
        found.every((part, i) => checker.isTypeAssignableTo(part as ts.Type, own[i])) ? name : `Partial<${name}>`,
      );
    }
    const lateness = ({ flags }: ts.Type): number => flags & (TypeFlags.Undefined | TypeFlags.Null);
    texts.push(...[...parts].sort((a, b) => lateness(a) - lateness(b)).map((part) => this.#part(part)));
    const bracketed = texts.map((text) => (texts.length > 1 && /^\(.*=>.*[^\]]$/s.test(text) ? `(${text})` : text));
    const areObjects = texts.length > 1 && texts.every((text) => text.startsWith("{"));
    if (areObjects)
      return bracketed
        .map((text) => `\n| ${text}`)
        .join("")
        .replaceAll("\n", "\n  ");
    return bracketed.join(" | ").replace(/\bfalse \| true\b/, "boolean") || "undefined";
  }

  /** Whether a type with no name has the very members of `known`, as an empty interface's base or a `Partial` does. */
  #spells(part: ts.Type, known: ts.Type): boolean {
    const members = part.flags & TypeFlags.Object && !nameOf(part) ? part.getProperties() : [];
    const isKnown = ({ name, declarations }: ts.Symbol): boolean =>
      declarations?.[0] === known.getProperty(name)?.declarations?.[0];
    return (
      members.length > 0 &&
      members.length === known.getProperties().length &&
      members.every(isKnown) &&
      this.#checker.isTypeAssignableTo(known, part)
    );
  }

  /** A type that is no union. */
  #part(type: ts.Type): string {
    const checker = this.#checker;
    const plain = checker.typeToString(type, undefined, ts.TypeFormatFlags.NoTruncation);
    const readonly = plain.startsWith("readonly ") ? "readonly " : "";
    const named = nameOf(type);
    const isAlias = named && named === type.aliasSymbol;
    const given = isAlias ? type.aliasTypeArguments : (type as ts.TypeReference).typeArguments;
    const args = given?.filter((each) => !isSchema(each)).map((each) => this.#type(each)) ?? [];
    if (!isAlias && checker.isArrayType(type))
      return `${readonly}${/ \| |=>|^readonly/.test(args[0]) ? `(${args[0]})` : args[0]}[]`;
    if (named && named !== this.#subject) return this.#mention(named) + (plain.endsWith(">") ? angled(args) : "");
    if (checker.isTupleType(type))
      return `${readonly}[${checker
        .getTypeArguments(type as ts.TypeReference)
        .map((each) => this.#type(each))
        .join(", ")}]`;
    if (type.isIntersection()) return type.types.map((each) => this.#type(each)).join(" & ");
    if (!(type.flags & TypeFlags.Object) || (named && !isAlias)) return plain;
    const [call] = type.getCallSignatures();
    if (call) return this.#signature(call, " =>");
    // A mapped type over a type parameter has no members yet.
    const members = this.#members(type);
    return members.length > 0 ? block(members, true) : plain;
  }
}
