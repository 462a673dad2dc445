/**
 * When the microphone is sent: while the push-to-talk key is down, always, while there is speech, or never.
 */
export type TransmitMode = "push" | "open" | "speech" | "off";

/** The most audio that Opus keeps: up to 4, 6, 8, 12 or 20 kHz. With `"auto"` it chooses by the bitrate. */
export type VoipBandwidth = "auto" | "narrow" | "medium" | "wide" | "superwide" | "full";

/** The steps that clean up a microphone. Each is on by default. */
export interface ProcessingOptions {
  /** Takes what the mixer plays out of what the microphone hears. A headset doesn't need it. */
  echoCancellation?: boolean;
  /** Takes out whatever is not a voice. */
  noiseSuppression?: boolean;
  /** Brings quiet and loud talkers to one level. */
  automaticGain?: boolean;
}

/** How speech is coded. */
export interface OpusOptions {
  /** In bits a second, from 6,000 to 128,000. Default 32,000. */
  bitrate?: number;
  /** Default `"auto"`. */
  bandwidth?: VoipBandwidth;
  /** The frames of 20 ms in a packet, from 1 (the default) to 3. More of them save headers and add delay. */
  framesPerPacket?: number;
  /** Whether a packet also carries a rough copy of the one before, in case that is lost. Default true. */
  fec?: boolean;
  /** Whether packets that hold only silence are left unsent. Default false. */
  dtx?: boolean;
}

/** What is sent, and when. All of these can be changed while the chat runs. */
export interface TransmitOptions {
  /** Default `"speech"`. */
  transmit?: TransmitMode;
  /** `true` (the default) or `false` switches all three steps. An object switches those that it names. */
  processing?: boolean | ProcessingOptions;
  /** The seconds, up to 5, for which speech counts as going on after it has stopped. Default 0.3. */
  hold?: number;
  /** The seconds, up to 5, for which push-to-talk goes on sending after the key is let go. Default 0.1. */
  pushHold?: number;
  /**
   * The most seconds, up to 0.3, that are sent from before speech was detected or the key was pressed. Silence at
   * their start is left out. Default 0.1.
   */
  preRoll?: number;
  /** Sound with a lower RMS level, in decibels of full scale, is never speech. From -90 to 0. Default -55. */
  speechThresholdDb?: number;
  /** Whether the player counts as speaking while nothing is sent, as for a face that moves. Default false. */
  alwaysReportSpeaking?: boolean;
  /** How speech is coded. It changes only the settings that it names. */
  opus?: OpusOptions;
}

/** `TransmitOptions`, checked and complete. Plain data, so it can be posted to a thread. */
export interface SendSettings extends Required<Omit<TransmitOptions, "processing" | "opus">> {
  processing: Required<ProcessingOptions>;
  opus: Required<OpusOptions>;
}
