import { Setting } from "../fields/Setting";
import { figure } from "../format";
import { codecs } from "../plan/codecs";
import { getIn } from "../plan/json";
import { coefficientsOf, numberOf } from "../plan/numbers";
import { defaultsOf } from "../plan/parameters";
import { useStore } from "../state/store";
import { Polynomial } from "./Polynomial";

export function TransferFunction() {
  const { work, catalog } = useStore();
  const defaults = defaultsOf(catalog, "plant", "transfer_function");
  const param = (name: string) => getIn(work.plan, ["plant", "params", name]) ?? defaults[name];
  const delay = numberOf(param("delay"));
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
          <Polynomial coefficients={coefficientsOf(param("num"))} />
          <Polynomial coefficients={coefficientsOf(param("den"))} />
        </span>
        {delay ? (
          <span>
            e
            <sup>
              −{figure(delay)}
              <i>s</i>
            </sup>
          </span>
        ) : null}
      </div>
      {field("num", "Numerator")}
      {field("den", "Denominator")}
      <p class="hint">Coefficients in descending powers of s, with spaces between.</p>
    </>
  );
}
