import {
  checkBoolean,
  checkChoice,
  checkInteger,
  checkNumber,
  checkOptions,
  definedOnly,
  wrong,
} from "../../platform/addon.ts";
import type { SendSettings, TransmitMode, TransmitOptions, VoipBandwidth } from "./options.ts";

/** In seconds. */
export const LONGEST_PRE_ROLL = 0.3;
const LONGEST_HOLD = 5;
const MODES: readonly TransmitMode[] = ["push", "open", "speech", "off"];
const BANDWIDTHS: readonly VoipBandwidth[] = ["auto", "narrow", "medium", "wide", "superwide", "full"];

const DEFAULT_SEND_SETTINGS: SendSettings = {
  transmit: "speech",
  processing: { echoCancellation: true, noiseSuppression: true, automaticGain: true },
  hold: 0.3,
  pushHold: 0.1,
  preRoll: 0.1,
  speechThresholdDb: -55,
  alwaysReportSpeaking: false,
  opus: { bitrate: 32000, bandwidth: "auto", framesPerPacket: 1, fec: true, dtx: false },
};

export const SEND_OPTION_NAMES: readonly string[] = Object.keys(DEFAULT_SEND_SETTINGS);

function checkProcessing(given: TransmitOptions["processing"], base: SendSettings["processing"]): typeof base {
  if (typeof given === "boolean") return { echoCancellation: given, noiseSuppression: given, automaticGain: given };
  if (typeof given !== "object") throw wrong("processing", "true, false or an object", given);
  const steps = { ...base, ...definedOnly(checkOptions("processing", given, Object.keys(base))) };
  for (const [name, isOn] of Object.entries(steps)) checkBoolean(`processing.${name}`, isOn);
  return steps;
}

function checkOpus(given: NonNullable<TransmitOptions["opus"]>, base: SendSettings["opus"]): typeof base {
  const opus = { ...base, ...definedOnly(checkOptions("opus", given, Object.keys(base))) };
  return {
    bitrate: checkInteger("opus.bitrate", opus.bitrate, 6000, 128000),
    bandwidth: checkChoice("opus.bandwidth", opus.bandwidth, BANDWIDTHS),
    framesPerPacket: checkInteger("opus.framesPerPacket", opus.framesPerPacket, 1, 3),
    fec: checkBoolean("opus.fec", opus.fec),
    dtx: checkBoolean("opus.dtx", opus.dtx),
  };
}

/**
 * Lays `options` over `base`, on the game thread. Keys other than `SEND_OPTION_NAMES` are the caller's to check, since
 * it has options of its own in the same object.
 */
export function checkSendOptions(options: TransmitOptions, base = DEFAULT_SEND_SETTINGS): SendSettings {
  const given = { ...base, ...definedOnly(options) };
  return {
    transmit: checkChoice("transmit", given.transmit, MODES),
    processing: checkProcessing(given.processing, base.processing),
    hold: checkNumber("hold", given.hold, 0, LONGEST_HOLD),
    pushHold: checkNumber("pushHold", given.pushHold, 0, LONGEST_HOLD),
    preRoll: checkNumber("preRoll", given.preRoll, 0, LONGEST_PRE_ROLL),
    speechThresholdDb: checkNumber("speechThresholdDb", given.speechThresholdDb, -90, 0),
    alwaysReportSpeaking: checkBoolean("alwaysReportSpeaking", given.alwaysReportSpeaking),
    opus: checkOpus(given.opus, base.opus),
  };
}
