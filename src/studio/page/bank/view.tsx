// A bank's things, one of them to hear and to change, and what has been changed.
import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Studio } from "../studio.ts";
import { COLOURS, Empty, finishTyping, formatNumber, isTyping, Meter, Panel, Picture, Slider } from "../widgets.tsx";
import type { Audition, Waveform } from "./audition.ts";
import type { BankDraft, Json } from "./draft.ts";
import { Field, Options } from "./fields.tsx";
import { inline, isRecord, valueAt } from "./json-text.ts";
import { BANK_SCHEMA, formOf, formsOf, type Schema } from "./schema.ts";

const PLAYABLE = ["cues", "music", "sounds"];
const SECTIONS = [
  ...new Set([
    ...PLAYABLE,
    ...Object.keys(BANK_SCHEMA.properties ?? {}).filter((name) => BANK_SCHEMA.properties?.[name].additionalProperties),
  ]),
];
const MOST_LISTED = 400;
const MOST_WAVEFORMS = 8;

/** Kept while other views are shown. */
export const chosen = signal<{ url?: string; section?: string; name?: string }>({});

interface Props {
  readonly studio: Studio;
  readonly audition: Audition;
  readonly draft: BankDraft;
  /** The sounds, cues and parameters of all open banks, which may name each other's. */
  readonly whole: Json;

  readonly section: string;
  readonly name: string;
}

/** All the text in a thing, and in the cues that it names. */
function namesIn(bank: Json, section: string, name: string): string[] {
  const found = new Set(section === "sounds" ? [name] : []);
  const visit = (value: unknown): unknown =>
    typeof value === "string" ? found.add(value) : Object.values(Object(value)).forEach(visit);
  if (section !== "sounds") visit(valueAt(bank, [section, name]));
  for (const each of found) if (valueAt(bank, ["sounds", each]) === undefined) visit(valueAt(bank, ["cues", each]));
  return [...found];
}

const soundsIn = (bank: Json, section: string, name: string): string[] =>
  namesIn(bank, section, name).filter((each) => valueAt(bank, ["sounds", each]) !== undefined);

