// A bank as it is being edited: its text, its way back, and its way to the disk and to a game.
import { batch, computed, signal } from "@preact/signals";
import { messageOf } from "../../../protocol/errors.ts";
import type { BankText } from "../../messages.ts";
import type { Session } from "../session.ts";
import { type Change, changesBetween, inline, isRecord, type Path, valueAt, withValue } from "./json-text.ts";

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

/** What a draft knows of the game that is watched. */
interface Game {
  readonly session: Session | undefined;
  /** The ids of its banks. */
  readonly seen: Set<number>;
  /** Of its copy of this bank: the id, and the JSON. */
  id?: number;
  says?: string;
  /** The JSON that it was last given, and why it did not take that. */
  offered?: string | undefined;
  refusal?: string;
}

const newGame = (session: Session | undefined): Game => ({ session, seen: new Set() });

export class BankDraft {
  readonly name: string;
  readonly url: string;
  /** The file that the changes were made to, and the one on disk. They differ once another program has saved it. */
  readonly base;
  readonly disk;
  readonly text;
  /** `undefined` while the file has a flaw. */
  readonly json = computed(() => (this.base.value.flaws.length > 0 ? undefined : parsed(this.text.value)));
  readonly isChanged = computed(() => this.text.value !== this.base.value.text);
  readonly changes = computed(() => changesBetween(parsed(this.base.value.text), this.json.value));
  readonly undos = signal<readonly string[]>([]);
  readonly redos = signal<readonly string[]>([]);
  readonly mistakes = signal<readonly string[]>([]);
  readonly isHeard = signal(false);
  /** What the game makes of it, and why the last save failed. */
  readonly inGame = signal("");
  readonly problem = signal("");
  readonly #services: Services;
  /** What a game's bank can be told to be this one by: the file's keys, and as JSON each state that it has had on disk. */
  readonly #marks = new Set<unknown>();
  #game = newGame(undefined);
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
    this.#marks.add(file.key).add(JSON.stringify(parsed(file.text) ?? null));
    // A game may have read the new file before this page did.
    this.#game.seen.clear();
    if (file.text === this.text.value) this.base.value = file;
    else if (!this.isChanged.value) this.#startFrom(file, file.text);
    this.#check(true);
    const before = this.#inherited;
    // An edit that comes before the check's turn is checked in its place.
    if (!this.isChanged.value) this.#inherited = this.#checked.then((found) => (this.isChanged.value ? before : found));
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

  /** Takes the file as it is on disk now, with or without the changes that were made here. Where both have changed, it wins. */
  takeDisk(keepsChanges: boolean): void {
    const disk = this.disk.value;
    const [before, theirs] = [parsed(this.base.value.text), parsed(disk.text)];
    const isFree = ({ path }: Change): boolean => {
      // An index may mean another item, once its list has changed.
      const list = path.findIndex((step) => typeof step === "number");
      const at = list < 0 ? path : path.slice(0, list);
      const hasPlace = isRecord(valueAt(theirs, at.slice(0, -1)));
      return hasPlace && changesBetween(valueAt(before, at), valueAt(theirs, at)).length === 0;
    };
    const changes = keepsChanges ? this.changes.value : [];
    const lost = changes
      .filter((change) => !isFree(change))
      .map(({ path, to }) => `${path.join(" › ")} = ${inline(to) ?? "not set"}`);
    this.#startFrom(
      disk,
      changes.filter(isFree).reduce((text, { path, to }) => withValue(text, path, to), disk.text),
    );
    if (lost.length > 0)
      this.problem.value = `The other program has changed these too, so they were not applied: ${lost.join("; ")}`;
    this.#check(false);
  }

  /** A game knows more than the page's own mixer, such as its own effects and what its code has made. So its word counts first. */
  async save(): Promise<void> {
    const text = this.text.value;
    const wanted = JSON.stringify(this.json.value);
    const [inherited, mistakes] = await Promise.all([this.#inherited, this.#checked, this.#sending]);
    const { offered, refusal } = this.#game;
    try {
      if (offered === wanted ? refusal : mistakes.some((mistake) => !inherited.includes(mistake)))
        throw new Error("It is not saved, since a game could not load it. Mend or undo its mistakes");
      const saved = await this.#services.write(this.base.value, text);
      this.base.value = this.disk.value = saved;
      this.#marks.add(wanted);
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
    if (session !== this.#game.session) this.#game = newGame(session);
    const game = this.#game;
    for (const id of (await session?.call("banks")) ?? []) {
      if (!session || game.seen.has(id)) continue;
      const { json, key } = await session.call("bankJson", id);
      const says = JSON.stringify(json);
      game.seen.add(id);
      if (!this.#marks.has(key) && !this.#marks.has(says)) continue;
      Object.assign(game, { id, says });
      // It has read its file again. Another page's change stays until the next one here, or the two would take turns.
      if (key === undefined) game.offered = undefined;
    }
    let wanted = JSON.stringify(this.json.value);
    for (; session && game.id && wanted && wanted !== game.offered; wanted = JSON.stringify(this.json.value)) {
      const answer: number | string =
        wanted === game.says
          ? game.id
          : await session.call("editBank", game.id, JSON.parse(wanted), this.disk.value.key);
      Object.assign(game, { offered: wanted, refusal: typeof answer === "string" ? answer : "" });
      if (typeof answer === "number") Object.assign(game, { id: answer, says: wanted }).seen.add(answer);
    }
    this.isHeard.value = game.id !== undefined && game.says === wanted;
    if (!game.id) this.inGame.value = session ? "The game has not loaded this bank as it is on disk" : "";
    else if (game.refusal) this.inGame.value = `The game keeps the last bank that was right. ${game.refusal}`;
    else this.inGame.value = this.isHeard.value ? "Heard in the game" : "The game plays another page's changes";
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
      : Promise.resolve([...this.base.value.flaws, "Mend the file in an editor, and it is shown again"]);
    this.#checked = checked;
    void checked.then((mistakes) => {
      if (checked === this.#checked) this.mistakes.value = mistakes;
    });
    this.#services.onChange();
  }
}
