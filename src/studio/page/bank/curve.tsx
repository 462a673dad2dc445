// A list of points, to drag.
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { formatNumber, useSize } from "../widgets.tsx";

export type Point = readonly [number, number];
type Span = readonly [low: number, high: number];

/** In pixels. */
const HEIGHT = 150;
const MARGIN = { left: 44, right: 14, top: 12, bottom: 22 };
/** An arrow key moves a point by this share of its axis. */
const KEY_STEP = 0.01;

interface Props {
  readonly label: string;
  readonly points: readonly Point[];
  /** The least that each axis spans. */
  readonly xSpan: Span;
  readonly ySpan: Span;
  readonly isLogarithmic: boolean;
  /** With one index and no point, that one is taken out. */
  onPoint(index: number, point: Point | undefined): void;
  onPoints(points: readonly Point[]): void;
}

/** Between values and shares of an axis. */
function axisOver(
  [low, high]: Span,
  isLogarithmic: boolean,
): { share(value: number): number; value(share: number): number } {
  const [bend, unbend] = isLogarithmic ? [(x: number) => Math.log(Math.max(1e-3, x)), Math.exp] : [Number, Number];
  const length = bend(high) - bend(low) || 1;
  // Rounded to about a thousandth of the axis, so that the file gets short numbers.
  const round = (value: number): number =>
    Number(
      isLogarithmic
        ? value.toPrecision(3)
        : value.toFixed(Math.max(0, Math.min(15, 2 - Math.floor(Math.log10(length))))),
    );
  return {
    share: (value) => (bend(value) - bend(low)) / length,
    value: (share) => round(unbend(bend(low) + length * Math.max(0, Math.min(1, share)))),
  };
}

export function Curve({ label, points, xSpan, ySpan, isLogarithmic, onPoint, onPoints }: Props): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  // The axes only grow, so that they hold still under a point that is dragged.
  const [spans] = useState([[...xSpan], [...ySpan]]);
  for (const [axis, span] of spans.entries())
    span.splice(
      0,
      2,
      Math.min(span[0], ...points.map((point) => point[axis])),
      Math.max(span[1], ...points.map((point) => point[axis])),
    );
  const [across, up] = spans.map(([low, high], axis) => axisOver([low, high], isLogarithmic && axis === 1));
  const [wide, tall] = [Math.max(1, width - MARGIN.left - MARGIN.right), HEIGHT - MARGIN.top - MARGIN.bottom];
  const places = points.map(([x, y]) => [MARGIN.left + wide * across.share(x), MARGIN.top + tall * (1 - up.share(y))]);
  const pointAt = ({ clientX, clientY }: MouseEvent): Point => {
    const { left, top } = (frame.current as Element).getBoundingClientRect();
    return [across.value((clientX - left - MARGIN.left) / wide), up.value(1 - (clientY - top - MARGIN.top) / tall)];
  };
  const move = (index: number, [x, y]: Point): void =>
    onPoint(index, [Math.max(points[index - 1]?.[0] ?? x, Math.min(points[index + 1]?.[0] ?? x, x)), y]);
  const add = (point: Point): void => onPoints([...points, point].sort(([a], [b]) => a - b));
  const type = (event: KeyboardEvent, index: number): void => {
    const [x, y] = points[index];
    const step = KEY_STEP * (event.shiftKey ? 10 : 1);
    const next = points[index + 1] ?? [spans[0][1], y];
    const act = {
      ArrowLeft: () => move(index, [across.value(across.share(x) - step), y]),
      ArrowRight: () => move(index, [across.value(across.share(x) + step), y]),
      ArrowUp: () => move(index, [x, up.value(up.share(y) + step)]),
      ArrowDown: () => move(index, [x, up.value(up.share(y) - step)]),
      Enter: () =>
        add([across.value(across.share((x + next[0]) / 2)), up.value((up.share(y) + up.share(next[1])) / 2)]),
      Delete: () => points.length > 1 && onPoint(index, undefined),
    }[event.key === "Backspace" ? "Delete" : event.key];
    if (act) event.preventDefault();
    act?.();
  };
  const line = [[MARGIN.left, places[0][1]], ...places, [MARGIN.left + wide, places[places.length - 1][1]]].join(" ");
  return (
    <div
      class="curve"
      ref={frame}
      title="Drag a point, or use the arrow keys. A double click or Enter adds one, and Delete takes one out."
    >
      {/* biome-ignore lint/a11y/useSemanticElements: a drawing can't be a fieldset */}
      <svg width={width} height={HEIGHT} role="group" aria-label={label} onDblClick={(event) => add(pointAt(event))}>
        {[0, 0.5, 1].map((share) => (
          <>
            <path
              class="grid"
              d={`M${MARGIN.left} ${MARGIN.top + tall * share}h${wide}M${MARGIN.left + wide * share} ${MARGIN.top}v${tall}`}
            />
            <text x={MARGIN.left - 6} y={MARGIN.top + tall * (1 - share) + 4} text-anchor="end">
              {formatNumber(up.value(share))}
            </text>
            <text x={MARGIN.left + wide * share} y={HEIGHT - 5} text-anchor="middle">
              {formatNumber(across.value(share))}
            </text>
          </>
        ))}
        <polygon points={`${MARGIN.left},${MARGIN.top + tall} ${line} ${MARGIN.left + wide},${MARGIN.top + tall}`} />
        <polyline points={line} />
        {places.map(([cx, cy], index) => (
          <circle
            cx={cx}
            cy={cy}
            r={6}
            tabindex={0}
            role="slider"
            aria-label={`${label} ${index + 1}`}
            aria-valuenow={points[index][1]}
            aria-valuetext={points[index].join(" gives ")}
            onKeyDown={(event) => type(event, index)}
            onPointerDown={({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId)}
            onPointerMove={(event) =>
              event.currentTarget.hasPointerCapture(event.pointerId) && move(index, pointAt(event))
            }
          >
            <title>{points[index].join(" gives ")}</title>
          </circle>
        ))}
      </svg>
    </div>
  );
}
