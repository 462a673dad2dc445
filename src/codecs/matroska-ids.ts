/** The Matroska elements that matter to audio (RFC 9559, section 5.1). */
export const ID = {
  ebml: 0x1a45dfa3,
  segment: 0x18538067,
  void: 0xec,
  crc32: 0xbf,

  seekHead: 0x114d9b74,
  seek: 0x4dbb,
  seekId: 0x53ab,
  seekPosition: 0x53ac,

  info: 0x1549a966,
  timestampScale: 0x2ad7b1,
  duration: 0x4489,

  tracks: 0x1654ae6b,
  trackEntry: 0xae,
  trackNumber: 0xd7,
  trackType: 0x83,
  flagDefault: 0x88,
  codecId: 0x86,
  codecPrivate: 0x63a2,
  codecDelay: 0x56aa,
  contentEncodings: 0x6d80,

  tags: 0x1254c367,
  tag: 0x7373,
  simpleTag: 0x67c8,
  tagName: 0x45a3,
  tagString: 0x4487,

  cluster: 0x1f43b675,
  timestamp: 0xe7,
  position: 0xa7,
  previousSize: 0xab,
  silentTracks: 0x5854,
  simpleBlock: 0xa3,
  blockGroup: 0xa0,
  block: 0xa1,
  discardPadding: 0x75a2,

  cues: 0x1c53bb6b,
  chapters: 0x1043a770,
  attachments: 0x1941a469,
} as const;
