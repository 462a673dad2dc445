// The last minute.
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import UPlot from "uplot";
import { toDb } from "../../../dsp/levels.ts";
import type { Happening } from "../../messages.ts";
import { HISTORY_SECONDS, type History, type Session } from "../session.ts";
import {
  COLOURS,
  Empty,
  Figure,
  formatLoad,
  formatNumber,
  type Painter,
  Panel,
  Picture,
  usePolling,
  useSize,
} from "../widgets.tsx";
import { download, traceOf, wavOf } from "./exports.ts";

/** In pixels: the room for the plots' axes, and for the lanes' names. */
const GUTTER = 76;
const LANES = [
  { kind: "play", title: "Plays", colour: COLOURS.accent },
  { kind: "stolen", title: "Steals", colour: COLOURS.amber },
  { kind: "refused", title: "Refusals", colour: COLOURS.red },
  { kind: "parameter", title: "Parameters", colour: COLOURS.blue },
  { kind: "music", title: "Music", colour: COLOURS.violet },
  { kind: "underrun", title: "Underruns", colour: COLOURS.red },
] as const;
const SERIES_COLOURS = [COLOURS.accent, COLOURS.amber, COLOURS.blue, COLOURS.violet, COLOURS.red];
const MOST_LISTED = 100;

type Series = Record<string, readonly (number | null)[]>;

interface PlotProps {
  readonly title: string;
  readonly times: readonly number[];
  readonly series: Series;
  readonly end: number;
  /** The least that its axis spans. */
  readonly span: readonly [number, number];
  readonly hasTimes?: boolean;
}

function Plot({ title, times, series, end, span: [low, high], hasTimes = false }: PlotProps): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const [plot, setPlot] = useState<UPlot>();
  const { width, height } = useSize(frame);
  const names = Object.keys(series);
  useEffect(() => {
    const axis = {
      stroke: COLOURS.faint,
      font: "11px system-ui",
      grid: { stroke: COLOURS.line, width: 1 },
      ticks: { show: false },
    };
    const options: UPlot.Options = {
      width,
      height,
      padding: [8, 0, hasTimes ? 0 : 8, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { time: false },
        y: { range: (_, min, max) => [Math.min(low, min ?? low), max > high ? 1.1 * max : high] },
      },
      axes: [
        {
          ...axis,
          size: hasTimes ? 24 : 0,
          values: (_, all) => all.map((time) => (hasTimes && time >= 0 ? `${time} s` : "")),
        },
        { ...axis, size: GUTTER, space: 24 },
      ],
      series: [
        {},
        ...names.map((_, i) => ({
          stroke: SERIES_COLOURS[i],
          width: 1.5,
          points: { show: false },
          ...(names.length === 1 && { fill: `${SERIES_COLOURS[0]}20`, fillTo: low }),
        })),
      ],
    };
    const made =
      width > 0 && frame.current ? new UPlot(options, [[], ...names.map(() => [])], frame.current) : undefined;
    setPlot(made);
    return () => made?.destroy();
  }, [width, height, names.join()]);
  useEffect(() => {
    if (plot?.series.length !== names.length + 1) return;
    plot.setData([times, ...Object.values(series)] as UPlot.AlignedData, false);
    plot.setScale("x", { min: end - HISTORY_SECONDS, max: end });
  });
  return (
    <div class="plot">
      <h3>
        {title}
        {names.map((name, i) => name !== title && <span style={{ color: SERIES_COLOURS[i] }}>{name}</span>)}
      </h3>
      <div ref={frame} role="img" aria-label={`${title} over the last minute`} />
    </div>
  );
}

function lanePainter(happenings: readonly Happening[], end: number): Painter {
  return (pen, width, height) => {
    const tall = height / LANES.length;
    for (const [lane, { kind, title, colour }] of LANES.entries()) {
      pen.fillStyle = "#ffffff08";
      pen.fillRect(GUTTER, lane * tall + 1, width, tall - 2);
      pen.fillStyle = COLOURS.faint;
      pen.fillText(title, 0, (lane + 0.5) * tall + 4);
      for (const { time, value } of happenings.filter((each) => each.kind === kind)) {
        const x = width - ((end - time) / HISTORY_SECONDS) * (width - GUTTER);
        pen.fillStyle = kind === "play" ? `${colour}70` : colour;
        pen.fillRect(x, lane * tall + 3, 1.5, tall - 6);
        if (kind === "music") pen.fillText(String(value), x + 5, (lane + 0.5) * tall + 4);
      }
    }
  };
}

/** The numbers that have changed most lately, each held from one change to the next, as shares of their own greatest. */
function parameterSeries({ ticks, happenings }: History, before: ReadonlyMap<string, number>): Series {
  const changes = happenings.filter(({ kind, value }) => kind === "parameter" && typeof value === "number");
  const names = [...new Set([...changes.map(({ name }) => name).reverse(), ...before.keys()])]
    .slice(0, SERIES_COLOURS.length)
    .sort();
  const held = names.map((name) => {
    const own = changes.filter((change) => change.name === name).reverse();
    let value = before.get(name) ?? null;
    const most = own.reduce((far, change) => Math.max(far, Math.abs(change.value as number)), Math.abs(value ?? 0));
    return ticks.map(({ time }) => {
      while (own.length > 0 && own[own.length - 1].time <= time) value = own.pop()?.value as number;
      return value && (100 * value) / most;
    });
  });
  return Object.fromEntries(names.map((name, i) => [name, held[i]]));
}

