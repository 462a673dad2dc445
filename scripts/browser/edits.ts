import ts from "typescript";

export const parse = (text: string, name = "bundle.js"): ts.SourceFile =>
  ts.createSourceFile(name, text, ts.ScriptTarget.ES2022, true);

/** The text of `root`, in which each node that `replace` gives a text for is replaced. */
export function edited(root: ts.Node, replace: (node: ts.Node) => string | undefined): string {
  const { text } = root.getSourceFile();
  let result = "";
  let done = ts.isSourceFile(root) ? 0 : root.getStart();
  const visit = (node: ts.Node): void => {
    const replacement = replace(node);
    if (replacement === undefined) return void ts.forEachChild(node, visit);
    result += text.slice(done, node.getStart()) + replacement;
    done = node.end;
  };
  visit(root);
  return result + text.slice(done, root.end);
}
