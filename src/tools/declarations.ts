import type { Declaration } from "../control/banks/sections.ts";

/** By this a later build knows the file as its own. */
export const DECLARATIONS_HEADER = "// Written by tutti build. Changes to it will be lost.\n";

/**
 * The text of a `.d.ts` file that makes a bank's names the only ones that pass the type check. Those of several banks add
 * up. It takes the `declarations` of `parseBank` or `readBank`.
 */
export function declarationsOf(declarations: readonly Pick<Declaration, "section" | "name">[]): string {
  const members = (...sections: Declaration["section"][]): string[] => {
    const names = new Set(declarations.flatMap(({ section, name }) => (sections.includes(section) ? name : [])));
    return [...names].sort().map((name) => `    ${JSON.stringify(name)}: true;`);
  };
  const lines = [
    // An import makes the file a module, in which `declare module` adds to the package and does not hide it.
    'import "tutti-audio";\n',
    'declare module "tutti-audio" {',
    ...["  interface PlayableNames {", ...members("cues", "sounds", "buses"), "  }"],
    ...["  interface ParameterNames {", ...members("parameters"), "  }"],
    "}\n",
  ];
  return DECLARATIONS_HEADER + lines.join("\n");
}
