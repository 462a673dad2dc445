// Serves the imported banks and their files in development, and tells pages which have been saved.

import type { IncomingMessage, ServerResponse } from "node:http";
import { posix, sep } from "node:path";
import type { ResolvedConfig, ViteDevServer } from "vite";
import { SETTLING_TIME } from "../platform/node/file-watcher.ts";
import { type BankFile, LOCALE, patternsOf, placeIn, readBank } from "../tools/bank-file.ts";
import { fileAt, sendFile, urlPathOf, withSlashes } from "../tools/serving.ts";
import { BANK_SAVED, type BankSaved } from "./client.ts";

const PREFIX = "@tutti/";

/** The files that a bank has named. None is forgotten, since after a save with a mistake the old streams play on. */
class NamedFiles {
  readonly #paths = new Set<string>();
  /** By a path that has a locale in it. */
  readonly #patterns = new Map<string, RegExp>();

  /** Returns whether it is new. */
  add(path: string): boolean {
    if (this.#paths.has(path)) return false;
    this.#paths.add(path);
    const parts = path.split(LOCALE).map((part) => part.replace(/[^\w/]/g, "\\$&"));
    if (parts.length > 1) this.#patterns.set(path, new RegExp(`^${parts.join("[\\w-]{1,35}")}$`));
    return true;
  }

  has(file: string): boolean {
    return this.#paths.has(file) || [...this.#patterns.values()].some((pattern) => pattern.test(file));
  }
}

/** Vite's own server keeps the same rules, but can't serve a name such as "C#4.wav". */
function isAllowed(config: ResolvedConfig, file: string): boolean {
  const { strict, allow } = config.server.fs;
  // Vite's matcher for `server.fs.deny`, which its types leave out.
  const { fsDenyGlob } = config as ResolvedConfig & { fsDenyGlob(path: string): boolean };
  // After the drive, a colon names one of a file's other streams on Windows, and "~1" is a short name for another.
  if (strict && sep !== "/" && /:|~\d/.test(file.slice(2))) return false;
  return (
    !strict || (!fsDenyGlob(file) && allow.some((root) => file === root || file.startsWith(posix.join(root, "/"))))
  );
}

export class BankServer {
  readonly #server: ViteDevServer;
  readonly #onRead: (bank: BankFile) => void;
  readonly #prefix: string;
  /** By the bank's path. */
  readonly #banks = new Map<string, NamedFiles>();
  readonly #saved = new Set<string>();
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** `onRead` is called when a bank is imported, fetched or saved. */
  constructor(server: ViteDevServer, onRead: (bank: BankFile) => void) {
    this.#onRead = onRead;
    this.#server = server;
    this.#prefix = server.config.base + PREFIX;
    server.middlewares.use((request, response, next) => {
      const [path] = (request.originalUrl ?? "").split("?");
      if (path.startsWith(this.#prefix)) this.#serve(path, request, response).catch(next);
      else next();
    });
    for (const event of ["add", "change", "unlink"]) server.watcher.on(event, (file) => this.#note(withSlashes(file)));
  }

  /** Serves a bank from now on. Returns its URL. */
  async add(bank: string): Promise<string> {
    if (!this.#banks.has(bank)) this.#banks.set(bank, new NamedFiles());
    this.#name(bank, bank);
    await this.#readNames(bank);
    return this.#urlOf(bank);
  }

  #urlOf(file: string): string {
    return this.#prefix + urlPathOf(file);
  }

  #isNamed(file: string): boolean {
    return [...this.#banks.values()].some((named) => named.has(file));
  }

  #name(bank: string, path: string): void {
    const { config, watcher } = this.#server;
    const watched = path.includes(LOCALE) ? posix.dirname(`${path.split(LOCALE)[0]}-`) : path;
    const isNew = this.#banks.get(bank)?.add(path);
    // Vite watches its root already.
    if (isNew && !watched.startsWith(`${config.root}/`) && isAllowed(config, watched)) watcher.add(watched);
  }

  async #serve(path: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { config } = this.#server;
    for (const [name, value] of Object.entries(config.server.headers)) if (value) response.setHeader(name, value);
    const file = fileAt(path.slice(this.#prefix.length));
    if (file === undefined) return void response.writeHead(400).end();
    if (!this.#isNamed(file)) return void response.writeHead(404).end();
    if (!isAllowed(config, file)) {
      config.logger.error(`A bank names ${file}, which Vite's server.fs.allow or server.fs.deny keeps from pages.`);
      return void response.writeHead(403, "Forbidden by Vite's server.fs").end();
    }
    if (this.#banks.has(file)) await this.#readNames(file);
    await sendFile(request, response, file);
  }

  async #readNames(bank: string): Promise<void> {
    // The page reads the bank too, and reports its mistakes.
    const read = await readBank(bank).catch(() => undefined);
    if (!read) return;
    for (const pattern of [...read.sounds.values()].flatMap(patternsOf)) {
      const { path } = placeIn(read, pattern);
      if (path) this.#name(bank, withSlashes(path));
    }
    this.#onRead(read);
  }

  #note(file: string): void {
    if (!this.#isNamed(file)) return;
    this.#saved.add(file);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#tell(), SETTLING_TIME).unref();
  }

  #tell(): void {
    for (const [bank, named] of this.#banks) {
      if (this.#saved.has(bank)) void this.#readNames(bank);
      const files = [...this.#saved].filter((file) => named.has(file)).map((file) => this.#urlOf(file));
      const news: BankSaved = { bank: this.#urlOf(bank), files };
      if (files.length > 0) this.#server.environments.client.hot.send(BANK_SAVED, news);
    }
    this.#saved.clear();
  }
}
