// A table of all voices. Only the rows in sight are in the page.
import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { toDb } from "../../../dsp/levels.ts";
import type { Session, VoiceRow } from "../session.ts";
import { Empty, formatDb, Meter, Panel, usePolling, useSize } from "../widgets.tsx";
import { ExplanationPanel } from "./explanation.tsx";

/** In pixels, as in the style sheet. */
const ROW_HEIGHT = 26;
const STATES = ["real", "virtual", "waiting", "paused", "scheduled"];

interface Column {
  readonly title: string;
  /** What it is sorted by, at first in rising order. */
  key(row: VoiceRow): string | number;
  show?(row: VoiceRow): JSX.Element | string;
}

export function VoicesView({ session }: { session: Session }): JSX.Element {
  const [search, setSearch] = useState("");
  const [order, setOrder] = useState({ column: 5, sign: 1 });
  const [top, setTop] = useState(0);
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  usePolling(session.survey, 200, [session]);
  usePolling(session.readLayout, 2000, [session]);
  const { layout, voices, selected } = session;
  const columns = useMemo((): Column[] => {
    const [classes, submixes] = [layout.value.class, layout.value.submix].map(
      (strips) => new Map<unknown, string | undefined>(strips.map(({ id, name }) => [id, name])),
    );
    const gainOf = ({ state, gain }: VoiceRow): number => (state === "real" || state === "virtual" ? gain : 0);
    return [
      {
        title: "Name",
        key: ({ name }) => name,
        show: ({ name, sound }) => (
          <>
            {name} {sound !== name && <span class="faint">{sound}</span>}
          </>
        ),
      },
      {
        title: "State",
        key: ({ state }) => STATES.indexOf(state),
        show: ({ state }) => <span class={`state ${state}`}>{state}</span>,
      },
      { title: "Class", key: (row) => classes.get(row.class) ?? "" },
      { title: "Submix", key: (row) => submixes.get(row.submix) ?? "" },
      {
        title: "Distance",
        key: ({ distance }) => distance || 0,
        show: ({ distance }) => (Number.isNaN(distance) ? "" : `${distance.toFixed(1)} m`),
      },
      { title: "Gain", key: (row) => -gainOf(row), show: (row) => `${formatDb(toDb(gainOf(row)))} dB` },
      {
        title: "Level",
        key: ({ level }) => -level,
        show: ({ name, level }) => <Meter label={`${name} level`} levels={[level]} />,
      },
    ];
  }, [layout.value]);
  const rows = useMemo(() => {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = (row: VoiceRow): string =>
      `${row.name} ${row.sound} ${row.state} ${columns[2].key(row)} ${columns[3].key(row)}`.toLowerCase();
    const { key } = columns[order.column];
    return voices.value
      .filter((row) => words.length === 0 || words.every((word) => textOf(row).includes(word)))
      .map((row) => ({ row, key: key(row) }))
      .sort((a, b) => order.sign * (a.key < b.key ? -1 : a.key > b.key ? 1 : 0) || a.row.id - b.row.id)
      .map(({ row }) => row);
  }, [voices.value, search, order, columns]);

  const first = Math.max(0, Math.min(rows.length - 1, Math.floor(top / ROW_HEIGHT) - 2));
  const inSight = rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 4);
  const step = (event: KeyboardEvent): void => {
    const page = Math.floor(height / ROW_HEIGHT) - 2;
    const by = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[event.key];
    if (by === undefined || !scroller.current) return;
    event.preventDefault();
    const index = Math.max(0, Math.min(rows.length - 1, rows.findIndex(({ id }) => id === selected.value?.id) + by));
    selected.value = rows[index];
    scroller.current.scrollTop = Math.min(index * ROW_HEIGHT, Math.max(top, (index + 2) * ROW_HEIGHT - height));
  };
  const tools = (
    <>
      <span class="faint" data-figure="Listed">
        {rows.length === voices.value.length ? rows.length : `${rows.length} of ${voices.value.length}`}
      </span>
      <input
        type="search"
        aria-label="Search voices"
        placeholder="Search"
        value={search}
        onInput={({ currentTarget }) => setSearch(currentTarget.value)}
      />
    </>
  );
  return (
    <div class="view split">
      <Panel title="Voices" tools={tools} kind="fills">
        <div class="scroller" ref={scroller} onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}>
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys choose a row */}
          <table tabIndex={0} aria-label="All voices" aria-rowcount={rows.length + 1} onKeyDown={step}>
            <thead>
              <tr>
                {columns.map(({ title }, column) => (
                  <th aria-sort={order.column !== column ? undefined : order.sign > 0 ? "ascending" : "descending"}>
                    <button
                      type="button"
                      onClick={() => setOrder({ column, sign: order.column === column ? -order.sign : 1 })}
                    >
                      {title}
                    </button>
                  </th>
                ))}
              </tr>
            </thead>
            <tbody style={{ paddingTop: `${first * ROW_HEIGHT}px`, height: `${rows.length * ROW_HEIGHT}px` }}>
              {inSight.map((row, i) => (
                // On the press, since the row may have moved by the release.
                <tr
                  key={row.id}
                  aria-rowindex={first + i + 2}
                  aria-selected={row.id === selected.value?.id}
                  onPointerDown={() => (selected.value = row)}
                >
                  {columns.map(({ key, show = key }) => (
                    <td>{show(row)}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
          {rows.length === 0 && (
            <Empty>{voices.value.length === 0 ? "Nothing is playing." : "No voice matches."}</Empty>
          )}
        </div>
      </Panel>
      <div class="stack">
        <ExplanationPanel session={session} />
      </div>
    </div>
  );
}
