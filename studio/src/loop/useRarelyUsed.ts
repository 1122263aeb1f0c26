import { useState } from "preact/hooks";
import type { Parameter } from "../plan/parameters";

const RARE = ["out_min", "filter", "integral", "tracking", "u_max", "delay", "L"];

/** The parameters to show at once, and those to fold away. None changes sides while it is being edited. */
export function useRarelyUsed(parameters: Parameter[]): [Parameter[], Parameter[]] {
  const isRare = ({ name, given, fallback }: Parameter) => RARE.includes(name) && given === undefined && !fallback;
  const [folded] = useState(() => parameters.filter(isRare).map(({ name }) => name));
  return [
    parameters.filter(({ name }) => !folded.includes(name)),
    parameters.filter(({ name }) => folded.includes(name)),
  ];
}
