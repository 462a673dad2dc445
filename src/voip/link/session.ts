import { type ByteReader, ByteWriter } from "../wire/bytes.ts";
import {
  type Close,
  FRAME,
  MAX_SEGMENT_HEADER_BYTES,
  type Payload,
  PING,
  PONG,
  readPayload,
  SEGMENT_WINDOW,
  type Segment,
  writeAck,
  writeClose,
  writeEcho,
  writeSegment,
} from "../wire/chunks.ts";
import { counterOf, MAX_PAYLOAD_BYTES } from "../wire/packets.ts";
import type { TrafficCounters } from "./connection-types.ts";
import { ControlReader, ControlWriter } from "./control-stream.ts";
import type { PacketCipher } from "./keys.ts";
import { Pings, tickTime } from "./timing.ts";
import type { PacketSocket } from "./transport.ts";

/** In packets: about 20 s of speech. */
export const REPLAY_WINDOW = 1024;

/** Remembers which of the latest counters have been seen. Any older one counts as seen. */
export class ReplayWindow {
  /** A ring of bits. */
  readonly #seen = new Int32Array(REPLAY_WINDOW / 32);
  highest = -1;

  isFresh(counter: number): boolean {
    if (counter > this.highest) return true;
    if (counter <= this.highest - REPLAY_WINDOW) return false;
    const bit = counter % REPLAY_WINDOW;
    return (this.#seen[bit >> 5] & (1 << (bit & 31))) === 0;
  }

  /** Only for an authentic packet, or a forged counter could move the window. Returns whether it was fresh. */
  accept(counter: number): boolean {
    if (!this.isFresh(counter)) return false;
    for (let skipped = Math.max(this.highest + 1, counter - REPLAY_WINDOW); skipped < counter; skipped++) {
      const bit = skipped % REPLAY_WINDOW;
      this.#seen[bit >> 5] &= ~(1 << (bit & 31));
    }
    this.highest = Math.max(this.highest, counter);
    const bit = counter % REPLAY_WINDOW;
    this.#seen[bit >> 5] |= 1 << (bit & 31);
    return true;
  }
}

/** The most that an ack, a ping or a pong takes. */
const SMALL_CHUNK_BYTES = 13;

/** Nothing acks a close, so it is repeated against loss. */
const CLOSE_REPEATS = 3;

export interface SessionSettings<Frame> {
  readFrame(reader: ByteReader): Frame;
  /** In UTF-16 code units: of one control message each way, and of those that could not be sent yet. */
  maxLengthIn: number;
  maxLengthOut: number;
  maxWaiting: number;
  /** Milliseconds between the pings that ride on other packets. */
  pingInterval: number;
  /** Milliseconds to wait for an ack, beyond two round trips. */
  ackMargin: number;
}

/** One end of a session, as far as the relay's and the client's are alike: bundles, sealing and the control stream. */
export abstract class SecureSession<Frame, Counters extends TrafficCounters> {
  /** The path that packets leave by. */
  protected socket: PacketSocket;
  protected settings: SessionSettings<Frame>;
  protected readonly counters: Counters;
  protected ended = false;
  /** Set where ending at once would call back into the caller. The next tick acts on it. */
  protected failure: Close | undefined;
  /** By the ticker. */
  protected heardAt = tickTime();
  protected sentAt = tickTime();
  protected readonly pings = new Pings();
  protected readonly cipher: PacketCipher;
  readonly #bundle = new ByteWriter(MAX_PAYLOAD_BYTES);
  readonly #seen = new ReplayWindow();
  readonly #writer = new ControlWriter();
  readonly #reader: ControlReader;
  #counter = 0;
  #waitedATick = false;
  /** Whether the control stream may have anything to send or ack. A tick that finds nothing reads no other object. */
  #isControlBusy = false;

  constructor(socket: PacketSocket, cipher: PacketCipher, settings: SessionSettings<Frame>, counters: Counters) {
    this.socket = socket;
    this.cipher = cipher;
    this.settings = settings;
    this.counters = counters;
    this.#reader = new ControlReader(settings.maxLengthIn);
  }

  protected abstract onFrame(frame: Frame): void;
  protected abstract onControl(message: unknown): void;
  protected abstract onDropped(why: "forged" | "replayed" | "malformed"): void;
  /** The other end said goodbye, or this one failed. */
  protected abstract onEnd(close: Close, fromOtherEnd: boolean): void;

  /** In seconds, smoothed. 0 until it is measured. */
  get roundTrip(): number {
    return this.pings.roundTrip / 1000;
  }

  /** Whether the other end may lack a control message that was sent. */
  get awaitsAck(): boolean {
    return this.#writer.awaitsAck || this.#writer.waiting !== "";
  }

