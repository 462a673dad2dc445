// Finds the property names that a bundle may shorten, because nothing outside it can see them.
import ts from "typescript";

/** Their interfaces describe messages between bundles, the exports of WebAssembly, or voice chat's wire. */
const BOUNDARY =
  /^src\/(protocol|voip)\/|\/(messages|binaural\/filters)\.ts$|\.d\.ts$|^src\/kernels\/(kernels|reverb|fir|convolution)\.ts$/;
/** The language and the browser call these by name. */
const CALLED_BY_NAME = "constructor toString toJSON valueOf then next return throw done value handleEvent process";

const isOurs = (node: ts.Node): boolean => !node.getSourceFile().fileName.includes("node_modules/");
/** Voice chat's threads keep their names, and any of its plain objects may go to one. */
const isOfVoip = (node: ts.Node): boolean => /(^|\/)src\/voip\//.test(node.getSourceFile().fileName);
const isInternal = (node: ts.Node): boolean => ts.getJSDocTags(node).some(({ tagName }) => tagName.text === "internal");

interface Names {
  readonly declared: Set<string>;
  readonly kept: Set<string>;
}

export type NameFinder = Pick<InternalNames, "of">;

export class InternalNames {
  readonly #program: ts.Program;
  readonly #checker: ts.TypeChecker;
  readonly #byFile = new Map<string, Names>();

