// Prints the built declarations for a reader. What was written out stays as it was written. What is computed, by a
// schema, a mapped type or a base class, is asked of the type checker.
import { resolve } from "node:path";
import ts from "typescript";

const { SymbolFlags, ModifierFlags } = ts;
// Only these tell whether a mapped type's member is read-only, and the compiler leaves them out of its declarations.
const { getCheckFlags, CheckFlags } = ts as unknown as {
  getCheckFlags(symbol: ts.Symbol): number;
  CheckFlags: { Readonly: number };
};

export const targetOf = (checker: ts.TypeChecker, symbol: ts.Symbol): ts.Symbol =>
  symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;

export const docOf = (node?: ts.Node): string =>
  (node && ts.getJSDocCommentsAndTags(node).findLast(ts.isJSDoc)?.getText().replace(/^ +/gm, " ")) ?? "";

const withDoc = (node: ts.Node | undefined, text: string): string => `${docOf(node)}\n${text}`.trimStart();
const isOurs = (node: ts.Node): boolean => resolve(node.getSourceFile().fileName).startsWith(resolve("dist"));
const has = (node: ts.Declaration, flags: ts.ModifierFlags): boolean => (ts.getCombinedModifierFlags(node) & flags) > 0;
const isShown = (node: ts.Declaration): boolean =>
  isOurs(node) &&
  !has(node, ModifierFlags.NonPublicAccessibilityModifier) &&
  !/@internal|^#private/.test(docOf(node) || node.getText());
/** The space between two tokens. The compiler breaks lines freely, and only a comment needs them. */
const spaced = (gap: string): string =>
  gap.includes("/**") ? gap.replace(/\s*\/\*\*/, "\n/**") : gap.replace(/\s+/g, " ").replace("; }", " }");
const hasTypeof = (node: ts.Node): boolean => ts.isTypeQueryNode(node) || Boolean(ts.forEachChild(node, hasTypeof));
const angled = (parts: readonly string[] = []): string => (parts.length > 0 ? `<${parts.join(", ")}>` : "");

