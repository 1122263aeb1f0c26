import { useId } from "preact/hooks";
import { type Codec, codecs } from "../plan/codecs";
import type { Value } from "../plan/json";
import { useText } from "./useText";

export interface Looks {
  label: string;
  codec?: Codec;
  placeholder?: string;
  unit?: string;
  lazy?: boolean;
  suggestions?: readonly string[];
}

interface Props extends Looks {
  value: Value;
  onChange: (value: Value) => void;
  problem?: string;
}

export function Input({ label, codec = codecs.number, unit, suggestions, problem, value, ...props }: Props) {
  const list = useId();
  const text = useText(value, codec, props.onChange, props.lazy);
  const hasOwnUnit = typeof value === "string" && value !== "";
  return (
    <span class={codec === codecs.number ? "input number" : "input"}>
      <input
        {...text}
        aria-label={label}
        aria-invalid={problem !== undefined}
        title={problem}
        placeholder={props.placeholder}
        list={suggestions && list}
      />
      {unit && !hasOwnUnit && <span class="unit">{unit}</span>}
      {suggestions && (
        <datalist id={list}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
    </span>
  );
}
