/** What a tap sends down its pipe to the thread that writes a file. */
export const Take = {
  /** The samples of each channel in turn, a block at most */
  Samples: 30,
  /** frames. The last so many were rendered ahead of an offline mixer's caller, and are not wanted after all. */
  Rewind: 31,
} as const;
