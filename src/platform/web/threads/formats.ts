export * from "../../../codecs/rare-formats.ts";
