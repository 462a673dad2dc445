// A form for any part of a bank, made from its schema.
import type { JSX } from "preact";
import { useId, useRef } from "preact/hooks";
import { Slider } from "../widgets.tsx";
import { Curve, type Point } from "./curve.tsx";
import type { BankDraft, Json } from "./draft.ts";
import { inline, isRecord, type Path, valueAt } from "./json-text.ts";
import { firstValue, formOf, formsOf, nameOf, propertiesOf, type Schema, suggestionsFor } from "./schema.ts";

/** By an option's name: the part of its range that a slider is of use for. */
const USUAL: Record<string, { min: number; max: number; isLogarithmic?: boolean }> = {
  volume: { min: 0, max: 2 },
  pitch: { min: 0.25, max: 4, isLogarithmic: true },
  lowpass: { min: 20, max: 20_000, isLogarithmic: true },
  highpass: { min: 20, max: 20_000, isLogarithmic: true },
  frequency: { min: 20, max: 20_000, isLogarithmic: true },
  pan: { min: -1, max: 1 },
};
const usualFor = (name: unknown): (typeof USUAL)[string] | undefined =>
  Object.hasOwn(USUAL, String(name)) ? USUAL[String(name)] : undefined;

interface Props {
  readonly draft: BankDraft;
  readonly schema: Schema;
  readonly path: Path;
}

/** Its path within the thing that is shown, for a screen reader. */
const labelOf = (path: Path): string =>
  path
    .slice(2)
    .map((key) => (typeof key === "number" ? key + 1 : key))
    .join(" ") || "file";
const optionOf = (path: Path): unknown => path.findLast((key) => typeof key === "string");
const bankOf = (draft: BankDraft): Json => draft.json.value ?? {};

/** Props for an input, so that a render does not wipe out what is being typed. It counts once it is entered. */
function useTyped(value: string | number, onEnter: (input: HTMLInputElement) => unknown): object {
  const typed = useRef<string | undefined>(undefined);
  return {
    value: typed.current ?? value,
    onInput: ({ target }: Event) => (typed.current = (target as HTMLInputElement).value),
    onBlur: () => (typed.current = undefined),
    onChange({ target }: Event) {
      typed.current = undefined;
      onEnter(target as HTMLInputElement);
    },
  };
}

function NumberInput({ draft, schema, path }: Props): JSX.Element {
  const value = valueAt(bankOf(draft), path) as number | undefined;
  const { minimum: min = -Infinity, maximum: max = Infinity } = schema;
  const usual = usualFor(optionOf(path));
  const range = usual
    ? { ...usual, min: Math.max(min, usual.min), max: Math.min(max, usual.max) }
    : max - min <= 200 && { min, max, isLogarithmic: min > 0 && max / min >= 50 };
  const shown = value ?? (typeof schema.default === "number" ? schema.default : undefined);
  const isItem = typeof path[path.length - 1] === "number";
  const set = (given: number): unknown =>
    (Number.isNaN(given) && isItem) || draft.set(path, Number.isNaN(given) ? undefined : given);
  const typed = useTyped(value ?? "", (input) => set(input.valueAsNumber));
  return (
    <>
      <input type="number" step="any" aria-label={labelOf(path)} placeholder={String(shown ?? "")} {...typed} />
      {range && shown !== undefined && (
        <Slider
          label={`${labelOf(path)} slider`}
          value={shown}
          {...range}
          steps={schema.type === "integer" ? range.max - range.min : 200}
          onChange={set}
        />
      )}
    </>
  );
}

