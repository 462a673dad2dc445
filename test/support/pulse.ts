import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { DEADLINE_SECONDS, until } from "./deadline.ts";

/** What to pass to `available()` before calling `startPulse`. */
export const PULSE_PROGRAMS = ["pulseaudio", "pactl", "parec"];

const WAV_ORDER = {
  1: "mono",
  2: "front-left,front-right",
  4: "front-left,front-right,rear-left,rear-right",
  6: "front-left,front-right,front-center,lfe,rear-left,rear-right",
  8: "front-left,front-right,front-center,lfe,rear-left,rear-right,side-left,side-right",
};

const layout = ({ rate, channels }) => `rate=${rate} channels=${channels} channel_map=${WAV_ORDER[channels]}`;

async function end(child, signal) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, "exit");
}

/**
 * Starts a private PulseAudio whose devices are null sinks. The first sink is the default, and what is played into the
 * sink "micfeed" comes out of the default source, "mic". A process reaches the server with `env`.
 */
export async function startPulse(sinks: { name: string; rate?: number; channels?: number }[] = [{ name: "out" }]) {
  const folder = mkdtempSync(join(tmpdir(), "tutti-pulse-"));
  const variables = { HOME: folder, XDG_RUNTIME_DIR: folder, PULSE_SERVER: `unix:${folder}/sock` };
  const env = { ...process.env, ...variables };
  writeFileSync(join(folder, ".asoundrc"), "pcm.!default { type pulse }\nctl.!default { type pulse }\n");
  const formats = new Map(
    [...sinks, { name: "micfeed", channels: 1 }].map((sink) => [sink.name, { rate: 48000, channels: 2, ...sink }]),
  );
  const recorders = new Set();
  let server = null;

  const pactl = async (...args: string[]) => (await promisify(execFile)("pactl", args, { env })).stdout;

  async function start() {
    const modules = [
      ...[...formats.values()].map(
        (sink) => `module-null-sink sink_name=${sink.name} ${layout(sink)} format=float32le norewinds=1`,
      ),
      "module-remap-source master=micfeed.monitor source_name=mic",
      `module-native-protocol-unix socket=${folder}/sock auth-anonymous=1`,
    ];
    // It stands in for hardware, so it keeps its usual high priority, or the threads under test would starve it.
    const flags = "-n --daemonize=no --exit-idle-time=-1 --use-pid-file=no --disable-shm=yes --realtime=no";
    server = spawn("pulseaudio", [...flags.split(" "), ...modules.flatMap((module) => ["-L", module])], {
      env,
      stdio: "ignore",
    });
    for (let tries = 0; ; tries++) {
      try {
        await pactl("set-default-sink", sinks[0].name);
        await pactl("set-default-source", "mic");
        return;
      } catch (error) {
        if (tries > 400 || server.exitCode !== null) throw error;
        await sleep(50);
      }
    }
  }

  /** Records a sink at its own rate, with its channels in WAV order. Resolves once frames are arriving. */
  async function record(name = sinks[0].name, { latencyMs = 20, onChunk = (_interleaved: Float32Array) => {} } = {}) {
    const { rate, channels } = formats.get(name);
    const format = [`--rate=${rate}`, `--channels=${channels}`, `--channel-map=${WAV_ORDER[channels]}`];
    const args = ["-d", `${name}.monitor`, "--format=float32le", ...format, `--latency-msec=${latencyMs}`];
    const parec = spawn("parec", args, { env, stdio: ["ignore", "pipe", "ignore"] });
    recorders.add(parec);
    const chunks = [];
    let rest = Buffer.alloc(0);
    let frames = 0;
    parec.stdout.on("data", (data) => {
      const bytes = Buffer.concat([rest, data]);
      const whole = bytes.length - (bytes.length % (4 * channels));
      const chunk = new Float32Array(Uint8Array.from(bytes.subarray(0, whole)).buffer);
      rest = bytes.subarray(whole);
      chunks.push(chunk);
      frames += chunk.length / channels;
      onChunk(chunk);
    });
    const untilRecorded = (done, seconds = 0) =>
      until(() => {
        if (done()) return true;
        if (parec.stdout.closed) throw new Error(`The recording of "${name}" ended after ${frames} frames`);
        return false;
      }, DEADLINE_SECONDS + seconds);
    const recording = {
      rate,
      get frames() {
        return frames;
      },
      /** Waits until this many more seconds have been recorded. */
      async wait(seconds: number) {
        const goal = frames + seconds * rate;
        await untilRecorded(() => frames >= goal, seconds);
      },
      /** Waits for a new sample above `level`. */
      async sound(level = 0.01) {
        let next = chunks.length;
        await untilRecorded(() => {
          while (next < chunks.length) if (chunks[next++].some((x) => Math.abs(x) > level)) return true;
          return false;
        });
      },
      /** Everything so far, one array a channel. */
      channels() {
        const planes = Array.from({ length: channels }, () => new Float32Array(frames));
        let at = 0;
        for (const chunk of chunks) {
          for (let i = 0; i < chunk.length; i++) planes[i % channels][at + Math.floor(i / channels)] = chunk[i];
          at += chunk.length / channels;
        }
        return planes;
      },
      async stop() {
        await end(parec, "SIGKILL");
        return recording.channels();
      },
    };
    await untilRecorded(() => frames > 0);
    return recording;
  }

  /** Ends the server as a crash would. `start` brings it back at the same address. */
  const kill = () => end(server, "SIGKILL");

  async function stop() {
    await Promise.all([...recorders].map((parec) => end(parec, "SIGKILL")));
    await kill();
    rmSync(folder, { recursive: true, force: true });
  }

  await start().catch(async (error) => {
    await stop();
    throw error;
  });
  return { env, variables, pactl, record, start, kill, stop };
}
