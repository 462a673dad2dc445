// The world from above: +X is east, and −Z is north.
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { toDb } from "../../../dsp/levels.ts";
import type { Outline, Scene } from "../../messages.ts";
import type { Session, VoiceRow } from "../session.ts";
import { COLOURS, Panel, Picture, usePolling, useSize } from "../widgets.tsx";
import { ExplanationPanel } from "./explanation.tsx";

/** So many of the loudest voices have their paths, ranges and names drawn. */
const MOST_TRACED = 12;
/** In pixels. */
const REACH_OF_A_CLICK = 12;
const KEY_STEP = 40;
const NO_SCENE: Scene = { listeners: [], emitters: [], outlines: [], paths: [] };

interface Place {
  readonly x: number;
  readonly z: number;
}

/** Draws in metres, round a centre. */
class Chart {
  readonly #pen: CanvasRenderingContext2D;
  readonly #centre: Place;
  /** Pixels to a metre. */
  readonly #scale: number;
  readonly #width: number;
  readonly #height: number;
  /** Where names have been written, so that none covers another. */
  readonly #written: DOMRect[] = [];

  constructor(pen: CanvasRenderingContext2D, width: number, height: number, centre: Place, scale: number) {
    this.#pen = pen;
    this.#centre = centre;
    this.#scale = scale;
    this.#width = width;
    this.#height = height;
  }

