/** A request as text to paste elsewhere. Whatever the user wrote is quoted, so that it stays data. */

import type { PlanRequest } from "../api/types";
import { entries, type Json } from "./json";

const quote = (word: string) => (/^[\w./:=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

/** A here-document's redirection, and its lines. Its marker is quoted and is nowhere in the text. */
function hereDocument(text: string): [string, string] {
  let marker = "END";
  while (text.includes(marker)) marker += "_";
  return [`<<'${marker}'`, `${text.replace(/\n$/, "")}\n${marker}`];
}

/** JSON, or with `words` a Python literal, broken into lines only where it is long. */
function literal(value: Json, words: Record<string, string>, indent = ""): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null) return words[String(value)] ?? String(value);
  const inner = `${indent}    `;
  const parts = Array.isArray(value)
    ? value.map((item) => literal(item, words, inner))
    : entries(value).map(([key, item]) => `${JSON.stringify(key)}: ${literal(item, words, inner)}`);
  const [open, close] = Array.isArray(value) ? ["[", "]"] : ["{", "}"];
  const line = parts.join(", ");
  const fits = line.length < 80 && !line.includes("\n");
  return fits ? open + line + close : `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;
}

export function curl(url: string, body: object): string {
  const [redirect, lines] = hereDocument(literal(body as Json, {}));
  return `curl -sS ${quote(url)} \\\n    -H 'content-type: application/json' --data-binary @- ${redirect}\n${lines}\n`;
}

export function python(url: string, body: object, field: string): string {
  return `import json
from urllib.request import Request, urlopen

body = ${literal(body as Json, { true: "True", false: "False", null: "None" })}
request = Request(${JSON.stringify(url)}, json.dumps(body).encode(), {"content-type": "application/json"})
result = json.load(urlopen(request))
print(result[${JSON.stringify(field)}])
`;
}

/** To be run in the project folder. A plan that is not on disk goes by way of a file beside those that it names. */
export function commandLine({ path, set, folder }: PlanRequest, yaml: string): string {
  if (path)
    return `xiloop run ${[`./${path}`, ...(set ?? []).flatMap((each) => ["--set", each])].map(quote).join(" ")}\n`;
  const [redirect, lines] = hereDocument(yaml);
  const scratch = quote(`./${folder ? `${folder}/` : ""}plan.XXXXXX`);
  return `(\nplan=$(mktemp ${scratch}) || exit\ntrap 'rm "$plan"' EXIT\ncat > "$plan" ${redirect}\n${lines}\nxiloop run "$plan"\n)\n`;
}
