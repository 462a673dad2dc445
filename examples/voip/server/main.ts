import { startGame } from "./game.ts";

const { url } = await startGame();
console.log(`Open ${url} in one tab or several, with headphones on. Ctrl+C ends the game.`);
