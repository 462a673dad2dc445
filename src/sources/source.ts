/** Something that voices play. One source serves any number of voices, and knows each by its slot. */
export interface Source {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  /**
   * Fills the voice's rows, from `row` on, at the mixer's rate. The first `lead` frames of the block are not the
   * source's to write. Returns whether there is more to come.
   */
  read(slot: number, row: number, lead: number): boolean;
  /** Moves a virtual voice on as `read` would. A source without this is read, and the samples are dropped. */
  readonly skip?: ((slot: number, lead: number) => boolean) | undefined;
  /** Whether a virtual voice needs no more than its playhead, which tells when it ends. */
  canIdle?(slot: number): boolean;
  /** Whether a voice that starts now would come in on the middle of a sound, whatever its playhead says. */
  readonly isUnderWay?: boolean;
  /** A voice has been created, and its playhead set. */
  open?(slot: number): void;
  /** The voice's playhead has been moved. */
  seek?(slot: number): void;
  /** The voice is about to lose its loop. */
  leaveLoop?(slot: number): void;
  /** Whether a voice that waits could sound now, and go on. */
  isReady?(slot: number): boolean;
  /** Whether the voice came to its end because no more could be read. */
  hasFailed?(slot: number): boolean;
  /** How much has been decoded ahead of the voice. */
  secondsAhead?(slot: number): number;
  /** Whether a rendered voice waits for a writer. */
  isStarved?(slot: number): boolean;
  /** A voice that was opened has ended. */
  close?(slot: number): void;
  /** It has been unloaded, and its voices are fading out. */
  abandon?(): void;
  /** No voice plays it any more, and none will. */
  dispose?(): void;
}