function textOf({ kind, value, cause }: Happening): string {
  if (cause) return cause.message;
  return kind === "play" ? "" : typeof value === "number" ? formatNumber(value) : String(value);
}

export function TimelineView({ session }: { session: Session }): JSX.Element {
  const copy = (): History => ({
    ...session.history,
    ticks: [...session.history.ticks],
    happenings: [...session.history.happenings],
    before: new Map(session.history.before),
  });
  const [history, setHistory] = useState(copy);
  // While it is paused: the seconds before its end that are looked at.
  const [back, setBack] = useState<number>();
  usePolling(async () => back === undefined && setHistory(copy()), 200, [session]);
  const { ticks, happenings, before } = history;
  const end = ticks.at(-1)?.time ?? 0;
  const now = end - (back ?? 0);
  const tick = ticks.findLast(({ time }) => time <= now) ?? ticks[0];
  const times = ticks.map(({ time }) => time);
  const listed = happenings
    .filter(({ time, kind }) => (back ? time <= now : true) && kind !== "end")
    .slice(-MOST_LISTED)
    .reverse();
  const scrub = ({ buttons, clientX, currentTarget }: PointerEvent & { currentTarget: Element }): void => {
    const { right, width } = currentTarget.getBoundingClientRect();
    if (buttons === 1) setBack(HISTORY_SECONDS * Math.max(0, Math.min(1, (right - clientX) / (width - GUTTER))));
  };
  const tools = (
    <>
      <button
        type="button"
        aria-pressed={back !== undefined}
        onClick={() => setBack(back === undefined ? 0 : undefined)}
      >
        Pause
      </button>
      <button type="button" disabled={!tick} onClick={() => download("tutti-trace.json", traceOf(history))}>
        Export trace
      </button>
      <button type="button" disabled={!tick} onClick={() => download("tutti-last-minute.wav", wavOf(history))}>
        Save WAV
      </button>
    </>
  );
  return (
    <div class="view split">
      <Panel title="Timeline" tools={tools} kind="fills">
        <div class="plots" onPointerDown={scrub} onPointerMove={scrub}>
          <div class="lanes">
            <Picture label="What has happened in the last minute" paint={lanePainter(happenings, end)} />
          </div>
          <Plot
            title="Output, dB"
            times={times}
            end={end}
            span={[-60, 0]}
            series={{ "Output, dB": ticks.map(({ levels }) => Math.max(-60, toDb(Math.max(0, ...(levels[0] ?? []))))) }}
          />
          <Plot
            title="Voices"
            times={times}
            end={end}
            span={[0, 8]}
            series={{
              real: ticks.map(({ stats }) => stats.voices),
              virtual: ticks.map(({ stats }) => stats.virtualVoices),
            }}
          />
          <Plot
            title="Parameters, % of their greatest"
            times={times}
            end={end}
            span={[0, 100]}
            series={parameterSeries(history, before)}
          />
          <Plot
            title="Load, %"
            times={times}
            end={end}
            span={[0, 20]}
            series={{ "Load, %": ticks.map(({ stats }) => 100 * stats.load) }}
            hasTimes
          />
          {back !== undefined && (
            <i class="playhead" style={{ right: `calc((100% - ${GUTTER}px) * ${back / HISTORY_SECONDS})` }} />
          )}
        </div>
        <input
          class="scrubber"
          type="range"
          aria-label="Scrub"
          aria-valuetext={`${now.toFixed(1)} s`}
          min={-HISTORY_SECONDS}
          max={0}
          step={0.1}
          value={-(back ?? 0)}
          onInput={({ currentTarget }) => setBack(-currentTarget.valueAsNumber)}
        />
      </Panel>
      <div class="stack">
        <Panel title={back === undefined ? "Now" : `At ${now.toFixed(1)} s`} kind="grows">
          {tick && (
            <dl class="figures">
              <Figure name="Voices">
                {tick.stats.voices} + {tick.stats.virtualVoices}
              </Figure>
              <Figure name="Render load">{formatLoad(tick.stats.load)}</Figure>
              <Figure name="Starvations">{tick.stats.starvations}</Figure>
            </dl>
          )}
          <ol class="happenings">
            {listed.map((happening) => (
              <li>
                <span class="number faint">{happening.time.toFixed(2)}</span>
                <span style={{ color: LANES.find(({ kind }) => kind === happening.kind)?.colour }}>
                  {happening.kind}
                </span>
                <span>
                  {happening.name} <span class="faint">{textOf(happening)}</span>
                </span>
              </li>
            ))}
          </ol>
          {listed.length === 0 && <Empty>Nothing has happened yet.</Empty>}
        </Panel>
      </div>
    </div>
  );
}
