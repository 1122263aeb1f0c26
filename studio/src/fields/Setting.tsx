import type { Path } from "../plan/json";
import { Field } from "./Field";
import type { Looks } from "./Input";
import { Labelled } from "./Labelled";

/** A field with its caption, and its mistakes below. */
export function Setting({ at, ...looks }: Looks & { at: Path }) {
  return (
    <Labelled text={looks.label} at={at}>
      <Field at={at} {...looks} />
    </Labelled>
  );
}
