/**
 * How a field's text and a plan's value turn into each other.
 *
 * Text that cannot be read goes into the plan as it is, to be refused. Were the last good value kept instead, a
 * verdict would be for a plan other than the one on the screen.
 */

import { readFlow, showFlow } from "./flow";
import { items, type Json, text, type Value } from "./json";
import { allNumbers, coefficientsOf, plainNumber } from "./numbers";

export interface Codec {
  show: (value: Json) => string;
  read: (typed: string) => Value;
}

const show = (value: Json) => (typeof value === "object" && value !== null ? showFlow(value) : text(value));

function readNumber(typed: string): Value {
  const pointed = typed.trim().replace(/^([-+]?\d*),(\d*(?:e[-+]?\d+)?\s*[a-zµ]*)$/i, "$1.$2");
  const isLong = /^\d{16,}$/.test(pointed);
  return (isLong ? undefined : plainNumber(pointed)) ?? (pointed || undefined);
}

const readList = (typed: string) => (/^\s*\[/.test(typed) ? readFlow(typed) : undefined);

function readCoefficients(typed: string): Value {
  const words = typed.trim().split(/[\s;]+/);
  const byWord = words.map(readNumber).map((value) => (typeof value === "number" ? value : undefined));
  // `1, 2` is two numbers, and `0,5 1` has a decimal comma.
  const spaced = /,\s/.test(typed) ? undefined : allNumbers(byWord);
  const mixed = /,\s/.test(typed) && /,\d/.test(typed);
  return spaced ?? (mixed ? undefined : coefficientsOf(typed)) ?? readList(typed) ?? typed;
}

/** An expression may have spaces of its own, so a list that holds one has brackets and commas. */
function showCoefficients(value: Json): string {
  const hasText = Array.isArray(value) && value.some((item) => typeof item === "string");
  return hasText ? showFlow(value) : items(value).map(show).join(" ");
}

function readNames(typed: string): Value {
  const names = typed.split(",").map((name) => name.trim());
  return typed.trim() ? names.filter(Boolean) : undefined;
}

export const codecs = {
  text: { show, read: (typed) => typed || undefined },
  number: { show, read: readNumber },
  /** A number, an expression, or a list or map. */
  any: { show, read: (typed) => (/^\s*[[{]/.test(typed) ? (readFlow(typed) ?? typed) : readNumber(typed)) },
  names: { show: (value) => items(value).map(show).join(", "), read: readNames },
  coefficients: { show: showCoefficients, read: readCoefficients },
} satisfies Record<string, Codec>;

/** For a key that must stay, and keep its place, while its field is empty. */
export const required = (codec: Codec): Codec => ({ ...codec, read: (typed) => codec.read(typed) ?? "" });
