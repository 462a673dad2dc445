// The page's line to the server, and through that to the games.
import { signal } from "@preact/signals";
import { Requests } from "../../protocol/requests.ts";
import { type BankText, type FromGame, type FromServer, pack, type ToServer, unpack } from "../messages.ts";
import { Audition } from "./bank/audition.ts";
import { BankDraft } from "./bank/draft.ts";
import { Session } from "./session.ts";

const REDIAL_MILLISECONDS = 1000;
/** How often a game is asked for its banks, which it may load at any time. */
const SYNC_MILLISECONDS = 500;

type Game = Extract<FromServer, { games: unknown }>["games"][0];

export class Studio {
  readonly isOnline = signal(true);
  readonly games = signal<readonly Game[]>([]);
  readonly watched = signal<{ readonly game: Game; readonly session: Session } | undefined>(undefined);
  readonly drafts = signal<readonly BankDraft[]>([]);
  readonly audition = new Audition();
  readonly #requests = new Requests<BankText>();
  #socket!: WebSocket;
  /** That of the game that was last watched, which is watched again when it comes back. */
  #lastName: string | undefined;

  constructor() {
    this.#dial();
    setInterval(() => this.#sync(), SYNC_MILLISECONDS);
  }

  watch(game: Game | undefined): void {
    this.watched.value?.session.close();
    this.watched.value = game && { game, session: new Session((body) => this.#socket.send(pack({ body }))) };
    this.#lastName = game?.name ?? this.#lastName;
    this.#tell({ watch: game?.id });
    this.#sync();
  }

  #sync(): void {
    for (const draft of this.drafts.value) void draft.sendTo(this.watched.value?.session);
  }

  #tell(message: ToServer): void {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
    else if ("save" in message) throw new Error("The studio's server has stopped. Start it again, and nothing is lost");
  }

  #dial(): void {
    this.#socket = Object.assign(new WebSocket(`ws://${location.host}/page`), { binaryType: "arraybuffer" });
    this.#socket.onopen = () => (this.isOnline.value = true);
    this.#socket.onmessage = ({ data }) => {
      if (typeof data === "string") this.#take(JSON.parse(data));
      else this.watched.value?.session.receive(unpack<FromGame>(data));
    };
    this.#socket.onclose = () => {
      this.isOnline.value = false;
      this.#requests.rejectAll(new Error("The studio's server has stopped"));
      this.#take({ games: [] });
      setTimeout(() => this.#dial(), REDIAL_MILLISECONDS);
    };
  }

  #take(news: FromServer): void {
    if ("games" in news) {
      const { games } = news;
      this.games.value = games;
      if (games.some(({ id }) => id === this.watched.value?.game.id)) return;
      this.watch(games.findLast(({ name }) => name === this.#lastName) ?? games.at(-1));
    } else if ("banks" in news) {
      this.audition.locale = news.locale;
      const known = this.drafts.value;
      const drafts = news.banks.map(
        (file) => known.find(({ url }) => url === file.url)?.follow(file) ?? this.#open(file),
      );
      this.drafts.value = [...drafts, ...known.filter((draft) => !drafts.includes(draft) && draft.isChanged.value)];
    } else if (news.answer) this.#requests.resolve(news.request, news.answer);
    else this.#requests.reject(news.request, new Error(news.error));
  }

  #open(file: BankText): BankDraft {
    return new BankDraft(file, {
      write: ({ name, tag }, text) => this.#requests.ask((request) => this.#tell({ request, save: name, tag, text })),
      check: (url, json, isFresh) => this.audition.take(url, json, isFresh),
      onChange: () => this.#sync(),
    });
  }
}
