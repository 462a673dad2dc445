import { createMixer } from "tutti-audio";
import { announce, byId } from "../../shared/dom.ts";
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

/** Plays until `visit` is aborted, with the words to show as its reason. */
async function play(name: string, team: Team, visit: AbortController): Promise<void> {
  const { signal } = visit;
  const mixer = await createMixer({ output: { session: "play-and-record" } });
  const socket = new WebSocket(`ws://${location.host}/game`);
  const hangUp = (): void => {
    socket.close();
    void mixer.close(); // which ends the chat, and frees the microphone
  };
  if (signal.aborted) return hangUp();
  signal.addEventListener("abort", hangUp);
  socket.onclose = () => visit.abort("The game's server has gone. Join again when it is back.");
  const send = (message: ToServer): void => socket.send(JSON.stringify(message));
  let players: Player[] = [];
  const { ticket, self } = await new Promise<Extract<ToPage, { type: "ticket" }>>((resolve) => {
    socket.onopen = () => send({ type: "join", name, team });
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
  const chat = await joinChat(mixer, ticket, signal);
  void chat.ended.then(({ reason }) => visit.abort(`Voice chat has ended: ${reason}.`));
  const field = new Field(
    (id) => {
      chat.player(id).muted = !chat.player(id).muted;
    },
    walkTo,
    signal,
  );
  const onKey = (event: KeyboardEvent): void => {
    const step = STEPS[event.code];
    if (!step || (event.target as HTMLElement).id === "volume") return;
    event.preventDefault();
    walkTo({ x: self.x + step.x, z: self.z + step.z });
  };
  addEventListener("keydown", onKey, { signal });
  byId("controls").hidden = false;

  const draw = (): void => {
    const others = players.filter(({ id }) => id !== self.id);
    field.draw(self, others, (id) => lightOf(chat, id));
    byId("figures").textContent = figuresOf(chat);
  };
  // As often as the server tells of moves, and about as often as levels change.
  const drawing = setInterval(draw, TICK_MILLISECONDS);
  signal.addEventListener("abort", () => clearInterval(drawing));
  // For trying things out in the console.
  Object.assign(globalThis, { mixer, chat });
}

const form = byId<HTMLFormElement>("join");
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const fields = new FormData(form);
  const visit = new AbortController();
  const { signal } = visit;
  form.hidden = true;
  announce("Joining…");
  byId("leave").addEventListener("click", () => visit.abort("You have left."), { signal });
  // A page that Back brings out of the cache must not still look joined.
  addEventListener("pagehide", () => visit.abort("You have left."), { signal });
  signal.addEventListener("abort", () => {
    announce(signal.reason);
    byId("figures").textContent = "";
    byId("controls").hidden = true;
    form.hidden = false;
    form.querySelector("button")?.focus();
  });
  play(String(fields.get("name")), fields.get("team") as Team, visit).catch((error: Error) =>
    visit.abort(`Could not join: ${error.message}`),
  );
});
