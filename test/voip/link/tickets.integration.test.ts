import fc from "fast-check";
import { beforeEach, expect, test, vi } from "vitest";
import { TicketRecords } from "../../../src/voip/link/gateway/tickets.ts";
import { nodeCrypto } from "../../../src/voip/link/node/crypto.ts";
import { formatTicket, parseTicket } from "../../../src/voip/wire/ticket.ts";
import { identityOf, openRawClient } from "./raw-client.ts";
import {
  join,
  joinThroughHop,
  pass,
  SECRET,
  simulateTime,
  startClient,
  startHop,
  startRelay,
  until,
} from "./support.ts";

beforeEach(simulateTime);

const skip = (seconds: number) => vi.setSystemTime(Date.now() + 1000 * seconds);
const reasonFor = async (ticket: string) => (await startClient(ticket).end()).reason;
const altered = (ticket: string, change: object) => formatTicket({ ...parseTicket(ticket), ...change });

test("a ticket of another relay, a damaged one and one without its key let nobody in", async () => {
  const [relay, other] = [await startRelay(), await startRelay()];
  const ticket = relay.gateway.issueTicket("ann");
  const { key, token } = parseTicket(ticket).credential;
  const damaged = token.map((byte, index) => (index === 30 ? byte ^ 1 : byte));
  expect(await reasonFor(other.gateway.issueTicket("ann", { urls: relay.gateway.urls }))).toBe("invalid");
  expect(await reasonFor(altered(ticket, { credential: { key, token: damaged } }))).toBe("invalid");
  expect(await reasonFor(altered(ticket, { credential: { key: new Uint8Array(32), token } }))).toBe("invalid");
  expect(relay.opened).toEqual([]);
  expect(relay.records).toEqual([]);
});

test("the readable part of a ticket decides neither the player nor the expiry", async () => {
  const { gateway, opened } = await startRelay();
  await join(altered(gateway.issueTicket("ann"), { player: "admin" }));
  expect(opened[0].player).toBe("ann");
  const stretched = altered(gateway.issueTicket("bob"), { expiresAt: Date.now() + 1e9 });
  skip(61);
  expect(await reasonFor(stretched)).toBe("expired");
});

test("a ticket expires after its seconds", async () => {
  const { gateway } = await startRelay();
  const [early, late] = ["ann", "bob"].map((player) => gateway.issueTicket(player, { expiresIn: 300 }));
  skip(290);
  await join(early);
  skip(11);
  expect(await reasonFor(late)).toBe("expired");
  expect([...gateway.sessions.keys()]).toEqual(["ann"]);
});

test("a ticket admits one client, also after that one has left", async () => {
  const { gateway, closed } = await startRelay();
  const ticket = gateway.issueTicket("ann");
  const first = await join(ticket);
  expect(await reasonFor(ticket)).toBe("used");
  expect([first.connection.state, closed]).toEqual(["connected", []]);
  await first.connection.close();
  expect(await reasonFor(ticket)).toBe("used");
});

test("a stolen ticket and the holder's overheard public key do not take the session over", async () => {
  const { gateway, closed, dropped } = await startRelay();
  const ticket = gateway.issueTicket("ann");
  const keyPair = nodeCrypto.createKeyPair();
  await (await openRawClient(gateway)).enter(identityOf(ticket, keyPair));
  const thief = await openRawClient(gateway);
  const identity = identityOf(ticket, { ...nodeCrypto.createKeyPair(), publicKey: keyPair.publicKey });
  await thief.prepare(identity);
  await thief.deliver([(await thief.prepare(identity)).request]);
  expect([dropped.forged, closed, gateway.counters.sessionsOpened]).toEqual([1, [], 1]);
});

test("a client reconnects with its secret long after the ticket has expired, since the secret is renewed", async () => {
  const { relay, hop, client } = await joinThroughHop();
  for (let minutes = 0; minutes < 180; minutes += 45) {
    skip(45 * 60);
    await pass(1100);
  }
  hop.route = () => {};
  await until(() => client.interruptions.length);
  hop.route = (_packet, deliver) => deliver();
  await until(() => client.urls.length === 2 || client.ends.length);
  expect([client.ends, relay.opened.length]).toEqual([[], 2]);
});

test("a reconnect secret expires an hour after it was given", async () => {
  const { hop, client } = await joinThroughHop();
  hop.route = () => {};
  await until(() => client.interruptions.length);
  skip(3601);
  hop.route = (_packet, deliver) => deliver();
  expect((await client.end()).reason).toBe("expired");
});

test("a reconnect secret works only for the client that it was given to, even where nothing is on record", async () => {
  const { gateway } = await startRelay();
  const identity = identityOf(gateway.issueTicket("ann"));
  const claims = { player: "ann", issuedAt: Date.now(), expiresAt: Date.now() + 1e6, holder: "x".repeat(22) };
  identity.credential = gateway.tokens.issue(claims);
  expect(await (await openRawClient(gateway)).refusalOf(identity)).toEqual({ reason: "used" });
});

