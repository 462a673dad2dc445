// Takes the place of three packages in the Vorbis decoder. Tutti parses Ogg and starts threads itself, so of the LGPL
// codec-parser the decoder needs only the names of a page's fields, and of @eshaz/web-worker nothing. For simple-yenc it reads
// Base64, into which the build turns the decoder's WebAssembly.
export const decode = (text: string): Uint8Array => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
export default class {}
export const codecFrames = "codecFrames";
export const data = "data";
export const header = "header";
export const isLastPage = "isLastPage";
export const totalSamples = "totalSamples";
export const vorbisComments = "vorbisComments";
export const vorbisSetup = "vorbisSetup";
