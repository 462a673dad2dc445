// Writes one entry's surface as Markdown.
import ts from "typescript";
import type { Item, Surface } from "./surface.ts";

function commentOf(declaration: ts.Declaration): string {
  const comment = ts.getJSDocCommentsAndTags(declaration).findLast(ts.isJSDoc)?.getText() ?? "";
  return comment
    .replace(/^\/\*\*|\*\/$/g, "")
    .replace(/^ *\* ?/gm, "")
    .trim();
}

/** Without the paths of files, so that moving a declaration does not count as a change. */
function signatureOf(declaration: ts.Declaration): string {
  const text = declaration.getText();
  // An effect's ranges are read-only throughout, which is not worth saying for each number.
  const constant = `const ${text.replace(/readonly (?=(default|min|max|unit|choices):)/g, "")};`;
  return (ts.isVariableDeclaration(declaration) ? constant : text)
    .replace(/^(export )?(declare )?/, "")
    .replace(/import\("\.[^"]+"\)\./g, "")
    .replace(/^ *(#private|private \w+);\n/gm, "")
    .replace(/^(?: {4})+/gm, (indent) => indent.slice(indent.length / 2))
    .replace(/\{\n[^{}/]{1,200}\}/g, (block, at: number, whole: string) => {
      // The compiler gives each member of a small inline type a line.
      const isBody = at === whole.indexOf("{\n") && /^(abstract class|class|interface) /.test(whole);
      return isBody ? block : block.replace(/\s+/g, " ").replace("; }", " }");
    });
}

function section(title: string, items: readonly Item[]): string[] {
  if (items.length === 0) return [];
  const describe = ({ name, declarations }: Item): string[] => [
    `### ${name}`,
    ...declarations.flatMap((each) => [commentOf(each), `\`\`\`ts\n${signatureOf(each)}\n\`\`\``]),
  ];
  return [`## ${title}`, ...items.flatMap(describe)];
}

/** For a constant list of strings, the union that `(typeof LIST)[number]` stands for. */
function choicesOf({ declarations: [declaration] }: Item): string | undefined {
  return signatureOf(declaration)
    .match(/^const \w+: readonly \[(".*")\];$/)?.[1]
    .replaceAll(", ", " | ");
}

export function pageOf({ entry, exported, named }: Surface): string {
  const choices = new Map(named.map((item) => [item.name, choicesOf(item)]));
  const values = exported.filter(({ isValue }) => isValue);
  const types = exported.filter(({ isValue }) => !isValue);
  const links = [...values, ...types].map(({ name }) => `[${name}](#${name.toLowerCase()})`);
  const blocks = [
    `# \`${entry.specifier}\``,
    "`npm run reference` writes this page from the built declarations. To change it, change the source.",
    links.join(",\n"),
    ...section("Values", values),
    ...section("Types", types),
    ...section(
      "Named above, but not exported",
      named.filter(({ name }) => !choices.get(name)),
    ),
  ];
  const page = `${blocks.filter(Boolean).join("\n\n")}\n`;
  return page.replace(/\(typeof (\w+)\)\[number\]/g, (whole, name: string) => choices.get(name) ?? whole);
}
