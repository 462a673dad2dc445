import { createMixer, db, type Mixer } from "tutti-audio";
import { joinVoip } from "tutti-audio/voip";
import type { Relay } from "tutti-audio/voip/relay";
import type { Match } from "../voip/server/match.ts";
import { FIELD, positionOf } from "../voip/world.ts";

/** Each team's voices come from its own end of the field. */
const PANS = { red: 0.7, blue: -0.7 };

/** A mixer that hears the match from the touchline, and all that its players say, with the game ducked under it. */
export async function createBroadcast(relay: Relay, match: Match): Promise<Mixer> {
  // Nobody answers a broadcast, so it can work well ahead, and ride out a busy machine.
  const mixer = await createMixer({ output: "silent", bufferFrames: 1024, bufferCount: 4 });
  mixer.listener.setPosition(positionOf({ x: FIELD.width / 2, z: FIELD.depth - 6 }));
  mixer.createAttenuation({ name: "field", minDistance: 15 });
  mixer.createSoundClass({ name: "game", reverb: 0.2 });
  mixer.createSoundClass({ name: "chat" });
  mixer.createMix({ classes: { game: { volume: db(-6) } }, whilePlaying: "chat", fadeIn: 0.1, fadeOut: 0.4 });

  const chat = await joinVoip(mixer, {
    ticket: await relay.admit("broadcast", { spectator: true }),
    transmit: "off",
    class: "chat",
    lead: 0.2,
    minBufferDepth: 0.2,
    rule: ({ id }) => ({ pan: PANS[match.players.get(id)?.team ?? "red"] }),
  });
  chat.on("speaking", ({ player, speaking }) => {
    if (speaking) console.log(`  ${match.players.get(player)?.name} speaks`);
  });
  return mixer;
}
