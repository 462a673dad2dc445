import fc from "fast-check";
import { connectRelay } from "tutti-audio/voip/relay";
import { expect, onTestFinished, test, vi } from "vitest";
import { serveControl } from "../../../dist/voip/relay/control/server.js";
import { portOf, SECRET, startClient } from "../link/support.ts";
import { channels, id, place, RANGE, seldom, settings } from "./arbitraries.ts";
import { routesTo } from "./rules.ts";
import { frameOf, openRelay, speakOn, until, untilRouted, untilTrue } from "./support.ts";

const token = "0123456789abcdef";
const DEFAULTS = {
  ...{ room: "default", channels: [], position: null, range: RANGE, loudspeakers: [], spectator: false },
  ...{ layer: "default", hearsLayers: [] },
};
const UNRESTRICTED = { muted: false, deafened: false, blocked: [] };

/** Many stay in the default room, where a player who had lost their settings would meet them. */
const moved = fc.tuple(place, settings, fc.boolean()).map(([{ x, z }, { room, ...given }, hasRoom]) => ({
  ...given,
  position: { x: x / 2, y: 0, z: z / 2 },
  ...(hasRoom && room && { room }),
}));
/** What a game that restates rights on every tick says as a visit ends. */
const restated = fc.record({ channels, range: fc.constant(1e9), spectator: fc.boolean(), muted: seldom });
const step = fc.oneof(
  { weight: 8, arbitrary: fc.record({ does: fc.constant("admit"), id, settings: moved }) },
  { weight: 5, arbitrary: fc.record({ does: fc.constant("update"), id, settings }) },
  { weight: 3, arbitrary: fc.record({ does: fc.constantFrom("leave", "leave", "kick", "remove"), id }) },
  { weight: 5, arbitrary: fc.record({ does: fc.constant("talk"), proximity: seldom.map((not) => !not) }) },
);

/** Most of those who go come straight back with nothing but a place, where any right that they had kept would show. */
function scriptOf(seed: number) {
  const lastWords = fc.sample(restated, { seed, numRuns: 180 });
  return fc.sample(step, { seed, numRuns: 180 }).flatMap((each, index) => {
    const comesBack = ["leave", "kick"].includes(each.does) && index % 4 !== 0;
    const back = [
      { does: "admit", id: each.id, settings: { position: { x: 99, y: 0, z: 0 } } },
      { does: "talk", proximity: true },
    ];
    return [{ ...each, last: lastWords[index], restarts: index % 45 === 44 }, ...(comesBack ? back : [])];
  });
}

/** A relay that can be restarted on its ports. The game has it in a worker, or controls it over a socket. */
async function restartableRelay(isRemote: boolean) {
  let [server, control] = [undefined, undefined];
  async function start() {
    server = await openRelay({ secret: SECRET, range: RANGE, port: server ? portOf(server.urls[0]) : 0 });
    server.on("warning", () => {});
    if (isRemote)
      control = await serveControl(server, { host: "127.0.0.1", port: control ? portOf(control.url) : 0, token });
  }
  await start();
  const remote = isRemote ? await connectRelay(control.url, { token }) : undefined;
  remote?.on("warning", () => {});
  onTestFinished(async () => void (await Promise.all([remote?.close(), control?.close()])));
  return {
    get game() {
      return remote ?? server;
    },
    async restart() {
      await server.close();
      await control?.close();
      await start();
      await untilTrue(() => this.game.players().then(Boolean, () => false));
    },
  };
}

/** Real clients on real sockets. All that each is given is logged under the talker's id. */
function connect(ticket: string, self: string, log: string[]) {
  const client = startClient(ticket);
  const ids = new Map();
  let [notices, frames] = [0, 0];
  return {
    ...client,
    rooms: 0,
    read() {
      for (const notice of client.controls.flat().slice(notices)) {
        notices++;
        if (notice.type === "room") this.rooms++;
        for (const { number, id, speaking } of notice.talkers ?? (notice.talker ? [notice.talker] : [])) {
          ids.set(number, id);
          if (speaking) log.push(`${self} sees ${id}`);
        }
        for (const change of notice.changes ?? []) if (change > 0) log.push(`${self} sees ${ids.get(change)}`);
      }
      for (; ids.has(client.frames[frames]?.talker); frames++) {
        log.push(`${self} hears ${ids.get(client.frames[frames].talker)} in ${client.frames[frames].sequence}`);
      }
      return this;
    },
  };
}

/** The client says goodbye, and the game acts after the relay has taken that and before it is told of it. */
async function leaveUnnoticed(game, connection, act: () => void) {
  const held = [];
  const receive = vi.spyOn(game, "receive").mockImplementation((reports) => held.push(...reports));
  await connection.close();
  await until(() => held.some(({ type }) => type === "left"));
  act();
  receive.mockRestore();
  game.receive(held);
}