function Input({ draft, schema, path }: Props): JSX.Element {
  const listId = useId();
  const value = valueAt(bankOf(draft), path);
  const label = labelOf(path);
  const typed = useTyped(String(value ?? ""), (input) =>
    draft.set(path, input.value || (typeof path.at(-1) === "number" ? "" : undefined)),
  );
  if (schema.type === "boolean")
    return (
      <input
        type="checkbox"
        aria-label={label}
        checked={Boolean(value ?? schema.default)}
        onChange={({ currentTarget }) => draft.set(path, currentTarget.checked)}
      />
    );
  if (schema.enum) {
    const choices = [...new Set([value ?? schema.default, ...schema.enum])];
    // Another type of effect has other options.
    const choose = (choice: unknown): void =>
      schema.type ? draft.set(path.slice(0, -1), { type: choice }) : draft.set(path, choice);
    return (
      <select
        aria-label={label}
        value={String(choices[0] ?? "")}
        onChange={({ currentTarget }) => choose(choices.find((choice) => String(choice) === currentTarget.value))}
      >
        {choices
          .toSorted((a, b) => (schema.enum?.indexOf(a) ?? 0) - (schema.enum?.indexOf(b) ?? 0))
          .map((choice) => (
            <option>{String(choice ?? "")}</option>
          ))}
      </select>
    );
  }
  if (schema.type === "number" || schema.type === "integer")
    return <NumberInput draft={draft} schema={schema} path={path} />;
  if (schema.type !== "string") return <code>{inline(value)}</code>;
  return (
    <>
      <input type="text" spellcheck={false} aria-label={label} list={listId} {...typed} />
      <datalist id={listId}>
        {suggestionsFor(bankOf(draft), path)
          .slice(0, 500)
          .map((name) => (
            <option value={name} />
          ))}
      </datalist>
    </>
  );
}

const arePoints = (value: unknown): value is Point[] =>
  Array.isArray(value) &&
  value.length > 0 &&
  value.every((point) => Array.isArray(point) && point.length === 2 && point.every(Number.isFinite));

function Points({ draft, path, points }: Omit<Props, "schema"> & { points: readonly Point[] }): JSX.Element {
  const { by, target } = Object(valueAt(bankOf(draft), path.slice(0, -1))) as Json;
  const parameter = valueAt(bankOf(draft), ["parameters", String(by)]) as { min?: number; max?: number } | undefined;
  const usual = usualFor(target === undefined ? optionOf(path) : String(target).split(".").at(-1));
  const farthest = 1.25 * Math.max(1, ...points.map(([x]) => x));
  return (
    <Curve
      key={`${by} ${target}`}
      label={labelOf(path)}
      points={points}
      xSpan={parameter ? [parameter.min ?? 0, parameter.max ?? 1] : [0, farthest]}
      ySpan={usual?.isLogarithmic ? [usual.min, usual.max] : [usual?.min ?? 0, 1]}
      isLogarithmic={usual?.isLogarithmic === true}
      onPoint={(index, point) => draft.set([...path, index], point)}
      onPoints={(all) => draft.set(path, all)}
    />
  );
}

function Items({ draft, schema, path }: Props): JSX.Element {
  const list = valueAt(bankOf(draft), path) as unknown[];
  const item = schema.items as Schema;
  const end = [...path, list.length];
  if (arePoints(list)) return <Points draft={draft} path={path} points={list} />;
  return (
    <div class="fields">
      {list.map((_, index) => (
        <Field draft={draft} schema={item} path={[...path, index]} />
      ))}
      <button
        type="button"
        class="adder"
        aria-label={`Add to ${labelOf(path)}`}
        onClick={() => draft.set(end, firstValue(formsOf(item)[0], bankOf(draft), end))}
      >
        + Add
      </button>
    </div>
  );
}

