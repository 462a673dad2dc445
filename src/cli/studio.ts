import { once } from "node:events";
import { is } from "valibot";
import { localeName } from "../control/banks/format.ts";
import { STUDIO_PORT } from "../studio/messages.ts";
import type { Command } from "./command.ts";
import { describeOptions, integerIn, type Options, on, parse, type Reader } from "./options.ts";

const origin: Reader<string> = {
  expected: "an origin, such as https://game.test:8443",
  read: (text) => (/^https?:/.test(text) && URL.canParse(text) ? new URL(text).origin : undefined),
};
const locale: Reader<string> = {
  expected: "a locale, such as de",
  read: (text) => (is(localeName, text) ? text : undefined),
};

const OPTIONS = {
  port: {
    short: "p",
    value: "PORT",
    reader: integerIn(0, 65_535),
    help: `On loopback (default ${STUDIO_PORT}; 0 for any)`,
  },
  origin: { value: "URL", many: true, reader: origin, help: "Let in a game that is not served from localhost" },
  locale: { value: "LOCALE", reader: locale, help: "For auditions of the banks' {locale} files" },
  help: { short: "h", reader: on, help: "Show this" },
} satisfies Options;

export const studio: Command = {
  summary: "See a running game's mix, ask why, and tune its banks",
  async run(args, signal) {
    const { values, files } = parse(args, OPTIONS, {});
    if (values.help)
      return console.log(`Usage: tutti studio [options] [BANK...]\n\nOptions:\n${describeOptions(OPTIONS)}`);
    const { port = STUDIO_PORT, origin: origins = [] } = values;
    const { StudioServer } = await import("../studio/server.ts");
    const server = new StudioServer({
      banks: [...new Set(files.map(({ name }) => name))],
      port,
      origins,
      locale: values.locale,
    });
    try {
      await server.listen().catch((error) => {
        throw error.code === "EADDRINUSE"
          ? new Error(`port ${port} is in use, perhaps by another studio; choose one with --port`)
          : error;
      });
      console.log(`Tutti Studio is at http://127.0.0.1:${server.port}/`);
      if (!signal.aborted) await once(signal, "abort");
    } finally {
      await server.close();
    }
  },
};
