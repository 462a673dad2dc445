// Tells pages whether the studio is running. A page that tried for itself would fill its console with errors.
import { connect } from "node:net";
import type { NormalizedHotChannel } from "vite";
import { STUDIO_ASKED, STUDIO_FOUND } from "./client.ts";

export function answerForStudio(hot: NormalizedHotChannel, port: number): void {
  hot.on(STUDIO_ASKED, (_, page) => {
    const socket = connect(port, "127.0.0.1", () => {
      socket.destroy();
      page.send(STUDIO_FOUND, {});
    });
    socket.on("error", () => {}).unref();
  });
}
