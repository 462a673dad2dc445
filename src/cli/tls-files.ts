import { messageOf } from "./command.ts";
import { readText } from "./secrets.ts";
import { printProblem } from "./terminal.ts";

interface Tls {
  key: string;
  cert: string;
}

/** Milliseconds between readings. A watcher would miss a renewal that only moves a link, as certbot's does. */
const INTERVAL = 1000;

/** A relay's key and certificate on disk. */
export class TlsFiles {
  readonly first: Tls;
  readonly #read: () => Tls;

  constructor(keyFile: string, certFile: string) {
    this.#read = () => ({ key: readText("--tls-key", keyFile), cert: readText("--tls-cert", certFile) });
    this.first = this.#read();
  }

  /** Hands over each new pair, and says so once if it cannot be read or `use` refuses it. Returns a function that stops. */
  watch(use: (tls: Tls) => Promise<void>): () => void {
    let previous = JSON.stringify(this.first);
    let settled = previous;
    const complain = (problem: unknown): void => printProblem(`kept the last certificate: ${messageOf(problem)}`);
    const timer = setInterval(() => {
      const reading = this.#tryToRead();
      const text = JSON.stringify(reading);
      // The two files are not written at once, so a pair counts when two readings agree.
      const isNew = text === previous && text !== settled;
      previous = text;
      if (!isNew) return;
      settled = text;
      if (typeof reading === "string") complain(reading);
      else use(reading).catch(complain);
    }, INTERVAL);
    return () => clearInterval(timer);
  }

  /** Gives the pair, or what went wrong. */
  #tryToRead(): Tls | string {
    try {
      return this.#read();
    } catch (thrown) {
      return messageOf(thrown);
    }
  }
}
