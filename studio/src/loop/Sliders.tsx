import type { Parameter } from "../plan/parameters";
import { Slider } from "./Slider";

export function Sliders({ parameters }: { parameters: Parameter[] }) {
  return (
    <>
      {parameters.map((parameter) => (
        <Slider key={parameter.path} parameter={parameter} />
      ))}
    </>
  );
}
