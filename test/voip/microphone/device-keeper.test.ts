import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { TuttiError } from "../../../src/protocol/errors.ts";
import { noSuchDevice } from "../../../src/voip/microphone/capture.ts";
import { DeviceKeeper } from "../../../src/voip/microphone/device-keeper.ts";

/** A system whose first device is the default. Its devices deliver audio unless they are in `silent`. */
function setUp(plugged: string[]) {
  const system = { plugged, silent: [], isDenied: false, tries: 0, open: new Map(), news: [] };
  const list = async () => system.plugged.map((id, index) => ({ id, name: id, isDefault: index === 0 }));
  async function find(id) {
    system.tries++;
    if (system.isDenied) throw new TuttiError("permission-denied", "No");
    const device = (await list()).find((one) => id === undefined || one.id === id);
    if (!device) throw noSuchDevice(id);
    const start = (signs) => {
      const timer = setInterval(() => system.silent.includes(device.id) || signs.alive(), 10);
      const ended = new Promise((resolve) => system.open.set(device.id, resolve));
      const stop = () => {
        clearInterval(timer);
        system.open.get(device.id)("stopped");
        system.open.delete(device.id);
      };
      return { ended, stop };
    };
    return { device, start };
  }
  const tell = ({ device, warning, state }) => system.news.push(device?.id ?? warning?.code ?? state);
  const keeper = new DeviceKeeper({ list, find }, tell);
  const use = async (id) => {
    const outcome = keeper.use(id).catch(({ code }) => code);
    await pass(0.1);
    return outcome;
  };
  return { system, keeper, use };
}

const pass = (seconds: number) => vi.advanceTimersByTimeAsync(1000 * seconds);

describe("keeping a device open", () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  test("runs changes in order, with one device open at a time", async () => {
    const { system, keeper } = setUp(["a", "b", "c"]);
    for (const id of ["b", "b", "c", undefined]) void keeper.use(id);
    await pass(1);
    expect(system.news).toEqual(["b", "reopening", "c", "reopening", "a"]);
    expect([...system.open.keys()]).toEqual(["a"]);
  });

  test("gives up on a first opening, but keeps looking for a device that it has had", async () => {
    const { system, use } = setUp([]);
    expect(await use(undefined)).toBe("device-failed");
    expect(vi.getTimerCount()).toBe(0);
    system.plugged = ["a"];
    await use(undefined);
    system.plugged = [];
    system.open.get("a")("unplugged");
    await pass(600);
    system.plugged = ["b"];
    await pass(2.1);
    expect(system.news.filter((item) => item !== "reopening")).toEqual(["a", "device-lost", "b"]);
  });

  test("replaces a device that falls silent, and leaves alone one that is listed and does not open", async () => {
    const { system, use } = setUp(["a", "b"]);
    await use("b");
    system.silent = ["b"];
    await pass(600);
    expect(system.news).toEqual(["b", "device-lost", "reopening", "a", "device-fallback"]);
    system.plugged = ["a"];
    await pass(3);
    Object.assign(system, { plugged: ["a", "b"], silent: [] });
    await pass(3);
    expect([...system.open.keys()]).toEqual(["b"]);
  });

  test("does not ask again after a refusal, until it is told to", async () => {
    const { system, use } = setUp(["a", "b"]);
    await use("b");
    system.isDenied = true;
    system.open.get("b")("ended");
    await pass(600);
    expect([system.tries, ...system.news.slice(-2)]).toEqual([2, "denied", "permission-denied"]);
    system.isDenied = false;
    await use("b");
    expect(system.news.at(-1)).toBe("b");
  });

  test.each([0, 0.005, 1])("leaves no device or timer when it is closed after %s s", async (seconds) => {
    const { system, keeper } = setUp(["a"]);
    const outcome = keeper.use("missing").catch(({ code }) => code);
    await pass(seconds);
    await keeper.close();
    expect(await outcome).toBe(seconds < 1 ? "closed" : undefined);
    expect([system.open.size, vi.getTimerCount()]).toEqual([0, 0]);
  });
});
