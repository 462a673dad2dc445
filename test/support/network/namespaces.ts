// Two network namespaces, joined by a wire that delays and loses IP packets. They reach nothing else, and have no
// name, so they end with this process. Not every kernel has `netem`, so the wire is a thread between two TUN devices.
import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { Worker } from "node:worker_threads";
import koffi from "koffi";
import type { Wire } from "./wire.ts";

export const ADDRESSES = { server: "10.77.0.1", player: "10.77.0.2" };
type Side = keyof typeof ADDRESSES;

const CLONE_NEWNET = 0x4000_0000;
const TUNSETIFF = 0x4004_54ca;
const IFF_TUN_NO_PI = 0x1001;

export interface Network {
  /** From now on this thread's new sockets, threads and processes belong to that side. */
  enter(side: Side): void;
  close(): Promise<void>;
}

/** `roundTrip` is in milliseconds, and `loss` is the share of packets lost each way. It needs "root" and "ip". */
export function openNetwork(roundTrip: number, loss: number): Network {
  const libc = koffi.load("libc.so.6");
  const [unshare, setns] = [libc.func("int unshare(int)"), libc.func("int setns(int, int)")];
  const ioctl = libc.func("int ioctl(int, unsigned long, void *)");
  const presentNamespace = (): number => openSync("/proc/thread-self/ns/net", "r");
  const home = presentNamespace();
  const namespaces: Record<string, number> = {};
  const devices: number[] = [];
  for (const [side, address] of Object.entries(ADDRESSES)) {
    if (unshare(CLONE_NEWNET) !== 0) throw new Error(`No network namespace: errno ${koffi.errno()}`);
    namespaces[side] = presentNamespace();
    const device = openSync("/dev/net/tun", constants.O_RDWR);
    const request = Buffer.alloc(40);
    request.write("wire");
    request.writeUInt16LE(IFF_TUN_NO_PI, 16);
    if (ioctl(device, TUNSETIFF, request) !== 0) throw new Error(`No TUN device: errno ${koffi.errno()}`);
    devices.push(device);
    const steps = [
      "link set lo up",
      `addr add ${address}/24 dev wire`,
      "link set wire up",
      "route add default dev wire",
    ];
    execFileSync("ip", ["-batch", "-"], { input: steps.join("\n") });
  }
  const workerData: Wire = { devices, delay: roundTrip / 2, loss };
  const entry = `import("tsx/esm/api").then(({ tsImport }) => tsImport("./wire.ts", ${JSON.stringify(import.meta.url)}))`;
  const wire = new Worker(entry, { eval: true, workerData });
  return {
    enter: (side) => void setns(namespaces[side], CLONE_NEWNET),
    async close() {
      await wire.terminate();
      setns(home, CLONE_NEWNET);
      for (const descriptor of [home, ...devices, ...Object.values(namespaces)]) closeSync(descriptor);
    },
  };
}
