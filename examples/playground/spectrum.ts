import type { Submix } from "tutti-audio";
import { byId, clamp, clearCanvas } from "../shared/dom.ts";

const BANDS = 54;
const FLOOR_DB = -84;

/** Draws a submix's spectrum over the nine octaves that the page's axis names. */
export function showSpectrum(submix: Submix): void {
  const canvas = byId<HTMLCanvasElement>("spectrum");
  let latest: Float32Array | undefined;

  function draw(): void {
    const pen = clearCanvas(canvas, BANDS, 1);
    const shades = pen.createLinearGradient(0, 1, 0, 0);
    shades.addColorStop(0, "#3d7dd8");
    shades.addColorStop(0.5, "#62e3b4");
    shades.addColorStop(1, "#ffc866");
    pen.fillStyle = shades;
    latest?.forEach((levelDb, band) => {
      pen.fillRect(band + 0.12, clamp(levelDb / FLOOR_DB, 0, 1), 0.76, 1);
    });
    latest = undefined;
  }

  // Readings can come in bursts, and only the last of a burst is drawn.
  submix.onSpectrum(
    ({ levelsDb }) => {
      if (!latest) requestAnimationFrame(draw);
      latest = levelsDb;
    },
    { bands: BANDS, minFrequency: 31.25, maxFrequency: 16000, fftSize: 4096 },
  );
}
