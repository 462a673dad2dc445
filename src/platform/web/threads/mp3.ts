/*! minimp3 (CC0), as miniaudio maintains it (MIT-0). */
export { minimp3Binary } from "../../../codecs/mpeg/minimp3.generated.ts";
