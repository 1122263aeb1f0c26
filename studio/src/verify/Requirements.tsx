import { Field } from "../fields/Field";
import { Problems } from "../fields/Problems";
import { Button } from "../parts/Button";
import { Card } from "../parts/Card";
import { Pager } from "../parts/Pager";
import { usePage } from "../parts/usePage";
import { codecs } from "../plan/codecs";
import { showFlow } from "../plan/flow";
import { freshName, getIn, items, omit, text } from "../plan/json";
import { FORMS } from "../plan/templates";
import { append } from "../state/editing";
import { useStore } from "../state/store";
import { EditorRow } from "./EditorRow";
import { RequirementDetails } from "./RequirementDetails";
import { Rule } from "./Rule";

const IN_THE_ROW = ["id", "description", "hz", "min", "max", "then", "within", ...FORMS];

export function Requirements() {
  const requirements = items(useStore().work.plan.requirements);
  const ids = requirements.map((each) => text(getIn(each, ["id"])));
  const page = usePage(requirements);
  const add = () => {
    append(["requirements"], { id: freshName("REQ-", ids), metric: "overshoot_pct" });
    page.show(requirements.length);
  };
  return (
    <Card
      title="Requirements"
      tools={
        <Button icon="plus" onClick={add}>
          Add requirement
        </Button>
      }
    >
      <Pager page={page} label="requirements" names={ids} />
      <div class="editor requirements">
        <div class="editor-row heads">
          <span />
          <span>ID</span>
          <span>Description</span>
          <span>Rule</span>
        </div>
        {page.rows.map(([requirement, i]) => {
          const at = ["requirements", i];
          const summary = showFlow(omit(requirement, IN_THE_ROW)).slice(1, -1);
          return (
            <EditorRow key={i} at={at} name={ids[i] ?? ""} summary={summary} details={<RequirementDetails at={at} />}>
              <Field at={[...at, "id"]} label="ID" codec={codecs.text} />
              <Field at={[...at, "description"]} label="Description" codec={codecs.text} />
              <Rule at={at} />
            </EditorRow>
          );
        })}
        {!requirements.length && <p class="hint">A plan checks nothing until it has a requirement. Add one.</p>}
        <Problems at={["requirements"]} exactly />
      </div>
    </Card>
  );
}
