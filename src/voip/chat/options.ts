import type { Playable, PlayOptions, SoundClass, SoundInput } from "../../platform/addon.ts";
import {
  checkArray,
  checkBoolean,
  checkChoice,
  checkName,
  checkNumber,
  checkOptions,
  wrong,
} from "../../platform/addon.ts";
import type { ConnectionOptions } from "../link/connection-types.ts";
import type { TransportModule } from "../link/transport.ts";
import { checkTransportModules } from "../link/transport.ts";
import type { Microphone } from "../microphone/microphone.ts";
import type { MicrophoneOptions } from "../microphone/types.ts";
import type { TransmitOptions } from "../send/options.ts";
import { SEND_OPTION_NAMES } from "../send/settings.ts";
import type { Aim } from "./messages.ts";
import { ROUTE_TYPES, type Route, type RouteType } from "./route-names.ts";
import type { Talker } from "./talker.ts";

/** What is sent, when, and to whom. */
export interface SpeakOptions extends TransmitOptions {
  /** The channels to speak in, of those that the server has put the player in. Default `"all"`. */
  channels?: readonly string[] | "all";
  /** Whether to be heard in the world too: by those in range, and through loudspeakers. Default true. */
  proximity?: boolean;
}

/** For `chat.addPlayer`. `joinVoip` takes them all too. */
export interface LocalPlayerOptions extends SpeakOptions {
  /** From the server's `relay.admit`. */
  ticket: string;
  /** One from `createMicrophone`, the options for a new one, or `false` for none. Default: the system's. */
  microphone?: Microphone | MicrophoneOptions | false;
  /** Plays once in place of a microphone: anything that the mixer can play or load. A string is a path or URL. */
  input?: Playable | SoundInput;
  /** The game's own transports: each a module's absolute URL, and options that `postMessage` can copy. */
  transports?: readonly TransportModule[];
  /** Uses only the ticket's URLs with these schemes, such as `["ws", "wss"]`. Default: all. */
  schemes?: readonly string[];
  /** Seconds to try for the first connection. Default 10. */
  timeout?: number;
}

const VOICE_OPTIONS = [
  "volume",
  "pan",
  "lowpass",
  "highpass",
  "attenuation",
  "submix",
  "sends",
  "sendsOnly",
  "effects",
  "priority",
] as const;

/** The options of a route's voice, as for `mixer.play`. */
export interface RouteOptions extends Pick<PlayOptions, (typeof VOICE_OPTIONS)[number]> {
  /** It is silent while the talker is heard on another route of one of these types. */
  unless?: readonly RouteType[];
}

/** How each type of route sounds. `false` switches one off. */
export interface RoutesOptions extends Partial<Record<RouteType, RouteOptions | false>> {
  /** Gives channels routes of their own, laid over `"2d"`. A talker is heard on the first that they share. */
  channels?: Readonly<Record<string, RouteOptions | false>>;
}

/** Returns options to lay over the route's, `false` to silence it, or `true` or nothing to leave it. */
export type VoipRule = (talker: Talker, route: Route) => RouteOptions | boolean | undefined;

/** For `joinVoip`. */
export interface VoipOptions extends LocalPlayerOptions {
  /** Of the whole chat. Linear. Default 1. */
  volume?: number;
  /** The sound class that the chat's voices are in. Default: `mixer.masterClass`. */
  class?: SoundClass | string;
  /** How each type of route sounds. Default: all are on, with a voice's defaults and priority 100. */
  routes?: RoutesOptions;
  /** Asked for each route of each talker when it appears, and again on `applyRule`. */
  rule?: VoipRule;
  /** @internal For each type of route: how many talkers can be heard before the game thread knows of them. 0 to 64, default 4. */
  spares?: number;
  /** The least decoded speech to keep ahead of the mixer: up to 0.5 seconds of delay, against a late thread. Default 0. */
  lead?: number;
  /** The least that speech waits in the jitter buffer: up to 0.5 seconds of delay, against a late packet. Default 0. */
  minBufferDepth?: number;
  /** Marks the voip thread's stages with `performance.measure`, for a profiler. Default false. */
  trace?: boolean;
}

export const SPEAK_OPTIONS = [...SEND_OPTION_NAMES, "channels", "proximity"];
export const PLAYER_OPTIONS = ["ticket", "microphone", "input", "transports", "schemes", "timeout", ...SPEAK_OPTIONS];
export const VOIP_OPTIONS = [
  ...PLAYER_OPTIONS,
  "volume",
  "class",
  "routes",
  "rule",
  "spares",
  "lead",
  "minBufferDepth",
  "trace",
];

export const EVERYWHERE: Aim = { channels: "all", proximity: true };

const checkNames = (name: string, names: readonly string[]): string[] =>
  checkArray(name, names).map((each, i) => checkName(`${name}[${i}]`, each));

export function checkAim(options: SpeakOptions, base: Aim): Aim {
  const { channels = base.channels, proximity = base.proximity } = options;
  if (channels !== "all" && !Array.isArray(channels)) throw wrong("channels", 'an array of names, or "all"', channels);
  return {
    channels: channels === "all" ? channels : checkNames("channels", channels),
    proximity: checkBoolean("proximity", proximity),
  };
}

export function checkConnection(options: LocalPlayerOptions): ConnectionOptions {
  const { ticket, transports = [], schemes, timeout = 10 } = options;
  return {
    ticket,
    transports: checkTransportModules(transports).map((each, i) => {
      if (!URL.canParse(each.module)) throw wrong(`transports[${i}].module`, "an absolute URL", each.module);
      return each;
    }),
    schemes: schemes === undefined ? undefined : checkNames("schemes", schemes),
    timeoutSeconds: checkNumber("timeout", timeout, 0.1, 3600),
  };
}

/** The mixer checks the rest when it plays the voice. */
export function checkRouteOptions(name: string, options: RouteOptions): RouteOptions {
  const { unless = [] } = checkOptions(name, options, [...VOICE_OPTIONS, "unless"]);
  for (const type of checkArray(`${name}.unless`, unless)) checkChoice(`${name}.unless`, type, ROUTE_TYPES);
  return options;
}
