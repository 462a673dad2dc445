// Takes Ogg files apart and puts them together again in ways that encoders rarely do.

import { bytesSource } from "../../src/codecs/byte-source.ts";
import { readLink } from "../../src/codecs/ogg/links.ts";
import { packetsIn, pageChecksum } from "../../src/codecs/ogg/pages.ts";
import { bytesOf, le } from "./chunk-files.ts";

/** Views of the pages, found by their capture pattern alone. */
export function splitPages(file: Uint8Array) {
  const bytes = Buffer.from(file.buffer, file.byteOffset, file.length);
  const pages = [];
  for (let at = bytes.indexOf("OggS"); at >= 0 && at + 27 <= bytes.length; at = bytes.indexOf("OggS", at + 1)) {
    const lacing = bytes.subarray(at + 27, at + 27 + bytes[at + 26]);
    pages.push(
      bytes.subarray(
        at,
        lacing.reduce((end, segment) => end + segment, at + 27 + lacing.length),
      ),
    );
  }
  return pages;
}

export function repairChecksums(bytes: Uint8Array) {
  for (const page of splitPages(bytes)) page.writeUint32LE(pageChecksum(page), 22);
  return bytes;
}

/** Each packet of a stream that starts at granule 0, with the granule after it. Headers have none. */
export async function takeApart(bytes: Uint8Array) {
  const source = bytesSource("parts", bytes);
  const { format, serial, endGranule } = await readLink(source, 0, undefined);
  const parts = [];
  let [granule, previous] = [0, undefined];
  for await (const { packets } of packetsIn(source, serial, 0, bytes.length)) {
    for (const packet of packets) {
      if (format.isAudio(packet)) [granule, previous] = [granule + format.framesIn(packet, previous), packet];
      parts.push({ packet, granule: previous && Math.min(granule, endGranule) });
    }
  }
  return parts;
}

/** Pages of at most `segments` segments, with `shift` added to every granule of audio. */
export function putTogether(parts, { segments = 20, shift = 0, audioOnHeaderPage = false } = {}) {
  const pages = [];
  let page = { lacing: [], body: [], granule: -1, continued: false };
  const flush = (continued: boolean) => {
    if (page.lacing.length > 0) pages.push(page);
    page = { lacing: [], body: [], granule: -1, continued };
  };
  parts.forEach(({ packet, granule }, i) => {
    const startsAudio = granule !== undefined && parts[i - 1].granule === undefined;
    if (i === 1 || (startsAudio && !audioOnHeaderPage)) flush(false);
    for (let at = 0; at <= packet.length; at += 255) {
      if (page.lacing.length === segments) flush(at > 0);
      page.body.push(packet.subarray(at, at + 255));
      page.lacing.push(page.body.at(-1).length);
    }
    page.granule = granule === undefined ? 0 : granule + shift;
  });
  flush(false);
  const written = pages.map(({ lacing, body, granule, continued }, i) => {
    const flags = (continued ? 1 : 0) | (i === 0 ? 2 : 0) | (i === pages.length - 1 ? 4 : 0);
    return bytesOf("OggS\0", [flags], le(8, granule), le(4, 77, i, 0), [lacing.length], lacing, ...body);
  });
  return repairChecksums(Buffer.concat(written));
}
