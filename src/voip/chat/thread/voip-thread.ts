import { BLOCK_FRAMES, messageOf, type QueueGroupHandle, QueueGroupWriter } from "../../../platform/addon.ts";
import { VoiceDecoder } from "../../codec/decoder.ts";
import { VoiceEncoder } from "../../codec/encoder.ts";
import { type OpusLibrary, VOIP_RATE } from "../../codec/library.ts";
import type { ConnectionOptions } from "../../link/connection-types.ts";
import { JitterBuffer } from "../../receive/jitter-buffer.ts";
import type { SpeakSettings } from "../../send/options.ts";
import type { ChatNews, ThreadSetup } from "../messages.ts";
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
async function warmUp(opus: OpusLibrary): Promise<void> {
  const decoder = VoiceDecoder.create(opus);
  const encoder = await VoiceEncoder.create(opus);
  const frames = VOIP_RATE / 50;
  const buzz = Float32Array.from({ length: frames }, (_, i) => 0.2 * ((i % PERIOD) / PERIOD - 0.5));
  const output = new Float32Array(frames);
  let seconds = 0;
  const buffer = new JitterBuffer(
    () => decoder,
    () => seconds,
  );
  for (let sequence = 0; sequence < PACKETS || buffer.active; sequence++) {
    const packet = { sequence, position: sequence * frames, first: sequence === 0, last: false, tag: undefined };
    const coded = sequence < PACKETS && encoder.encode(buzz);
    if (coded && !LOST.includes(sequence)) buffer.push({ ...packet, opus: coded });
    if (sequence < BURST) continue;
    await decoder;
    buffer.read(output);
    seconds += frames / VOIP_RATE;
  }
  buffer.close();
  encoder.free();
}

/** Levels and figures go to the game thread this often, in milliseconds. */
const REPORT_INTERVAL = 40;
/**
 * A game that wakes from a stall works off its backlog, and on a machine with few cores that keeps this thread and the
 * network's waiting. So once it has stood still for `after` milliseconds, and for `lasts` more when it has woken,
 * speech is held back by so many more `frames` at each of the two buffers.
 */
const WAKING = { after: 500, lasts: 1000, frames: 0.04 * VOIP_RATE };

/** All that happens on a voip thread. Its clocks are the microphones, the sockets and the mixer, and never the game. */
export class VoipThread {
  readonly #context: ThreadContext;
  readonly #listening: Listening;
  readonly #uplinks = new Set<Uplink>();
  #loads = 0;
  /** When the report left that the game has yet to answer, and when the game was last found to be stalled. */
  #askedAt: number | undefined;
  #stalledAt = Number.NEGATIVE_INFINITY;

  constructor(environment: Environment, opus: OpusLibrary, group: QueueGroupHandle, setup: ThreadSetup) {
    const { channel, openPipe } = environment;
    const writer = new QueueGroupWriter(group, openPipe);
    const game = channel.remote<ChatNews>("chat");
    const whileLoading = (loading: Promise<void>): Promise<void> => this.#whileLoading(loading);
    this.#context = { ...environment, opus, game, profile: new Profile(setup.trace), whileLoading };
    this.#listening = new Listening(this.#context, writer, setup);
    channel.serve("listening", this.#listening);
    channel.onError = (thrown) => game.warn("processing-failed", messageOf(thrown));
    writer.onRender((frames, monitor) => this.#followMixer(frames, monitor, setup.mixerRate, writer));
    setInterval(() => this.#tick(), REPORT_INTERVAL);
  }

  /** Connects a local player, whom the game knows by `key`. */
  async join(key: number, connection: ConnectionOptions, settings: SpeakSettings): Promise<void> {
    const encoder = await VoiceEncoder.create(this.#context.opus);
    const uplink = new Uplink(this.#context, this.#listening, { key, connection, settings, encoder });
    this.#uplinks.add(uplink);
    await uplink.joined;
    this.#report();
  }

  #followMixer(frames: number, monitor: Float32Array, mixerRate: number, writer: QueueGroupWriter): void {
    const { profile } = this.#context;
    let start = performance.now();
    profile.noteRender();
    this.#listening.play(frames, (writer.blockFrame + BLOCK_FRAMES) / mixerRate);
    // The mixer is waiting for this, and the echo cancellers are not.
    writer.flush();
    this.#listening.sendMouths();
    profile.endStage("playout", start);
    start = performance.now();
    for (const { sending } of this.#uplinks) sending.reference(monitor, mixerRate);
    profile.endStage("reference", start);
  }

  #tick(): void {
    if (this.#loads > 0) this.#context.profile.forgive();
    this.#context.profile.tick(REPORT_INTERVAL);
    const now = performance.now();
    if (now - (this.#askedAt ?? now) > WAKING.after) this.#stalledAt = now;
    this.#listening.margin = now - this.#stalledAt < WAKING.lasts ? WAKING.frames : 0;
    this.#report();
  }

  #report(): void {
    const { game, profile } = this.#context;
    const { lead, starvations } = this.#listening;
    for (const uplink of this.#uplinks) {
      if (uplink.isClosed) this.#uplinks.delete(uplink);
      else uplink.report();
    }
    const stats = { lead: lead.frames / VOIP_RATE, starvations, stalls: profile.stalls };
    const report = [Date.now(), stats, this.#listening.report()] as const;
    if (this.#askedAt !== undefined) game.report(...report);
    else {
      const answered = (): void => {
        this.#askedAt = undefined;
      };
      this.#askedAt = performance.now();
      game.ask.report(...report).then(answered, answered);
    }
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

/** Served as "loader". The game waits for its answer before it calls the thread. */
export interface Loader {
  start(group: QueueGroupHandle, setup: ThreadSetup): Promise<void>;
}

export function serveChat(environment: Environment): void {
  environment.channel.serve<Loader>("loader", {
    async start(group, setup) {
      const opus = await environment.loadOpus();
      await warmUp(opus);
      environment.channel.serve("thread", new VoipThread(environment, opus, group, setup));
    },
  });
}