/** The options of an object. With `showsAll`, the plain ones that are not set are there too, with their defaults. */
export function Options({ draft, schema, path, showsAll = false }: Props & { showsAll?: boolean }): JSX.Element {
  const bank = bankOf(draft);
  const value = valueAt(bank, path) as Json;
  const rest = typeof schema.additionalProperties === "object" ? schema.additionalProperties : undefined;
  const known = rest
    ? Object.fromEntries(suggestionsFor(bank, path).map((name) => [name, rest]))
    : propertiesOf(schema, value);
  const unset = Object.keys(known).filter((key) => !Object.hasOwn(value, key));
  const defaults = showsAll ? unset.filter((key) => known[key].default !== undefined) : [];
  const others = unset.filter((key) => !defaults.includes(key));
  const schemaOf = (key: string): Schema =>
    Object.hasOwn(known, key) ? known[key] : (rest ?? { type: typeof value[key] });
  const add = (select: HTMLSelectElement): void => {
    const key = select.value;
    select.value = "";
    draft.set(
      [...path, key],
      firstValue({ default: known[key].default, ...formsOf(known[key])[0] }, bank, [...path, key]),
    );
  };
  const addNamed = (input: HTMLInputElement): void => {
    const key = input.value.trim();
    input.value = "";
    if (key && !Object.hasOwn(value, key))
      draft.set([...path, key], firstValue(formsOf(rest ?? { type: "number" })[0], bank, [...path, key]));
  };
  const place = path.length > 2 ? labelOf(path) : path[1];
  // In the schema's order, so that a field stays where it is once it has been set.
  const shown = [...new Set([...Object.keys(known), ...Object.keys(value)])].filter((key) => !others.includes(key));
  return (
    <div class="fields">
      {shown.map((key) => (
        <Field
          key={key}
          draft={draft}
          schema={schemaOf(key)}
          path={[...path, key]}
          isRequired={schema.required?.includes(key) === true}
        />
      ))}
      {others.length > 0 && (
        <select
          class="adder"
          aria-label={`Add an option to ${place}`}
          onChange={({ currentTarget }) => add(currentTarget)}
        >
          <option value="">+ Option</option>
          {others.map((key) => (
            <option title={known[key].description}>{key}</option>
          ))}
        </select>
      )}
      {(rest || !schema.properties) && (
        <input
          type="text"
          class="adder"
          placeholder="+ Name"
          aria-label={`Add a name to ${place}`}
          onChange={({ currentTarget }) => addNamed(currentTarget)}
        />
      )}
    </div>
  );
}

export function Field({ draft, schema, path, isRequired = false }: Props & { isRequired?: boolean }): JSX.Element {
  const bank = bankOf(draft);
  const value = valueAt(bank, path);
  const key = path[path.length - 1];
  const forms = formsOf(schema);
  const chosen = formOf(forms, value ?? schema.default);
  const form = { default: schema.default, ...chosen };
  const isPair = Array.isArray(value) && Array.isArray(form.items);
  const isChanged = draft.changes.value.some(
    (change) =>
      change.path.length >= path.length &&
      change.path.length <= path.length + Number(isPair) &&
      path.every((step, i) => step === change.path[i]),
  );
  return (
    <div class={`field${value === undefined ? " unset" : ""}${isChanged ? " changed" : ""}`}>
      <span class="name" title={schema.description}>
        {typeof key === "number" ? key + 1 : path.length > 2 ? key : "file"}
      </span>
      <div class="control">
        {isPair &&
          (form.items as Schema[]).map((item, i) => (
            <Input draft={draft} schema={formOf(formsOf(item), value[i])} path={[...path, i]} />
          ))}
        {typeof value !== "object" && <Input draft={draft} schema={form} path={path} />}
      </div>
      {forms.length > 1 && (
        <select
          class="form"
          aria-label={`Form of ${labelOf(path)}`}
          value={forms.indexOf(chosen)}
          onChange={({ currentTarget }) =>
            draft.set(
              path,
              firstValue({ default: schema.default, ...forms[currentTarget.selectedIndex] }, bank, path, value),
            )
          }
        >
          {forms.map((each, i) => (
            <option value={i}>{nameOf(each)}</option>
          ))}
        </select>
      )}
      {value !== undefined && !isRequired && (
        <button
          type="button"
          class="quiet"
          aria-label={`Remove ${labelOf(path)}`}
          onClick={() => draft.set(path, undefined)}
        >
          ✕
        </button>
      )}
      {isRecord(value) && <Options draft={draft} schema={form} path={path} />}
      {Array.isArray(value) &&
        !isPair &&
        (form.items ? <Items draft={draft} schema={form} path={path} /> : <code>{inline(value)}</code>)}
    </div>
  );
}
