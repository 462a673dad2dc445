// Safari's audio session, which the page, its mixers and its microphones share.

/** Of the types that can be chosen, the only one in which Safari opens a microphone, or leaves one open. */
export const RECORDING_SESSION = "play-and-record";

const claims = new Set<{ type: string }>();
/** The type that the page itself chose last, and the one that was last set here. */
let pageType = "auto";
let ownType: string | undefined;

/** Sets the session's type, where there is one, until the function that it returns is called. */
export function claimAudioSession(type: string): () => void {
  const { audioSession } = navigator as { audioSession?: { type: string } };
  if (!audioSession) return () => {};
  const apply = (): void => {
    const types = [...claims].map((claim) => claim.type);
    ownType = types.includes(RECORDING_SESSION) ? RECORDING_SESSION : types.at(-1);
    audioSession.type = ownType ?? pageType;
  };
  const claim = { type };
  if (audioSession.type !== ownType) pageType = audioSession.type;
  claims.add(claim);
  apply();
  return () => {
    claims.delete(claim);
    // A type that the page has set since then stays.
    if (audioSession.type === ownType) apply();
    else ownType = undefined;
  };
}
