import type { Mixer, VoiceInfo } from "tutti-audio";
import { byId, clearCanvas, onSwitch } from "../shared/dom.ts";
import type { Cave } from "./cave.ts";
import { addMarker } from "./marker.ts";
import { setWall } from "./scene.ts";
import { refreshSliders } from "./slider.ts";
import { CAVE, MAP, onGround, WALL } from "./world.ts";

const TURNS: Record<string, number> = { q: -15, e: 15 };
const FULL_CIRCLE = 2 * Math.PI;

function drawLabel(pen: CanvasRenderingContext2D, text: string, x: number, z: number): void {
  pen.save();
  pen.translate(x, z);
  // A font measured in metres would be below a browser's smallest size.
  pen.scale(1 / 20, 1 / 20);
  pen.font = "14px system-ui, sans-serif";
  pen.textAlign = "center";
  pen.fillText(text, 0, 0);
  pen.restore();
}

/** The ground, the wall, the cave and the listener, with a dot for every voice. */
export class MapView {
  #hasWall = true;
  readonly #cave: Cave;

  constructor(mixer: Mixer, cave: Cave) {
    this.#cave = cave;
    this.#addListener(mixer);
    setWall(mixer, true);
    onSwitch("wall", (isOn) => {
      this.#hasWall = isOn;
      setWall(mixer, isOn);
    });
    onSwitch("cave", (isOn) => {
      cave.isOn = isOn;
      this.#showPlace();
    });
  }

  /** Voices for which `hasMarker` holds get a line to the listener, which is dashed while they are occluded. */
  draw(voices: readonly VoiceInfo[], hasMarker: (info: VoiceInfo) => boolean): void {
    const pen = clearCanvas(byId<HTMLCanvasElement>("ground"), MAP.width, MAP.depth);
    pen.translate(MAP.width / 2, MAP.depth / 2);
    this.#drawScenery(pen);
    for (const info of voices) {
      if (!info.position) continue;
      const { x, z } = info.position;
      pen.beginPath();
      if (hasMarker(info)) {
        if (info.voice.state !== "playing") continue;
        const isOccluded = info.voice.occlusion.value > 0.5;
        pen.setLineDash(isOccluded ? [0.3, 0.3] : []);
        pen.strokeStyle = isOccluded ? "#ff8f7a" : "#ffc86699";
        pen.lineWidth = 0.08;
        pen.moveTo(this.#cave.ears.x, this.#cave.ears.z);
        pen.lineTo(x, z);
        pen.stroke();
      } else {
        pen.fillStyle = info.virtual ? "#56657d" : "#62e3b4";
        pen.arc(x, z, info.virtual ? 0.08 : 0.14, 0, FULL_CIRCLE);
        pen.fill();
      }
    }
  }

  #drawScenery(pen: CanvasRenderingContext2D): void {
    pen.globalAlpha = this.#cave.isOn ? 1 : 0.2;
    pen.fillStyle = "#8f7bff26";
    pen.strokeStyle = "#8f7bff";
    pen.lineWidth = 0.1;
    pen.arc(CAVE.x, CAVE.z, CAVE.radius, 0, FULL_CIRCLE);
    pen.fill();
    pen.stroke();
    pen.fillStyle = "#c3b8ff";
    drawLabel(pen, "CAVE", CAVE.x, CAVE.z - CAVE.radius + 1.6);
    pen.globalAlpha = this.#hasWall ? 1 : 0.2;
    pen.fillStyle = "#aebbd0";
    pen.fillRect(WALL.x - 0.25, WALL.north, 0.5, WALL.south - WALL.north);
    drawLabel(pen, "WALL", WALL.x, WALL.north - 0.6);
    pen.globalAlpha = 1;
  }

  /** The reverb's controls are those of the place where the listener is. */
  #showPlace(): void {
    document.body.classList.toggle("in-cave", this.#cave.holdsListener);
    refreshSliders();
  }

  #addListener({ listener }: Mixer): void {
    const marker = addMarker("Listener", this.#cave.ears, (position) => {
      this.#cave.ears = position;
      listener.setPosition(position);
      this.#showPlace();
    });
    marker.classList.add("listener");
    const facing = byId<HTMLInputElement>("facing");
    const turn = (): void => {
      const radians = (facing.valueAsNumber * Math.PI) / 180;
      listener.setOrientation(onGround(Math.sin(radians), -Math.cos(radians)));
      marker.style.setProperty("--facing", `${radians}rad`);
    };
    facing.addEventListener("input", turn);
    marker.addEventListener("keydown", (event) => {
      const degrees = TURNS[event.key.toLowerCase()];
      if (!degrees) return;
      facing.valueAsNumber = ((facing.valueAsNumber + degrees + 540) % 360) - 180;
      turn();
    });
  }
}
