import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Problems } from "../fields/Problems";
import { Button } from "../parts/Button";
import type { Path } from "../plan/json";
import { edit } from "../state/editing";

interface Props {
  at: Path;
  name: string;
  /** Its cells. */
  children: ComponentChildren;
  /** Says what is set among the details, so that nothing bears on a verdict unseen. */
  summary: string;
  details: ComponentChildren;
}

/** A scenario or a requirement in its table: a row that unfolds, with its mistakes below it. */
export function EditorRow({ at, name, children, summary, details }: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="editor-row" role="group" aria-label={name}>
      <Button
        kind="quiet"
        icon="chevron"
        title={`More of ${name}`}
        expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      />
      {children}
      <Button kind="quiet" icon="cross" title={`Remove ${name}`} onClick={() => edit(at, undefined)} />
      {isOpen ? details : summary && <p class="hint clipped">{summary}</p>}
      <Problems at={at} />
    </div>
  );
}
