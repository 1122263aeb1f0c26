import { figure } from "../format";
import { items, text, type Value } from "../plan/json";
import { coefficientsOf, numberOf } from "../plan/numbers";

const isNegative = (coefficient: number | string) => typeof coefficient === "number" && coefficient < 0;

function magnitude(coefficient: number | string, power: number): string {
  if (typeof coefficient === "string") return `(${coefficient})`;
  return Math.abs(coefficient) !== 1 || power === 0 ? figure(Math.abs(coefficient), 6) : "";
}

/** A polynomial in s, from its coefficients in descending powers. Each is a number or an expression. */
export function Polynomial({ value }: { value: Value }) {
  const coefficients = coefficientsOf(value) ?? items(value).map((item) => numberOf(item) ?? (text(item) || "?"));
  const terms = coefficients.map((value, i) => ({ value, power: coefficients.length - 1 - i })).filter((t) => t.value);
  return (
    <span>
      {terms.length === 0 && "0"}
      {terms.map(({ value, power }, i) => (
        <span key={power}>
          {isNegative(value) ? (i ? " − " : "−") : i > 0 && " + "}
          {magnitude(value, power)}
          {power > 0 && <i>s</i>}
          {power > 1 && <sup>{power}</sup>}
        </span>
      ))}
    </span>
  );
}
