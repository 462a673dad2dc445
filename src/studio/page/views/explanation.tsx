import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Explanation } from "../../../control/inspection/causes.ts";
import type { Session } from "../session.ts";
import { Empty, formatDb, Panel, usePolling } from "../widgets.tsx";

/** A cause of so many decibels fills its bar. */
const FULL_BAR = 40;

/** Why the selected voice is as loud as it is. */
export function ExplanationPanel({ session }: { session: Session }): JSX.Element {
  const voice = session.selected.value;
  const [found, setFound] = useState<{ id: number; explanation: Explanation | undefined; hasEnded: boolean }>();
  const ask = async (): Promise<void> => {
    if (!voice) return;
    const explanation = await session.call("explain", voice.id);
    setFound((last) => ({
      id: voice.id,
      explanation: explanation ?? (last?.id === voice.id ? last.explanation : undefined),
      hasEnded: !explanation,
    }));
  };
  usePolling(ask, 300, [session, voice?.id]);
  const { explanation, hasEnded } = (found?.id === voice?.id && found) || {};
  if (!voice) {
    return (
      <Panel title="Why" kind="grows">
        <Empty>Choose a voice, to see all that lies between its sound and the output.</Empty>
      </Panel>
    );
  }
  const verdict = hasEnded
    ? "It has ended"
    : !explanation
      ? ""
      : explanation.audible
        ? `Heard at ${formatDb(explanation.levelDb)} dB`
        : "Not heard";
  return (
    <Panel
      title="Why"
      kind="grows"
      tools={
        <button
          type="button"
          class="quiet"
          aria-label="Choose no voice"
          onClick={() => (session.selected.value = undefined)}
        >
          ✕
        </button>
      }
    >
      <h3 class="subject">{voice.name}</h3>
      <p class={explanation?.audible && !hasEnded ? "verdict" : "verdict bad"}>{verdict}</p>
      <ol class={hasEnded ? "causes muted" : "causes"}>
        {explanation?.causes.map(({ code, gainDb, message }) => {
          const decibels = gainDb ?? -Infinity;
          return (
            <li class={decibels === -Infinity ? "silent" : decibels > 0 ? "adds" : ""}>
              <span class="chip">{code}</span>
              <span class="number">
                {decibels > 0 && "+"}
                {formatDb(decibels)} dB
              </span>
              <p>{message}</p>
              <i style={{ width: `${Math.min(100, (100 * Math.abs(decibels)) / FULL_BAR)}%` }} />
            </li>
          );
        })}
      </ol>
      {explanation?.causes.length === 0 && <Empty>Nothing changes its level.</Empty>}
    </Panel>
  );
}
