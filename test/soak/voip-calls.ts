// Voice chat's calls, among those of the mixer that reach a talker's voices. No argument names a host.
import { createMicrophone, joinVoip, openMicrophoneReader } from "tutti-audio/voip";
import * as a from "./arguments.ts";
import { CALLS, type Call, PARTS } from "./calls.ts";

const id = (d) => d.pick("ann", "bo", "cy", "di", "ed", "<i>\n😀");
const channel = (d) => d.pick("red", "red", "blue");
const near = (d) => (d.chance(0.8) ? { x: d.between(-5, 5), y: 0, z: d.between(-5, 5) } : a.vector(d));
const flag =
  (d, share = 0.5) =>
  () =>
    d.chance(share);

const standing = (d, share = 0.15) =>
  d.some(
    {
      room: () => d.pick("hall", "yard"),
      channels: () => d.list(0, 2, () => channel(d)),
      position: () => d.pick(null, near(d), near(d)),
      range: () => d.within(0, 50),
      loudspeakers: () => d.list(0, 3, () => ({ position: near(d), ...d.some({ range: () => d.within(0, 50) }) })),
      priority: () => d.whole(-1, 1),
      muted: flag(d, 0.3),
      deafened: flag(d, 0.3),
      blocked: () => d.list(0, 2, () => id(d)),
      maxTalkers: () => d.whole(1, 3),
      spectator: flag(d),
    },
    share,
  );

const speaking = (d) =>
  d.some({
    transmit: () => d.pick("open", "open", "push", "speech", "off"),
    processing: () => d.pick(false, false, true, { echoCancellation: false, noiseSuppression: d.chance(0.5) }),
    hold: () => a.seconds(d),
    pushHold: () => a.seconds(d),
    preRoll: () => a.seconds(d),
    speechThresholdDb: () => d.within(-90, 0),
    alwaysReportSpeaking: flag(d),
    opus: () =>
      d.some({
        bitrate: () => Math.round(d.within(6000, 64000)),
        bandwidth: () => d.pick("auto", "narrow", "wide", "full"),
        framesPerPacket: () => d.whole(1, 3),
        fec: flag(d),
        dtx: flag(d),
      }),
    channels: () => d.pick("all", [], [channel(d)]),
    proximity: flag(d),
    keys: () => ({ radio: { channels: [channel(d)] } }),
  });

const routeOptions = (d, s) =>
  d.chance(0.15)
    ? false
    : d.some({
        volume: () => a.volume(d),
        pan: () => d.within(-1, 1),
        lowpass: () => a.hertz(d),
        attenuation: () => a.attenuation(d),
        submix: () => s.named(d, "submix"),
        sends: () => [{ to: s.named(d, "submix"), volume: a.volume(d) }],
        effects: () => [a.effect(d, s)],
        priority: () => d.pick(-1000, 1000),
        unless: () => [d.pick("2d", "3d", "speaker")],
      });

const rule = (d, s) => a.delegate(d, s, d.pick(undefined, true, routeOptions(d, s), routeOptions(d, s), "nonsense"));
const device = (d) => d.pick(undefined, "mic", "headset", "missing");
const microphoneOptions = (d) => d.some({ device: () => device(d), gain: () => d.within(0, 4) });
const microphone = (d, s) => d.pick(false, microphoneOptions(d), s.any(d, "microphone"));
const readerOptions = (d) => d.some({ maxSeconds: () => d.within(0.1, 1) });
const filter = (d) => d.some({ room: () => "hall", players: () => [id(d)] });

const joining = (d, s) => ({
  transmit: "open",
  processing: false,
  ...speaking(d),
  ...d.pick({ microphone: microphone(d, s) }, { input: { type: "oscillator" } }, { input: a.playable(d, s) }),
  ...d.some({ schemes: () => [d.pick("udp", "ws")] }),
  timeout: 3,
});

const listening = (d, s) =>
  d.some({
    volume: () => a.volume(d),
    class: () => s.named(d, "soundClass"),
    routes: () => {
      const route = () => routeOptions(d, s);
      return d.some({ "2d": route, "3d": route, speaker: route, channels: () => ({ [channel(d)]: route() }) }, 0.5);
    },
    rule: () => rule(d, s),
    lead: () => d.within(0, 0.2),
    minBufferDepth: () => d.within(0, 0.2),
    blocked: () => [id(d)],
    historySeconds: () => d.within(1, 10),
    trace: flag(d),
  });

const on = (...events: string[]): Call => ({
  gives: "remover",
  // An event holds handles, which are not searched for NaN.
  args: (d) => [d.pick(...events), d.chance(0.3) ? () => Promise.reject(new Error("planted")) : () => {}],
});
const reads = (read): Call => ({ exact: true, through: read });

const LOCAL_PLAYER: Record<string, Call> = {
  on: on("state", "serverMute", "error"),
  rightsIn: { args: (d) => [channel(d)] },
  key: { gives: "talkKey", args: () => ["radio"] },
  configure: { weight: 5, args: (d) => [speaking(d)] },
  pushed: { assigns: true, args: (d) => [d.chance(0.5)] },
  feedLevel: { args: (d) => [d.pick(undefined, d.within(0, 1))] },
  setMicrophone: { weight: 2, args: (d, s) => d.list(0, 1, () => microphone(d, s)) },
  playInput: {
    weight: 2,
    gives: "voice",
    args: (d, s) => [a.playable(d, s), { loop: true, ...a.levels(d), ...a.faded(d, s) }],
  },
  loopback: { gives: "voice", args: (d, s) => [d.chance(0.5) ? {} : a.playOptions(d, s)] },
  record: { gives: "voipRecording" },
  leave: { weight: 0.4 },
  figures: reads(({ level, stats, settings, mouth }) => ({ level, stats, settings, open: mouth.open })),
};

