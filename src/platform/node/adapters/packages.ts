import { messageOf } from "../../../protocol/errors.ts";
import { importAsIs } from "../../modules.ts";
import { LastingFailure } from "../output/contract.ts";

const isMissing = (name: string, thrown: unknown): boolean =>
  /^Cannot find (package|module) /.test(messageOf(thrown)) && messageOf(thrown).includes(`'${name}'`);

/** Says which command makes an optional package usable. */
export function packageFailure(name: string, thrown: unknown): LastingFailure {
  if (isMissing(name, thrown)) return new LastingFailure(`${name} is not installed; run "npm install ${name}"`);
  const [cause] = messageOf(thrown).split("\n");
  return new LastingFailure(`${name} does not load (${cause}); run "npm rebuild ${name}", or install it again`);
}

/** Imports the first of some interchangeable optional packages that is installed. */
export async function importPackage<Exports>(name: string, ...others: string[]): Promise<Exports> {
  let absence: unknown;
  for (const candidate of [name, ...others]) {
    try {
      return (await importAsIs(candidate)) as Exports;
    } catch (thrown) {
      if (!isMissing(candidate, thrown)) throw packageFailure(candidate, thrown);
      absence ??= thrown;
    }
  }
  throw packageFailure(name, absence);
}
