import { Command, NONE } from "../protocol/commands.ts";
import type { SpatializerMessage } from "../protocol/space.ts";
import type { Spatializer, SpatializerDefinition } from "../spatial/contract.ts";
import { wrong } from "./check.ts";
import type { Core } from "./core.ts";

/** How positional voices are rendered: over the speakers, for headphones, or by what `defineSpatializer` returned. */
export type SpatializerChoice = "panning" | "binaural" | Spatializer;

const latestChoices = new WeakMap<Core, object>();

export async function setSpatializer(core: Core, choice: SpatializerChoice): Promise<void> {
  const { link, catalogue } = core;
  const own = typeof choice === "object" ? choice?.definition : undefined;
  if (own) catalogue.find("spatializer", "spatializer", own.name);
  else if (choice !== "panning" && choice !== "binaural") {
    throw wrong("spatializer", '"panning", "binaural" or what defineSpatializer returned', choice);
  }
  link.checkOpen();
  const ticket = {};
  latestChoices.set(core, ticket);
  const definition: SpatializerDefinition | undefined =
    choice === "binaural" ? (await import("../spatial/binaural/index.ts")).binaural : own;
  const message: SpatializerMessage | undefined = definition && {
    name: definition.name,
    data: structuredClone(await definition.load?.(link.sampleRate)),
  };
  // A later choice may have loaded sooner.
  if (latestChoices.get(core) === ticket) link.send(Command.Spatialize, message ? link.commands.attach(message) : NONE);
}
