// The short-lived process that lists a library's devices.
import type { DeviceInfo } from "../../../control/output-node.ts";
import { miniaudioDevices } from "../adapters/miniaudio.ts";
import { portAudioDevices } from "../adapters/naudiodon.ts";
import { serve } from "../child.ts";

serve(({ type }: Pick<DeviceInfo, "type">) => (type === "default" ? miniaudioDevices() : portAudioDevices()));
