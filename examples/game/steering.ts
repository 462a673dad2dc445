import type { Point } from "./rules.ts";

const held = new Set<string>();
addEventListener("keydown", ({ code }) => held.add(code));
addEventListener("keyup", ({ code }) => held.delete(code));
addEventListener("blur", () => held.clear());

const any = (...codes: string[]): number => Number(codes.some((code) => held.has(code)));

/** The direction of the keys that are down. */
export const steering = (): Point => ({
  x: any("ArrowRight", "KeyD") - any("ArrowLeft", "KeyA"),
  y: 0,
  z: any("ArrowDown", "KeyS") - any("ArrowUp", "KeyW"),
});
