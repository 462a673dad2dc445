// A bank's JSON Schema: its shape from the schemas that check a bank, and its descriptions from their doc comments.
import ts from "typescript";
import { headerOptions } from "../../src/control/banks/format.ts";
import { SECTIONS } from "../../src/control/banks/sections.ts";
import { BUILT_IN } from "../../src/control/built-ins.generated.ts";
import { schemaOf } from "../../src/control/routing/catalogue.ts";
import { commonOptions } from "../../src/control/routing/effects.ts";

type JsonSchema = Record<string, unknown>;

/** What valibot's schemas and their steps have, each some of. */
interface Node {
  readonly type: string;
  readonly message?: unknown;
  readonly pipe?: readonly Node[];
  readonly requirement?: number;
  readonly wrapped: Node;
  readonly default?: unknown;
  readonly entries: Record<string, Node>;
  readonly options: readonly Node[];
  readonly item: Node;
  readonly items: readonly Node[];
  readonly value: Node;
}

const ref = (name: string): JsonSchema => ({ $ref: `#/definitions/${name}` });
const NUMBER = { type: "number" };

/** For the checks that are code, by their message. Any other is for a handle or a function, which JSON can't say. */
const CUSTOM: Record<string, JsonSchema> = {
  "an object": { type: "object" },
  "an object with finite x, y and z": {
    type: "object",
    properties: { x: NUMBER, y: NUMBER, z: NUMBER },
    required: ["x", "y", "z"],
  },
  "a description such as delay({ time: 0.2 })": ref("effect"),
  "a sound, cue, queue, bus or procedural source": { anyOf: [{ type: "string" }, ref("source")] },
  "an AudioBuffer, or a sound that this mixer holds in memory": { type: "string" },
  "of type boolean": { type: "boolean" },
  "of type string": { type: "string" },
};

/** Where the doc comments of each section's options are. */
const DOCUMENTED: Record<keyof typeof SECTIONS, [file: string, ...schemas: string[]]> = {
  sounds: ["banks/sections", "fileOption", "soundOptions"],
  parameters: ["parameters/parameter", "parameterOptions"],
  submixes: ["routing/submix", "submixOptions"],
  buses: ["routing/sends", "busOptions"],
  modulators: ["banks/sections", "bankLfoOptions", "bankFollowerOptions"],
  groups: ["voices/group", "groupOptions"],
  attenuations: ["space/attenuation", "attenuationOptions"],
  classes: ["routing/sound-class", "classOptions"],
  mixes: ["routing/mix", "mixOptions"],
  cues: ["voices/cue", "cueOptions"],
  music: ["music/options", "musicOptions"],
  rooms: ["space/room", "roomOptions"],
  portals: ["space/room", "portalOptions"],
};

const stepsOf = (node: Node): Node[] => node.pipe?.flatMap(stepsOf) ?? [node];

