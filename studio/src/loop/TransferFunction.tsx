import { Setting } from "../fields/Setting";
import { figure } from "../format";
import { codecs } from "../plan/codecs";
import { getIn, text } from "../plan/json";
import { numberOf } from "../plan/numbers";
import { defaultsOf } from "../plan/parameters";
import { useStore } from "../state/store";
import { Polynomial } from "./Polynomial";

export function TransferFunction() {
  const { work, catalog } = useStore();
  const defaults = defaultsOf(catalog, "plant", "transfer_function");
  const param = (name: string) => getIn(work.plan, ["plant", "params", name]) ?? defaults[name];
  const delay = numberOf(param("delay")) ?? text(param("delay"));
  const field = (name: string, label: string) => (
    <Setting
      at={["plant", "params", name]}
      label={label}
      codec={codecs.coefficients}
      placeholder={codecs.coefficients.show(defaults[name] ?? "")}
    />
  );
  return (
    <>
      <div class="formula" role="math" aria-label="G(s)">
        <span>
          <i>G</i>(<i>s</i>) =
        </span>
        <span class="fraction">
          <Polynomial value={param("num")} />
          <Polynomial value={param("den")} />
        </span>
        {delay ? (
          <span>
            e
            <sup>
              −{typeof delay === "number" ? figure(delay) : `(${delay})`}
              <i>s</i>
            </sup>
          </span>
        ) : null}
      </div>
      {field("num", "Numerator")}
      {field("den", "Denominator")}
      <p class="hint">
        Coefficients in descending powers of s, with spaces between; with expressions, <code>[tau, 1]</code>.
      </p>
    </>
  );
}
