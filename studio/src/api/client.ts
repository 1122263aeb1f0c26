/** The server's endpoints. Nothing else in the studio calls `fetch`. */

import type { Plan } from "../plan/json";
import type * as T from "./types";

export class ApiError extends Error {
  constructor(
    message: string,
    /** 0 when there was no answer. */
    readonly status: number,
    readonly diagnostics: T.Diagnostic[] = [],
  ) {
    super(message);
  }
}

/** What to tell the user. A refusal's own text points into a file that the user never sees. */
export function explain(error: unknown): string {
  if (error instanceof ApiError && error.diagnostics[0]) return error.diagnostics[0].message;
  return error instanceof Error ? error.message : String(error);
}

export const NO_ANSWER = "The server does not answer. Start it again with `xiloop studio`; your plan is kept.";

async function send(method: string, path: string, body?: object): Promise<string> {
  const content = body && { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  // A stop must reach the server even from a page that is closing.
  const reply = await fetch(`/api/${path}`, {
    method,
    cache: "no-store",
    keepalive: method === "DELETE",
    ...content,
  }).catch(() => {
    throw new ApiError(NO_ANSWER, 0);
  });
  if (reply.ok) return reply.text();
  const failure = (await reply.json().catch(() => ({}))) as { error?: string; diagnostics?: T.Diagnostic[] };
  throw new ApiError(failure.error ?? `The server answered ${reply.status}.`, reply.status, failure.diagnostics);
}

/** A 64-bit seed does not fit a double, and a plan takes it as text just as well. */
function keepDigits(_: string, value: unknown, context?: { source?: string }) {
  const isLong = typeof value === "number" && !Number.isSafeInteger(value) && /^\d+$/.test(context?.source ?? "");
  return isLong ? context?.source : value;
}

const parse = async <R>(text: Promise<string>) => JSON.parse(await text) as R;
const parseExactly = async <R>(text: Promise<string>) => JSON.parse(await text, keepDigits) as R;
const get = <R>(path: string) => parse<R>(send("GET", path));
const post = <R>(path: string, body: object = {}) => parse<R>(send("POST", path, body));
const escape = encodeURIComponent;
const evidence = (id: string, rest = "") => `evidence/${escape(id)}${rest}`;

function query(values: Record<string, string | boolean | undefined>): string {
  const given = Object.entries(values).filter(([, value]) => value);
  return given.length ? `?${given.map(([key, value]) => `${key}=${escape(String(value))}`).join("&")}` : "";
}

export type ReportFile = "report.html" | "report.md" | "junit.xml";

export const api = {
  catalog: () => get<T.Catalog>("catalog"),
  ports: () => get<T.Port[]>("ports"),
  files: () => get<T.Files>("files"),
  examples: () => parseExactly<T.Example[]>(send("GET", "examples")),
  copyExample: (name: string) => parseExactly<T.PlanFile>(send("POST", `examples/${escape(name)}`, {})),
  plan: (path: string) => parseExactly<T.PlanFile>(send("GET", `plan${query({ path })}`)),
  parse: async (yaml: string) => (await parseExactly<{ plan: Plan }>(send("POST", "plan/parse", { yaml }))).plan,
  dump: async (plan: Plan) => (await post<{ yaml: string }>("plan/dump", { plan })).yaml,
  check: (request: T.PlanRequest) => post<T.Checked>("plan/check", request),
  preview: (request: T.PlanRequest) => post<T.RunView>("preview", request),
  bode: (request: T.PlanRequest) => post<T.Bode>("bode", request),
  startJob: async (request: T.PlanRequest) => (await post<{ id: string }>("jobs", request)).id,
  stopJob: (id: string) => send("DELETE", `jobs/${escape(id)}`),
  jobEvents: (id: string) => new EventSource(`/api/jobs/${escape(id)}/events`),
  board: () => get<T.Board>("firmware"),
  startBoard: () => post<T.Board>("firmware", { port: 0 }),
  stopBoard: () => parse<T.Board>(send("DELETE", "firmware")),
  campaigns: () => get<T.Listed[]>("evidence"),
  evidence: (id: string) => parseExactly<T.Evidence>(send("GET", evidence(id))),
  run: (id: string, run: number, allow_code: boolean) =>
    get<T.RunView>(evidence(id, `/runs/${run}${query({ allow_code })}`)),
  csv: (id: string, run: number, allow_code: boolean) =>
    send("GET", evidence(id, `/runs/${run}/csv${query({ allow_code })}`)),
  report: (id: string, file: ReportFile) => send("GET", evidence(id, `/${file}`)),
  verify: (id: string) => post<T.Verification>(evidence(id, "/verify")),
  query: (id: string, sql: string) => post<T.Rows>(evidence(id, "/query"), { sql }),
  map: (id: string, choice: { x?: string; y?: string; requirement?: string }) =>
    get<T.PassMap>(evidence(id, `/map${query(choice)}`)),
  diff: (before: string, after: string) => get<T.Diff>(`diff${query({ before, after })}`),
};
