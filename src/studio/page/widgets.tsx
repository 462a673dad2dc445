// What the views are made of.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { toDb } from "../../dsp/levels.ts";

export const COLOURS = {
  accent: "#5fd4c4",
  amber: "#f5b759",
  red: "#f2777a",
  violet: "#a99bf5",
  blue: "#6cb2f5",
  faint: "#8d95a8",
  line: "#2c313d",
  text: "#dfe3ec",
};
/** The bottom of a meter. */
const FLOOR_DB = -60;

/** JSON has no infinity, so silence arrives as `null`. */
export function formatDb(decibels: number | null, digits = 1): string {
  if (decibels === null || !(decibels > -200)) return "−∞";
  return (Math.abs(decibels) < 0.5 / 10 ** digits ? 0 : decibels).toFixed(digits).replace("-", "−");
}

export const formatNumber = (value: number): string => String(Number(value.toPrecision(3)));
export const formatLoad = (load: number): string => `${(100 * load).toFixed(load < 0.01 ? 2 : 1)}%`;
export const formatBytes = (bytes: number): string =>
  bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

export const isTyping = ({ target }: KeyboardEvent): boolean =>
  (target as Element).matches?.("select, input:not([type=range], [type=checkbox])");

/** What is being typed counts once its field has lost the focus. */
export function finishTyping(event: KeyboardEvent): void {
  if (isTyping(event)) for (const act of ["blur", "focus"] as const) (event.target as HTMLElement)[act]();
}

/** Calls `ask` again and again while the component is shown, each time after the last has finished. */
export function usePolling(ask: () => Promise<unknown>, milliseconds: number, inputs: readonly unknown[]): void {
  const latest = useRef(ask);
  latest.current = ask;
  useEffect(() => {
    let isShown = true;
    void (async () => {
      while (isShown) {
        // A game that has gone, or stands still, is shown as it last was.
        await latest.current().catch(() => {});
        await new Promise((resolve) => setTimeout(resolve, milliseconds));
        await new Promise(requestAnimationFrame);
      }
    })();
    return () => (isShown = false);
  }, [milliseconds, ...inputs]);
}

/** An element's size in CSS pixels. */
export function useSize(element: { readonly current: Element | null }): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    // The observer first calls a frame later, in which a click would land on a drawing of no width.
    if (element.current) setSize({ width: element.current.clientWidth, height: element.current.clientHeight });
    const observer = new ResizeObserver(([{ contentRect }]) =>
      setSize({ width: contentRect.width, height: contentRect.height }),
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return size;
}

export type Painter = (pen: CanvasRenderingContext2D, width: number, height: number) => void;

/** A canvas that fills its parent, and is painted at each render. */
export function Picture({ paint, label }: { paint: Painter; label: string }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = useSize(canvas);
  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen || width === 0) return;
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    paint(pen, width, height);
  });
  return (
    <canvas
      class="picture"
      ref={canvas}
      role="img"
      aria-label={label}
      width={Math.round(width * devicePixelRatio)}
      height={Math.round(height * devicePixelRatio)}
    />
  );
}

export function Meter({ levels, label }: { levels: readonly number[]; label: string }): JSX.Element {
  const decibels = levels.map((level) => Math.max(FLOOR_DB, toDb(level)));
  return (
    // biome-ignore lint/a11y/useSemanticElements: a meter element has one bar, and this has one for each channel
    <div
      class="meter"
      role="meter"
      aria-label={label}
      aria-valuemin={FLOOR_DB}
      aria-valuemax={0}
      aria-valuenow={Math.round(Math.min(0, Math.max(FLOOR_DB, ...decibels)))}
    >
      {decibels.map((level) => (
        <i style={{ clipPath: `inset(0 ${Math.max(0, (100 * level) / FLOOR_DB)}% 0 0)` }} />
      ))}
    </div>
  );
}

interface SliderProps {
  readonly label: string;
  readonly value: number;
  readonly min: number;
  readonly max: number;
  /** Whether it moves by ratios. */
  readonly isLogarithmic?: boolean;
  readonly steps?: number;
  readonly text?: string;
  onChange(value: number): void;
}

/** While it is being moved it goes by the hand, and not by a value that comes back late. */
export function Slider({
  label,
  value,
  min,
  max,
  isLogarithmic,
  steps = 200,
  text,
  onChange,
}: SliderProps): JSX.Element {
  const [held, setHeld] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setHeld(undefined), 600);
    return () => clearTimeout(timer);
  }, [held]);
  const share = isLogarithmic
    ? Math.log(Math.max(min, value) / min) / Math.log(max / min)
    : (value - min) / (max - min);
  const move = (step: number): void => {
    const moved = isLogarithmic ? min * (max / min) ** (step / steps) : min + ((max - min) * step) / steps;
    setHeld(step);
    onChange(Math.max(min, Math.min(max, Number(moved.toPrecision(isLogarithmic ? 3 : 6)))));
  };
  return (
    <input
      type="range"
      min={0}
      max={steps}
      value={held ?? Math.round(share * steps)}
      aria-label={label}
      aria-valuetext={text ?? formatNumber(value)}
      onInput={({ currentTarget }) => move(currentTarget.valueAsNumber)}
    />
  );
}

export function Panel({
  title,
  tools,
  kind = "",
  children,
}: {
  title: string;
  tools?: ComponentChildren;
  kind?: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class={`panel ${kind}`} aria-label={title}>
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}

export const Empty = ({ children }: { children: ComponentChildren }): JSX.Element => (
  <div class="empty">{children}</div>
);

export function Figure({
  name,
  children,
  isBad,
}: {
  name: string;
  children: ComponentChildren;
  isBad?: boolean;
}): JSX.Element {
  return (
    <div class={isBad ? "figure bad" : "figure"}>
      <dt>{name}</dt>
      <dd data-figure={name}>{children}</dd>
    </div>
  );
}
