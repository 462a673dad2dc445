const membersOf = new WeakMap<object, readonly unknown[]>();

/** Members that lack something are left out of it. */
function merge(all: readonly unknown[]): unknown {
  const values = all.filter((value) => value !== undefined);
  const [first] = values;
  if (typeof first === "function")
    return (...args: unknown[]) => merge(values.map((call, i) => (call as Call)(...split(args, i))));
  return typeof first === "object" && first !== null ? fanOut(values as object[]) : first;
}

type Call = (...args: unknown[]) => unknown;

/** An argument that stands for several handles gives each member its own. */
const split = (args: readonly unknown[], member: number): unknown[] =>
  args.map((arg) => membersOf.get(arg as object)?.[member] ?? arg);

/**
 * One handle for several of a kind, such as the voices of a layered cue. Whatever is called or set on it, or on
 * anything reached through it, is done to each. A plain value is read from the first. `own` takes the place of members.
 */
export function fanOut<T extends object>(members: readonly T[], own: Partial<T> = {}): T {
  const handle = new Proxy(own as T, {
    get(_, key) {
      if (Object.hasOwn(own, key)) return own[key as keyof T];
      const values = members.map((member) => member[key as keyof T]);
      return merge(values.map((value, i) => (typeof value === "function" ? value.bind(members[i]) : value)));
    },
    set: (_, key, value) => members.every((member) => Reflect.set(member, key, value)),
  });
  membersOf.set(handle, members);
  return handle;
}
