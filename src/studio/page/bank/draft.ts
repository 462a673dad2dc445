// A bank as it is being edited: its text, its way back, and its way to the disk and to a game.
import { batch, computed, signal } from "@preact/signals";
import { messageOf } from "../../../protocol/errors.ts";
import type { BankText } from "../../messages.ts";
import type { Session } from "../session.ts";
import { changesBetween, isRecord, type Path, withValue } from "./json-text.ts";

/** Changes of one value that come closer together than this, in milliseconds, are undone as one. */
const GESTURE = 800;
const MOST_UNDOS = 200;

export type Json = Record<string, unknown>;

interface Services {
  write(over: BankText, text: string): Promise<BankText>;
  /** Resolves with the mistakes. With `isFresh` its sounds may have changed on disk. */
  check(url: string, json: Json, isFresh: boolean): Promise<string[]>;
  onChange(): void;
}

function parsed(text: string): Json | undefined {
  try {
    return [JSON.parse(text)].find(isRecord);
  } catch {
    return undefined;
  }
}

export class BankDraft {
  readonly name: string;
  readonly url: string;
  /** The file that the changes were made to, and the one on disk. They differ once another program has saved it. */
  readonly base;
  readonly disk;
  readonly text;
  /** `undefined` while the file is not JSON. */
  readonly json = computed(() => parsed(this.text.value));
  readonly isChanged = computed(() => this.text.value !== this.base.value.text);
  readonly changes = computed(() => changesBetween(parsed(this.base.value.text), this.json.value));
  readonly undos = signal<readonly string[]>([]);
  readonly redos = signal<readonly string[]>([]);
  readonly mistakes = signal<readonly string[]>([]);
  /** What the game makes of it, and why the last save failed. */
  readonly inGame = signal("");
  readonly problem = signal("");
  readonly #services: Services;
  /** As JSON: each state of the bank by which a game's can be told to be this one. */
  readonly #versions = new Set<string>();
  /** By the id of one of the game's banks: what that says, or `undefined` if it is another bank. */
  #gameBanks = new Map<number, string | undefined>();
  #session: Session | undefined;
  /** Of the versions, the one that is there only because a game was sent it. */
  #lastSent = "";
  #refused: string | undefined;
  #sending: Promise<void> | undefined;
  /** The mistakes of the file as it was opened, which don't stand in the way of a save. */
  #inherited: Promise<string[]> = Promise.resolve([]);
  #checked: Promise<string[]> = this.#inherited;
  #lastEdit = { path: "", time: 0 };

  constructor(file: BankText, services: Services) {
    this.name = file.name;
    this.url = file.url;
    this.base = signal(file);
    this.disk = signal(file);
    this.text = signal(file.text);
    this.#services = services;
    this.follow(file);
  }

  /** The file, or one of its sounds, may have been saved. Changes that are not saved are never dropped. */
  follow(file: BankText): this {
    this.disk.value = file;
    this.#versions.add(JSON.stringify(parsed(file.text)));
    if (file.text === this.text.value) this.base.value = file;
    else if (!this.isChanged.value) this.#startFrom(file, file.text);
    this.#check(true);
    if (!this.isChanged.value) this.#inherited = this.#checked;
    return this;
  }

  /** `undefined` takes the value out. */
  set(path: Path, value: unknown): void {
    const edit = { path: JSON.stringify(path), time: performance.now() };
    const text = withValue(this.text.value, path, value);
    if (text === this.text.value) return;
    const isSameGesture =
      value !== undefined && edit.path === this.#lastEdit.path && edit.time - this.#lastEdit.time < GESTURE;
    if (!isSameGesture) this.undos.value = [...this.undos.value.slice(-MOST_UNDOS), this.text.value];
    this.redos.value = [];
    this.#show(text);
    this.#lastEdit = edit;
  }

  undo(): void {
    this.#step(this.undos, this.redos);
  }

