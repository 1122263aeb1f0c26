import { useState } from "preact/hooks";
import type { Codec } from "../plan/codecs";
import { same, type Value } from "../plan/json";

/**
 * The props of a text box for a value. What was typed stays as typed (`0,`) for as long as it means that value.
 * A `lazy` one reports only on Enter or on leaving, for names and addresses, whose beginnings mean something else.
 */
export function useText(value: Value, codec: Codec, onChange: (value: Value) => void, lazy = false) {
  const [typed, setTyped] = useState<string | null>(null);
  const finish = () => {
    if (lazy && typed !== null) onChange(codec.read(typed));
    setTyped(null);
  };
  const isTyping = typed !== null && (lazy || same(codec.read(typed) ?? "", value ?? ""));
  return {
    value: isTyping ? typed : value === undefined ? "" : codec.show(value),
    spellcheck: false,
    autocomplete: "off",
    onInput: (event: Event) => {
      const text = (event.currentTarget as HTMLInputElement).value;
      setTyped(text);
      if (!lazy) onChange(codec.read(text));
    },
    onBlur: finish,
    onKeyDown: (event: KeyboardEvent) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      finish();
    },
  };
}
