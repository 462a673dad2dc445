const RECORDING = "play-and-record";

let holders = 0;
let earlierType = "auto";

/** Safari gives no microphone to a session of the mixer's type, `"playback"`. Returns what undoes the change. */
export function holdRecordingSession(): () => void {
  const { audioSession } = navigator as { audioSession?: { type: string } };
  if (!audioSession) return () => {};
  if (holders++ === 0) earlierType = audioSession.type;
  audioSession.type = RECORDING;
  return () => {
    if (--holders === 0 && audioSession.type === RECORDING) audioSession.type = earlierType;
  };
}
