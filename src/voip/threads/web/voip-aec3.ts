export { createAec3 } from "../../send/web/aec3.ts";
