/** A plan is kept as the document that was written and is edited by path, so keys that have no editor survive. */

export type Json = null | boolean | number | string | Json[] | JsonMap;
export interface JsonMap {
  [key: string]: Json;
}
export type Plan = JsonMap;
export type Path = readonly (string | number)[];
/** `undefined` is a key that is left out. */
export type Value = Json | undefined;

export const isMap = (value: Value): value is JsonMap =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const same = (a: unknown, b: unknown) => a === b || JSON.stringify(a) === JSON.stringify(b);

/** Where a plan takes a list, one value is a list of one. */
export const items = (value: Value): Json[] => (Array.isArray(value) ? value : value == null ? [] : [value]);

export const entries = (value: Value): [string, Json][] => (isMap(value) ? Object.entries(value) : []);

export const text = (value: Value): string => (value == null || typeof value === "object" ? "" : String(value));

/** `plant: actuator` is short for `plant: {type: actuator}`. */
const longForm = (value: Value): JsonMap => (isMap(value) ? value : typeof value === "string" ? { type: value } : {});

function child(node: Value, key: string | number): Value {
  if (typeof key === "number") return items(node)[key];
  const map = longForm(node);
  return Object.hasOwn(map, key) ? map[key] : undefined;
}

export const getIn = (root: Value, path: Path): Value => path.reduce(child, root);

/** A copy with one value replaced, or removed if it is `undefined`. */
export function setIn<R extends Value>(root: R, path: Path, value: Value): R {
  const [key, ...rest] = path;
  if (key === undefined) return value as R;
  if (value === undefined && getIn(root, path) === undefined) return root;
  const next = setIn(child(root, key), rest, value);
  if (typeof key === "number") return items(root).toSpliced(key, 1, ...(next === undefined ? [] : [next])) as R;
  if (next === undefined) return omit(longForm(root), [key]) as R;
  return { ...longForm(root), [key]: next } as R;
}

export const omit = (map: Value, keys: readonly string[]): JsonMap =>
  Object.fromEntries(entries(map).filter(([key]) => !keys.includes(key)));

export const pick = (map: Value, keys: readonly string[]): JsonMap =>
  Object.fromEntries(entries(map).filter(([key]) => keys.includes(key)));

/** Keeps the key's place, since equations are worked out in order. */
export const renameKey = (map: Value, from: string, to: string): JsonMap =>
  Object.fromEntries(entries(map).map(([key, value]) => [key === from ? to : key, value]));

/** The first of `stem1`, `stem2`.. that is not taken. */
export function freshName(stem: string, taken: readonly string[]): string {
  let count = taken.length + 1;
  while (taken.includes(`${stem}${count}`)) count += 1;
  return `${stem}${count}`;
}
