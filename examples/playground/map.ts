// The controls that lie over the studio's map.
import type { Mixer } from "tutti-audio";
import { byId, element, onSwitch } from "../shared/dom.ts";
import { addMarker, placeOnMap } from "./marker.ts";
import { buildCave, type Door, setWall } from "./scene.ts";
import { MAP, onGround, WALL } from "./world.ts";

const TURNS: Record<string, number> = { q: -15, e: 15 };
/** In seconds. */
const SWING = { open: 0.5, shut: 0.15 };

/** The mixer knows the wall only as an occlusion test, so the studio can't draw it. */
export function addWall(mixer: Mixer): void {
  const wall = element("div", { className: "wall" });
  placeOnMap(wall, onGround(WALL.x, (WALL.north + WALL.south) / 2));
  wall.style.height = `${(100 * (WALL.south - WALL.north)) / MAP.depth}%`;
  byId("map").append(wall);
  setWall(mixer, true);
  onSwitch("wall", (isOn) => {
    wall.hidden = !isOn;
    setWall(mixer, isOn);
  });
}

export function addCave(mixer: Mixer): void {
  let cave = buildCave(mixer);
  onSwitch("cave", (isOn) => {
    if (isOn) cave = buildCave(mixer);
    else cave.remove();
  });
}

export function addDoor({ name, position, portal }: Door): void {
  const button = element("button", { className: "door", title: name, ariaLabel: name, ariaExpanded: "true" });
  button.addEventListener("click", () => {
    const opens = button.ariaExpanded === "false";
    button.ariaExpanded = String(opens);
    portal.open.to(opens ? 1 : 0, { seconds: opens ? SWING.open : SWING.shut });
  });
  placeOnMap(button, position);
  byId("map").append(button);
}

export function addListener({ listener }: Mixer): void {
  const marker = addMarker("Listener", onGround(-4, 3), (position) => listener.setPosition(position));
  marker.classList.add("listener");
  const facing = byId<HTMLInputElement>("facing");
  const turn = (): void => {
    const radians = (facing.valueAsNumber * Math.PI) / 180;
    listener.setOrientation(onGround(Math.sin(radians), -Math.cos(radians)));
  };
  facing.addEventListener("input", turn);
  marker.addEventListener("keydown", (event) => {
    const degrees = TURNS[event.key.toLowerCase()];
    if (!degrees) return;
    facing.valueAsNumber = ((facing.valueAsNumber + degrees + 540) % 360) - 180;
    turn();
  });
}
