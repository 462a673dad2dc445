import fc from "fast-check";

export const IDS = ["ann", "bob", "cy", "di", "ed", "flo", "gus"];
export const RANGE = 20;

export const id = fc.constantFrom(...IDS);
const metres = fc.integer({ min: -25, max: 25 });
export const place = fc.record(
  { x: metres, y: fc.constantFrom(0, 0, 0, -3, 21), z: metres },
  { noNullPrototype: true },
);
const range = fc.constantFrom(0, 5, RANGE, 45, 1e9);
const rights = fc.constantFrom(undefined, undefined, undefined, { speak: false }, { listen: false }, { speak: true });
export const channels = fc
  .tuple(fc.subarray(["red", "blue", "all", "__proto__"]), fc.array(rights, { minLength: 4, maxLength: 4 }))
  .map(([names, rights]) => names.map((name, i) => (rights[i] ? { name, ...rights[i] } : name)));
export const seldom = fc.constantFrom(false, false, false, true);
const loudspeaker = fc.record({ id: fc.constantFrom("a", "b", "c"), position: place, range });
export const settings = fc.record(
  {
    room: fc.constantFrom("hall", "hall", "hall", "yard"),
    channels,
    position: fc.option(place),
    range,
    loudspeakers: fc.uniqueArray(loudspeaker, { selector: (each) => each.id }),
    layer: fc.constantFrom("default", "default", "default", "dead"),
    hearsLayers: fc.subarray(["default", "dead"]),
    muted: seldom,
    deafened: seldom,
    spectator: seldom,
    blocked: fc.subarray(IDS, { maxLength: 2 }),
  },
  { requiredKeys: [] },
);
export const hints = fc.option(fc.array(fc.nat(20), { maxLength: 8 }), { nil: undefined, freq: 2 });
