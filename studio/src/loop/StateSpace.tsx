import { Expression } from "../fields/Expression";
import { Labelled } from "../fields/Labelled";
import { Setting } from "../fields/Setting";
import { codecs } from "../plan/codecs";

export function StateSpace() {
  return (
    <>
      {["A", "B", "C", "D"].map((name) => (
        <Labelled key={name} text={name} at={["plant", "params", name]}>
          <Expression optional at={["plant", "params", name]} label={name} placeholder={name === "D" ? "0" : ""} />
        </Labelled>
      ))}
      <Setting at={["plant", "inputs"]} label="Inputs" codec={codecs.names} placeholder="command" />
      <Setting at={["plant", "outputs"]} label="Outputs" codec={codecs.names} placeholder="measurement" />
      <Setting at={["plant", "initial"]} label="Initial state" codec={codecs.coefficients} placeholder="zeros" />
    </>
  );
}
