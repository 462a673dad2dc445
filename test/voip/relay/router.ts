// A router in simulated time, whose clients know only what it has told them.
import { Router } from "../../../src/voip/relay/routing/router.ts";
import { type PlayerSettings, parseSettings } from "../../../src/voip/relay/settings.ts";
import type { RelayMessage, TalkerPresence } from "../../../src/voip/wire/control.ts";
import { MASK_2D, MASK_3D, MASK_SPEAKER, type TalkerFrame } from "../../../src/voip/wire/frames.ts";

export const at = (x: number, z = 0) => ({ x, y: 0, z });

export class FakeClient {
  room = "";
  channels: (string | null)[] = [];
  roster = new Map<number, TalkerPresence>();
  queued = [];
  /** Each is what one `flush` sent. */
  bundles = [];
  controlMessages = 0;
  position = undefined;
  readonly #clock: { now: number };

  constructor(clock: { now: number }) {
    this.#clock = clock;
  }

  queueFrame(talker, frame, { mask, channels, loudspeakers, position }) {
    const routes = { channels: [...channels], loudspeakers: [...loudspeakers], position: position && { ...position } };
    this.queued.push({ talker, mask, ...routes, first: frame.first, queuedAt: this.#clock.now });
    return true;
  }

  flush() {
    if (this.queued.length > 0) this.bundles.push({ sentAt: this.#clock.now, frames: this.queued.splice(0) });
  }

  sendControl(message: unknown) {
    this.controlMessages++;
    for (const notice of JSON.parse(JSON.stringify(message)) as RelayMessage) {
      if (notice.type === "channels") this.channels = notice.channels;
      else if (notice.type === "position") this.position = notice.position;
      else if (notice.type === "joined") this.roster.set(notice.talker.number, notice.talker);
      else if (notice.type === "left") this.roster.delete(notice.number);
      else if (notice.type === "loudspeakers") this.roster.get(notice.number).loudspeakers = notice.loudspeakers;
      else if (notice.type === "room") {
        this.room = notice.room;
        this.roster = new Map(notice.talkers.map((talker) => [talker.number, talker]));
      } else if (notice.type === "speaking") {
        for (const change of notice.changes) {
          const talker = this.roster.get(Math.abs(change));
          if (talker.speaking === change > 0) throw new Error(`told twice that ${talker.id} changed`);
          talker.speaking = change > 0;
        }
      }
    }
  }

  /** The ids of those whom it has been told are speaking. */
  get speakers() {
    return [...this.roster.values()].flatMap(({ id, speaking }) => (speaking ? id : [])).sort();
  }

  /** The frames since the last call, in the game's own words. */
  take() {
    return this.bundles.splice(0).flatMap(({ frames }) =>
      frames.map(({ talker, mask, channels, loudspeakers, position, first }) => {
        const { id, loudspeakers: bound } = this.roster.get(talker);
        const named = (slot: number) => bound.find((each) => each.slot === slot).id;
        return {
          from: id,
          first,
          channels: mask & MASK_2D ? channels.map((slot) => this.channels[slot]).sort() : undefined,
          position: mask & MASK_3D ? position : undefined,
          loudspeakers: mask & MASK_SPEAKER ? loudspeakers.map(named).sort() : undefined,
        };
      }),
    );
  }
}

export function createRouter({ range = 30, maxTalkers = 8, readsNews = true } = {}) {
  const clock = { now: 0 };
  const events: string[] = [];
  const router = new Router({ range, maxTalkers }, (event, { id, speaking }) => {
    if (event !== "aimed") events.push(`${id} ${event !== "speaking" ? event : speaking ? "speaks" : "stops"}`);
  });
  const update = (id: string, settings: PlayerSettings) => router.update(router.ensure(id), parseSettings(settings));
  return {
    router,
    clock,
    events,
    update,
    join(id: string, settings: PlayerSettings = {}) {
      const client = new FakeClient(clock);
      if (!readsNews) client.sendControl = () => {};
      update(id, settings);
      router.join(router.ensure(id), client);
      return client;
    },
    say(id: string, fields: Partial<TalkerFrame> = {}) {
      const frame = { sequence: 0, samplePosition: 0, first: false, last: false, opus: Uint8Array.of(1) };
      const hints = { amplitude: 0.5, channels: undefined, proximity: true };
      return router.routeFrame(router.ensure(id), { ...frame, ...hints, ...fields }, clock.now);
    },
    pass(milliseconds: number) {
      clock.now += milliseconds;
      router.sendPresence(clock.now);
      do router.bundler.sendDue(clock.now);
      while (router.bundler.dueAt <= clock.now);
    },
  };
}