  /** Takes a packet that `looksSealed`. */
  receive(packet: Uint8Array): void {
    if (this.#seen.isFresh(counterOf(packet))) this.cipher.open(packet, this.#opened);
    else this.onDropped("replayed");
  }

  /** Sends a JSON value, reliably and in order. It leaves with the next bundle, or by itself within 30 ms. */
  sendControl(message: unknown): void {
    if (this.ended || this.failure) return;
    this.#isControlBusy = true;
    const json = JSON.stringify(message);
    const { maxLengthOut, maxWaiting } = this.settings;
    if (json.length <= maxLengthOut && this.#writer.waiting.length + json.length <= maxWaiting)
      this.#writer.waiting += `${json}\n`;
    else this.failure = { reason: "overflow" };
  }

  /** Sends the bundle now, with any control messages that wait. It costs nothing when there is neither. */
  flush(): void {
    if (this.ended) return;
    while (this.#writer.hasNew) this.#bundleSegment(this.#writer.takeNew(tickTime()));
    if (this.#bundle.length > 0) this.#sendBundle();
  }

  /** Sends the close, if any, and then nothing more. `done` comes when all has been handed to the socket. */
  end(close: Close | undefined, done: () => void): void {
    if (close && !this.ended) {
      this.flush();
      const payload = writeClose(close);
      for (let sent = 0; sent < CLOSE_REPEATS; sent++) this.cipher.seal(this.#counter++, payload, this.#transmit);
    }
    this.ended = true;
    this.cipher.settle(done);
  }

  tick(): void {
    if (this.ended) return;
    if (this.failure) {
      this.onEnd(this.failure, false);
      return;
    }
    if (!this.#isControlBusy) return;
    this.#isControlBusy = this.awaitsAck || this.#reader.unacked > 0;
    const resent = this.#writer.awaitsAck && this.#resendOverdue();
    // Control messages and acks ride on a bundle that has been begun, or wait one tick for one.
    if (!resent && (this.#bundle.length > 0 || (!this.#writer.hasNew && this.#reader.unacked === 0))) return;
    if (resent || this.#waitedATick) {
      this.flush();
      if (this.#reader.unacked > 0) this.sendAck();
    } else this.#waitedATick = true;
  }

  /** Gives the bundle, with room for a frame of that many bytes. */
  protected beginFrame(bytes: number): ByteWriter {
    this.#makeRoom(1 + bytes);
    this.#bundle.byte(FRAME);
    return this.#bundle;
  }

  protected sendPing(): void {
    this.#sendEcho(PING, this.pings.begin());
  }

  protected sendAck(): void {
    this.#makeRoom(SMALL_CHUNK_BYTES);
    writeAck(this.#bundle, this.#reader.takeAck());
    this.flush();
  }

  /** Takes an authentic and fresh packet. Its control messages come before its frames, since they may introduce the talker. */
  protected take({ ack, ping, pong, segments, frames, close }: Payload<Frame>, _isNewest: boolean): void {
    this.heardAt = tickTime();
    if (pong !== undefined) this.pings.answer(pong);
    if (ack) this.#writer.acknowledge(ack);
    for (const segment of segments) this.#takeSegment(segment);
    for (const frame of frames) if (!this.ended) this.onFrame(frame);
    if (this.ended) return;
    if (close) this.onEnd(close, true);
    else if (ping !== undefined) this.#sendEcho(PONG, ping);
    else if (this.#reader.unacked >= SEGMENT_WINDOW / 2) this.sendAck();
    else if (ack && this.#writer.hasNew) this.flush();
  }

  readonly #opened = (bytes: Uint8Array | undefined, counter: number): void => {
    if (this.ended) return;
    if (!bytes) this.onDropped("forged");
    else if (!this.#seen.accept(counter)) this.onDropped("replayed");
    else {
      const payload = readPayload(bytes, this.settings.readFrame);
      if (payload) this.take(payload, counter === this.#seen.highest);
      else this.onDropped("malformed");
    }
  };

  #sendEcho(kind: typeof PING | typeof PONG, id: number): void {
    this.#makeRoom(SMALL_CHUNK_BYTES);
    writeEcho(this.#bundle, kind, id);
    this.flush();
  }

  #takeSegment(segment: Segment): void {
    if (this.ended || this.failure) return;
    this.#isControlBusy = true;
    const messages = this.#reader.add(segment);
    if (!messages) this.failure = { reason: "overflow" };
    else for (const message of messages) if (!this.ended) this.onControl(message);
  }

  /** Returns whether it put any segment in the bundle. */
  #resendOverdue(): boolean {
    // Sending again into a queue that is not moving would only lengthen it.
    if (this.socket.backlog) return false;
    const overdue = this.#writer.takeOverdue(tickTime(), 2 * this.pings.roundTrip + this.settings.ackMargin);
    for (const segment of overdue) this.#bundleSegment(segment);
    this.counters.controlResends += overdue.length;
    return overdue.length > 0;
  }

  #bundleSegment(segment: Segment): void {
    this.#makeRoom(MAX_SEGMENT_HEADER_BYTES + segment.bytes.length);
    writeSegment(this.#bundle, segment);
  }

  #makeRoom(bytes: number): void {
    if (this.#bundle.length + bytes > MAX_PAYLOAD_BYTES) this.#sendBundle();
  }

  #sendBundle(): void {
    const bundle = this.#bundle;
    this.sentAt = tickTime();
    if (bundle.length + 2 * SMALL_CHUNK_BYTES <= MAX_PAYLOAD_BYTES) {
      if (this.#reader.unacked > 0) writeAck(bundle, this.#reader.takeAck());
      if (this.sentAt - this.pings.lastSentAt >= this.settings.pingInterval)
        writeEcho(bundle, PING, this.pings.begin());
    }
    const payload = bundle.written();
    bundle.length = 0;
    this.#waitedATick = false;
    this.cipher.seal(this.#counter++, payload, this.#transmit);
  }

  readonly #transmit = (packet: Uint8Array): void => {
    this.counters.packetsOut++;
    this.counters.bytesOut += packet.length;
    try {
      this.socket.send(packet);
    } catch {
      this.failure ??= { reason: "lost" };
    }
  };
}