test("using a newer ticket replaces the older one and its client", async () => {
  const { gateway, closed } = await startRelay();
  const [unused, older, newer] = [1, 2, 3].map(() => gateway.issueTicket("ann"));
  const first = await join(older);
  await join(newer);
  expect((await first.end()).reason).toBe("replaced");
  expect(closed).toEqual([["ann", "replaced"]]);
  expect(await reasonFor(unused)).toBe("replaced");
});

test("revoking voids the tickets so far, and no later one, within the same millisecond", async () => {
  const { gateway } = await startRelay();
  const before = gateway.issueTicket("ann");
  gateway.revoke("ann", "Cheating");
  const after = gateway.issueTicket("ann");
  expect(await startClient(before).end()).toMatchObject({ reason: "revoked", detail: "Cheating" });
  expect((await join(after)).connection.state).toBe("connected");
});

test("a client that missed its kick learns of it when it tries to come back", async () => {
  const { relay, hop, client } = await joinThroughHop();
  hop.route = () => {};
  relay.gateway.revoke("ann", "Cheating");
  await until(() => client.interruptions.length);
  hop.route = (_packet, deliver) => deliver();
  expect(await client.end()).toMatchObject({ reason: "revoked", detail: "Cheating" });
});

test("a kick from the handler of a ticket's record opens no session", async () => {
  const ticketRecord = ({ holder }) => holder && relay.gateway.revoke("ann");
  const relay = await startRelay({ on: { ticketRecord } });
  expect(await reasonFor(relay.gateway.issueTicket("ann"))).toBe("revoked");
  expect([relay.opened, relay.closed]).toEqual([[], []]);
});

test("a full relay refuses, and the ticket is still good for the next", async () => {
  const [small, large] = [await startRelay({ secret: SECRET, maxClients: 1 }), await startRelay({ secret: SECRET })];
  await join(small.gateway.issueTicket("ann"));
  expect(await reasonFor(small.gateway.issueTicket("bob"))).toBe("full");
  const urls = [...small.gateway.urls, ...large.gateway.urls];
  expect((await join(small.gateway.issueTicket("bob", { urls }))).urls).toEqual([large.gateway.urls[0]]);
});

test("records carry a ticket's use, a move and a kick to other relays", async () => {
  const [east, west] = [await startRelay({ secret: SECRET }), await startRelay({ secret: SECRET })];
  const share = (from, to) => {
    for (const each of from.records) to.gateway.enforce(each);
  };
  const hop = await startHop(east.gateway.urls[0]);
  const ticket = east.gateway.issueTicket("ann", { urls: [hop.url, west.gateway.urls[0]] });
  const client = await join(ticket);
  share(east, west);
  expect(await reasonFor(altered(ticket, { urls: west.gateway.urls }))).toBe("used");

  hop.route = () => {};
  await until(() => west.opened.length);
  share(west, east);
  expect(east.closed).toEqual([["ann", "moved"]]);
  east.gateway.revoke("ann", "Bye");
  share(east, west);
  expect(await client.end()).toMatchObject({ reason: "revoked", detail: "Bye" });
  expect(west.gateway.records.recordOf("ann")).toEqual(east.gateway.records.recordOf("ann"));
});

test("of two clients who got in with one ticket at two relays, one stays", async () => {
  const relays = [await startRelay({ secret: SECRET }), await startRelay({ secret: SECRET })];
  const ticket = relays[0].gateway.issueTicket("ann");
  const clients = await Promise.all(relays.map(({ gateway }) => join(altered(ticket, { urls: gateway.urls }))));
  relays[0].gateway.enforce(relays[1].records[0]);
  relays[1].gateway.enforce(relays[0].records[0]);
  await pass(100);
  expect(clients.flatMap(({ ends }) => ends.map(({ reason }) => reason))).toEqual(["used"]);
});

test("records give the same result in any order", () => {
  const holder = fc.constantFrom(null, "a".repeat(22), "b".repeat(22));
  const record = fc
    .record({ player: fc.constantFrom("ann", "bob"), issuedAt: fc.nat(2), holder, attempt: fc.nat(2) })
    .map((each) => ({ ...each, attempt: each.holder ? each.attempt : 0 }));
  const merged = (records) => {
    const known = new TicketRecords();
    for (const each of records) known.merge(each);
    return ["ann", "bob"].map((player) => known.recordOf(player));
  };
  const agree = (records) => void expect(merged(records.toReversed())).toEqual(merged(records));
  fc.assert(fc.property(fc.array(record), agree), { seed: 7, numRuns: 300 });
});

test("a record is kept for longer than any ticket lasts", async () => {
  const { gateway } = await startRelay();
  const good = { player: "ann", issuedAt: Date.now(), holder: null, attempt: 0 };
  gateway.enforce(good);
  skip(86_401);
  await pass(1100);
  expect(gateway.records.recordOf("ann")).toEqual(good);
  skip(3600);
  await pass(1100);
  expect(gateway.records.recordOf("ann")).toBeUndefined();
});
