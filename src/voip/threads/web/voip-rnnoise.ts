export { createRnnoise } from "../../send/web/rnnoise.ts";
