import { MAX_VOLUME, type Playable, type SoundClass, type SoundInput, schema as s } from "../../platform/addon.ts";
import { transportModules } from "../link/transport.ts";
import { Microphone } from "../microphone/microphone.ts";
import { microphoneOptions } from "../microphone/options.ts";
import { speakOptions } from "../send/options.ts";
import { MAX_BLOCKS } from "../wire/control.ts";
import { routesOptions } from "./route-voices.ts";
import type { VoipRule } from "./talkers.ts";

/** In seconds. */
export const MAX_LEAD = 0.5;

export const microphoneChoice = s.either(
  "an object (a microphone, or options for one) or false",
  s.custom<Microphone | false>("a microphone", (value) => value === false || value instanceof Microphone),
  microphoneOptions,
);

export const localPlayerOptions = s.options({
  /** From the server's `relay.admit`. */
  ticket: s.text(),
  /** One from `createMicrophone`, the options for a new one, or `false` for none. Default: the system's. */
  microphone: s.optional(microphoneChoice),
  /** Plays once in place of a microphone: anything that the mixer can play or load. A string is a path or URL. */
  input: s.optional(s.custom<Playable | SoundInput>("a sound, or what the mixer can load", Boolean)),
  /** The game's own transports: each a module's absolute URL, and options that `postMessage` can copy. */
  transports: s.optional(transportModules()),
  /** Uses only the ticket's URLs with these schemes, such as `["ws", "wss"]`. Default: all. */
  schemes: s.optional(s.list(s.text())),
  /** Seconds to reach a relay and be put in a room. Default 10. */
  timeout: s.optional(s.number(0.1, 3600), 10),
  ...speakOptions.entries,
});

/** For `chat.addPlayer`. `joinVoip` takes them all too. */
export interface LocalPlayerOptions extends s.Input<typeof localPlayerOptions> {}

export const voipOptions = s.options({
  ...localPlayerOptions.entries,
  /** Of the whole chat. Linear. Default 1. */
  volume: s.optional(s.number(0, MAX_VOLUME), 1),
  /** The sound class that the chat's voices are in. Default: `mixer.masterClass`. */
  class: s.optional(s.custom<SoundClass | string>("a sound class or its name", Boolean)),
  /** How each type of route sounds. Default: all are on, with a voice's defaults and priority 100. */
  routes: s.optional(routesOptions, {}),
  /** Asked for each route of each talker when it appears, and again on `applyRule`. */
  rule: s.optional(s.callback<VoipRule>()),
  /** The ids of up to 1,000 players to block from the start, as `chat.player(id).blocked` does. Default: none. */
  blocked: s.optional(
    s.where(s.list(s.text()), `at most ${MAX_BLOCKS} ids`, ({ length }) => length <= MAX_BLOCKS),
    [],
  ),
  /** The least decoded speech to keep ahead of the mixer: up to 0.5 seconds of delay, against a late thread. Default 0. */
  lead: s.optional(s.number(0, MAX_LEAD), 0),
  /** The least that speech waits in the jitter buffer: up to 0.5 seconds of delay, against a late packet. Default 0. */
  minBufferDepth: s.optional(s.number(0, 0.5), 0),
  /** Keeps so many seconds, from 1 to 600, of the speech that was last heard, for `chat.history`. Default: none is kept. */
  historySeconds: s.optional(s.number(1, 600)),
  /** Marks the voip thread's stages with `performance.measure`, for a profiler. Default false. */
  trace: s.optional(s.boolean, false),
});

/** For `joinVoip`. */
export interface VoipOptions extends s.Input<typeof voipOptions> {}
