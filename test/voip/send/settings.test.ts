import { expect, test } from "vitest";
import { parse } from "../../../src/control/schema.ts";
import { speakOptions, speakSettings } from "../../../src/voip/send/options.ts";

test("a change leaves the settings that it doesn't name", () => {
  const base = speakSettings({ processing: false, hold: 1, opus: { bitrate: 16000 } });
  expect(
    speakSettings({ processing: { automaticGain: true }, hold: undefined, opus: { dtx: true } }, base),
  ).toMatchObject({
    processing: { echoCancellation: false, noiseSuppression: false, automaticGain: true },
    hold: 1,
    opus: { bitrate: 16000, dtx: true },
  });
});

test.each([
  [{ transmit: "always" }, /transmit.*"push"/],
  [{ processing: "yes" }, /processing/],
  [{ processing: null }, /processing/],
  [{ processing: { echo: true } }, /echo/],
  [{ processing: { automaticGain: 1 } }, /processing\.automaticGain/],
  [{ keys: { radio: { channel: "red" } } }, /keys.*radio.*channel/],
  [{ keys: ["radio"] }, /keys/],
  [{ hold: -1 }, /hold/],
  [{ pushHold: Number.NaN }, /pushHold/],
  [{ preRoll: 100 }, /preRoll/],
  [{ speechThresholdDb: 3 }, /speechThresholdDb/],
  [{ alwaysReportSpeaking: "no" }, /alwaysReportSpeaking/],
  [{ opus: { bitrate: 32 } }, /opus\.bitrate/],
  [{ opus: { bandwidth: 8000 } }, /opus\.bandwidth/],
  [{ opus: { framesPerPacket: 4 } }, /opus\.framesPerPacket/],
  [{ opus: { complexity: 4 } }, /complexity/],
])("%j is refused by name", (options, message) => {
  expect(() => parse("configure", speakOptions, options)).toThrow(message);
});
