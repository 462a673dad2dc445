import { describe, expect, test, vi } from "vitest";
import { InstancePool } from "../../src/codecs/packets/instance-pool.ts";
import { available } from "../support/requirements.ts";
import { decodeBytes, expectSameAudio, ffmpeg, openBytes, readFrames, testWav } from "./support.ts";

describe("InstancePool", () => {
  function numbered() {
    const pool = new InstancePool();
    let made = 0;
    return async (setup: string) => {
      const lease = await pool.lease(setup, async () => ({ number: ++made }));
      return { ...lease, number: await lease.use(({ number }) => number) };
    };
  }

  test("lends an instance again only when it is idle and has the same setup", async () => {
    const lease = numbered();
    const first = await lease("a");
    expect((await lease("a")).number).toBe(2);
    first.release();
    first.release();
    expect([(await lease("b")).number, (await lease("a")).number, (await lease("a")).number]).toEqual([3, 1, 4]);
    await expect(first.use(() => {})).rejects.toMatchObject({ code: "closed" });
  });

  test("never lends an instance that has thrown", async () => {
    const lease = numbered();
    const first = await lease("a");
    await expect(first.use(() => Promise.reject(new Error("trap")))).rejects.toThrow("trap");
    await first.use(() => {});
    first.release();
    expect((await lease("a")).number).toBe(2);
  });

  test("keeps only the latest few", async () => {
    const lease = numbered();
    for (let setup = 1; setup <= 20; setup++) (await lease(String(setup))).release();
    expect([(await lease("20")).number, (await lease("1")).number]).toEqual([20, 21]);
  });
});

describe.skipIf(!available("ffmpeg"))("pooled Vorbis", () => {
  const encode = () => ffmpeg(["-i", "-", "-c:a", "libvorbis", "-f", "ogg", "-"], testWav(6, 9000));

  test("makes a new instance only for a file that is open at the same time, and gives the same samples", async () => {
    const bytes = encode();
    const first = await decodeBytes(bytes);
    const instantiate = vi.spyOn(WebAssembly, "instantiate");
    expectSameAudio((await decodeBytes(bytes)).channels, first.channels);
    const { decoder } = await openBytes(bytes);
    expect(instantiate).not.toHaveBeenCalled();
    await decodeBytes(bytes);
    expect(instantiate).toHaveBeenCalledOnce();
    instantiate.mockRestore();
    decoder.close();
  });

  test("loops often enough to fill a heap that leaks, and gives the same samples", async () => {
    const bytes = encode();
    const { decoder } = await openBytes(bytes);
    const first = await readFrames(decoder, 2000);
    for (let turn = 0; turn < 300; turn++) {
      await decoder.seek(0);
      expectSameAudio(await readFrames(decoder, 2000), first);
    }
    decoder.close();
  });
});
