import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { noticesFor } from "../../scripts/build-notices.ts";

const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const PATH = "dist/THIRD-PARTY-NOTICES.txt";
const notices = readFileSync(PATH, "utf8");
/** Browsers do without these, and Node loads them as packages of their own. */
const NEVER_BUNDLED = ["audio-buffer", "prom-client", "ws"];

const withDependencies = (name: string): string[] => [
  name,
  ...Object.keys(packages[`node_modules/${name}`].dependencies ?? {}).flatMap(withDependencies),
];

test("the package ships notices that list every bundled package, at its version", () => {
  // Node gets copies of these two as well, so they are no dependencies.
  const copied = ["libopus-wasm", "@wasm-audio-decoders/ogg-vorbis"];
  const ofStudio = ["preact", "@preact/signals", "uplot", "jsonc-parser"];
  const bundled = [...Object.keys(manifest.dependencies), ...copied, ...ofStudio].filter(
    (name) => !NEVER_BUNDLED.includes(name),
  );
  const expected = bundled
    .flatMap(withDependencies)
    .filter((name) => !["codec-parser", "@eshaz/web-worker", "simple-yenc"].includes(name))
    .map((name) => `${name} ${packages[`node_modules/${name}`].version}`);
  expect(new Set(notices.match(/(?<=^- )\S+ \d\S*(?=: )/gm))).toEqual(new Set(expected));
  expect(manifest.files.some((folder) => PATH.startsWith(`${folder}/`))).toBe(true);
});

test.each([
  ["libopus", /Xiph\.Org.*Redistributions in binary form.*SUCH\s+DAMAGE/s],
  ["libvorbis and libogg", /Xiph\.org.*Redistributions in binary form.*SUCH\s+DAMAGE/s],
  ["RNNoise", /Mozilla.*Redistributions in binary form.*SUCH\s+DAMAGE/s],
  ["WebRTC's echo canceller", /WebRTC project authors.*Redistributions in binary form.*patent.*Abseil/s],
  ["wasm-audio-decoders", /^\s*Copyright \(c\) Ethan Halsall\s+Permission is hereby granted.*DEALINGS/s],
  ["Emscripten and musl", /^\s*Copyright.*Emscripten authors.*Felker.*Permission is hereby granted.*DEALINGS/s],
  ["The Apache License 2.0", /Apache License\s+Version 2\.0.*END OF TERMS/s],
  ["puff", /Mark Adler.*may not be removed/s],
  ["The binaural filters", /Gardner and Keith Martin/],
])("they hold the whole licence of %s", (title, text) => {
  const parts = notices.split(/^={100}$/m);
  const at = parts.findIndex((part) => part.trim() === title);
  expect(at).toBeGreaterThan(0);
  expect(parts[at + 1]).toMatch(text);
});

test("bundling a package whose licence is not known fails the build", () => {
  expect(() => noticesFor(["src/index.ts", "node_modules/ws/lib/sender.js"])).toThrow(/^ws is bundled/);
});
