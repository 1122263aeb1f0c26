import { useCallback, useState } from "preact/hooks";
import { api } from "../api/client";
import { count, counted, figure } from "../format";
import { Button } from "../parts/Button";
import { Pending } from "../parts/Pending";
import { useLoad } from "../parts/useLoad";
import { set, useStore } from "../state/store";

const MOST_SHOWN = 500;

const EXAMPLES = {
  runs: "select * from runs limit 100",
  checks: "select * from checks order by margin limit 100",
  telemetry: "select * from telemetry where run = 0 limit 100",
};

const cellText = (value: unknown) =>
  typeof value === "string"
    ? value
    : typeof value === "number" && !Number.isInteger(value)
      ? figure(value, 7)
      : JSON.stringify(value);

export function Query({ id }: { id: string }) {
  const sql = useStore().sql ?? EXAMPLES.runs;
  const [asked, setAsked] = useState({ sql });
  const { value, error } = useLoad(useCallback(() => api.query(id, asked.sql), [id, asked]));
  const ask = (text: string) => {
    set({ sql: text });
    setAsked({ sql: text });
  };
  const isCut = value && (value.truncated || value.rows.length > MOST_SHOWN);
  const align = (column: number) => (value?.rows.some((row) => typeof row[column] === "number") ? "right" : "");
  const aligned = value?.columns.map((_, i) => align(i)) ?? [];
  return (
    <>
      <textarea
        class="code"
        aria-label="SQL"
        rows={3}
        spellcheck={false}
        value={sql}
        onInput={(event) => set({ sql: event.currentTarget.value })}
        onKeyDown={(event) => {
          if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) ask(sql);
        }}
      />
      <div class="row">
        <Button kind="primary" icon="play" title="Ctrl+Enter" onClick={() => ask(sql)}>
          Run query
        </Button>
        <span class="muted">Tables:</span>
        {Object.entries(EXAMPLES).map(([table, example]) => (
          <button key={table} type="button" class="link" onClick={() => ask(example)}>
            {table}
          </button>
        ))}
        {value && (
          <span class="muted last">
            {isCut
              ? `The first ${count(Math.min(value.rows.length, MOST_SHOWN))} rows`
              : counted(value.rows.length, "row")}
          </span>
        )}
      </div>
      {value ? (
        <div class="card scrolls rows" tabIndex={0}>
          <table class="table" aria-label="Rows">
            <thead>
              <tr>
                {value.columns.map((name, i) => (
                  <th key={i} class={aligned[i]}>
                    {name}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {value.rows.slice(0, MOST_SHOWN).map((row, i) => (
                <tr key={i}>
                  {row.map((cell, j) => (
                    <td key={j} class={cell === null ? `muted ${aligned[j] ?? ""}` : aligned[j]}>
                      {cellText(cell)}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      ) : (
        <Pending error={error} />
      )}
    </>
  );
}
