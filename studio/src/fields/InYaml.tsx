import type { ComponentChildren } from "preact";
import type { Path } from "../plan/json";
import { set } from "../state/store";
import { Problems } from "./Problems";

/** Stands in for a form: names a part of the plan, and leads to where it is edited. Its mistakes are those at `at`. */
export function InYaml({ at, children }: { at?: Path; children: ComponentChildren }) {
  return (
    <>
      <p class="hint wide">
        {children}{" "}
        <button type="button" class="link" onClick={() => set({ dialog: "yaml" })}>
          Edit in the YAML
        </button>
      </p>
      {at && <Problems at={at} />}
    </>
  );
}
