import { useState } from "preact/hooks";

/** A browser takes seconds to lay out thousands of rows of fields, and does so again at each key. */
const PAGE_SIZE = 50;

export interface Page<T> {
  /** The items on this page, each with its place in the whole list. */
  rows: [item: T, place: number][];
  start: number;
  size: number;
  total: number;
  /** Turns to the page that holds a place, which may be of an item that is about to be added. */
  show: (place: number) => void;
}

export function usePage<T>(all: readonly T[]): Page<T> {
  const [wanted, show] = useState(0);
  const start = Math.floor(Math.max(0, Math.min(wanted, all.length - 1)) / PAGE_SIZE) * PAGE_SIZE;
  const rows = all.slice(start, start + PAGE_SIZE).map((item, i): [T, number] => [item, start + i]);
  return { rows, start, size: PAGE_SIZE, total: all.length, show };
}

/** The order for a list of verdicts: if it takes more than a page, passes go last, so that they hide nothing. */
export function unmetFirst<T>(all: readonly T[], isMet: (item: T) => boolean): readonly T[] {
  return all.length > PAGE_SIZE ? all.toSorted((a, b) => Number(isMet(a)) - Number(isMet(b))) : all;
}
