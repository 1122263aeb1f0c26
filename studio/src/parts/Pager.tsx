import { useState } from "preact/hooks";
import { count } from "../format";
import { Button } from "./Button";
import type { Page } from "./usePage";

interface Props {
  page: Page<unknown>;
  /** What is listed, in the plural. */
  label: string;
  /** The name of each item of the whole list. */
  names: readonly string[];
}

function placeOf(names: readonly string[], wanted: string): number {
  const exact = names.indexOf(wanted);
  return exact >= 0 ? exact : names.findIndex((name) => name.toLowerCase().includes(wanted.toLowerCase()));
}

/** Turns the pages of a list that has more than one. */
export function Pager({ page: { rows, start, size, total, show }, label, names }: Props) {
  const [wanted, setWanted] = useState("");
  if (total <= size) return null;
  const find = (text: string) => {
    setWanted(text);
    const place = placeOf(names, text.trim());
    if (place >= 0) show(place);
  };
  return (
    <nav class="pager" aria-label={`Pages of ${label}`}>
      <span class="input">
        <input
          aria-label="Find by name"
          aria-invalid={placeOf(names, wanted.trim()) < 0}
          placeholder="Find by name"
          spellcheck={false}
          value={wanted}
          onInput={(event) => find(event.currentTarget.value)}
        />
      </span>
      <span class="muted">
        {count(start + 1)}–{count(start + rows.length)} of {count(total)}
      </span>
      <Button kind="quiet" icon="back" title="Previous page" disabled={!start} onClick={() => show(start - size)} />
      <Button
        kind="quiet"
        icon="chevron"
        title="Next page"
        disabled={start + size >= total}
        onClick={() => show(start + size)}
      />
    </nav>
  );
}
