import { once } from "node:events";
import { MessageChannel } from "node:worker_threads";
import { expect, onTestFinished, test } from "vitest";
import { TuttiError } from "../../src/protocol/errors.ts";
import { ThreadChannel } from "../../src/voip/channel.ts";

function connect(served: object) {
  const { port1, port2 } = new MessageChannel();
  onTestFinished(() => port1.close());
  const [near, far] = [port1, port2].map((port) => {
    const channel = new ThreadChannel((message, transfer) => port.postMessage(message, transfer), "voip-failed");
    port.on("message", channel.receive);
    return channel;
  });
  return { near, far, stopServing: far.serve("it", served), remote: near.remote("it") };
}

test("calls arrive in order, an answer waits for its promise, and one that is not served does nothing", async () => {
  const log = [];
  const { remote, stopServing } = connect({ add: (item) => log.push(item), all: async () => log });
  for (const item of [1, 2, 3]) remote.add(item);
  expect(await remote.ask.all()).toEqual([1, 2, 3]);
  stopServing();
  expect([await remote.ask.add(4), log]).toEqual([undefined, [1, 2, 3]]);
});

test("an argument's port moves with it", async () => {
  const { remote } = connect({ greet: ({ port }) => port.postMessage("hello") });
  const { port1, port2 } = new MessageChannel();
  onTestFinished(() => port1.close());
  remote.greet({ port: port2 });
  expect(await once(port1, "message")).toEqual(["hello"]);
});

test("an error keeps its code, and stays on its own thread if nobody waits for it", async () => {
  const fail = (code) => Promise.reject(code ? new TuttiError(code, "No") : new Error("Oops"));
  const { remote, far } = connect({ fail });
  const errors = [];
  far.onError = ({ message }) => errors.push(message);
  remote.fail();
  await expect(remote.ask.fail("closed")).rejects.toMatchObject({ name: "TuttiError", code: "closed", message: "No" });
  await expect(remote.ask.fail()).rejects.toMatchObject({ code: "voip-failed", message: "Oops" });
  expect(errors).toEqual(["Oops"]);
});

test.each([undefined, new Error("Gone")])(
  "closing with %s settles what waits and what is asked later",
  async (error) => {
    const { near, remote } = connect({ hang: () => new Promise(() => {}) });
    const waiting = remote.ask.hang();
    near.close(error);
    const outcome = error ? { status: "rejected", reason: error } : { status: "fulfilled", value: undefined };
    expect(await Promise.allSettled([waiting, remote.ask.hang()])).toEqual([outcome, outcome]);
  },
);
