import { readFileSync } from "node:fs";
import { messageOf, UsageError } from "./command.ts";

/** Reads a small text file as editors and shells save it: UTF-8, or UTF-16 with a byte order mark. */
export function readText(option: string, file: string): string {
  try {
    const bytes = readFileSync(file);
    const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    throw new Error(`cannot read ${option} ${file}: ${messageOf(error)}`);
  }
}

/** From a file or the environment, never the command line, which every user of the machine can see. */
export function readSecret(option: string, file: string | undefined, variable: string): string | undefined {
  const secret = (file === undefined ? process.env[variable] : readText(option, file))?.trim();
  if (secret && /[\r\n\0]/.test(secret)) {
    throw new UsageError(`${file === undefined ? variable : `${option} ${file}`} must hold one line and nothing else`);
  }
  return file === undefined ? secret || undefined : secret;
}
