// Changes one value in the text of a JSON file, and leaves every other character as it is.
import { findNodeAtLocation, type Node, parseTree } from "jsonc-parser";

export type Path = readonly (string | number)[];

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** On one line, spaced as people write it. */
export function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}: ${inline(member)}`);
  return members.length > 0 ? `{ ${members.join(", ")} }` : "{}";
}

export const valueAt = (json: unknown, path: Path): unknown =>
  path.reduce(
    (value, key) => (Object.hasOwn(Object(value), key) ? (value as Record<string, unknown>)[key] : undefined),
    json,
  );

const endOf = ({ offset, length }: Node): number => offset + length;
const spliced = (text: string, start: number, end: number, middle: string): string =>
  text.slice(0, start) + middle + text.slice(end);

/** A new member is set off as the last one is. jsonc-parser's own edits would lay its whole line out afresh. */
function append(text: string, parent: Node, key: string | number, value: unknown): string {
  const last = parent.children?.at(-1);
  if (!last)
    return spliced(text, parent.offset, endOf(parent), inline(parent.type === "array" ? [value] : { [key]: value }));
  const before = text.slice(0, last.offset);
  const gap = before.slice(before.trimEnd().length) || (parent.children?.length === 1 ? " " : "");
  const member = parent.type === "array" ? inline(value) : `${JSON.stringify(key)}: ${inline(value)}`;
  return spliced(text, endOf(last), endOf(last), `,${gap}${member}`);
}

function remove(text: string, node: Node): string {
  const member = node.parent?.type === "property" ? node.parent : node;
  const parent = member.parent as Node;
  const siblings = parent.children as Node[];
  const index = siblings.indexOf(member);
  if (siblings.length === 1) return spliced(text, parent.offset + 1, endOf(parent) - 1, "");
  return index > 0
    ? spliced(text, endOf(siblings[index - 1]), endOf(member), "")
    : spliced(text, member.offset, siblings[1].offset, "");
}

/** `undefined` takes the value out. What it is to lie in is made if it is missing. */
export function withValue(text: string, path: Path, value: unknown): string {
  const root = parseTree(text) as Node;
  const node = findNodeAtLocation(root, [...path]);
  if (node) return value === undefined ? remove(text, node) : spliced(text, node.offset, endOf(node), inline(value));
  if (value === undefined) return text;
  const key = path[path.length - 1];
  const parent = findNodeAtLocation(root, path.slice(0, -1));
  if (parent?.type === (typeof key === "number" ? "array" : "object")) return append(text, parent, key, value);
  return withValue(text, path.slice(0, -1), typeof key === "number" ? [value] : { [key]: value });
}

export interface Change {
  readonly path: Path;
  readonly from: unknown;
  readonly to: unknown;
}

/** The fewest values that differ. A list that has another length is one value. */
export function changesBetween(from: unknown, to: unknown, path: Path = []): Change[] {
  const areLists = Array.isArray(from) && Array.isArray(to) && from.length === to.length;
  if (!areLists && !(isRecord(from) && isRecord(to)))
    return JSON.stringify(from) === JSON.stringify(to) ? [] : [{ path, from, to }];
  const keys: Path = areLists
    ? [...from.keys()]
    : [...new Set([...Object.keys(from as object), ...Object.keys(to as object)])];
  return keys.flatMap((key) => changesBetween(valueAt(from, [key]), valueAt(to, [key]), [...path, key]));
}
