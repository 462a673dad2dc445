import type { Vector } from "tutti-audio";
import { byId, clamp, element } from "../shared/dom.ts";
import { MAP, onGround } from "./world.ts";

const ARROWS: Record<string, [east: number, south: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
/** Metres that keep a marker and its name inside the map. */
const MARGIN = 2;

export function placeOnMap({ style }: HTMLElement, { x, z }: Vector): void {
  style.left = `${100 * (x / MAP.width + 0.5)}%`;
  style.top = `${100 * (z / MAP.depth + 0.5)}%`;
}

/** Puts a ring on the map that a pointer drags and the arrow keys move. */
export function addMarker(name: string, start: Vector, onMove: (position: Vector) => void): HTMLElement {
  const map = byId("map");
  const place = element("span", { className: "unseen", ariaLive: "polite" });
  // With this role a screen reader passes the arrow keys on.
  const marker = element(
    "div",
    { className: "marker", tabIndex: 0, role: "application", ariaLabel: name },
    element("span", { className: "name" }, name),
    place,
  );
  marker.setAttribute("aria-describedby", "map-help");
  let position = start;

  function moveTo(east: number, south: number): void {
    const x = clamp(east, MARGIN - MAP.width / 2, MAP.width / 2 - MARGIN);
    const z = clamp(south, MARGIN - MAP.depth / 2, MAP.depth / 2 - MARGIN);
    position = onGround(x, z);
    placeOnMap(marker, position);
    place.textContent = `x ${Math.round(x)}, z ${Math.round(z)}`;
    onMove(position);
  }

  marker.addEventListener("pointerdown", (event) => marker.setPointerCapture(event.pointerId));
  marker.addEventListener("pointermove", (event) => {
    if (!marker.hasPointerCapture(event.pointerId)) return;
    const { left, top, width, height } = map.getBoundingClientRect();
    moveTo(((event.clientX - left) / width - 0.5) * MAP.width, ((event.clientY - top) / height - 0.5) * MAP.depth);
  });
  marker.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (!arrow || event.altKey || event.metaKey) return;
    event.preventDefault();
    const metres = event.shiftKey ? 4 : 1;
    moveTo(position.x + arrow[0] * metres, position.z + arrow[1] * metres);
  });
  moveTo(start.x, start.z);
  map.append(marker);
  return marker;
}
