import { tutti } from "tutti-audio/vite";
import { defineConfig } from "vite";
import { writeSounds } from "./write-sounds.ts";

await writeSounds();

export default defineConfig({ plugins: [tutti()] });
