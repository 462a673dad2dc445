// Takes the place of two packages in the Vorbis decoder. Tutti parses Ogg and starts threads itself, so of the LGPL
// codec-parser the decoder needs only the names of a page's fields, and of @eshaz/web-worker nothing.
export default class {}
export const codecFrames = "codecFrames";
export const data = "data";
export const header = "header";
export const isLastPage = "isLastPage";
export const totalSamples = "totalSamples";
export const vorbisComments = "vorbisComments";
export const vorbisSetup = "vorbisSetup";
