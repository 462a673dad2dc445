import { Counter, collectDefaultMetrics, Gauge, Registry } from "prom-client";
import type { ClusterStats, RelayStats } from "../stats.ts";

/** A number, or one for each value of the metric's label. No label ever holds a user's text. */
type Reading = number | Record<string, number>;

type Row = [name: string, help: string, read: (stats: RelayStats) => Reading, label?: string];

const mapValues = <T>(record: Record<string, T>, read: (value: T) => number): Record<string, number> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, read(value)]));

const ROWS: Row[] = [
  ["players", "Players that the game has named and not removed", (s) => s.players],
  ["connected", "Clients with a session", (s) => s.connected],
  ["speaking", "Players who are speaking", (s) => s.speaking],
  ["rooms", "Rooms with somebody in them", (s) => s.rooms],
  ["bundle_seconds", "The longest that a frame now waits for its bundle", (s) => s.bundleSeconds],
  ["talker_share", "The share of their talkers that listeners get, below 1 in an overload", (s) => s.talkerShare],
  ["heap_bytes", "The relay thread's JavaScript heap in use", (s) => s.heapBytes],
  ["frames_relayed_total", "Frames that went to at least one listener", (s) => s.framesRelayed],
  ["frames_unheard_total", "Frames that went to nobody", (s) => s.framesUnheard],
  ["deliveries_total", "The recipients of all relayed frames", (s) => s.deliveries],
  ["displacements_total", "Talkers who gave way to a more audible one", (s) => s.displacements],
  ["stale_frames_total", "Frames not sent because the listener was behind", (s) => s.staleFrames],
  ["packets_total", "Packets received and sent", (s) => ({ in: s.packetsIn, out: s.packetsOut }), "direction"],
  ["bytes_total", "Bytes received and sent", (s) => ({ in: s.bytesIn, out: s.bytesOut }), "direction"],
  ["dropped_packets_total", "Packets dropped on arrival", (s) => ({ ...s.dropped }), "reason"],
  ["sessions_total", "Sessions opened", (s) => s.sessionsOpened],
  ["refusals_total", "Clients refused", (s) => s.refusals],
  ["control_resends_total", "Control messages sent again", (s) => s.controlResends],
  ["busy_seconds_total", "Time that the relay's thread spent working", (s) => s.busySeconds],
  ["stage_seconds_total", "Time spent in each stage", (s) => s.stageSeconds, "stage"],
  ["stalls_total", "Times that a thread ran over 50 ms late", (s) => mapValues(s.threads, (t) => t.stalls), "thread"],
];

type ClusterRow = [name: string, help: string, read: (stats: ClusterStats) => Reading, label?: string];

const CLUSTER_ROWS: ClusterRow[] = [
  ["connected", "1 while the relay has a NATS server", (c) => Number(c.connected)],
  ["peers", "Other relays that it hears", (c) => c.peers],
  ["guests", "Players at other relays", (c) => c.guests],
  ["subscriptions", "Cells, channels and rooms that it follows", (c) => c.subscriptions],
  ["frames_total", "Frames received and published", (c) => ({ in: c.framesIn, out: c.framesOut }), "direction"],
  ["bytes_total", "Bytes received and published", (c) => ({ in: c.bytesIn, out: c.bytesOut }), "direction"],
  ["dropped_total", "Messages dropped on arrival", (c) => ({ junk: c.junk, stray: c.strayFrames }), "reason"],
  ["reconnects_total", "Times that it has got a NATS server back", (c) => c.reconnects],
  ["catch_ups_total", "Times that it has fetched what it had missed", (c) => c.catchUps],
];

for (const [name, help, read, label] of CLUSTER_ROWS) {
  ROWS.push([`cluster_${name}`, help, ({ cluster }) => (cluster ? read(cluster) : {}), label]);
}

/** Shows a relay's counters, and the process's own, in Prometheus's text format. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #metrics = ROWS.map(([name, help, , label]) => {
    const settings = {
      name: `tutti_relay_${name}`,
      help,
      labelNames: label ? [label] : [],
      registers: [this.#registry],
    };
    return name.endsWith("_total") ? new Counter(settings) : new Gauge(settings);
  });

  constructor() {
    collectDefaultMetrics({ register: this.#registry });
  }

  get contentType(): string {
    return this.#registry.contentType;
  }

  render(stats: RelayStats): Promise<string> {
    for (const [index, [, , read, label = ""]] of ROWS.entries()) {
      // The relay keeps the totals, and a counter cannot be set.
      const metric = this.#metrics[index];
      const reading = read(stats);
      metric.reset();
      if (typeof reading === "number") metric.inc(reading);
      else for (const [value, count] of Object.entries(reading)) metric.inc({ [label]: value }, count);
    }
    return this.#registry.metrics();
  }
}
