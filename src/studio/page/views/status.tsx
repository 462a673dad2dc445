import type { JSX } from "preact";
import type { Session } from "../session.ts";
import { Figure, formatBytes, formatDb, formatLoad } from "../widgets.tsx";

/** A mixer's figures, in one line. */
export function Status({ session }: { session: Session }): JSX.Element | null {
  const tick = session.tick.value;
  if (!tick) return null;
  const { stats, state, time } = tick;
  return (
    <dl class="figures status">
      <Figure name="State" isBad={state !== "running"}>
        {state}
      </Figure>
      <Figure name="Time">{time.toFixed(1)} s</Figure>
      <Figure name="Real">{stats.voices}</Figure>
      <Figure name="Virtual">{stats.virtualVoices}</Figure>
      <Figure name="Load" isBad={stats.load > 0.8}>
        {formatLoad(stats.load)}
      </Figure>
      <Figure name="Underruns" isBad={stats.underruns > 0}>
        {stats.underruns}
      </Figure>
      <Figure name="Limiter" isBad={stats.limiterReductionDb > 3}>
        {formatDb(-stats.limiterReductionDb)} dB
      </Figure>
      <Figure name="Latency">{Math.round(1000 * stats.latency)} ms</Figure>
      <Figure name="Memory">{formatBytes(stats.memory)}</Figure>
    </dl>
  );
}