function urlsOf({ url, json }: BankDraft, sound: string, locale: unknown = json.value?.fallbackLocale): string[] {
  const given = valueAt(json.value, ["sounds", sound]);
  return [isRecord(given) ? given.file : given].flat().map((file) => {
    const path = String(file).replaceAll("\\", "/").replaceAll("{locale}", String(locale));
    return URL.canParse(path)
      ? path
      : new URL(path.replace(/[%#?]/g, encodeURIComponent), new URL(url, location.href)).href;
  });
}

/** It is decoded once it is in sight. */
function Wave({
  studio: { audition, drafts },
  sound,
  hasCaption = false,
}: {
  studio: Studio;
  sound: string;
  hasCaption?: boolean;
}): JSX.Element {
  const draft = drafts.value.find(({ json }) => valueAt(json.value, ["sounds", sound])) ?? drafts.value[0];
  const frame = useRef<HTMLDivElement>(null);
  const [wave, setWave] = useState<Waveform>();
  const urls = urlsOf(draft, sound, audition.locale);
  useEffect(() => {
    const observer = new IntersectionObserver((seen) => {
      if (seen.some(({ isIntersecting }) => isIntersecting))
        void audition.waveformOf(urls).then(setWave, () => setWave(undefined));
    });
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, [urls.join(), draft.disk.value]);
  const paint = (pen: CanvasRenderingContext2D, width: number, height: number): void => {
    pen.fillStyle = COLOURS.accent;
    for (const [i, peak] of (wave?.peaks ?? []).entries()) {
      const tall = Math.max(0.5, Math.min(1, peak) * height);
      pen.fillRect(
        (i * width) / (wave as Waveform).peaks.length,
        (height - tall) / 2,
        width / (wave as Waveform).peaks.length + 0.3,
        tall,
      );
    }
  };
  return (
    <div class="wave" ref={frame}>
      <Picture label={`The waveform of ${sound}`} paint={paint} />
      {hasCaption && (
        <span>
          {sound} <span class="faint">{wave && `${formatNumber(wave.seconds)} s`}</span>
        </span>
      )}
    </div>
  );
}

function Levels({ audition }: Pick<Props, "audition">): JSX.Element {
  const [levels, setLevels] = useState([0, 0]);
  useEffect(() => {
    const off = audition.onLevels(setLevels);
    return () => void off.then((remove) => remove());
  }, [audition]);
  return <Meter label="Audition level" levels={levels} />;
}

/** The parameters that the thing names, or that its bank's other parts follow. */
function Parameters({ audition, whole: bank, section, name }: Props): JSX.Element {
  const own = namesIn(bank, section, name);
  const shared = JSON.stringify([bank.submixes, bank.classes, bank.mixes]);
  const parameters = Object.entries(isRecord(bank.parameters) ? bank.parameters : {}).filter(
    ([each]) => own.includes(each) || shared.includes(`"by":${JSON.stringify(each)}`),
  );
  return (
    <ul class="parameters">
      {parameters.map(([parameter, settings]) => {
        const {
          values,
          min = 0,
          max = 1,
          default: first,
        } = Object(settings) as { values?: string[]; min?: number; max?: number; default?: number };
        const value =
          valueAt(audition.values.value, [parameter]) ?? first ?? values?.[0] ?? Math.max(min, Math.min(max, 0));
        const set = (to: number | string): unknown => audition.setParameter(parameter, to);
        return (
          <li class="knob">
            <span class="name">{parameter}</span>
            {Array.isArray(values) ? (
              <select
                aria-label={`Parameter ${parameter}`}
                value={String(value)}
                onChange={({ currentTarget }) => set(currentTarget.value)}
              >
                {values.map((each) => (
                  <option>{each}</option>
                ))}
              </select>
            ) : (
              <>
                <Slider label={`Parameter ${parameter}`} value={Number(value)} min={min} max={max} onChange={set} />
                <span class="number">{formatNumber(Number(value))}</span>
              </>
            )}
          </li>
        );
      })}
    </ul>
  );
}

function Editor(props: Props): JSX.Element {
  const { studio, audition, draft, whole, section, name } = props;
  const bank = draft.json.value ?? {};
  const path = [section, name];
  const value = valueAt(bank, path);
  const schema = BANK_SCHEMA.properties?.[section].additionalProperties as Schema;
  const isPlayable = PLAYABLE.includes(section);
  const tools = isPlayable && (
    <>
      <Levels audition={audition} />
      <button type="button" class="primary" title="Press P" onClick={() => audition.toggle(section, name)}>
        {audition.playing.value.has(`${section} ${name}`) ? "Stop" : "Play"}
      </button>
    </>
  );
  return (
    <Panel title={name} tools={tools} kind="editor">
      <p class="problem" role="status">
        {audition.problem}
      </p>
      {isPlayable && (
        <div class="waves">
          {soundsIn(whole, section, name)
            .slice(0, MOST_WAVEFORMS)
            .map((sound) => (
              <Wave key={sound} studio={studio} sound={sound} hasCaption />
            ))}
        </div>
      )}
      {isPlayable && <Parameters {...props} />}
      {isRecord(value) ? (
        <Options draft={draft} schema={formOf(formsOf(schema), value)} path={path} showsAll />
      ) : (
        <Field draft={draft} schema={schema} path={path} isRequired />
      )}
    </Panel>
  );
}

function Changes({ audition, draft }: Pick<Props, "audition" | "draft">): JSX.Element {
  const { changes, mistakes, undos, redos, isChanged, base, disk, inGame, problem } = draft;
  const show = (value: unknown): string => (value === undefined ? "not set" : inline(value).slice(0, 200));
  const tools = (
    <>
      <button type="button" title="Ctrl+Z" disabled={undos.value.length === 0} onClick={() => draft.undo()}>
        Undo
      </button>
      <button type="button" title="Ctrl+Shift+Z" disabled={redos.value.length === 0} onClick={() => draft.redo()}>
        Redo
      </button>
      <button type="button" title="Ctrl+S" class="primary" disabled={!isChanged.value} onClick={() => draft.save()}>
        Save
      </button>
    </>
  );
  return (
    <Panel title="Changes" tools={tools} kind="grows">
      <p class="faint" role="status">
        {inGame}
      </p>
      <p class="problem" role="alert">
        {problem}
      </p>
      {base.value.tag !== disk.value.tag && (
        <div class="notice">
          <p>Another program has changed the file, so these changes can't be saved over it.</p>
          <button type="button" disabled={disk.value.flaws.length > 0} onClick={() => draft.takeDisk(true)}>
            Apply them to the new file
          </button>
          <button type="button" onClick={() => draft.takeDisk(false)}>
            Drop them
          </button>
        </div>
      )}
      {(draft.isHeard.value ? [] : mistakes.value).map((mistake) => (
        <p class="problem">{mistake}</p>
      ))}
      <ol class="changes">
        {changes.value.map(({ path, from, to }) => (
          <li>
            <button
              type="button"
              class="link"
              onClick={() => (chosen.value = { url: draft.url, section: String(path[0]), name: String(path[1]) })}
            >
              {path.join(" › ")}
            </button>
            <code>
              <del>{show(from)}</del> → <ins>{show(to)}</ins>
            </code>
          </li>
        ))}
      </ol>
      {!isChanged.value && <Empty>All is saved.</Empty>}
      {audition.missing.value.length > 0 && (
        <p class="faint">Auditions here leave out the game's own code: {audition.missing.value.join(", ")}.</p>
      )}
    </Panel>
  );
}

export function BankView({ studio }: { studio: Studio }): JSX.Element {
  const { drafts, audition } = studio;
  const [search, setSearch] = useState("");
  const draft: BankDraft | undefined = drafts.value.find(({ url }) => url === chosen.value.url) ?? drafts.value[0];
  const bank = draft?.json.value ?? {};
  const joined = (section: string): unknown[] => [
    section,
    Object.assign({}, ...drafts.value.map(({ json }) => json.value?.[section])),
  ];
  const whole: Json = { ...bank, ...Object.fromEntries(["sounds", "cues", "parameters"].map(joined)) };
  const all = SECTIONS.flatMap((section) =>
    Object.keys(isRecord(bank[section]) ? bank[section] : {}).map((name) => ({ section, name })),
  );
  const shown =
    all.find(({ section, name }) => section === chosen.value.section && name === chosen.value.name) ?? all[0];
  const listed = all.filter(({ name }) => name.toLowerCase().includes(search.toLowerCase())).slice(0, MOST_LISTED);
  useEffect(() => {
    const obey = (event: KeyboardEvent): void => {
      const key = event.key.toLowerCase();

      const commands: Record<string, (() => unknown) | undefined> = {
        y: () => draft?.redo(),
        z: () => (event.shiftKey ? draft?.redo() : draft?.undo()),
      };
      const play = (): unknown =>
        shown && PLAYABLE.includes(shown.section) && audition.toggle(shown.section, shown.name);
      const command =
        event.ctrlKey || event.metaKey ? commands[key] : key === "p" && !isTyping(event) ? play : undefined;
      if (!command) return;
      event.preventDefault();
      finishTyping(event);
      command();
    };
    addEventListener("keydown", obey);
    return () => removeEventListener("keydown", obey);
  });
  if (!draft) {
    return (
      <Empty>
        <h2>No bank is open</h2>
        <p>To hear and change a bank, name it when you start the studio:</p>
        <pre>npx tutti studio audio/game.bank.json</pre>
      </Empty>
    );
  }
  const step = (event: KeyboardEvent): void => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const buttons = [...(event.currentTarget as Element).querySelectorAll("button")];
    const next = by && buttons[buttons.indexOf(event.target as HTMLButtonElement) + by];
    if (!next) return;
    event.preventDefault();
    next.focus();
    next.click();
  };
  return (
    <div class="view bank">
      <section class="panel fills" aria-label="The bank's things">
        <header>
          <select
            aria-label="Bank"
            value={draft.url}
            onChange={({ currentTarget }) => (chosen.value = { url: currentTarget.value })}
          >
            {drafts.value.map(({ url, name }) => (
              <option value={url}>{name}</option>
            ))}
          </select>
        </header>
        <input
          type="search"
          aria-label="Search the bank"
          placeholder="Search"
          value={search}
          onInput={({ currentTarget }) => setSearch(currentTarget.value)}
        />
        <nav class="scroller things" onKeyDown={step}>
          {listed.map((thing, i) => {
            const { section, name } = thing;
            const [sound] = PLAYABLE.includes(section) ? soundsIn(whole, section, name) : [];
            return (
              <>
                {section !== listed[i - 1]?.section && <h3>{section}</h3>}
                <button
                  key={`${section} ${name}`}
                  type="button"
                  aria-label={`${name}, of ${section}`}
                  aria-current={thing === shown}
                  tabIndex={thing === shown || (i === 0 && !listed.includes(shown)) ? 0 : -1}
                  onClick={() => (chosen.value = { url: draft.url, ...thing })}
                >
                  <span class="name">{name}</span>
                  {sound !== undefined && <Wave studio={studio} sound={sound} />}
                </button>
              </>
            );
          })}
          {listed.length === MOST_LISTED && <p class="faint">Search to find the others.</p>}
        </nav>
      </section>
      <div class="stack">
        {shown ? (
          <Editor
            key={`${draft.url} ${shown.section} ${shown.name}`}
            studio={studio}
            audition={audition}
            draft={draft}
            whole={whole}
            {...shown}
          />
        ) : (
          <Empty>{draft.json.value ? "This bank has nothing in it." : "This bank can't be read at present."}</Empty>
        )}
      </div>
      <div class="stack">
        <Changes audition={audition} draft={draft} />
      </div>
    </div>
  );
}
