// Cuts a bundle in two: what its top-level statements can reach, and a second script that adds the rest to the first.
import ts from "typescript";
import { edited, parse } from "./edits.ts";

export interface Cuts {
  /** Top-level names, `Class.method` or `Class.*`. Until the rest has run, each does nothing. */
  readonly late: readonly string[];
  /** Methods that a `Class.*` does not cover. */
  readonly spared: readonly string[];
  /** Functions whose `switch` keeps only the `firstCases` until then. */
  readonly switches: readonly string[];
  readonly firstCases: readonly number[];
  /** Variables that the rest makes anew, each with a function from its declaration to the one that it has until then. */
  readonly remade: Readonly<Record<string, (declaration: string) => string>>;
}

/** What private names become: methods can be added to a class later only if its fields are ordinary properties. */
export const PRIVATE_PREFIX = "private$";
const HOOK = 'globalThis[Symbol.for("tutti-audio.rest")]';
/** The language and the browser call these by name. */
const CALLED_BY_NAME = ["process", "toString"];

interface Part {
  /** `name`, `Class.method`, or nothing for a statement that declares nothing. */
  readonly key: string | undefined;
  readonly node: ts.Node;
  readonly owner?: Part;
  readonly methods: Part[];
}

const isMethod = (node: ts.Node): boolean => ts.isMethodDeclaration(node) || ts.isAccessor(node);
const nameOf = (node: ts.Node): string => (node as ts.NamedDeclaration).name?.getText() ?? "";

function classIn(node: ts.Node): ts.ClassExpression | undefined {
  const value = ts.isVariableDeclaration(node) ? node.initializer : undefined;
  return value && ts.isClassExpression(value) ? value : undefined;
}

/** A method that is static, or names `super` or the class's inner name, works only where it stands. */
function canMove(method: ts.Node): boolean {
  const inner = nameOf(method.parent) || "super";
  return !new RegExp(`^static |\\b(super|${inner})\\b`).test(method.getText());
}

function partsOf(source: ts.SourceFile): Part[] {
  return source.statements
    .flatMap((node): readonly ts.Node[] => (ts.isVariableStatement(node) ? node.declarationList.declarations : [node]))
    .map((node) => {
      const key = nameOf(node) || undefined;
      if (key && !/^[\w$]+$/.test(key)) throw new Error(`The top-level declaration of ${key} can't be moved`);
      const part: Part = { key, node, methods: [] };
      for (const method of classIn(node)?.members.filter((member) => isMethod(member) && canMove(member)) ?? [])
        part.methods.push({ key: `${key}.${nameOf(method)}`, node: method, owner: part, methods: [] });
      return part;
    });
}

/** The variables, `.properties` and `Class.#privates` that code names. A bundler lets no local hide a top-level name. */
function namesIn({ node: root, key, owner }: Part, skips: (node: ts.Node) => boolean): string[] {
  const names: string[] = [];
  const visit = (node: ts.Node): void => {
    if (node !== root && skips(node)) return;
    const { parent } = node;
    if (ts.isPrivateIdentifier(node)) {
      names.push(`${owner?.key ?? key}.${node.text}`);
    } else if (ts.isIdentifier(node)) {
      const isName = (parent as ts.NamedDeclaration).name === node;
      const isRead = ts.isBindingElement(parent) ? (parent.propertyName ?? parent.name) === node : false;
      if (isRead || (isName && ts.isPropertyAccessExpression(parent))) names.push(`.${node.text}`);
      else if (!isName || ts.isShorthandPropertyAssignment(parent)) names.push(node.text);
    }
    ts.forEachChild(node, visit);
  };
  visit(root);
  return names;
}

function privateName(node: ts.PrivateIdentifier, depthOf: (owner: ts.ClassLikeDeclaration) => number): string {
  const owner = ts.findAncestor(node, ts.isClassLike) as ts.ClassLikeDeclaration;
  const own = [...new Set(owner.members.map(nameOf).filter((name) => name.startsWith("#")))];
  return `${PRIVATE_PREFIX}${depthOf(owner)}_${own.indexOf(node.text)}`;
}

