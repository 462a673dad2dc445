// Two players who babble, so that one tab is enough to hear the chat. They are ordinary clients in Node.
import { createMixer } from "tutti-audio";
import { joinVoip } from "tutti-audio/voip";
import { babble } from "./babble.ts";
import type { Match } from "./match.ts";

export const BOTS = [
  { name: "Rita (bot)", team: "red", spot: { x: 52, z: 8 }, hertz: 200, startSeconds: 0 },
  { name: "Bruno (bot)", team: "blue", spot: { x: 10, z: 22 }, hertz: 115, startSeconds: 3.5 },
] as const;

/** Returns a function that takes them out again. */
export async function addBots(match: Match): Promise<() => Promise<void>> {
  const mixer = await createMixer({ output: "silent", channels: 1 });
  for (const { name, team, spot, hertz, startSeconds } of BOTS) {
    const { ticket } = await match.add(name, team, spot);
    const chat = await joinVoip(mixer, { ticket, microphone: false, processing: false });
    await chat.playInput(babble(hertz, startSeconds), { loop: true });
  }
  return () => mixer.close();
}
