import { messageOf, packError, QueueGroupWriter } from "../../../platform/addon.ts";
import { DecoderPool, type DecoderSource } from "../../codec/decoder.ts";
import { VoiceEncoder } from "../../codec/encoder.ts";
import { type OpusLibrary, VOIP_RATE } from "../../codec/library.ts";
import { JitterBuffer } from "../../receive/jitter-buffer.ts";
import type { Order, ThreadSetup } from "../messages.ts";
import { type Environment, Profile, type ThreadContext } from "./environment.ts";
import { Listening } from "./listening.ts";
import { Uplink } from "./uplink.ts";

const PACKETS = 24;
/** One is rebuilt from the next, and one concealed. */
const LOST = [18, 19];
/** So many come at once at the start, and have to be caught up by stretching. */
const BURST = 5;
/** Of a buzz that Opus takes for a voice, in frames. */
const PERIOD = 320;

/**
 * Codes half a second of sound and throws it away. WebAssembly is compiled as it is first used, which would hold the
 * thread up for longer than the lead lasts, in the middle of somebody's first word.
 */
async function warmUp(opus: OpusLibrary, decoders: DecoderSource): Promise<void> {
  const encoder = await VoiceEncoder.create(opus);
  const frames = VOIP_RATE / 50;
  const buzz = Float32Array.from({ length: frames }, (_, i) => 0.2 * ((i % PERIOD) / PERIOD - 0.5));
  const output = new Float32Array(frames);
  let seconds = 0;
  const buffer = new JitterBuffer(decoders, () => seconds);
  for (let sequence = 0; sequence < PACKETS; sequence++) {
    const packet = { sequence, position: sequence * frames, first: sequence === 0, last: false, tag: undefined };
    const coded = encoder.encode(buzz);
    if (coded && !LOST.includes(sequence)) buffer.push({ ...packet, opus: coded });
    if (sequence < BURST) continue;
    buffer.read(output);
    seconds += frames / VOIP_RATE;
  }
  while (buffer.active) {
    buffer.read(output);
    seconds += frames / VOIP_RATE;
  }
  buffer.close();
  encoder.free();
}

/** Levels and figures go to the game thread this often, in milliseconds. */
const REPORT_INTERVAL = 40;

/** All that happens on a voip thread. Its clocks are the microphones, the sockets and the mixer, and never the game. */
class VoipThread {
  readonly #context: ThreadContext;
  readonly #listening: Listening;
  readonly #uplinks = new Map<number, Uplink>();
  #loads = 0;

  constructor(environment: Environment, setup: ThreadSetup, decoders: DecoderPool) {
    const writer = new QueueGroupWriter(setup.group, environment.openPipe);
    const whileLoading = (loading: Promise<void>): Promise<void> => this.#whileLoading(loading);
    this.#context = { ...environment, profile: new Profile(setup.trace), whileLoading };
    this.#listening = new Listening(writer, decoders, setup, environment.tell);
    writer.onRender((frames, monitor) => this.#followMixer(frames, monitor, setup.mixerRate, writer));
    setInterval(() => this.#tick(), REPORT_INTERVAL);
  }

  async obey(order: Exclude<Order, { type: "start" }>): Promise<void> {
    if (!("player" in order)) return this.#listening.obey(order);
    if (order.type !== "join") return this.#uplinks.get(order.player)?.obey(order);
    const uplink = new Uplink(this.#context, this.#listening, order.player, order);
    this.#uplinks.set(order.player, uplink);
    await uplink.joined;
    this.#report();
  }

  #followMixer(frames: number, monitor: Float32Array, mixerRate: number, writer: QueueGroupWriter): void {
    const { profile } = this.#context;
    let start = performance.now();
    profile.noteRender();
    this.#listening.play(frames);
    // The mixer is waiting for this, and the echo cancellers are not.
    writer.flush();
    profile.endStage("playout", start);
    start = performance.now();
    for (const { sending } of this.#uplinks.values()) sending.reference(monitor, mixerRate);
    profile.endStage("reference", start);
  }

  #tick(): void {
    if (this.#loads > 0) this.#context.profile.forgive();
    this.#context.profile.tick(REPORT_INTERVAL);
    for (const [key, uplink] of this.#uplinks) {
      if (uplink.isClosed) this.#uplinks.delete(key);
      else uplink.sending.tick();
    }
    this.#report();
  }

  #report(): void {
    const { stageSeconds, stalls } = this.#context.profile;
    const { talkers, stats } = this.#listening.report();
    const players = [...this.#uplinks.values()].map((uplink) => uplink.report());
    this.#context.tell({
      type: "report",
      sentAt: Date.now(),
      talkers,
      players,
      stats: { ...stats, stageSeconds, stalls },
    });
  }

  async #whileLoading(loading: Promise<void>): Promise<void> {
    this.#loads++;
    try {
      await loading;
    } finally {
      this.#loads--;
      this.#context.profile.forgive();
      // After the mixer's news of that time has come in.
      setTimeout(() => this.#listening.lead.forget(), REPORT_INTERVAL);
    }
  }
}

async function startThread(environment: Environment, setup: ThreadSetup): Promise<VoipThread> {
  const decoders = await DecoderPool.create(environment.opus);
  await warmUp(environment.opus, decoders);
  return new VoipThread(environment, setup, decoders);
}

/** Returns the handler of the game thread's orders. The game waits for the answer to "start" before it sends others. */
export function serveChat(environment: Environment): (order: Order) => Promise<void> {
  const { tell } = environment;
  let thread: VoipThread | undefined;
  return async (order) => {
    const { reply } = order;
    try {
      if (order.type === "start") thread = await startThread(environment, order.setup);
      else await thread?.obey(order);
      if (reply !== undefined) tell({ type: "reply", reply });
    } catch (thrown) {
      if (reply !== undefined) tell({ type: "reply", reply, error: packError(thrown, "voip-failed") });
      else tell({ type: "warning", warning: { code: "processing-failed", message: messageOf(thrown) } });
    }
  };
}