test.for([
  ["createRelay", false, 17],
  ["connectRelay", true, 18],
] as const)(
  "through admits, updates, leaves, kicks and restarts, %s gives exactly the frames and speaking events that the game allows",
  async ([, isRemote, seed]) => {
    const relay = await restartableRelay(isRemote);
    /** What the game has stated. `prepared` holds the updates since the game learnt that the player was out. */
    const world = new Map();
    const [log, allowed, usedTickets, clients] = [[], [], [], []];
    const present = () => [...world.values()].filter(({ client, waits }) => client && !waits);
    const untilState = (player: string, state: string | undefined) =>
      untilTrue(async () => (await relay.game.players()).find(({ id }) => id === player)?.state === state);
    let round = 0;

    async function talk(proximity: boolean) {
      round++;
      const talkers = [...world.values()].filter(({ client }) => client);
      const { framesIn } = await relay.game.stats();
      for (const { client } of talkers) {
        speakOn(client.connection, true, { proximity });
        client.connection.sendFrame({ ...frameOf(round), last: true, proximity });
      }
      for (const talker of present()) {
        for (const listener of present().filter((each) => routesTo(talker, each, talker.channels, proximity).length)) {
          allowed.push(`${listener.id} sees ${talker.id}`, `${listener.id} hears ${talker.id} in ${round}`);
        }
      }
      await untilRouted(relay.game, framesIn + talkers.length);
      await until(() => present().every(({ id }) => relay.game.isSpeaking(id)));
      for (const { client } of talkers) speakOn(client.connection, false);
      await until(() => present().every(({ id }) => !relay.game.isSpeaking(id)));
      // The round's notices leave with the relay's next tick, and must not meet the next step's settings.
      for (let ticks = 0; ticks < 2; ticks++) {
        const { presence } = (await relay.game.stats()).stageSeconds;
        await untilTrue(async () => (await relay.game.stats()).stageSeconds.presence > presence);
      }
      await until(() => clients.every((client) => client.read()) && log.length >= allowed.length);
      expect(log.toSorted()).toEqual(allowed.toSorted());
    }

    async function restart() {
      await relay.restart();
      for (const player of world.values()) {
        // The game goes on as if nothing had happened.
        relay.game.update(player.id, { position: player.position });
        const { position } = player;
        if (!isRemote && player.client) player.waits = true;
        else if (!isRemote) Object.assign(player, UNRESTRICTED);
        // `connectRelay` admits again whomever it had admitted, and repeats the updates of the others.
        const kept = isRemote && !player.isAdmitted ? player.prepared : {};
        player.prepared = player.client && isRemote ? {} : { ...kept, position };
        if (player.client) await untilState(player.id, player.waits ? "waiting" : "connected");
      }
      await until(() => [...world.values()].every(({ client }) => !client || client.connection.state === "connected"));
      expect(["invalid", "revoked", "used"]).toContain((await startClient(usedTickets.at(-1)).end()).reason);
      await talk(true);
      // The game admits those who wait one by one, with all that it had stated.
      for (const player of [...world.values()].filter(({ waits }) => waits)) {
        const { id, client, waits, prepared, isAdmitted, ...stated } = player;
        await relay.game.admit(id, stated);
        Object.assign(player, { waits: false, prepared: {} });
        await talk(true);
      }
    }

    for (const { does, id, settings, proximity, last, restarts } of scriptOf(seed)) {
      if (restarts) await restart();
      if (does === "talk") {
        await talk(proximity);
        continue;
      }
      const player = world.get(id) ?? { id, ...DEFAULTS, ...UNRESTRICTED, prepared: {} };
      world.set(id, player);
      if (does === "update") {
        relay.game.update(id, settings);
        Object.assign(player, settings, !player.client && { prepared: { ...player.prepared, ...settings } });
        await relay.game.players();
      } else if (does === "admit") {
        usedTickets.push(await relay.game.admit(id, settings));
        const client = connect(usedTickets.at(-1), id, log);
        clients.push(client);
        Object.assign(player, DEFAULTS, player.prepared, settings, { client, prepared: {}, isAdmitted: true });
        await until(() => client.read().rooms);
      } else if (player.client) {
        const restate = () => relay.game.update(id, last);
        if (does === "leave") await leaveUnnoticed(relay.game, player.client.connection, restate);
        else relay.game[does](id);
        // The game knows of its own kick at once, so what it says after that is for the next visit.
        if (does === "kick") restate();
        Object.assign(player, last, {
          client: undefined,
          prepared: does === "kick" ? last : {},
          isAdmitted: does === "leave",
        });
        if (does === "remove") world.delete(id);
        await untilState(id, does === "remove" ? undefined : "absent");
      }
    }
    await talk(true);
    expect(allowed.length).toBeGreaterThan(100);
  },
);