const only = (kind: string, ...methods: string[]) =>
  Object.fromEntries(methods.map((method) => [method, { ...CALLS[kind][method], weight: 1 }]));

/** What a scene with this relay calls, as `CALLS` has it. */
export function voipCalls(relay): Record<string, Record<string, Call>> {
  const ticketed = async (player, options) => {
    const ticket = await relay.admit(player, { channels: ["red"], position: { x: 1, y: 0, z: 0 } });
    return { ticket, ...options };
  };
  return {
    mixer: {
      ...only("mixer", "load", "createSubmix", "createSoundClass", "createQueue", "suspend"),
      render: { ...CALLS.mixer.render, weight: 20 },
      resume: { weight: 4 },
      joinVoip: {
        weight: 2,
        gives: "chat",
        waits: true,
        args: (d, s) => [id(d), { ...joining(d, s), ...listening(d, s) }],
        through: async (mixer, player, options) => joinVoip(mixer, await ticketed(player, options)),
      },
      createMicrophone: {
        gives: "microphone",
        args: (d) => [microphoneOptions(d)],
        through: (_, options) => createMicrophone(options),
      },
    },
    voice: only("voice", "stop", "pause", "resume", "seek", "send"),
    param: only("param", "set", "to"),
    submix: only("submix", "remove", "muted"),
    soundClass: only("soundClass", "pause", "resume", "stop"),
    sound: only("sound", "unload"),
    queue: only("queue", "unload"),
    remover: CALLS.remover,
    chat: {
      ...LOCAL_PLAYER,
      on: on("talker", "talkerLeft", "speaking", "audio", "warning", "state", "error"),
      player: { weight: 2, gives: "playerControls", args: (d) => [id(d)] },
      setRule: { weight: 3, args: (d, s) => [d.chance(0.2) ? undefined : rule(d, s)] },
      history: {},
      applyRule: { args: (d, s) => d.list(0, 1, () => s.any(d, "talker")) },
      addPlayer: {
        gives: "localPlayer",
        waits: true,
        args: (d, s) => [id(d), joining(d, s)],
        through: async (chat, player, options) => chat.addPlayer(await ticketed(player, options)),
      },
    },
    localPlayer: LOCAL_PLAYER,
    voipRecording: { stop: {} },
    talkKey: { pushed: LOCAL_PLAYER.pushed },
    playerControls: {
      muted: { assigns: true, args: (d) => [d.chance(0.3)] },
      blocked: { assigns: true, args: (d) => [d.chance(0.3)] },
    },
    playerVolume: {
      set: { args: (d) => [a.volume(d)] },
      to: { args: (d) => [a.volume(d), { seconds: a.seconds(d) }] },
    },
    talker: {
      setPosition: { args: (d) => [d.pick(undefined, near(d))] },
      figures: reads(({ level, position, stats, mouth }) => ({ level, position, stats, open: mouth.open })),
      voice: { ...reads(({ routes }) => [...routes.values()].at(-1)?.voice), weight: 3, gives: "voice" },
    },
    microphone: {
      on: on("device", "state", "warning"),
      gain: { assigns: true, args: (d) => [d.within(0, 4)] },
      setDevice: { args: (d) => [device(d)] },
      createReader: { gives: "microphoneReader", args: (d) => [readerOptions(d)] },
      createRemoteReader: { gives: "remoteMicrophoneReader", args: (d) => [readerOptions(d)] },
      createQueue: { gives: "queue", args: (d, s) => [s.mixer, d.some({ latency: () => a.seconds(d) })] },
      close: { weight: 0.4 },
      figures: reads(({ level, peak, stats }) => ({ level, peak, stats })),
    },
    microphoneReader: {
      read: {},
      onChunk: { gives: "remover", args: (_, s) => [(chunk) => s.watch.numbers("A chunk", chunk)] },
      close: {},
    },
    remoteMicrophoneReader: { close: {} },
    relay: {
      admit: { args: (d) => [id(d), standing(d), d.some({ expiresIn: () => d.within(1, 60) })] },
      update: { weight: 12, args: (d) => [id(d), standing(d)] },
      flush: {},
      kick: { weight: 0.4, args: (d) => [id(d), d.pick(undefined, a.name(d))] },
      remove: { weight: 0.4, args: (d) => [id(d)] },
      mute: { weight: 0.4, args: (d) => [id(d), { seconds: a.seconds(d) }] },
      ban: { weight: 0.2, args: (d) => [id(d), { seconds: a.seconds(d) }] },
      unmute: { args: (d) => [id(d)] },
      unban: { args: (d) => [id(d)] },
      sanctions: {},
      isSpeaking: { args: (d) => [id(d)] },
      players: {},
      stats: {},
      record: { weight: 0.4, exact: true, gives: "relayRecording", args: (d, s) => [s.newPath("takes"), filter(d)] },
      listen: { weight: 0.4, gives: "relayListening", args: (d, s) => [a.delegate(d, s), filter(d)] },
      on: on("joined", "left", "speaking", "warning"),
    },
    relayRecording: { stop: {} },
    relayListening: { stop: {} },
  };
}

export const VOIP_PARTS = {
  ...PARTS,
  // A microphone has taken its queue's writer.
  queue: () => [],
  chat: (chat) => [
    ["param", chat.volume, "volume"],
    ["microphone", chat.microphone, "microphone"],
  ],
  playerControls: (controls) => [["playerVolume", controls.volume, "volume"]],
  remoteMicrophoneReader: ({ handle }) => [["microphoneReader", openMicrophoneReader(handle), "reader"]],
};