  grid(): void {
    const pen = this.#pen;
    const metres =
      [1, 2, 5, 10]
        .map((step) => step * 10 ** Math.floor(Math.log10(40 / this.#scale)))
        .find((step) => step * this.#scale >= 40) ?? 1;
    const gap = metres * this.#scale;
    const [x, y] = this.#at({ x: 0, z: 0 });
    pen.fillStyle = "#ffffff0a";
    for (let at = x % gap; at < this.#width; at += gap) pen.fillRect(Math.round(at), 0, 1, this.#height);
    for (let at = y % gap; at < this.#height; at += gap) pen.fillRect(0, Math.round(at), this.#width, 1);
    pen.fillStyle = COLOURS.faint;
    pen.fillRect(10, this.#height - 10, gap, 1);
    pen.fillText(`${Number(metres.toPrecision(1))} m`, 10, this.#height - 15);
  }

  outline({ kind, name, position, size, orientation, radius = 0, open = 0 }: Outline): void {
    const pen = this.#pen;
    const least = kind === "portal" ? 5 : 0;
    const [width, depth] = [size?.x ?? 0, size?.z ?? 0].map((side) =>
      Math.max(least, (side + 2 * radius) * this.#scale),
    );
    const colour =
      kind === "zone" ? COLOURS.violet : kind === "room" ? "#9aa5bd" : open > 0.5 ? COLOURS.accent : COLOURS.red;
    pen.save();
    pen.translate(...this.#at(position));
    pen.rotate(orientation ? Math.atan2(orientation.x, -orientation.z) : 0);
    pen.beginPath();
    pen.roundRect(-width / 2, -depth / 2, width, depth, radius * this.#scale);
    pen.fillStyle = kind === "portal" ? `color-mix(in srgb, #14161c ${100 * open}%, ${COLOURS.red})` : `${colour}12`;
    pen.strokeStyle = colour;
    pen.lineWidth = kind === "room" ? 2 : 1;
    pen.setLineDash(kind === "zone" ? [5, 4] : []);
    pen.fill();
    pen.stroke();
    pen.restore();
    if (name && kind !== "portal" && width > 60) this.label(name, position, colour, 16 - depth / 2);
  }

  line(points: readonly Place[], colour: string, width: number, dashes: number[] = []): void {
    const pen = this.#pen;
    pen.beginPath();
    for (const point of points) pen.lineTo(...this.#at(point));
    Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
    pen.setLineDash(dashes);
    pen.stroke();
    pen.setLineDash([]);
  }

  /** `radius` is in pixels. */
  dot(place: Place, radius: number, colour: string, isRing = false): void {
    const pen = this.#pen;
    const [x, y] = this.#at(place);
    if (x < -radius || y < -radius || x > this.#width + radius || y > this.#height + radius) return;
    Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineWidth: 1 });
    pen.beginPath();
    if (radius < 2) pen.rect(x - 1, y - 1, 2, 2);
    else pen.arc(x, y, radius, 0, 2 * Math.PI);
    if (isRing) pen.stroke();
    else pen.fill();
  }

  listener(place: Place, forward: Place): void {
    const pen = this.#pen;
    pen.save();
    pen.translate(...this.#at(place));
    pen.rotate(Math.atan2(forward.x, -forward.z));
    pen.fillStyle = "#fff";
    pen.fill(new Path2D("M0 -12 L9 10 L0 5 L-9 10 Z"));
    pen.restore();
  }

  label(text: string, place: Place, colour: string, below: number): void {
    const [x, y] = this.#at(place);
    const { width } = this.#pen.measureText(text);
    const box = new DOMRect(x - width / 2, y + below - 10, width, 13);
    if (
      this.#written.some(
        (other) => other.left < box.right && box.left < other.right && other.top < box.bottom && box.top < other.bottom,
      )
    )
      return;
    this.#written.push(box);
    this.#pen.fillStyle = colour;
    this.#pen.fillText(text, box.left, y + below);
  }

  #at({ x, z }: Place): [number, number] {
    return [
      this.#width / 2 + (x - this.#centre.x) * this.#scale,
      this.#height / 2 + (z - this.#centre.z) * this.#scale,
    ];
  }
}

function loudestOf({ voices, selected }: Session): VoiceRow[] {
  const placed = voices.value.filter(
    ({ id, state, x }) => !Number.isNaN(x) && (state === "real" || id === selected.value?.id),
  );
  const rankOf = ({ id, gain }: VoiceRow): number => (id === selected.value?.id ? Number.MAX_VALUE : gain);
  return placed.sort((a, b) => rankOf(b) - rankOf(a)).slice(0, MOST_TRACED);
}

function draw(
  chart: Chart,
  scale: number,
  session: Session,
  { outlines, paths, emitters, listeners }: Scene,
  showsRanges: boolean,
): void {
  const chosen = session.selected.value?.id;
  const loudest = loudestOf(session);
  chart.grid();
  for (const outline of outlines) chart.outline(outline);
  for (const { id, range, x, z } of loudest) {
    if (range && (showsRanges || id === chosen))
      chart.dot({ x, z }, range * scale, `${COLOURS.blue}${id === chosen ? "" : "50"}`, true);
  }
  for (const { voice, points, volume, throughWalls } of paths) {
    const colour =
      (throughWalls ? COLOURS.red : COLOURS.amber) + (chosen === undefined || voice === chosen ? "c0" : "40");
    chart.line(points, colour, Math.max(0.6, 3 + toDb(volume) / 16), throughWalls ? [3, 5] : []);
  }
  for (const emitter of emitters) chart.dot(emitter, 6, `${COLOURS.faint}50`, true);
  for (const voice of session.voices.value) {
    if (Number.isNaN(voice.x)) continue;
    if (voice.state === "real") chart.dot(voice, Math.max(2.5, 8 + toDb(voice.level) / 10), COLOURS.accent);
    else chart.dot(voice, 1, "#687187");
  }
  for (const voice of loudest) {
    if (voice.id === chosen) chart.dot(voice, 11, "#fff", true);
    chart.label(voice.name, voice, COLOURS.text, 22);
  }
  for (const { position, forward } of listeners) chart.listener(position, forward);
}

/** With `fixedWidth`, in metres, it is only a picture. */
export function MapPicture({
  session,
  fixedWidth,
  showsRanges = false,
}: {
  session: Session;
  fixedWidth?: number | undefined;
  showsRanges?: boolean;
}): JSX.Element {
  const [scene, setScene] = useState(NO_SCENE);
  // With no centre of its own, it follows the listener.
  const [view, setView] = useState<{ centre?: Place; scale: number }>({ scale: 16 });
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const scale = fixedWidth ? width / fixedWidth : view.scale;
  const centre = (fixedWidth ? undefined : (view.centre ?? scene.listeners[0]?.position)) ?? { x: 0, z: 0 };
  const ask = async (): Promise<void> => {
    const [across, down] = [width / scale, height / scale];
    await session.survey();
    const bounds = { west: centre.x - across, east: centre.x + across, north: centre.z - down, south: centre.z + down };
    setScene(
      await session.call(
        "scene",
        bounds,
        loudestOf(session).map(({ id }) => id),
      ),
    );
  };
  usePolling(ask, 80, [session]);
  void session.selected.value;
  const picture = (
    <Picture
      label="Listeners, voices, rooms and paths from above"
      paint={(pen, w, h) => draw(new Chart(pen, w, h, centre, scale), scale, session, scene, showsRanges)}
    />
  );
  if (fixedWidth)
    return (
      <div class="map" ref={frame}>
        {picture}
      </div>
    );

  const pan = (right: number, down: number): void =>
    setView({ scale, centre: { x: centre.x + right / scale, z: centre.z + down / scale } });
  const zoom = (ratio: number): void => setView({ ...view, scale: Math.max(0.01, Math.min(400, scale * ratio)) });
  const press = (event: PointerEvent): void => {
    const [x, z] = [centre.x + (event.offsetX - width / 2) / scale, centre.z + (event.offsetY - height / 2) / scale];
    const away = (voice: VoiceRow): number => Math.hypot(voice.x - x, voice.z - z) * scale;
    const [nearest] = session.voices.value
      .filter((voice) => away(voice) < REACH_OF_A_CLICK)
      .sort((a, b) => away(a) - away(b));
    if (nearest) session.selected.value = nearest;
    else frame.current?.setPointerCapture(event.pointerId);
  };
  const keys: Record<string, () => void> = {
    ArrowLeft: () => pan(-KEY_STEP, 0),
    ArrowRight: () => pan(KEY_STEP, 0),
    ArrowUp: () => pan(0, -KEY_STEP),
    ArrowDown: () => pan(0, KEY_STEP),
    "+": () => zoom(1.25),
    "=": () => zoom(1.25),
    "-": () => zoom(0.8),
    f: () => setView({ scale }),
    n() {
      const loudest = loudestOf(session).sort((a, b) => a.id - b.id);
      session.selected.value = loudest.find(({ id }) => id > (session.selected.value?.id ?? 0)) ?? loudest[0];
    },
  };
  const type = (event: KeyboardEvent): void => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  return (
    <div
      class="map movable"
      ref={frame}
      role="application"
      aria-label="Map"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keys move it
      tabIndex={0}
      onKeyDown={type}
      onWheel={(event) => zoom(0.998 ** event.deltaY)}
      onPointerDown={press}
      onPointerMove={(event) =>
        frame.current?.hasPointerCapture(event.pointerId) && pan(-event.movementX, -event.movementY)
      }
    >
      {picture}
      {view.centre && (
        <button type="button" onPointerDown={(event) => event.stopPropagation()} onClick={keys.f}>
          Follow the listener
        </button>
      )}
    </div>
  );
}

export function MapView({ session }: { session: Session }): JSX.Element {
  const [showsRanges, setShowsRanges] = useState(true);
  const tools = (
    <>
      <span class="faint">Drag or use the arrows · + and − zoom · F follows · N chooses the next voice</span>
      <label>
        <input type="checkbox" checked={showsRanges} onChange={() => setShowsRanges(!showsRanges)} />
        Ranges
      </label>
    </>
  );
  return (
    <div class="view split">
      <Panel title="Map" tools={tools} kind="fills">
        <MapPicture session={session} showsRanges={showsRanges} />
      </Panel>
      <div class="stack">
        <ExplanationPanel session={session} />
      </div>
    </div>
  );
}
