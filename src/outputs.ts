// Node only: the devices that there are, and the contract for adapters to them.
export type {
  DeviceFormat,
  DeviceInfo,
  NodeOutput,
  OutputAdapter,
  OutputSetup,
  PullDevice,
  PushDevice,
} from "./control/output-node.ts";
export type { Speaker } from "./dsp/channel-layouts.ts";
export { listDevices } from "./platform/node/devices.ts";
