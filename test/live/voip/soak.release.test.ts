// TUTTI_SOAK_RUNS multiplies the number of scenes, and TUTTI_SOAK_SEED chooses other ones.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { createMixer } from "tutti-audio";
import { createRelay } from "tutti-audio/voip/relay";
import { expect, onTestFinished, test } from "vitest";
import { Dice } from "../../soak/dice.ts";
import { expectNoLeaks, rowsOf } from "../../soak/leaks.ts";
import { callsOf, steps } from "../../soak/plan.ts";
import { methodsOf } from "../../soak/reference.ts";
import { Scene } from "../../soak/scene.ts";
import { VOIP_PARTS, voipCalls } from "../../soak/voip-calls.ts";
import { PULSE_PROGRAMS } from "../../support/pulse.ts";
import { available } from "../../support/requirements.ts";
import { playTone, plugHeadset, recorders, SINKS } from "../microphone/support.ts";
import { usePulse } from "../node/support.ts";

const RUNS = Number(process.env.TUTTI_SOAK_RUNS ?? 10);
const SEED = Number(process.env.TUTTI_SOAK_SEED ?? 1);
const CODES = ["banned", "connection-failed", "ticket-refused", "device-failed"];

const plans = fc.record({
  options: fc.record({
    sampleRate: fc.constantFrom(48000, 48000, 8000, 44100),
    channels: fc.constantFrom(2, 1, 6),
    maxVoices: fc.constantFrom(512, 512, 3),
  }),
  theme: fc.nat(),
  before: steps(250),
  tidy: fc.boolean(),
  relayFirst: fc.boolean(),
  after: steps(30),
});

function chatThreads() {
  const nameOf = (task: string) => {
    try {
      return readFileSync(`/proc/self/task/${task}/comm`, "utf8").trim();
    } catch {
      return "ended";
    }
  };
  return readdirSync("/proc/self/task")
    .map(nameOf)
    .filter((name) => /^tutti/i.test(name));
}

/** A scene that is `tidy` leaves its chats first, and must get back all that they took from the mixer. */
async function runScene({ options, theme, before, tidy, relayFirst, after }, folder: string) {
  const [relay, mixer] = await Promise.all([createRelay(), createMixer({ ...options, output: "silent" })]);
  const table = voipCalls(relay);
  const scene = await Scene.open(mixer, options, folder, { calls: table, parts: VOIP_PARTS, codes: CODES });
  const { watch, all } = scene;
  relay.on("error", (error) => watch.fault(`The relay failed: ${error.message}`));
  const room = rowsOf(mixer);
  const dice = new Dice(theme);
  const [calls, spoiltShare] = [callsOf(dice, table), dice.pick(0, 0.1, 0.4)];
  const end = (kind: string, method: string) =>
    all(kind).map((each) => watch.promise(`A ${kind}'s ${method}`, each[method]()));
  const takeSteps = async (seeds) => {
    for (const seed of seeds) await scene.step(new Dice(seed), calls, spoiltShare);
  };
  try {
    scene.keep("relay", relay, "relay");
    for (const call of ["load", "joinVoip", "joinVoip"]) await scene.step(dice, [`mixer.${call}`], 0);
    await takeSteps(before);
    if (tidy) {
      scene.log.push("// All is ended");
      await watch.settle([watch.promise("resume", mixer.resume()), ...scene.underWay]);
      await watch.settle([...end("chat", "leave"), ...end("microphone", "close"), ...end("relay", "close")]);
      await expectNoLeaks(scene, room);
    }
    const [first, second] = relayFirst ? ["relay", "mixer"] : ["mixer", "relay"];
    scene.log.push(`${first}.close()`);
    end(first, "close");
    await takeSteps(after);
    await watch.settle([...end(second, "close"), ...scene.underWay]);
    end("microphone", "close");
    await watch.settle();
    for (const chat of all("chat")) expect((await chat.ended).reason).not.toBe("failed");
  } catch (error) {
    void Promise.allSettled([mixer, relay, ...all("microphone")].map((each) => each.close()));
    throw new Error([error.message, `With ${JSON.stringify(options)}:`, ...scene.log].join("\n"));
  }
  return scene;
}

test.runIf(available(...PULSE_PROGRAMS))(
  "chats, microphones and a relay stay sound under random calls",
  { timeout: 240_000 * Math.max(1, RUNS) },
  async () => {
    const folder = mkdtempSync(join(tmpdir(), "tutti-soak-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const pulse = await usePulse(SINKS);
    await Promise.all([plugHeadset(pulse), playTone(pulse, "micfeed", 400), playTone(pulse, "headsetfeed", 700)]);
    let decodedFrames = 0;
    const succeeded = new Set<string>();
    const property = fc.asyncProperty(plans, async (plan) => {
      const scene = await runScene(plan, folder);
      for (const chat of scene.all("chat")) decodedFrames += chat.stats.received.decodedFrames;
      for (const call of scene.succeeded) succeeded.add(call);
      await expect.poll(chatThreads, { timeout: 20_000 }).toEqual([]);
      await expect.poll(() => recorders(pulse), { timeout: 20_000 }).toEqual([]);
    });
    // Threads race, so a scene does not repeat well enough to shrink.
    await fc.assert(property, { seed: SEED, numRuns: Math.ceil(6 * RUNS), unbiased: true, endOnFailure: true });
    // Most are on handles that few scenes make, and which those are depends on the races.
    expect(succeeded.size).toBeGreaterThan(40);
    expect(decodedFrames).toBeGreaterThan(48000);
  },
);

test("every method of voice chat in the reference is among the calls", () => {
  const table = voipCalls(undefined);
  const left = [...methodsOf("voip"), ...methodsOf("voip-relay", { LocalRelay: "relay" })].filter(
    // A game implements the transports' interfaces, and Tutti calls them.
    ([kind, method]) => !/transport|packetSocket|peer|tuttiError/i.test(kind) && !table[kind]?.[method],
  );
  // Each scene ends with the first, and its relay has no TLS for the second.
  expect(new Set(left.map((pair) => pair.join(".")))).toEqual(new Set(["relay.close", "relay.setTls"]));
});
