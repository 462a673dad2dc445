import { messageOf, packError, QueueBankWriter } from "../../../platform/addon.ts";
import { DecoderPool } from "../../codec/decoder.ts";
import type { Order, ThreadSetup } from "../messages.ts";
import type { Environment, Facilities } from "./environment.ts";
import { Listening } from "./listening.ts";
import { Profile } from "./profile.ts";
import { Uplink } from "./uplink.ts";
import { warmUp } from "./warm-up.ts";

/** Levels and figures go to the game thread this often, in milliseconds. */
const REPORT_INTERVAL = 40;

/** All that happens on a voip thread. Its clocks are the microphones, the sockets and the mixer, and never the game. */
class VoipThread {
  readonly #facilities: Facilities;
  readonly #listening: Listening;
  readonly #uplinks = new Map<number, Uplink>();
  #loads = 0;

  constructor(environment: Environment, setup: ThreadSetup, decoders: DecoderPool) {
    const writer = new QueueBankWriter(setup.bank, environment.openPipe);
    const whileLoading = (loading: Promise<void>): Promise<void> => this.#whileLoading(loading);
    this.#facilities = { ...environment, profile: new Profile(setup.trace), whileLoading };
    this.#listening = new Listening(writer, decoders, setup, environment.tell);
    writer.onRender((frames, monitor) => this.#followMixer(frames, monitor, setup.mixerRate, writer));
    setInterval(() => this.#tick(), REPORT_INTERVAL);
  }

  async obey(order: Exclude<Order, { type: "start" }>): Promise<void> {
    if (!("seat" in order)) return this.#listening.obey(order);
    if (order.type !== "join") return this.#uplinks.get(order.seat)?.obey(order);
    const uplink = new Uplink(this.#facilities, this.#listening, order.seat, order);
    this.#uplinks.set(order.seat, uplink);
    await uplink.joined;
    this.#report();
  }

  #followMixer(frames: number, monitor: Float32Array, mixerRate: number, writer: QueueBankWriter): void {
    const { profile } = this.#facilities;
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
    if (this.#loads > 0) this.#facilities.profile.forgive();
    this.#facilities.profile.tick(REPORT_INTERVAL);
    for (const [seat, uplink] of this.#uplinks) {
      if (uplink.isClosed) this.#uplinks.delete(seat);
      else uplink.sending.tick();
    }
    this.#report();
  }

  #report(): void {
    const { stageSeconds, stalls } = this.#facilities.profile;
    const { talkers, stats } = this.#listening.report();
    const seats = [...this.#uplinks.values()].map((uplink) => uplink.report());
    this.#facilities.tell({
      type: "report",
      sentAt: Date.now(),
      talkers,
      seats,
      stats: { ...stats, stageSeconds, stalls },
    });
  }

  async #whileLoading(loading: Promise<void>): Promise<void> {
    this.#loads++;
    try {
      await loading;
    } finally {
      this.#loads--;
      this.#facilities.profile.forgive();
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
