// The trees of submixes and classes, one submix's effects, and the master.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Profile } from "../../../control/inspection/profile.ts";
import { db, toDb } from "../../../dsp/levels.ts";
import type { Knob, Strip } from "../../messages.ts";
import { type Session, SPECTRUM } from "../session.ts";
import {
  COLOURS,
  Empty,
  Figure,
  formatBytes,
  formatDb,
  formatLoad,
  formatNumber,
  Meter,
  type Painter,
  Panel,
  Picture,
  Slider,
  usePolling,
} from "../widgets.tsx";

/** A fader's ends. Its lowest place is silence. */
const FADER = { min: -60, max: 12 };
/** A profile takes a tenth of the time, so that the clock's readings cost little. */
const PROFILE_SECONDS = 0.3;
const PROFILE_REST = 2700;
/** A worklet's clock counts whole milliseconds, so one profile is mostly chance. */
const PROFILES_AVERAGED = 10;

interface Props {
  readonly session: Session;
}

/** Each comes after its parent, with its depth. */
function inOrder(strips: readonly Strip[], parent?: number, depth = 0): [Strip, number][] {
  return strips
    .filter((strip) => (strip.parent ?? undefined) === parent)
    .flatMap((strip) => [[strip, depth], ...inOrder(strips, strip.id, depth + 1)]);
}

function SubmixMeter({ session, strip }: Props & { strip: Strip }): JSX.Element {
  return <Meter label={`${strip.name} level`} levels={session.tick.value?.levels[strip.id] ?? [0]} />;
}

function StripRow({
  session,
  tree,
  strip,
  depth,
  meter,
  children,
}: Props & {
  tree: "submix" | "class";
  strip: Strip;
  depth: number;
  meter: JSX.Element;
  children: JSX.Element;
}): JSX.Element {
  const { id, name = "(no name)", volume, muted, solo } = strip;
  const label = tree === "class" ? `class ${name}` : name;
  const set = (changes: object): unknown => session.settle(session.call("setStrip", tree, id, changes));
  const text = `${formatDb(toDb(volume))} dB`;
  return (
    <li class={muted ? "strip muted" : "strip"}>
      <span class="name" title={name} style={{ paddingLeft: `${14 * depth}px` }}>
        {name}
      </span>
      <button
        type="button"
        class="toggle mute"
        aria-label={`Mute ${label}`}
        aria-pressed={muted}
        onClick={() => set({ muted: !muted })}
      >
        M
      </button>
      <button
        type="button"
        class="toggle solo"
        aria-label={`Solo ${label}`}
        aria-pressed={solo}
        onClick={() => set({ solo: !solo })}
      >
        S
      </button>
      <Slider
        label={`${label} volume`}
        {...FADER}
        steps={2 * (FADER.max - FADER.min)}
        value={Math.max(FADER.min, toDb(volume))}
        text={text}
        onChange={(decibels) => set({ volume: decibels > FADER.min ? db(decibels) : 0 })}
      />
      <span class="number">{text}</span>
      {meter}
      {children}
    </li>
  );
}

function Classes({ session }: Props): JSX.Element {
  const strips = session.layout.value.class;
  const voices = session.voices.value;
  const totals = useMemo(() => {
    const parents = new Map(strips.map(({ id, parent }) => [id, parent ?? undefined]));
    const found = new Map(strips.map(({ id }) => [id, { power: 0, count: 0 }]));
    for (const voice of voices) {
      for (let id: number | undefined = voice.class; id !== undefined; id = parents.get(id)) {
        const total = found.get(id) ?? { power: 0, count: 0 };
        total.power += voice.level ** 2;
        total.count++;
      }
    }
    return found;
  }, [strips, voices]);
  return (
    <Panel title="Classes">
      <ul class="strips">
        {inOrder(strips).map(([strip, depth]) => {
          const { power = 0, count = 0 } = totals.get(strip.id) ?? {};
          return (
            <StripRow
              key={strip.id}
              session={session}
              tree="class"
              strip={strip}
              depth={depth}
              meter={<Meter label={`class ${strip.name} level`} levels={[Math.sqrt(power)]} />}
            >
              <span class="faint">{count === 1 ? "1 voice" : `${count} voices`}</span>
            </StripRow>
          );
        })}
      </ul>
    </Panel>
  );
}

