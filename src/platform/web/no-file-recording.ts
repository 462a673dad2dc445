// In a browser, the build puts this in place of `control/file-recording.ts`.
import { TuttiError } from "../../protocol/errors.ts";

export class FileRecording {
  constructor() {
    throw new TuttiError("write-failed", "recordToFile needs Node. In a browser, use record and encodeWav.");
  }
}
