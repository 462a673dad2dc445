// Takes functions out of a WebAssembly module: their exports go, and their bodies become a trap, so no index changes.

const EXPORT_SECTION = 7;
const CODE_SECTION = 10;
const FUNCTION = 0;
const CALL = 0x10;
/** No locals, `unreachable`, `end`. */
const TRAP = [0, 0x00, 0x0b];

/** In LEB128. */
const encode = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...encode(value >> 7)]);
const sized = (bytes: number[]): number[] => [...encode(bytes.length), ...bytes];

function takeNumber(bytes: number[]): number {
  const byte = bytes.shift() as number;
  return byte < 128 ? byte : (byte & 127) + 128 * takeNumber(bytes);
}

const takeSized = (bytes: number[]): number[] => bytes.splice(0, takeNumber(bytes));

const takeList = <T>(section: number[], takeItem: () => T): T[] =>
  Array.from({ length: takeNumber(section) }, takeItem);
const list = (items: number[][]): number[] => [...encode(items.length), ...items.flat()];

/** Drops the kernels whose names match, and whatever only they call. The module may import no function, and have 127. */
export function dropKernels(binary: readonly number[], names: RegExp): number[] {
  const bytes = [...binary];
  const result = bytes.splice(0, 8);
  const wanted = new Set<number>();
  while (bytes.length > 0) {
    const [id, section] = [takeNumber(bytes), takeSized(bytes)];
    let contents = section;
    if (id === EXPORT_SECTION) {
      const kept = takeList(section, () => ({
        name: takeSized(section),
        kind: takeNumber(section),
        index: takeNumber(section),
      })).filter(({ name }) => !names.test(String.fromCharCode(...name)));
      for (const { kind, index } of kept) if (kind === FUNCTION) wanted.add(index);
      contents = list(kept.map(({ name, kind, index }) => [...sized(name), kind, ...encode(index)]));
    } else if (id === CODE_SECTION) {
      const bodies = takeList(section, () => takeSized(section));
      // An operand that looks like a call keeps a function too, which does no harm.
      for (const index of wanted)
        bodies[index]?.forEach((byte, at, body) => void (byte === CALL && wanted.add(body[at + 1])));
      contents = list(bodies.map((body, index) => sized(wanted.has(index) ? body : TRAP)));
    }
    result.push(id, ...sized(contents));
  }
  return result;
}
