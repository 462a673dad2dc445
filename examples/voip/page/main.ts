import { createMixer } from "tutti-audio";
import { announce, announceFailure, byId } from "../../shared/dom.ts";
import {
  onField,
  type Player,
  positionOf,
  type Spot,
  type Team,
  TICK_MILLISECONDS,
  type ToPage,
  type ToServer,
} from "../world.ts";
import { Field } from "./field.ts";
import { figuresOf, joinChat, lightOf } from "./voice-chat.ts";

const STEPS: Record<string, Spot> = {
  ArrowLeft: { x: -1, z: 0 },
  ArrowRight: { x: 1, z: 0 },
  ArrowUp: { x: 0, z: -1 },
  ArrowDown: { x: 0, z: 1 },
};

async function play(name: string, team: Team): Promise<void> {
  const mixer = await createMixer({ output: { session: "play-and-record" } });
  const socket = new WebSocket(`ws://${location.host}/game`);
  const send = (message: ToServer): void => socket.send(JSON.stringify(message));
  let players: Player[] = [];
  const { ticket, self } = await new Promise<Extract<ToPage, { type: "ticket" }>>((resolve, reject) => {
    socket.onopen = () => send({ type: "join", name, team });
    socket.onclose = () => reject(new Error("The game's server is gone"));
    socket.onmessage = ({ data }) => {
      const message: ToPage = JSON.parse(data);
      if (message.type === "ticket") resolve(message);
      else players = message.players;
    };
  });

  const walkTo = (spot: Spot): void => {
    Object.assign(self, onField(spot));
    mixer.listener.setPosition(positionOf(self));
    send({ type: "move", x: self.x, z: self.z });
  };
  walkTo(self);
  const chat = await joinChat(mixer, ticket);
  const field = new Field((id) => {
    chat.player(id).muted = !chat.player(id).muted;
  }, walkTo);
  addEventListener("keydown", (event) => {
    const step = STEPS[event.code];
    if (!step || (event.target as HTMLElement).id === "volume") return;
    event.preventDefault();
    walkTo({ x: self.x + step.x, z: self.z + step.z });
  });
  byId("controls").hidden = false;

  const draw = (): void => {
    const others = players.filter(({ id }) => id !== self.id);
    field.draw(self, others, (id) => lightOf(chat, id));
    byId("figures").textContent = figuresOf(chat);
  };
  // As often as the server tells of moves, and about as often as levels change.
  setInterval(draw, TICK_MILLISECONDS);
  // For trying things out in the console.
  Object.assign(globalThis, { mixer, chat });
}

const form = byId<HTMLFormElement>("join");
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const fields = new FormData(form);
  form.hidden = true;
  announce("Joining…");
  play(String(fields.get("name")), fields.get("team") as Team).catch((error: unknown) => {
    announceFailure("Could not join", error);
    form.hidden = false;
  });
});
