import { figure } from "../format";

/** A polynomial in s, from its coefficients in descending powers. */
export function Polynomial({ coefficients }: { coefficients: number[] | undefined }) {
  if (!coefficients) return <span>?</span>;
  const terms = coefficients.map((value, i) => ({ value, power: coefficients.length - 1 - i })).filter((t) => t.value);
  return (
    <span>
      {terms.length === 0 && "0"}
      {terms.map(({ value, power }, i) => (
        <span key={power}>
          {value < 0 ? (i ? " − " : "−") : i > 0 && " + "}
          {(Math.abs(value) !== 1 || power === 0) && figure(Math.abs(value), 6)}
          {power > 0 && <i>s</i>}
          {power > 1 && <sup>{power}</sup>}
        </span>
      ))}
    </span>
  );
}
