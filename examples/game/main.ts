// `npm run game`: a minute of dodging and pulsing to the beat.
import { createMixer } from "tutti-audio";
import { announce, announceFailure, byId } from "../shared/dom.ts";
import { connectMenu, hideMenu, isMenuOpen, showMenu } from "./menu.ts";
import { Round } from "./rules.ts";
import { loadSound, Soundtrack } from "./soundtrack.ts";
import { steering } from "./steering.ts";
import { View } from "./view.ts";

async function run(): Promise<void> {
  const mixer = await createMixer();
  mixer.on("error", (error) => announceFailure("The sound has stopped", error));
  await loadSound(mixer);
  const view = new View();
  let game: { round: Round; soundtrack: Soundtrack } | undefined;

  function start(): void {
    game?.soundtrack.stop();
    const round = new Round((happening) => {
      soundtrack.play(happening);
      view.add(happening, round.beat);
    });
    const soundtrack = new Soundtrack(mixer, round);
    game = { round, soundtrack };
    hideMenu();
  }

  function setPaused(paused: boolean): void {
    if (!game || paused === isMenuOpen()) return;
    game.soundtrack.paused = paused;
    if (paused) showMenu("Paused", "The song waits for you.", true);
    else hideMenu();
  }

  function onFrame(): void {
    requestAnimationFrame(onFrame);
    if (!game || isMenuOpen()) return;
    const { round, soundtrack } = game;
    round.advance(soundtrack.clock.position, steering());
    soundtrack.follow();
    view.draw(round);
    if (!round.over) return;
    soundtrack.stop();
    game = undefined;
    mixer.play(round.shields > 0 ? "won" : "lost");
    showMenu(round.shields > 0 ? "You made it" : "Game over", `You scored ${round.score}.`, false);
    // Off the button, which one last pulse would press.
    byId("title").focus();
  }

  addEventListener("keydown", (event) => {
    const isPulse = event.code === "Space" && !isMenuOpen();
    if (!isPulse && event.code !== "Escape") return;
    event.preventDefault();
    if (event.repeat) return;
    if (isPulse) game?.round.pulse(game.soundtrack.clock.position);
    else setPaused(!isMenuOpen());
  });
  addEventListener("blur", () => setPaused(true));
  byId("start").addEventListener("click", start);
  byId("resume").addEventListener("click", () => setPaused(false));
  // A phone's back gesture closes a dialog too.
  byId("menu").addEventListener("cancel", (event) => event.preventDefault());
  connectMenu(mixer);

  // For the console, and for tests.
  Object.assign(globalThis, { mixer, currentGame: () => game });
  view.draw(new Round(() => {}));
  announce("");
  showMenu(
    "Downbeat",
    "Last for one song. Pulse on the beat to burst drones, and dodge comets. Streaks mend shields.",
    false,
  );
  onFrame();
}

run().catch((error) => announceFailure("The game could not start", error));