  constructor() {
    const { config } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
    const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, ".");
    const inBrowsers = fileNames.filter((name) => !/\/(node|cli|relay)\/|^src\/(index|outputs)\.ts$/.test(name));
    this.#program = ts.createProgram(inBrowsers, { ...options, types: [] });
    this.#checker = this.#program.getTypeChecker();
  }

  /** For a bundle of `files`, whose objects may reach a user as the types that the `publicEntries` export. */
  of(files: readonly string[], publicEntries: readonly string[]): Set<string> {
    const scans = files.filter((file) => /^src\/.*\.ts$/.test(file)).map((file) => this.#scan(file));
    const kept = new Set([...CALLED_BY_NAME.split(" "), ...scans.flatMap(({ kept }) => [...kept])]);
    const keepType = this.#typeKeeper(kept, true);
    const keepData = this.#typeKeeper(kept, false);
    for (const entry of publicEntries) for (const type of this.#exportedTypes(entry)) keepType(type);
    // A file of types alone is in no bundle.
    for (const file of this.#program.getRootFileNames()) {
      const path = file.replace(/^\.\//, "");
      const counts = BOUNDARY.test(path) && (!path.startsWith("src/voip/") || files.some((f) => f.includes("/voip/")));
      if (!counts) continue;
      for (const node of this.#source(path).statements) {
        if (ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node))
          keepData(this.#checker.getTypeAtLocation(node));
      }
    }
    return new Set(scans.flatMap(({ declared }) => [...declared]).filter((name) => !kept.has(name)));
  }

  #source(path: string): ts.SourceFile {
    return this.#program.getSourceFile(path) as ts.SourceFile;
  }

  #exportedTypes(entry: string): ts.Type[] {
    const checker = this.#checker;
    const module = checker.getSymbolAtLocation(this.#source(entry)) as ts.Symbol;
    return checker.getExportsOfModule(module).flatMap((exported) => {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      return [checker.getDeclaredTypeOfSymbol(symbol), checker.getTypeOfSymbol(symbol)];
    });
  }

  /** Makes a function that keeps every name that can be reached from a type. No message holds an instance of a class. */
  #typeKeeper(kept: Set<string>, entersClasses: boolean): (type: ts.Type) => void {
    const checker = this.#checker;
    const seen = new Set<ts.Type | ts.Node>();
    const isNew = (item: ts.Type | ts.Node): boolean => !seen.has(item) && Boolean(seen.add(item));
    const keep = (type: ts.Type | undefined): void => {
      if (!type || !isNew(type)) return;
      if (type.isUnionOrIntersection()) type.types.forEach(keep);
      type.aliasTypeArguments?.forEach(keep);
      if (type.flags & ts.TypeFlags.Instantiable) keep(checker.getBaseConstraintOfType(type));
      if (!(type.flags & ts.TypeFlags.Object)) return;
      if ((type as ts.ObjectType).objectFlags & ts.ObjectFlags.Reference)
        checker.getTypeArguments(type as ts.TypeReference).forEach(keep);
      if (!entersClasses && type.symbol?.flags & ts.SymbolFlags.Class) return;
      for (const property of type.getProperties()) {
        const [declaration] = property.declarations ?? [];
        if (declaration && (!isOurs(declaration) || isInternal(declaration))) continue;
        if (property.name.startsWith("#")) continue;
        kept.add(property.name);
        if (declaration && isNew(declaration)) keep(checker.getTypeAtLocation(declaration));
      }
      for (const { type: value } of checker.getIndexInfosOfType(type)) keep(value);
      for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
        const { declaration } = signature;
        if (!declaration || !isOurs(declaration) || isInternal(declaration) || !isNew(declaration)) continue;
        keep(signature.getReturnType());
        for (const parameter of signature.parameters) keep(checker.getTypeOfSymbol(parameter));
      }
    };
    return keep;
  }

  #scan(file: string): Names {
    const known = this.#byFile.get(file);
    if (known) return known;
    const checker = this.#checker;
    const names: Names = { declared: new Set(), kept: new Set() };
    const keepData = this.#typeKeeper(names.kept, false);
    const isMember = (node: ts.Node): boolean =>
      isOurs(node) && (ts.isClassElement(node) || (ts.isTypeElement(node) && !isOfVoip(node)));
    /** A name is kept unless it is known to mean a member of one of our classes or interfaces. */
    const note = (name: string, symbols: (ts.Symbol | undefined)[]): void => {
      const declarations = symbols.flatMap((symbol) => symbol?.declarations ?? []);
      const isDeclared = declarations.length > 0 && declarations.every(isMember);
      (isDeclared ? names.declared : names.kept).add(name);
    };
    const membersOf = (type: ts.Type | undefined, name: string): (ts.Symbol | undefined)[] =>
      (type?.isUnion() ? type.types : [type]).map((each) => each && checker.getApparentType(each).getProperty(name));

    const visit = (node: ts.Node): void => {
      if (ts.isTypeNode(node) && !ts.isExpressionWithTypeArguments(node)) return;
      if (ts.isStringLiteralLike(node)) {
        names.kept.add(node.text);
      } else if (ts.isPropertyAccessExpression(node) && ts.isIdentifier(node.name)) {
        note(node.name.text, [checker.getSymbolAtLocation(node.name)]);
      } else if (ts.isBindingElement(node) && ts.isObjectBindingPattern(node.parent) && !node.dotDotDotToken) {
        const name = (node.propertyName ?? node.name).getText();
        note(name, membersOf(checker.getTypeAtLocation(node.parent), name));
      } else if (ts.isObjectLiteralExpression(node)) {
        const expected = checker.getContextualType(node);
        for (const { name } of node.properties)
          if (name && ts.isIdentifier(name)) note(name.text, membersOf(expected, name.text));
      } else if (ts.isClassElement(node) && node.name && ts.isIdentifier(node.name)) {
        names.declared.add(node.name.text);
      } else if (ts.isAsExpression(node) && !ts.isConstTypeReference(node.type)) {
        // What the compiler had to be told about may have been made elsewhere.
        const given = checker.getNonNullableType(checker.getTypeAtLocation(node.expression));
        const claimed = checker.getTypeAtLocation(node);
        if (!checker.isTypeAssignableTo(given, claimed) || given.flags & ts.TypeFlags.Any) keepData(claimed);
      } else if (ts.isCallOrNewExpression(node)) {
        const callee = checker.getResolvedSignature(node)?.declaration;
        if (callee && !isOurs(callee)) for (const argument of node.arguments ?? []) keepRead(argument);
      }
      ts.forEachChild(node, visit);
    };
    /** Keeps what another's function expects of an argument, and all that it may list or serialise. */
    const keepRead = (argument: ts.Expression): void => {
      const given = checker.getTypeAtLocation(argument);
      if (
        /^(JSON\.stringify|Object\.(keys|entries))$/.test((argument.parent as ts.CallExpression).expression.getText())
      )
        keepData(given);
      const expected = checker.getContextualType(argument);
      for (const { name } of given.getProperties()) {
        if (membersOf(expected, name).some((member) => member?.declarations?.some((node) => !isOurs(node))))
          names.kept.add(name);
      }
    };
    visit(this.#source(file));
    this.#byFile.set(file, names);
    return names;
  }
}
