import { Command } from "../protocol/commands.ts";
import type { Host } from "./host.ts";

/** Where a voice is in its life, as of `mixer.time`. It is `"stopping"` while it fades out. */
export type VoiceState = "scheduled" | "playing" | "paused" | "stopping" | "ended";

/** Works out a voice's or a class's state from the commands that it was given, so that the game need not wait for the renderer. */
export class Timeline {
  readonly #host: Host;
  #startFrame = Number.POSITIVE_INFINITY;
  #stopFrame = Number.POSITIVE_INFINITY;
  /** Pauses and resumptions, in the order that they take effect. */
  #pauses: readonly { frame: number; paused: boolean }[] = [];

  constructor(host: Host) {
    this.#host = host;
  }

  /** Notes a timed command whose frame is known, with its first argument. */
  note(code: number, frame: number, value: number): void {
    if (code === Command.Start) this.#startFrame = frame;
    if (code === Command.Stop) this.#stopFrame = Math.min(this.#stopFrame, frame);
    if (code !== Command.Pause) return;
    const now = this.#host.schedulableFrame;
    const changes = [...this.#pauses, { frame: Math.max(frame, now), paused: value === 1 }].sort(
      (a, b) => a.frame - b.frame,
    );
    this.#pauses = changes.slice(
      Math.max(
        0,
        changes.findLastIndex((change) => change.frame <= now),
      ),
    );
  }

  get paused(): boolean {
    return this.#pauses.findLast(({ frame }) => frame <= this.#host.schedulableFrame)?.paused === true;
  }

  state(classIsPaused: boolean): VoiceState {
    const now = this.#host.schedulableFrame;
    if (this.#stopFrame <= now) return "stopping";
    if (this.paused) return "paused";
    return this.#startFrame > now ? "scheduled" : classIsPaused ? "paused" : "playing";
  }
}