/** `bundle` is esbuild's output, not minified. Running `rest` after `first`, on one thread, gives the whole again. */
export function split(bundle: string, cuts: Cuts): { first: string; rest: string } {
  const parts = partsOf(parse(bundle));
  const all = parts.flatMap((part) => [part, ...part.methods]);
  const methodNodes = new Set(all.filter(({ owner }) => owner).map(({ node }) => node));
  for (const name of [...cuts.late, ...cuts.spared, ...cuts.switches, ...Object.keys(cuts.remade)]) {
    if (!all.some(({ key }) => key === name.replace(".*", "")))
      throw new Error(`scripts/browser/late-parts.ts names ${name}, which the renderer no longer has`);
  }
  const isCut = ({ key = "", owner }: Part): boolean =>
    cuts.late.includes(key) || (cuts.late.includes(`${owner?.key}.*`) && !cuts.spared.includes(key));
  const isPruned = ({ key = "" }: Part): boolean => cuts.switches.includes(key);
  const remakerOf = ({ key = "" }: Part) => (Object.hasOwn(cuts.remade, key) ? cuts.remade[key] : undefined);
  const isLateCase = (part: Part, node: ts.Node): boolean =>
    isPruned(part) && ts.isCaseClause(node) && !cuts.firstCases.includes(Number(node.expression.getText()));

  // A method is reached once its class is, and any reached code names a property of its name.
  const named = new Set(CALLED_BY_NAME.map((name) => `.${name}`));
  const reached = new Set<Part>();
  const isWanted = ({ key, owner, node }: Part): boolean =>
    owner
      ? reached.has(owner) && !isCut(owner) && (named.has(key as string) || named.has(`.${nameOf(node)}`))
      : !key || named.has(key);
  for (let size = -1; size !== reached.size; ) {
    size = reached.size;
    for (const part of all.filter((each) => !reached.has(each) && isWanted(each))) {
      reached.add(part);
      if (isCut(part)) continue;
      for (const name of namesIn(part, (node) => methodNodes.has(node) || isLateCase(part, node))) named.add(name);
    }
  }
  const isWhole = (part: Part): boolean => reached.has(part) && !isCut(part) && !isPruned(part) && !remakerOf(part);

  const depthOf = (owner: ts.ClassLikeDeclaration): number => {
    const base = owner.heritageClauses?.[0].types[0].getText();
    const above = base && parts.find(({ key }) => key === base)?.node;
    return above ? 1 + depthOf(classIn(above) as ts.ClassExpression) : 0;
  };
  const print = ({ node: root }: Part, replace?: (node: ts.Node) => string | undefined): string => {
    const text = edited(root, (node) => {
      if (ts.isPrivateIdentifier(node)) return privateName(node, depthOf);
      return ts.isPropertyDeclaration(node) && !node.initializer ? "" : replace?.(node);
    });
    return ts.isVariableDeclaration(root) ? `var ${text};` : text;
  };
  const printFirst = (part: Part): string => {
    const remake = remakerOf(part);
    if (remake) return remake(print(part));
    if (!isCut(part)) {
      return print(part, (node) => {
        const method = part.methods.find((each) => each.node === node);
        if (method) return reached.has(method) ? printFirst(method) : "";
        return isLateCase(part, node) ? "" : undefined;
      });
    }
    const { body } = part.node as ts.MethodDeclaration;
    return part.owner ? print(part, (node) => (node === body ? "{}" : undefined)) : `function ${part.key}() {}`;
  };

  const added: Part[] = [];
  const restCode = parts.map((part) => {
    const missing = isWhole(part) ? part.methods.filter((method) => !isWhole(method)) : [part];
    added.push(...missing);
    const code = missing.map((each) => print(each)).join("\n");
    return isWhole(part) && code ? `addMethods(${part.key}, class {${code}});` : code;
  });
  const namedLate = new Set(added.flatMap((part) => namesIn(part, () => false)));
  const lent = parts
    .filter((part) => part.key && isWhole(part))
    .filter(({ key = "", methods }) => namedLate.has(key) || !methods.every(isWhole))
    .map(({ key }) => key);
  const replaced = parts.filter((part) => reached.has(part) && !isWhole(part)).map(({ key }) => key);
  for (const name of [...lent, ...added.filter(({ owner }) => !owner).map(({ key }) => key)]) {
    const isAssigned = new RegExp(`(?<![\\w$.#]|var )${name}\\s*(\\+\\+|--|[-+*|&?]*=(?![=>]))`).test(bundle);
    if (isAssigned && lent.includes(name)) throw new Error(`Both halves of the renderer use the variable ${name}`);
  }
  return {
    first: `${parts
      .filter((part) => reached.has(part))
      .map(printFirst)
      .join("\n")}
      ${HOOK} = (rest) => { [${replaced}] = rest(${lent}); };`,
    rest: `${HOOK}((${lent}) => {
      const addMethods = (target, source) => {
        const { constructor, ...methods } = Object.getOwnPropertyDescriptors(source.prototype);
        Object.defineProperties(target.prototype, methods);
      };
      ${restCode.join("\n")}
      return [${replaced}];
    });`,
  };
}
