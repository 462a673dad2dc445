import { definedCodecs } from "../../codecs/codec.ts";
import type { Importer } from "../modules.ts";
import { loadFailure, moduleError } from "../modules.ts";

/** Runs a user's module on this decode thread. It has to define a codec. */
export async function importCodec(url: string, importer: Importer): Promise<void> {
  const before = definedCodecs().length;
  await importer(url).catch((thrown: unknown) => Promise.reject(loadFailure(url, thrown)));
  if (definedCodecs().length === before) throw moduleError(url, "was loaded, but did not call defineCodec");
}