function block(members: readonly string[], mayBeOneLine: boolean): string {
  const lines = members.join("\n");
  if (lines === "") return "{}";
  if (mayBeOneLine && lines.length < 160 && !lines.includes("/**")) return `{ ${members.join(" ").slice(0, -1)} }`;
  return `{\n${lines.replace(/^/gm, "  ")}\n}`;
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
    if (ts.isVariableDeclaration(node)) {
      // An effect's ranges are read-only throughout, which is not worth saying for each number.
      return `const ${this.#written(node).replace(/readonly (?=(default|min|max|unit|choices):)/g, "")};`;
    }
    if (!ts.isClassDeclaration(node) && !ts.isInterfaceDeclaration(node)) {
      return this.#written(node).replace(/^(export )?(declare )?/, "");
    }
    const type = this.#checker.getDeclaredTypeOfSymbol(symbol);
    // A base that users can't name says nothing beyond its members, which are all listed.
    const bases = (type.getBaseTypes() ?? [])
      .filter(({ symbol }) => symbol?.flags & (SymbolFlags.Class | SymbolFlags.Interface))
      .filter(({ symbol }) => this.#exported.has(symbol) || !symbol.declarations?.some(isOurs))
      .map((base) => this.#type(base));
    const ofClass = [...node.members]
      .filter((each) => isShown(each) && (ts.isConstructorDeclaration(each) || has(each, ModifierFlags.Static)))
      .map((each) => withDoc(each, this.#written(each)));
    const head = `${ts.isClassDeclaration(node) ? "class" : "interface"} ${symbol.name}${this.#generics(node)}`;
    const heritage = bases.length > 0 ? ` extends ${bases.join(", ")}` : "";
    return `${head}${heritage} ${block([...ofClass, ...this.#members(type)], false)}`;
  }

  #generics({ typeParameters }: { typeParameters?: readonly ts.Node[] }): string {
    return angled(typeParameters?.map((each) => this.#written(each)));
  }

  #mention(symbol: ts.Symbol): string {
    const node = symbol.declarations?.[0];
    const statement = node && ts.isVariableDeclaration(node) ? node.parent.parent : node;
    const isTopLevel = statement?.parent && ts.isSourceFile(statement.parent) && isOurs(statement);
    if (isTopLevel && !this.#exported.has(symbol)) this.unexported.add(symbol);
    return symbol.name;
  }

  /** A node's text without the paths of files, so that moving a declaration does not count as a change. */
  #written(node: ts.Node): string {
    const isComputed = ts.isTypeReferenceNode(node) || ts.isIndexedAccessTypeNode(node) || ts.isTypeOperatorNode(node);
    if (ts.isTypeLiteralNode(node))
      return block(
        node.members.filter(isShown).map((each) => withDoc(each, this.#written(each))),
        true,
      );
    if (isComputed && hasTypeof(node)) return this.#type(this.#checker.getTypeFromTypeNode(node));
    const symbol = ts.isIdentifier(node) && this.#checker.getSymbolAtLocation(node);
    if (symbol) this.#mention(targetOf(this.#checker, symbol));
    const source = node.getSourceFile().text;
    let [text, at] = ["", node.getStart()];
    ts.forEachChild(node, (child) => {
      text += spaced(source.slice(at, child.getStart())) + this.#written(child);
      at = child.end;
    });
    return (text + spaced(source.slice(at, node.end))).replace(/import\("\.[^"]+"\)\./, "");
  }

  #members(type: ts.Type): string[] {
    const calls = type.getCallSignatures().map((each) => withDoc(each.declaration, `${this.#signature(each, ":")};`));
    const indexes = this.#checker
      .getIndexInfosOfType(type)
      .map(({ isReadonly, keyType, type, declaration }) =>
        withDoc(declaration, `${isReadonly ? "readonly " : ""}[key: ${this.#type(keyType)}]: ${this.#type(type)};`),
      );
    return [...calls, ...indexes, ...type.getProperties().flatMap((each) => this.#member(each))];
  }

  #member(symbol: ts.Symbol): string[] {
    const { flags, declarations: nodes = [] } = symbol;
    if (!nodes.every(isShown)) return [];
    const type = this.#checker.getTypeOfSymbol(symbol);
    const isMapped = flags & SymbolFlags.Transient && !symbol.valueDeclaration;
    if (!isMapped && type === this.#checker.getTypeAtLocation(nodes[0])) {
      return nodes.map((node) => withDoc(node, this.#written(node)));
    }
    const isOptional = (flags & SymbolFlags.Optional) > 0;
    const label = this.#checker.symbolToString(symbol) + (isOptional ? "?" : "");
    if (flags & SymbolFlags.Method) {
      const overloads = type.getNonNullableType().getCallSignatures();
      return overloads.map((each) => withDoc(each.declaration, `${label}${this.#signature(each, ":")};`));
    }
    const isReadonly = isMapped
      ? getCheckFlags(symbol) & CheckFlags.Readonly
      : has(nodes[0], ModifierFlags.Readonly) || (flags & SymbolFlags.Accessor) === SymbolFlags.GetAccessor;
    return [withDoc(nodes[0], `${isReadonly ? "readonly " : ""}${label}: ${this.#type(type, isOptional)};`)];
  }

  #signature(signature: ts.Signature, arrow: string): string {
    const parameters = signature.parameters.map((symbol) => {
      const { dotDotDotToken, questionToken } = symbol.valueDeclaration as ts.ParameterDeclaration;
      const type = this.#type(this.#checker.getTypeOfSymbol(symbol), Boolean(questionToken));
      return `${dotDotDotToken ? "..." : ""}${symbol.name}${questionToken ? "?" : ""}: ${type}`;
    });
    const generics = this.#generics(signature.getDeclaration());
    return `${generics}(${parameters.join(", ")})${arrow} ${this.#type(signature.getReturnType())}`;
  }

  /** Whether `part` is `known` spelt out, as a schema does with the options in it. The build may drop their comments. */
  #spells(part: ts.Type, known: ts.Type): boolean {
    if (part === known || this.#nameOf(part) || !(part.flags & known.flags & ts.TypeFlags.Object))
      return part === known;
    const members = part.getProperties();
    const isKnown = ({ name, declarations }: ts.Symbol): boolean => {
      const twin = known.getProperty(name);
      return Boolean(twin) && ["", docOf(twin?.declarations?.[0])].includes(docOf(declarations?.[0]));
    };
    return (
      members.length === known.getProperties().length &&
      members.every(isKnown) &&
      this.#checker.isTypeAssignableTo(part, known) &&
      this.#checker.isTypeAssignableTo(known, part)
    );
  }

  #type(type: ts.Type, isOptional = false): string {
    const checker = this.#checker;
    const partsOf = (whole: ts.Type): ts.Type[] => (whole.isUnion() ? whole.types : [whole]);
    let parts = partsOf(type).filter((part) => !isOptional || part !== checker.getUndefinedType());
    const names: string[] = [];
    const candidates = [...this.#exported]
      .filter((symbol) => symbol !== this.#subject && symbol.flags & (SymbolFlags.Interface | SymbolFlags.TypeAlias))
      .map((symbol) => ({ name: symbol.name, own: partsOf(checker.getDeclaredTypeOfSymbol(symbol)) }))
      .filter(({ own }) => own.length > 1 || (own[0].flags & ts.TypeFlags.Object && own[0].getProperties().length > 0))
      .sort((a, b) => b.own.length - a.own.length);
    for (const { name, own } of candidates) {
      if (!own.every((one) => parts.some((part) => this.#spells(part, one)))) continue;
      parts = parts.filter((part) => !own.some((one) => this.#spells(part, one)));
      names.push(name);
    }
    const isLast = (part: ts.Type): number => part.flags & (ts.TypeFlags.Undefined | ts.TypeFlags.Null);
    const texts = [...names, ...parts.sort((a, b) => isLast(a) - isLast(b)).map((part) => this.#part(part))];
    if (texts.length === 1) return texts[0];
    return (
      texts
        .map((text) => (text.startsWith("(") && !text.endsWith("[]") ? `(${text})` : text))
        .join(" | ")
        .replace(/\bfalse \| true\b/, "boolean") || "undefined"
    );
  }

  /** The name that a type was declared with, unless a library computed it. */
  #nameOf({ aliasSymbol, symbol }: ts.Type): ts.Symbol | undefined {
    const alias = aliasSymbol?.declarations?.[0];
    if (alias && isOurs(alias) && aliasSymbol !== this.#subject && !/\bInfer(In|Out)put</.test(alias.getText()))
      return aliasSymbol;
    return symbol?.flags & (SymbolFlags.Class | SymbolFlags.Interface) && !/Array$/.test(symbol.name)
      ? symbol
      : undefined;
  }

  /** A type that is no union. */
  #part(type: ts.Type): string {
    const checker = this.#checker;
    const named = this.#nameOf(type);
    const given =
      named && named === type.aliasSymbol ? type.aliasTypeArguments : (type as ts.TypeReference).typeArguments;
    const args = given?.map((each) => this.#type(each)) ?? [];
    const plain = checker.typeToString(type, undefined, ts.TypeFormatFlags.NoTruncation);
    const readonly = plain.startsWith("readonly ") ? "readonly " : "";
    if (named) return this.#mention(named) + (plain.endsWith(">") ? angled(args) : "");
    if (checker.isArrayType(type))
      return `${readonly}${/ \| |=>|^readonly/.test(args[0]) ? `(${args[0]})` : args[0]}[]`;
    if (checker.isTupleType(type)) return `${readonly}[${args.join(", ")}]`;
    if (type.isIntersection()) return type.types.map((each) => this.#type(each)).join(" & ");
    if (!(type.flags & ts.TypeFlags.Object) || given) return plain;
    const [call] = type.getCallSignatures();
    if (call) return this.#signature(call, " =>");
    // A mapped type over a type parameter has no members yet.
    const members = this.#members(type);
    return members.length > 0 ? block(members, true) : spaced(plain);
  }
}