  redo(): void {
    this.#step(this.redos, this.undos);
  }

  /** Takes the file as it is on disk now, with or without the changes that were made here. */
  takeDisk(keepsChanges: boolean): void {
    const changes = keepsChanges ? this.changes.value : [];
    this.#startFrom(
      this.disk.value,
      changes.reduce((text, { path, to }) => withValue(text, path, to), this.disk.value.text),
    );
    this.#check(false);
  }

  async save(): Promise<void> {
    const text = this.text.value;
    const [inherited, mistakes] = await Promise.all([this.#inherited, this.#checked]);
    try {
      if (mistakes.some((mistake) => !inherited.includes(mistake)))
        throw new Error("It is not saved, since a game could not load it. Mend or undo its mistakes");
      const saved = await this.#services.write(this.base.value, text);
      this.base.value = this.disk.value = saved;
      this.problem.value = "";
    } catch (error) {
      this.problem.value = messageOf(error);
    }
  }

  /** Brings a game's copy up to date. A game is sent only a bank that it has shown itself to have. */
  sendTo(session: Session | undefined): Promise<void> {
    this.#sending ??= this.#send(session)
      .catch(() => {})
      .finally(() => (this.#sending = undefined));
    return this.#sending;
  }

  async #send(session: Session | undefined): Promise<void> {
    if (session !== this.#session) [this.#gameBanks, this.#refused] = [new Map(), undefined];
    this.#session = session;
    if (!session) this.inGame.value = "";
    const ids = (await session?.call("banks")) ?? [];
    for (const id of ids.filter((each) => !this.#gameBanks.has(each))) {
      const says = JSON.stringify(await session?.call("bankJson", id));
      this.#gameBanks.set(id, this.#versions.has(says) ? says : undefined);
    }
    let id = ids.find((each) => this.#gameBanks.get(each) !== undefined);
    if (session && id === undefined) this.inGame.value = "The game has not loaded this bank as it is on disk";
    while (session && id !== undefined && this.json.value) {
      const json = this.json.value;
      const wanted = JSON.stringify(json);
      if (wanted === this.#gameBanks.get(id)) this.inGame.value = "Heard in the game";
      if (wanted === this.#gameBanks.get(id) || wanted === this.#refused) return;
      try {
        const edited: number = await session.call("editBank", id, json);
        this.#gameBanks.delete(id);
        this.#gameBanks.set(edited, wanted);
        this.#versions.delete(this.#lastSent);
        this.#lastSent = this.#versions.has(wanted) ? "" : wanted;
        this.#versions.add(wanted);
        id = edited;
      } catch (error) {
        this.#refused = wanted;
        this.inGame.value = `The game keeps the last bank that was right. ${messageOf(error)}`;
      }
    }
  }

  #step(from: typeof this.undos, to: typeof this.undos): void {
    const text = from.value.at(-1);
    if (text === undefined) return;
    from.value = from.value.slice(0, -1);
    to.value = [...to.value, this.text.value];
    this.#show(text);
  }

  /** An undo past this would undo another program's changes. */
  #startFrom(file: BankText, text: string): void {
    batch(() => {
      this.base.value = file;
      this.text.value = text;
      this.undos.value = text === file.text ? [] : [file.text];
      this.redos.value = [];
      this.problem.value = "";
    });
  }

  #show(text: string): void {
    this.text.value = text;
    this.problem.value = "";
    this.#lastEdit = { path: "", time: 0 };
    this.#check(false);
  }

  #check(isFresh: boolean): void {
    const json = this.json.value;
    const checked = json
      ? this.#services.check(this.url, json, isFresh)
      : Promise.resolve(["The file is not JSON at present. Mend it in an editor"]);
    this.#checked = checked;
    void checked.then((mistakes) => {
      if (checked === this.#checked) this.mistakes.value = mistakes;
    });
    this.#services.onChange();
  }
}
