import type { ComponentChildren } from "preact";
import type { Path } from "../plan/json";
import { Problems } from "./Problems";

/** A caption and its control, then what is wrong at `at`. */
export function Labelled({ text, at, children }: { text: string; at?: Path; children: ComponentChildren }) {
  return (
    <>
      <label class="labelled">
        <span>{text}</span>
        {children}
      </label>
      {at && <Problems at={at} />}
    </>
  );
}
