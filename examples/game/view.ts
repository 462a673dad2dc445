import { byId, clearCanvas } from "../shared/dom.ts";
import {
  ARENA,
  COMET_RADIUS,
  GRACE,
  type Happening,
  type Point,
  PULSE_RADIUS,
  type Round,
  SONG_BEATS,
} from "./rules.ts";

const COLOURS = { player: "#5ff2e0", drone: "#ff5fa2", comet: "#ffc857", grid: "#6c5cff", miss: "#a9a6d0" };
const TURN = 2 * Math.PI;
const LEFT = -ARENA.width / 2;
const TOP = -ARENA.depth / 2;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

type Pen = CanvasRenderingContext2D;

/** Strokes a path twice, wide and faint and then thin, which glows at less cost than a shadow. */
function neon(pen: Pen, colour: string, alpha: number, trace: () => void): void {
  pen.strokeStyle = colour;
  pen.beginPath();
  trace();
  for (const [width, share] of [
    [0.36, 0.16],
    [0.08, 1],
  ]) {
    pen.lineWidth = width;
    pen.globalAlpha = alpha * share;
    pen.stroke();
  }
}

const ring = (pen: Pen, { x, z }: Point, radius: number, colour: string, alpha: number): void =>
  neon(pen, colour, alpha, () => pen.arc(x, z, radius, 0, TURN));

function drawFloor(pen: Pen, { player, beat }: Round, thump: number): void {
  const light = pen.createRadialGradient(player.x, player.z, 0, player.x, player.z, 20 + 3 * thump);
  light.addColorStop(0, "#231b5e");
  light.addColorStop(1, "#0a081e");
  pen.fillStyle = light;
  pen.fillRect(LEFT, TOP, ARENA.width, ARENA.depth);
  pen.fillStyle = COLOURS.grid;
  pen.globalAlpha = 0.16 + 0.14 * thump;
  for (let x = LEFT; x <= -LEFT; x += 2) pen.fillRect(x - 0.02, TOP, 0.04, ARENA.depth);
  for (let z = TOP + 1; z <= -TOP; z += 2) pen.fillRect(LEFT, z - 0.02, ARENA.width, 0.04);
  pen.globalAlpha = 1;
  pen.fillStyle = COLOURS.player;
  pen.fillRect(LEFT, TOP, (ARENA.width * beat) / SONG_BEATS, 0.12);
}

function drawFoes(pen: Pen, { drones, comets, player }: Round, thump: number): void {
  for (const comet of comets) {
    const way = Math.sign(comet.speed);
    pen.globalAlpha = 0.1 + 0.08 * thump;
    pen.fillStyle = COLOURS.comet;
    pen.fillRect(comet.x, comet.z - COMET_RADIUS, way * 3 * ARENA.width, 2 * COMET_RADIUS);
    for (let i = 0; i < 8; i++) {
      ring(pen, { ...comet, x: comet.x - way * i * 0.7 }, COMET_RADIUS * (1 - i / 9), COLOURS.comet, 1 - i / 8);
    }
  }
  for (const { x, z } of drones) {
    const heading = Math.atan2(player.z - z, player.x - x);
    neon(pen, COLOURS.drone, 1, () => {
      for (const [angle, radius] of [
        [0, 0.6 + 0.2 * thump],
        [2.4, 0.55],
        [Math.PI, 0.15],
        [-2.4, 0.55],
      ]) {
        pen.lineTo(x + radius * Math.cos(heading + angle), z + radius * Math.sin(heading + angle));
      }
      pen.closePath();
    });
  }
}

function drawPlayer(pen: Pen, { player, beat, lastHit }: Round): void {
  const alpha = beat < lastHit + GRACE ? 0.45 : 1;
  ring(pen, player, PULSE_RADIUS, COLOURS.player, 0.12);
  // This ring closes on the player at each beat, so the game can be played by eye too.
  ring(pen, player, 0.5 + 1.5 * (1 - (beat % 1)), COLOURS.player, 0.7 * (beat % 1));
  for (const radius of [0.5, 0.14]) ring(pen, player, radius, COLOURS.player, alpha);
}

/** `age` runs from 0 to 1. */
function drawHappening(pen: Pen, happening: Happening, age: number): void {
  const { where } = happening;
  const spread = 1 - (1 - age) ** 5;
  if (happening.type === "pulse") ring(pen, where, PULSE_RADIUS * spread, COLOURS.player, 1 - age);
  if (happening.type === "miss") ring(pen, where, 1.2 * spread, COLOURS.miss, 1 - age);
  if (happening.type === "hit") for (const size of [3, 5, 8]) ring(pen, where, size * spread, COLOURS.drone, 1 - age);
  if (happening.type !== "burst") return;
  neon(pen, COLOURS.drone, 1 - age, () => {
    for (let spark = 0; spark < 9; spark++) {
      const [x, z] = [Math.cos(where.x + (TURN * spark) / 9), Math.sin(where.x + (TURN * spark) / 9)];
      pen.moveTo(where.x + x * (0.4 + age), where.z + z * (0.4 + age));
      pen.lineTo(where.x + x * 1.5 * spread, where.z + z * 1.5 * spread);
    }
  });
  pen.fillStyle = "#fff";
  pen.font = "bold 0.6px system-ui";
  pen.textAlign = "center";
  pen.fillText(`${happening.points}`, where.x, where.z - age);
}

export class View {
  #recent: { happening: Happening; beat: number }[] = [];

  /** Shows it for a beat. */
  add(happening: Happening, beat: number): void {
    this.#recent.push({ happening, beat });
  }

  draw(round: Round): void {
    const pen = clearCanvas(byId<HTMLCanvasElement>("arena"), ARENA.width, ARENA.depth);
    const thump = calm.matches ? 0 : (1 - (round.beat % 1)) ** 3;
    pen.translate(-LEFT, -TOP);
    pen.lineJoin = "round";
    drawFloor(pen, round, thump);
    drawFoes(pen, round, thump);
    drawPlayer(pen, round);
    this.#recent = this.#recent.filter(({ beat }) => beat <= round.beat && round.beat < beat + 1);
    for (const { happening, beat } of this.#recent) drawHappening(pen, happening, round.beat - beat);
    for (const id of ["score", "streak", "shields"] as const) {
      // Only a change is written, or a screen reader would repeat it.
      if (byId(id).textContent !== `${round[id]}`) byId(id).textContent = `${round[id]}`;
    }
  }
}
