import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect } from "vitest";
import { workshop } from "../cli/support.ts";
import { releaseTest } from "../support/release.ts";

const INSIDE = `
  import * as v from "valibot";
  export interface Hidden { volume: number }
  export interface Unused {}
  export const sendOptions = v.strictObject({
    /** Where it goes. */
    to: v.string(),
  });
  declare function list<S extends v.GenericSchema>(item: S): v.GenericSchema<v.InferInput<S>[]>;
  export const playOptions = v.strictObject({
    /** Linear. */
    volume: v.optional(v.number(), 1),
    curve: v.optional(v.picklist(["linear", "equal"])),
    sends: v.optional(list(sendOptions)),
    fade: v.optional(v.union([v.boolean(), v.strictObject({ seconds: v.number() })])),
    onEnd: v.optional(v.custom<(hidden: Hidden) => void>(() => true)),
    /** @internal */
    slot: v.optional(v.number()),
  });
  export const PARAMS = {
    /** A ratio. */
    pitch: { default: 1 },
  };
  export declare function withParams<Table>(table: Table): new () => { readonly [Name in keyof Table]: number };
  export class Part<S extends v.GenericSchema> {
    protected link = 0;
    /** @internal */
    id = 0;
    /** Changes it. */
    configure(options: Partial<v.InferInput<S>>, at = 0): void {}
  }`;
const ENTRY = `
  import type * as v from "valibot";
  import { PARAMS, Part, playOptions, sendOptions, withParams } from "./inside.js";
  export interface SendOptions extends v.InferInput<typeof sendOptions> {}
  /** For a play. */
  export interface PlayOptions extends v.InferInput<typeof playOptions> {}
  export class Voice extends withParams(PARAMS) {
    #ended = false;
    stop(): void {}
  }
  export class Cue extends Part<typeof playOptions> {}
  export class Send extends Part<typeof sendOptions> {}`;

releaseTest("the reference lists inferred, mapped and inherited members, and its check sees a change", async () => {
  const { at, start } = workshop();
  const run = (...flags) => start([resolve("node_modules/.bin/tsx"), resolve("scripts/reference.ts"), ...flags]).done;
  const exports = { ".": { types: "./dist/entry.d.ts" }, "./package.json": "./package.json" };
  writeFileSync(at("package.json"), JSON.stringify({ name: "toy", type: "module", exports }));
  symlinkSync(resolve("node_modules"), at("node_modules"));
  symlinkSync(resolve("tsconfig.json"), at("tsconfig.json"));
  mkdirSync(at("src"));
  writeFileSync(at("src/inside.ts"), INSIDE);
  writeFileSync(at("src/entry.ts"), ENTRY);

  expect(await run()).toMatchObject({ code: 0 });
  const page = readFileSync(at("docs/reference/mixer.md"), "utf8");
  expect(page).toContain("### PlayOptions\n\nFor a play.\n\n```ts");
  expect([...page.matchAll(/```ts\n(.*?)\n```/gs)].map(([, code]) => code.split("\n"))).toEqual([
    ["class Cue {", "  /** Changes it. */", "  configure(options: PlayOptions, at?: number): void;", "}"],
    ["class Send {", "  /** Changes it. */", "  configure(options: Partial<SendOptions>, at?: number): void;", "}"],
    ["class Voice {", "  stop(): void;", "  /** A ratio. */", "  readonly pitch: number;", "}"],
    [
      "interface PlayOptions {",
      "  /** Linear. */",
      "  volume?: number;",
      '  curve?: "equal" | "linear";',
      "  sends?: SendOptions[];",
      "  fade?: boolean | { seconds: number };",
      "  onEnd?: (hidden: Hidden) => void;",
      "}",
    ],
    ["interface SendOptions {", "  /** Where it goes. */", "  to: string;", "}"],
    ["interface Hidden {", "  volume: number;", "}"],
  ]);

  writeFileSync(at("docs/reference/mixer.md"), page.replace("to: string", "to: number"));
  writeFileSync(at("docs/reference/old.md"), "");
  const { code, stdout } = await run("--check");
  expect(stdout).toMatch(
    /^docs\/reference\/mixer.md:\d+\n- {3}to: number;\n\+ {3}to: string;\n.*old.md belongs to no entry/,
  );
  expect(code).toBe(1);
});
