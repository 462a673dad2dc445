// The Vite plugin. It imports Vite for its types alone.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Logger, Plugin } from "vite";
import { boolean, custom, either, type Input, integer, number, optional, options, parse } from "./control/schema.ts";
import { messageOf } from "./protocol/errors.ts";
import { STUDIO_PORT } from "./studio/messages.ts";
import { type BankFile, readBank } from "./tools/bank-file.ts";
import { BITRATES, LOUDNESSES } from "./tools/build.ts";
import { DECLARATIONS_HEADER, declarationsOf } from "./tools/declarations.ts";
import { exists, refusal, writeWhole } from "./tools/output-folder.ts";
import { withSlashes } from "./tools/serving.ts";
import { BankServer } from "./vite/bank-server.ts";
import { ModuleUpdates } from "./vite/module-updates.ts";
import { emitBanks, PLACEHOLDERS, placeholderOf, urlCode } from "./vite/release.ts";
import { answerForStudio } from "./vite/studio.ts";

const pluginOptions = options({
  /** Keeps a `.bank.d.ts` beside each bank, with which a misspelt cue or parameter fails the type check. Default false. */
  declarations: optional(boolean, false),
  /** In development: the port of `tutti studio`, which every mixer of a page joins while that is running, or `false`. Default 7447. */
  studio: optional(
    either(
      "a port, or false",
      integer(1, 65_535),
      custom<false>("false", (value) => value === false),
    ),
    STUDIO_PORT,
  ),
  /** For a release: the loudness that each sound is brought to, in LUFS, as far as its peaks allow. Default: as it is. */
  normalize: optional(number(...LOUDNESSES)),
  /** For a release: in bits a second, for stereo. Mono gets two thirds. Default 96,000. */
  bitrate: optional(integer(...BITRATES)),
});

/** For `tutti`. */
export interface TuttiPluginOptions extends Input<typeof pluginOptions> {}

const BANK = /\.bank\.json$/;
/** A bank's module has a name that ends otherwise, so that Vite neither reads it as JSON nor reloads the page for it. */
const BANK_MODULE = /^\0tutti-bank:(.*)\.js$/;
const WATCHER = "tutti-module-watcher";
const JOINER = "/@tutti-studio";
const CLIENT = JSON.stringify(withSlashes(fileURLToPath(new URL("./vite/client.js", import.meta.url))));

function writeDeclarations({ name, declarations }: BankFile, logger: Logger): void {
  const path = name.replace(/json$/, "d.ts");
  try {
    if (exists(path) && !readFileSync(path, "utf8").startsWith(DECLARATIONS_HEADER.trim()))
      throw refusal(path, "it exists, and no build wrote it");
    writeWhole(path, declarationsOf(declarations));
  } catch (error) {
    logger.warnOnce(messageOf(error));
  }
}

/**
 * Makes the import of a `.bank.json` file give what `mixer.loadBank` takes. In development, saving a bank, a sound or a
 * module of effects is heard with no page reload. For a release, each bank is built as by `tutti build`.
 */
export function tutti(given: TuttiPluginOptions = {}): Plugin {
  const { declarations, studio, ...encoding } = parse("tutti", pluginOptions, given);
  /** By placeholder. */
  let builtNames = new Map<string, string>();
  let banks: BankServer | undefined;
  let modules: ModuleUpdates | undefined;
  return {
    name: "tutti-audio",
    enforce: "pre",
    configureServer(server) {
      banks = new BankServer(server, (bank) => declarations && writeDeclarations(bank, server.config.logger));
      modules = new ModuleUpdates(server.environments.client);
      if (studio) answerForStudio(server.environments.client.hot, studio);
    },
    transformIndexHtml: (_html, { server }) =>
      server && studio
        ? [{ tag: "script", attrs: { type: "module", src: server.config.base + JOINER.slice(1) } }]
        : undefined,
    resolveId: {
      filter: { id: [BANK, new RegExp(`^(${WATCHER}|${JOINER})$`)] },
      async handler(id, importer) {
        if (id === WATCHER) return `\0${WATCHER}`;
        if (id === JOINER) return "\0tutti-studio";
        const found = await this.resolve(id, importer);
        return found && !found.external && BANK.test(found.id) ? `\0tutti-bank:${found.id}.js` : found;
      },
    },
    load: {
      filter: { id: /^\0tutti-/ },
      async handler(id) {
        if (id === `\0${WATCHER}`) return `import { watchModules } from ${CLIENT};\nwatchModules(import.meta.hot);`;
        if (id === "\0tutti-studio")
          return `import { joinStudio } from ${CLIENT};\njoinStudio(import.meta.hot, ${studio});`;
        const bank = BANK_MODULE.exec(id)?.[1];
        if (!bank) return undefined;
        // In Node, as under Vitest, a mixer reads the files where they are.
        if (this.environment.config.consumer === "server") return `export default ${JSON.stringify({ url: bank })};`;
        if (this.environment.mode !== "dev" || !banks) return `export default { url: ${placeholderOf(bank)} };`;
        const url = JSON.stringify(await banks.add(bank));
        return `import { liveBank } from ${CLIENT};\nexport default liveBank(import.meta.hot, ${url});`;
      },
    },
    transform: {
      filter: { id: /\?(worker&url|url&worker)$/ },
      handler(code) {
        const isWatched = this.environment.mode === "dev" && this.environment.name === "client";
        return isWatched ? { code: `${code};\nimport "${WATCHER}";`, map: null } : undefined;
      },
    },
    hotUpdate({ type, modules: saved, timestamp }) {
      const isTaken = this.environment.name === "client" && type !== "delete" && modules?.take(saved, timestamp);
      return isTaken ? [] : undefined;
    },
    async buildEnd(error) {
      const { mode, config, logger } = this.environment;
      if (error || mode === "dev" || config.consumer === "server") return;
      const imported = [...this.getModuleIds()].flatMap((id) => BANK_MODULE.exec(id)?.[1] ?? []).sort();
      builtNames = await emitBanks(this, imported, encoding);
      for (const bank of declarations ? imported : []) writeDeclarations(await readBank(bank), logger);
    },
    renderChunk(code, chunk, { format }) {
      const { base } = this.environment.config;
      const urlOf = (placeholder: string): string =>
        urlCode(builtNames.get(placeholder) as string, chunk.fileName, format, base);
      const filled = code.replace(PLACEHOLDERS, urlOf);
      return filled === code ? undefined : { code: filled, map: null };
    },
  };
}