function KnobRow({
  type,
  knob: { name, value, min, max, unit = "" },
  onChange,
}: {
  type: string;
  knob: Knob;
  onChange(value: number): void;
}): JSX.Element {
  const text = `${formatNumber(value)} ${unit}`.trim();
  return (
    <li class="knob">
      <span class="name">{name}</span>
      <Slider
        label={`${type} ${name}`}
        value={value}
        min={min}
        max={max}
        isLogarithmic={min > 0 && max / min >= 50}
        text={text}
        onChange={onChange}
      />
      <span class="number">{text}</span>
    </li>
  );
}

function Effects({ session, strip: { id, name, effects } }: Props & { strip: Strip }): JSX.Element {
  const { effectTypes } = session.layout.value;
  const [type, setType] = useState("eq");
  const adder = (
    <>
      <select aria-label="Effect to add" value={type} onChange={({ currentTarget }) => setType(currentTarget.value)}>
        {effectTypes.map((each) => (
          <option>{each}</option>
        ))}
      </select>
      <button type="button" aria-label="Add effect" onClick={() => session.settle(session.call("addEffect", id, type))}>
        Add
      </button>
    </>
  );
  return (
    <Panel title={`Effects on ${name}`} tools={adder} kind="grows">
      <p class="problem" role="status">
        {session.problem}
      </p>
      {effects.length === 0 && <Empty>It has no effects.</Empty>}
      {effects.map((effect, index) => (
        <div class={effect.bypassed ? "effect muted" : "effect"}>
          <header>
            <label>
              <input
                type="checkbox"
                checked={!effect.bypassed}
                onChange={() => session.settle(session.call("setEffect", id, index, "bypassed", !effect.bypassed))}
              />
              {effect.type}
            </label>
            <button
              type="button"
              class="quiet"
              aria-label={`Remove ${effect.type}`}
              onClick={() => session.settle(session.call("removeEffect", id, index))}
            >
              ✕
            </button>
          </header>
          <ul>
            {effect.knobs.map((knob) => (
              <KnobRow
                type={effect.type}
                knob={knob}
                onChange={(value) => session.settle(session.call("setEffect", id, index, knob.name, value))}
              />
            ))}
          </ul>
        </div>
      ))}
    </Panel>
  );
}

function spectrumPainter(levels: Float32Array | undefined): Painter {
  const { bands, lowest, highest } = SPECTRUM;
  return (pen, width, height) => {
    const floor = height - 16;
    const yOf = (decibels: number): number => Math.min(floor, (floor * decibels) / -90);
    for (const hertz of width < 300 ? [100, 1000, 10_000] : [50, 100, 200, 500, 1000, 2000, 5000, 10_000]) {
      const x = (width * Math.log(hertz / lowest)) / Math.log(highest / lowest);
      pen.fillStyle = COLOURS.line;
      pen.fillRect(Math.round(x), 0, 1, floor);
      pen.fillStyle = COLOURS.faint;
      pen.fillText(hertz < 1000 ? String(hertz) : `${hertz / 1000}k`, x - 7, height - 2);
    }
    for (const decibels of [-20, -40, -60]) pen.fillText(formatDb(decibels, 0), 0, yOf(decibels) + 4);
    const glow = pen.createLinearGradient(0, 0, 0, floor);
    glow.addColorStop(0, COLOURS.accent);
    glow.addColorStop(1, `${COLOURS.accent}40`);
    pen.fillStyle = glow;
    for (const [band, level] of (levels ?? []).entries())
      pen.fillRect((band * width) / bands, yOf(level), width / bands - 1, floor - yOf(level));
  };
}

