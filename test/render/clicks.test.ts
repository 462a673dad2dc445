import { delay, distortion, filter, limiter, reverb } from "tutti-audio/effects";
import { expect, test } from "vitest";
import { clickOf } from "../support/mixing.ts";
import { CLICK_LIMIT, sine } from "../support/signals.ts";

const at = (x, z = 0) => ({ x, y: 0, z });

/** Each is a voice's options, and what is then done to it. */
const onVoice = {
  "volume to 0 and back": [{}, (v) => v.volume.set(0), (v) => v.volume.set(1)],
  "a tween of no length": [{}, (v) => v.volume.to(0, { seconds: 0 })],
  "an exponential fade": [{}, (v) => v.volume.to(0, { seconds: 0.1, curve: "exponential" })],
  "pitch up and down": [{}, (v) => v.pitch.set(3), (v) => v.pitch.set(0.25), (v) => v.pitch.set(1)],
  "pan from side to side": [{ pan: -1 }, (v) => v.pan.set(1), (v) => v.pan.set(-1)],
  "low-pass on and off": [
    {},
    (v) => v.lowpass.set(60),
    (v) => v.lowpass.set(8000),
    (v) => v.lowpass.set(50),
    (v) => v.lowpass.set(24000),
  ],
  "high-pass on and off": [{}, (v) => v.highpass.set(2000), (v) => v.highpass.set(0)],
  "high-pass far up": [{ highpass: 20 }, (v) => v.highpass.set(20000), (v) => v.highpass.set(20)],
  stop: [{}, (v) => v.stop()],
  "stop with a fade": [{}, (v) => v.stop({ fade: 0.05 })],
  "pause and resume": [{}, (v) => v.pause(), (v) => v.resume()],
  seek: [{}, (v) => v.seek(0.5025), (v) => v.seek(0.1075)],
  "seek while stopping": [{}, (v) => v.stop({ fade: 0.2 }), (v) => v.seek(0.3051)],
  "a jump across the listener": [{ position: at(-1) }, (v) => v.setPosition(at(1)), (v) => v.setPosition(at(-500))],
  "a position for a voice that had none": [{ pan: -1 }, (v) => v.setPosition(at(1))],
  "a new send": [{}, (v) => v.send("eq").volume.set(1), (v) => v.send("eq").volume.set(0)],
  "adding and removing a filter": [
    {},
    (v) => v.effects.add(filter({ mode: "highpass" })),
    (v) => v.effects.remove(filter),
  ],
  "adding a delay": [
    {},
    (v) => v.effects.add(delay({ time: 0.03, feedback: 0, mix: 1 })),
    (v) => v.effects.remove(delay),
  ],
  "adding an effect with latency": [{}, (v) => v.effects.add(limiter()), (v) => v.effects.get(limiter).mix.set(0)],
  "adding an effect that makes stereo": [
    { lowpass: 2000, pan: 0.5, effects: [distortion({ mix: 0 })] },
    (v) => v.effects.add(delay({ pingPong: true, time: 0.02 }), 0),
    (v) => v.effects.remove(delay),
  ],
  bypassing: [
    { effects: [filter({ mode: "highpass" })] },
    (v) => Object.assign(v.effects.get(filter), { bypassed: true }),
    (v) => Object.assign(v.effects.get(filter), { bypassed: false }),
  ],
  reordering: [
    { effects: [filter({ mode: "highpass" }), delay({ time: 0.013 })] },
    (v) => v.effects.move(v.effects.get(filter), 1),
  ],
  "stopping into a tail": [{ effects: [reverb()] }, (v) => v.stop()],
};

test.each(Object.keys(onVoice))("%s leaves no click", async (name) => {
  const [options, ...actions] = onVoice[name];
  for (const channels of [1, 2]) {
    const arrange = ({ mixer, tone }) => {
      const voice = mixer.play(tone, options);
      return actions.map((act) => () => act(voice));
    };
    expect(await clickOf(arrange, { channels })).toBeLessThan(CLICK_LIMIT);
  }
});

const onMixer = {
  "turning the listener round": ({ mixer, tone }) => {
    mixer.play(tone, { position: at(1) });
    return () => mixer.listener.setOrientation(at(0, 1));
  },
  "panning a stereo sound": async ({ mixer, load }) => {
    const voice = mixer.play(await load([sine(100, 1), sine(100, 1)]), { pan: -1 });
    return () => voice.pan.set(1);
  },
  "resuming in the middle of a pause's fade": ({ mixer, tone }) => {
    const voice = mixer.play(tone);
    return () => {
      voice.pause();
      voice.resume({ at: mixer.time + 0.0055 });
    };
  },
  "starting from an offset":
    ({ mixer, tone }) =>
    () =>
      mixer.play(tone, { offset: 0.0025 }),
  "unloading the sound": ({ mixer, tone }) => {
    mixer.play(tone);
    return () => tone.unload();
  },
  "muting a submix": ({ mixer, tone }) => {
    mixer.play(tone, { submix: mixer.eq });
    return [true, false].map((muted) => () => Object.assign(mixer.eq, { muted }));
  },
  "moving a submix": ({ mixer, tone }) => {
    const [silent, child] = [mixer.createSubmix({ volume: 0 }), mixer.createSubmix()];
    mixer.play(tone, { submix: child });
    return [() => child.setParent(silent), () => child.setParent(mixer.master)];
  },
  "turning a parent and its child round at once": ({ mixer, tone }) => {
    const parent = mixer.createSubmix({ volume: 0.2 });
    const child = mixer.createSubmix({ parent, volume: 0.5 });
    for (const submix of [parent, child]) mixer.play(tone, { submix });
    return () => {
      child.setParent(mixer.master);
      parent.setParent(child);
    };
  },
  "removing a submix": ({ mixer, tone }) => {
    const submix = mixer.createSubmix({ volume: 0.1, effects: [filter({ mode: "highpass" })] });
    mixer.play(tone, { submix });
    return () => submix.remove();
  },
  "removing a submix that is sent to": ({ mixer, tone }) => {
    const to = mixer.createSubmix();
    mixer.play(tone, { sendsOnly: true, sends: [{ to }] });
    return () => to.remove();
  },
  "adding an effect to a submix": ({ mixer, tone }) => {
    mixer.play(tone);
    return () => mixer.master.effects.add(filter({ mode: "highpass" }));
  },
};

test.each(Object.keys(onMixer))("%s leaves no click", async (name) => {
  expect(await clickOf(onMixer[name])).toBeLessThan(CLICK_LIMIT);
});

test("the measure does catch a cut", async () => {
  const arrange = ({ mixer, tone }) => {
    const voice = mixer.play(tone);
    return () => voice.stop({ fade: 0 });
  };
  expect(await clickOf(arrange)).toBeGreaterThan(0.1);
});
