import { readFileSync, writeFileSync } from "node:fs";
import { KEMAR, NOTICES_BY_PACKAGE, type Notice } from "./notices/libraries.ts";

const RULE = "=".repeat(100);

const packageOf = (path: string): string[] => path.match(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/)?.slice(1) ?? [];

/** The text for bundles that were made of the files `inputs`. It throws for a package whose notices are not known. */
export function noticesFor(inputs: readonly string[]): string {
  const notices = new Map<string, Notice>();
  const contents = [...new Set(inputs.flatMap(packageOf))].sort().map((name) => {
    const own = NOTICES_BY_PACKAGE[name];
    if (!own) throw new Error(`${name} is bundled, so scripts/notices/libraries.ts must have its licence`);
    for (const notice of own) notices.set(notice.title, notice);
    const { version } = JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8"));
    return `- ${name} ${version}: ${own.map(({ title }) => title).join("; ")}`;
  });
  const opening = "Tutti's bundles hold these packages. Each is followed by the notices below that apply to it.";
  const sections = [...notices.values(), KEMAR].map(({ title, text }) => `${RULE}\n${title}\n${RULE}\n\n${text}`);
  return `${[opening, contents.join("\n"), ...sections].join("\n\n")}\n`;
}

export function buildNotices(inputs: readonly string[]): void {
  writeFileSync("dist/THIRD-PARTY-NOTICES.txt", noticesFor(inputs));
}
