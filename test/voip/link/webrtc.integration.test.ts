import { expect, test } from "vitest";
import { openConnection } from "../../../src/voip/link/node/connect.ts";
import { nodeDial } from "./node-dial.ts";
import { frameOf, IN_CHANNEL, join, startRelay, until } from "./support.ts";

const joinAsBrowser = (ticket: string, dial = nodeDial) =>
  join(ticket, { schemes: ["ws", "webrtc"] }, (options, events) => openConnection(options, events, dial));

const isOn = (scheme: string, { connection }, session) =>
  connection.url?.startsWith(`${scheme}:`) && session.transport === scheme;

/** Sends a frame each way at every look, until the condition holds. Gives how many. */
async function talkUntil(client, session, condition, from = 0) {
  let sequence = from;
  let sentAt = 0;
  await until(() => {
    if (performance.now() - sentAt < 15) return false;
    sentAt = performance.now();
    client.connection.sendFrame(frameOf(sequence));
    session.queueFrame(1, frameOf(sequence++), IN_CHANNEL);
    session.flush();
    return condition(sequence);
  });
  return sequence;
}

const sequencesOf = (frames) => frames.map(({ sequence }) => sequence).sort((a, b) => a - b);

test("speech starts on WebSocket and moves to a data channel with no frame lost, which then carries the goodbye", async () => {
  const relay = await startRelay();
  const client = await joinAsBrowser(relay.gateway.issueTicket("ann"));
  const [session] = relay.opened;
  expect(session.transport).toBe("ws");
  const moved = await talkUntil(client, session, () => isOn("webrtc", client, session));
  const count = await talkUntil(client, session, (sent) => !session.spare && sent > moved + 10, moved);
  await until(() => relay.frames.length >= count && client.frames.length >= count);
  const all = Array.from({ length: count }, (_, index) => index);
  expect([sequencesOf(relay.frames), sequencesOf(client.frames)]).toEqual([all, all]);
  expect([client.urls.length, client.controls, relay.controls, relay.warnings]).toEqual([1, [], [], []]);
  await client.connection.close();
  expect(await until(() => relay.closed[0])).toEqual(["ann", "left"]);
});
