import { describe, expect, test } from "vitest";
import { ReferencePacer } from "../../../src/voip/send/echo-canceller.ts";
import { available } from "../../support/requirements.ts";
import { RATE } from "../../support/signals.ts";
import { type EchoScene, playEchoScene, playerFrom, TROUBLE_AT } from "./echo-scene.ts";
import { between } from "./recordings.ts";
import { openRig } from "./rig.ts";
import { levelOf } from "./speech-scene.ts";

describe.runIf(available("shared", "ffmpeg"))("the echo of a loudspeaker", () => {
  test.each<EchoScene>([
    {},
    { delay: 0.3 },
    { drift: 125 },
    { referenceBurst: 0.1 },
    { jitter: 0.05, captureBurst: 0.05 },
  ])("falls by 25 dB with %j", async (scene) => {
    expect((await playEchoScene({ ...scene, seconds: 7 })).removedDb(5)).toBeGreaterThan(25);
  });

  test.each(["late reference", "lost reference", "lost capture", "late thread"] as const)(
    "is gone again half a second after a %s",
    async (trouble) => {
      const { removedDb } = await playEchoScene({ trouble: [trouble, 0.5], seconds: TROUBLE_AT + 2 });
      expect(removedDb(TROUBLE_AT + 1)).toBeGreaterThan(25);
    },
  );

  test("is not sent as speech, while a player who talks over it is", async () => {
    const near = playerFrom(7, -22);
    const { rig, output } = await playEchoScene({ near, seconds: 11, options: { processing: true } });
    expect(rig.packets[0].position / RATE).toBeGreaterThan(7);
    const alone = await openRig({ processing: true });
    alone.capture(between(near, 6, 11));
    expect(rig.packets.length / alone.packets.length).toBeGreaterThan(0.85);
    expect(levelOf(between(output, 7))).toBeGreaterThan(-28);
  });

  test("is absent with a headset, whose player keeps their level and their packets from the first second", async () => {
    const headset = { game: "music", loudspeaker: "headset", near: playerFrom(0, -26), seconds: 10 } as const;
    const { removedDb } = await playEchoScene(headset);
    for (let second = 0; second < 9; second++) expect(removedDb(second, second + 1)).toBeLessThan(1.5);
    const sentWith = async (processing) =>
      (await playEchoScene({ ...headset, options: { processing } })).rig.packets.length;
    expect((await sentWith(true)) / (await sentWith({ echoCancellation: false }))).toBeGreaterThan(0.98);
  });

  test.each(["speech", "music"] as const)("of %s falls by 10 dB from the first second", async (game) => {
    const { removedDb } = await playEchoScene({ game, seconds: 2 });
    for (const second of [0, 1]) expect(removedDb(second, second + 1)).toBeGreaterThan(10);
  });
});

test("a reference that turns bursty is soon taken whole again", () => {
  const pacer = new ReferencePacer();
  const changed = [];
  for (let block = 0; block < 600; block++) {
    const arriving = block < 300 ? 1 : block % 10 === 9 ? 10 : 0;
    for (let i = 0; i < arriving; i++) if (!pacer.admitsReference()) changed.push(block);
    if (pacer.needsStandIn()) changed.push(block);
  }
  expect(changed[0]).toBeGreaterThanOrEqual(300);
  expect(changed.at(-1)).toBeLessThan(320);
});
