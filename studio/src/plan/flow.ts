/** Lists and maps on one line, as YAML writes them: `{steps: [[0, 1], [4, 3]]}`. */

import { entries, type Json } from "./json";
import { plainNumber } from "./numbers";

export function showFlow(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(showFlow).join(", ")}]`;
  if (typeof value === "string") return /^$|^\s|\s$|[,:[\]{}"\n]/.test(value) ? JSON.stringify(value) : value;
  if (typeof value !== "object" || value === null) return String(value);
  const pairs = entries(value).map(([key, item]) => `${showFlow(key)}: ${showFlow(item)}`);
  return `{${pairs.join(", ")}}`;
}

/** The value, or `undefined` if the text is unfinished or can be read in two ways. */
export function readFlow(text: string): Json | undefined {
  const tokens = (text.match(/"(?:[^"\\]|\\.)*"|,(?=\d)|[,:[\]{}]\s*|[^,:[\]{}"]+|"/g) ?? []).filter((t) => t.trim());
  let place = 0;
  const peek = () => tokens[place]?.trim();

  function take(): string {
    const token = tokens[place++];
    if (token === undefined) throw new SyntaxError("unfinished");
    return token;
  }

  function sequence<T>(end: string, item: () => T): T[] {
    const found: T[] = [];
    const commas = new Set<boolean>();
    while (peek() !== end) {
      if (found.length) {
        const comma = take();
        if (comma.trim() !== ",") throw new SyntaxError("no comma");
        if (/^[-\d]/.test(peek() ?? "") && end === "]") commas.add(comma === ",");
      }
      found.push(item());
    }
    if (commas.size > 1) throw new SyntaxError("[0,5, 1] may hold a decimal comma");
    take();
    return found;
  }

  function entry(): [string, Json] {
    const key = value();
    if (typeof key === "object" || take().trim() !== ":") throw new SyntaxError("no key");
    return [String(key), value()];
  }

  function value(): Json {
    const token = take().trim();
    if (token === "[") return sequence("]", value);
    if (token === "{") {
      const pairs = sequence("}", entry);
      if (new Set(pairs.map(([key]) => key)).size < pairs.length) throw new SyntaxError("a key twice");
      return Object.fromEntries(pairs);
    }
    if (token.startsWith('"')) return JSON.parse(token) as string;
    if (",:]}".includes(token)) throw new SyntaxError("no value");
    return plainNumber(token) ?? (token === "true" || token === "false" ? token === "true" : token);
  }

  try {
    const whole = value();
    return place === tokens.length ? whole : undefined;
  } catch {
    return undefined;
  }
}
