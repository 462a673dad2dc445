// The formats that a page fetches only when it meets one.
export { openMatroska } from "./matroska/matroska.ts";
export { openMp4 } from "./mp4/mp4.ts";
export { openAdts } from "./mpeg/adts.ts";
export { openAiff } from "./pcm/aiff.ts";
