// What Safari does and no browser here does. Chromium stands in, made to behave as WebKit's source says.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchChromium, openPage, serveTutti } from "../support/browser.ts";
import { available } from "../support/requirements.ts";

/** `MediaDevices::getUserMedia` refuses most types of session, and by the Audio Session draft they end open tracks too. */
function withAudioSession() {
  const records = (type) => type === "auto" || type === "play-and-record";
  const tracks = [];
  let type = "auto";
  navigator.audioSession = {
    get type() {
      return type;
    },
    set type(next) {
      type = next;
      if (!records(type)) for (const track of tracks) track.stop();
    },
  };
  const { getUserMedia } = MediaDevices.prototype;
  MediaDevices.prototype.getUserMedia = async function (wish) {
    if (!records(type)) throw new DOMException("The session does not allow capture", "InvalidStateError");
    const stream = await getUserMedia.call(this, wish);
    tracks.push(...stream.getTracks());
    return stream;
  };
  globalThis.trackStates = () => tracks.map(({ readyState }) => readyState);
}

/** WebKit's bug 263627: the state stays "running" and the clock stops. `resume` helps only after `suspend`. */
function withStoppingClock() {
  globalThis.AudioContext = class extends AudioContext {
    isStopped = false;
    suspensions = 0;
    stopClock() {
      this.isStopped = true;
      return super.suspend();
    }
    get state() {
      return this.isStopped ? "running" : super.state;
    }
    suspend() {
      this.isStopped = false;
      this.suspensions++;
      return super.suspend();
    }
    async resume() {
      if (!this.isStopped) await super.resume();
    }
  };
}

describe.runIf(available("chromium"))("a page that behaves as Safari's", () => {
  let [browser, server] = [null, null];
  beforeAll(async () => {
    browser = await launchChromium({ args: ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"] });
    server = await serveTutti();
  });
  afterAll(() => browser.close().then(server.close));

  async function visit(standIn) {
    const page = await openPage(browser, server.url, standIn);
    onTestFinished(async () => {
      await page.close();
      expect(page.errors).toEqual([]);
    });
    return page;
  }

  test("can open a microphone of its own beside a mixer", async () => {
    const page = await visit(withAudioSession);
    const states = await page.evaluate(async () => {
      await start();
      await navigator.mediaDevices.getUserMedia({ audio: true });
      await (await start()).close();
      return trackStates();
    });
    expect(states).toEqual(["live"]);
  });

  test("has a mixer's session until that closes, and then the one that it set itself", async () => {
    const page = await visit(withAudioSession);
    const types = await page.evaluate(async () => {
      const { audioSession } = navigator;
      const types = [];
      const after = async (change) => {
        const result = await change;
        types.push(audioSession.type);
        return result;
      };
      audioSession.type = "transient";
      const first = await after(start({ output: { session: "playback" } }));
      const second = await after(start({ output: { session: "ambient" } }));
      await after(first.close());
      await after(second.close());
      const third = await start({ output: { session: "playback" } });
      audioSession.type = "auto";
      await after(third.close());
      return types;
    });
    expect(types).toEqual(["playback", "ambient", "ambient", "transient", "auto"]);
  });

  test("keeps Tutti's microphone open, whatever session its mixers ask for", async () => {
    const page = await visit(withAudioSession);
    const seen = await page.evaluate(async () => {
      const before = await start({ output: { session: "playback" } });
      const microphone = (await load("/tutti/voip.js")).createMicrophone();
      await microphone.createReader();
      await start({ output: { session: "ambient" } });
      await before.close();
      const tracks = trackStates();
      await microphone.close();
      return [tracks, navigator.audioSession.type];
    });
    expect(seen).toEqual([["live"], "ambient"]);
  });

  test.each(["visibilitychange", "touchend"])("starts a stopped clock again on %s", async (event) => {
    const page = await visit(withStoppingClock);
    const seen = await page.evaluate(async (event) => {
      const mixer = await start();
      const voice = mixer.play(await mixer.load(tone(440)), { loop: true });
      await played(mixer, 0.6);
      await mixer.output.context.stopClock();
      await until(() => document.dispatchEvent(new Event(event)) && mixer.output.context.suspensions > 0);
      await played(mixer, 0.1);
      return [voice.state, mixer.state];
    }, event);
    expect(seen).toEqual(["playing", "running"]);
  });
});
