// The notices that each bundled package needs: its own, and those of the libraries that are compiled into it.
import { readFileSync } from "node:fs";

export interface Notice {
  /** Whose it is. One with the same title is printed once. */
  readonly title: string;
  readonly text: string;
}

const read = (path: string): string => readFileSync(path, "utf8").trim();
/** For a library whose package comes without its licence. */
const kept = (name: string): string => read(`scripts/notices/texts/${name}.txt`);
const ownOf = (name: string): Notice => ({ title: name, text: read(`node_modules/${name}/LICENSE`) });
const noticeOf = (title: string, ...parts: string[]): Notice => ({ title, text: parts.join("\n\n") });

/** The comment that a source file opens with. */
function openingComment(path: string): string {
  const [, comment] = read(path).match(/\/\*!?(.*?)\*\//s) as string[];
  return comment.replace(/^ \* ?/gm, "").trim();
}

const aec3 = openingComment("node_modules/@ennuicastr/webrtcaec3.js/license.js");
const mitTerms = ownOf("libopus-wasm").text.replace(/^.*?(?=Permission is hereby)/s, "");

const emscripten = noticeOf(
  "Emscripten and musl",
  aec3.slice(aec3.indexOf("Copyright", aec3.indexOf("emscripten and"))),
);
const decoders = noticeOf("wasm-audio-decoders", "Copyright (c) Ethan Halsall", mitTerms);
const libopus = noticeOf(
  "libopus",
  "Copyright Xiph.Org, Skype Limited, Octasic, Jean-Marc Valin, Timothy B. Terriberry, CSIRO, Gregory Maxwell,\n" +
    "Mark Borgerding, Erik de Castro Lopo and the other authors of Opus",
  kept("bsd-opus"),
);
const libvorbis = noticeOf("libvorbis and libogg", "Copyright (c) 1994-2020, Xiph.org Foundation", kept("bsd-xiph"));
const rnnoise = noticeOf(
  "RNNoise",
  "Copyright (c) 2007-2017, 2024 Jean-Marc Valin\nCopyright (c) 2023 Amazon\nCopyright (c) 2017, Mozilla\n" +
    "Copyright (c) 2005-2017, Xiph.Org Foundation\nCopyright (c) 2003-2004, Mark Borgerding",
  kept("bsd-xiph"),
);
const puff = noticeOf("puff", openingComment("node_modules/@wasm-audio-decoders/common/src/puff/puff.h"));
const apache = noticeOf("The Apache License 2.0", ownOf("@eshaz/web-worker").text);

/** The build refuses to bundle any other package. None under the GPL or LGPL belongs here. */
export const NOTICES_BY_PACKAGE: Readonly<Record<string, readonly Notice[]>> = {
  "@ennuicastr/webrtcaec3.js": [noticeOf("WebRTC's echo canceller", aec3), apache],
  "@jitsi/rnnoise-wasm": [ownOf("@jitsi/rnnoise-wasm"), rnnoise, emscripten],
  "@wasm-audio-decoders/common": [decoders, puff],
  "@wasm-audio-decoders/ogg-vorbis": [decoders, libvorbis, emscripten],
  "@preact/signals": [ownOf("@preact/signals")],
  "@preact/signals-core": [ownOf("@preact/signals-core")],
  "jsonc-parser": [noticeOf("jsonc-parser", read("node_modules/jsonc-parser/LICENSE.md"))],
  preact: [ownOf("preact")],
  uplot: [ownOf("uplot")],
  "libopus-wasm": [ownOf("libopus-wasm"), libopus, emscripten],
  valibot: [noticeOf("valibot", readFileSync("node_modules/valibot/LICENSE.md", "utf8"))],
};

/** Data of others in Tutti's own source. */
export const KEMAR = noticeOf("The binaural filters", openingComment("src/spatial/binaural/kemar-filters.ts"));