export function bankSchema(checker: ts.TypeChecker, exportsOf: (source: string) => ts.Symbol[]): JsonSchema {
  function exported(source: string, name: string): ts.Symbol {
    const symbol = exportsOf(source).find((each) => each.name === name) as ts.Symbol;
    return symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  }
  const commentOf = (symbol: ts.Symbol | undefined): string =>
    ts.displayPartsToString(symbol?.getDocumentationComment(checker)).replaceAll("\n", " ");
  const described = (symbol: ts.Symbol | undefined, schema: JsonSchema): JsonSchema =>
    commentOf(symbol) ? { description: commentOf(symbol), ...schema } : schema;
  const membersOf = (types: readonly ts.Type[]): ts.Type[] =>
    types.flatMap((type) => (type.isUnion() ? type.types : type));
  const propertyTypes = (types: readonly ts.Type[], name: string): ts.Type[] =>
    membersOf(types).flatMap((type) =>
      [type.getProperty(name) ?? []].flat().map((symbol) => checker.getTypeOfSymbol(symbol)),
    );
  const inputOf = (file: string, name: string): ts.Type[] =>
    propertyTypes(
      propertyTypes([checker.getTypeOfSymbol(exported(`src/control/${file}.ts`, name))], "~types"),
      "input",
    );

  function objectOf(entries: Record<string, Node>, types: readonly ts.Type[]): JsonSchema {
    const shared = (type: ts.Type): number => Object.keys(entries).filter((name) => type.getProperty(name)).length;
    const likeliest = membersOf(types).sort((a, b) => shared(b) - shared(a));
    const properties: Record<string, JsonSchema> = {};
    for (const [name, entry] of Object.entries(entries)) {
      // A time means nothing to a bank, which is played at any.
      const schema = name === "at" ? undefined : convert(entry, propertyTypes(likeliest, name));
      if (schema) properties[name] = described(likeliest.map((type) => type.getProperty(name)).find(commentOf), schema);
    }
    const required = Object.keys(properties).filter((name) => entries[name].type !== "optional");
    return { type: "object", properties, ...(required.length > 0 && { required }), additionalProperties: false };
  }

  /** `types` are what the game may write there. */
  function convert(node: Node, types: readonly ts.Type[]): JsonSchema | undefined {
    const step = (type: string): Node | undefined => stepsOf(node).find((each) => each.type === type);
    const bound = (type: string): number | undefined =>
      [step(type)?.requirement].find((x) => Math.abs(x as number) < Number.MAX_VALUE);
    const indexed = (kind: ts.IndexKind): ts.Type[] =>
      membersOf(types).flatMap((type) => checker.getIndexTypeOfType(type, kind) ?? []);
    switch (node.type) {
      case "optional": {
        const schema = convert(node.wrapped, types);
        return schema && ["number", "string", "boolean"].includes(typeof node.default)
          ? { ...schema, default: node.default }
          : schema;
      }
      case "number":
        return {
          type: step("integer") ? "integer" : "number",
          minimum: bound("min_value"),
          maximum: bound("max_value"),
        };
      case "string":
      case "boolean":
        return { type: node.type };
      case "picklist":
        return { enum: node.options };
      case "array":
        return { type: "array", items: convert(node.item, indexed(ts.IndexKind.Number)) };
      case "strict_tuple":
        return {
          type: "array",
          items: node.items.map((item) => convert(item, [])),
          minItems: node.items.length,
          maxItems: node.items.length,
        };
      case "strict_object":
        return objectOf(node.entries, types);
      case "union":
      case "variant": {
        const anyOf = node.options.flatMap((option) => convert(option, types) ?? []);
        return anyOf.length > 1 ? { anyOf } : anyOf[0];
      }
      case "custom": {
        const dictionary = step("map");
        if (!dictionary) return CUSTOM[node.message as string];
        return { type: "object", additionalProperties: convert(dictionary.value, indexed(ts.IndexKind.String)) };
      }
      default:
        throw new Error(`A bank's JSON Schema has no form for a "${node.type}".`);
    }
  }

  /** A built-in one has its options spelt out, and one of the game's own may have any. */
  function definitionOf(kind: "effect" | "source"): JsonSchema {
    const entry = `src/${kind}s.ts`;
    const allOf = BUILT_IN[kind].map((signature) => {
      const factory = checker.getTypeOfSymbol(exported(entry, signature.name));
      const types = [
        checker.getTypeOfSymbol(factory.getCallSignatures()[0].parameters[0]),
        ...["params", "data"].flatMap((part) => propertyTypes(propertyTypes([factory], "definition"), part)),
      ];
      const entries = { ...(kind === "effect" && commonOptions.entries), ...schemaOf(signature).entries };
      const condition = { properties: { type: { const: signature.name } }, required: ["type"] };
      // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's word
      return { if: condition, then: objectOf(entries as unknown as Record<string, Node>, types) };
    });
    const names = BUILT_IN[kind].map(({ name }) => described(exported(entry, name), { const: name }));
    const type = {
      description: `A built-in ${kind}, or one that the game adds with \`mixer.addModule\`.`,
      anyOf: [...names, { type: "string" }],
    };
    return { type: "object", properties: { type }, required: ["type"], allOf };
  }

  const header = objectOf(
    headerOptions.entries as unknown as Record<string, Node>,
    inputOf("banks/format", "headerOptions"),
  );
  const table = checker.getTypeOfSymbol(exported("src/control/banks/sections.ts", "SECTIONS"));
  const sections = Object.entries(SECTIONS).map(([name, { schemas }]) => {
    const [file, ...documented] = DOCUMENTED[name as keyof typeof SECTIONS];
    const anyOf = schemas.map((schema, i) => convert(schema as unknown as Node, inputOf(file, documented[i])));
    return [
      name,
      described(table.getProperty(name), {
        type: "object",
        additionalProperties: anyOf.length > 1 ? { anyOf } : anyOf[0],
      }),
    ];
  });
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "A Tutti sound bank",
    ...header,
    properties: { ...(header.properties as JsonSchema), ...Object.fromEntries(sections) },
    definitions: { effect: definitionOf("effect"), source: definitionOf("source") },
  };
}