function Master({ session }: Props): JSX.Element {
  const { spectrum, loudness } = (session.tick.value && session.meters) ?? {};
  const truePeakDb = toDb(loudness?.truePeak ?? 0);
  return (
    <Panel
      title="Master"
      tools={
        <button type="button" aria-label="Reset loudness" onClick={() => session.resetLoudness()}>
          Reset
        </button>
      }
    >
      <div class="spectrum">
        <Picture label="The master's level by frequency" paint={spectrumPainter(spectrum?.levelsDb())} />
      </div>
      <dl class="figures">
        <Figure name="Momentary">{formatDb(loudness?.momentary ?? null)}</Figure>
        <Figure name="Short-term">{formatDb(loudness?.shortTerm ?? null)}</Figure>
        <Figure name="Integrated">{formatDb(loudness?.integrated ?? null)} LUFS</Figure>
        <Figure name="True peak" isBad={truePeakDb > 0}>
          {formatDb(truePeakDb)} dB
        </Figure>
      </dl>
    </Panel>
  );
}

function Costs({ session }: Props): JSX.Element {
  const [profiles, setProfiles] = useState<Profile[]>([]);
  const ask = async (): Promise<void> =>
    setProfiles([await session.call("profile", PROFILE_SECONDS), ...profiles].slice(0, PROFILES_AVERAGED));
  usePolling(ask, PROFILE_REST, [session]);
  const memory = profiles[0]?.memory;
  const timed = (costsIn: (profile: Profile) => Profile["stages"]): string[][] => {
    const means = new Map<string, number>();
    for (const { name, load } of profiles.flatMap(costsIn))
      if (load > 0) means.set(name, (means.get(name) ?? 0) + load / profiles.length);
    return [...means].sort(([, a], [, b]) => b - a).map(([name, load]) => [name, formatLoad(load)]);
  };
  const lists = {
    Stages: timed(({ stages }) => stages),
    Cues: timed(({ cues }) => cues),
    Submixes: timed(({ submixes }) => submixes),
    Effects: timed(({ effects }) =>
      effects.map(({ name, submix, load }) => ({ name: `${name} · ${submix ?? "voices"}`, load })),
    ),
    Memory: [...(memory?.banks ?? []), ...(memory?.sounds ?? [])].map(({ name, bytes }) => [
      name.replace(/.*[/\\]/, ""),
      formatBytes(bytes),
    ]),
  };
  return (
    <Panel title="Profile">
      <div class="costs">
        {Object.entries(lists).map(([title, rows]) => (
          <div>
            <h3>{title}</h3>
            {rows.slice(0, 6).map(([name, cost]) => (
              <p>
                <span class="name" title={name}>
                  {name}
                </span>
                <span class="number">{cost}</span>
              </p>
            ))}
          </div>
        ))}
      </div>
    </Panel>
  );
}

export function MixerView({ session }: Props): JSX.Element {
  const [chosen, choose] = useState(0);
  usePolling(session.readLayout, 500, [session]);
  usePolling(session.survey, 150, [session]);
  const { submix: strips } = session.layout.value;
  const shown = strips.find(({ id }) => id === chosen) ?? strips[0];
  return (
    <div class="view split">
      <div class="stack">
        <Panel title="Submixes">
          <ul class="strips">
            {inOrder(strips).map(([strip, depth]) => (
              <StripRow
                key={strip.id}
                session={session}
                tree="submix"
                strip={strip}
                depth={depth}
                meter={<SubmixMeter session={session} strip={strip} />}
              >
                <button
                  type="button"
                  class="chain"
                  aria-label={`${strip.name} effects`}
                  aria-pressed={strip === shown}
                  onClick={() => choose(strip.id)}
                >
                  {strip.effects.length === 0 && <span class="faint">no effects</span>}
                  {strip.effects.map(({ type, bypassed }) => (
                    <span class={bypassed ? "chip off" : "chip"}>{type}</span>
                  ))}
                </button>
              </StripRow>
            ))}
          </ul>
        </Panel>
        <Classes session={session} />
        <Costs session={session} />
      </div>
      <div class="stack">
        <Master session={session} />
        {shown && <Effects session={session} strip={shown} />}
      </div>
    </div>
  );
}
