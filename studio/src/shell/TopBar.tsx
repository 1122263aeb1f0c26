import { Field } from "../fields/Field";
import logo from "../icon.svg";
import { Button } from "../parts/Button";
import { Tabs } from "../parts/Tabs";
import { codecs } from "../plan/codecs";
import { redo, undo } from "../state/editing";
import { exportPlan } from "../state/exporting";
import { attempt } from "../state/notice";
import { set, useStore, VIEWS } from "../state/store";

export function TopBar() {
  const { view, past, future, theme } = useStore();
  const other = theme === "dark" ? "light" : "dark";
  return (
    <header class="topbar">
      <div class="brand">
        <img src={logo} alt="XiLoop Studio" />
        <Field at={["name"]} label="Plan name" codec={codecs.text} placeholder="Name this plan" />
      </div>
      <Tabs label="Views" tabs={VIEWS} chosen={view} onChoose={(next) => set({ view: next })} />
      <div class="actions">
        <Button kind="quiet" icon="undo" title="Undo" disabled={!past.length} onClick={undo} />
        <Button kind="quiet" icon="redo" title="Redo" disabled={!future.length} onClick={redo} />
        <Button kind="quiet" icon="folder" title="Ctrl+O" onClick={() => set({ dialog: "open" })}>
          Open
        </Button>
        <Button kind="quiet" icon="save" title="Save the plan as YAML (Ctrl+S)" onClick={() => attempt(exportPlan())}>
          Export
        </Button>
        <Button kind="quiet" icon="text" title="Edit the plan as text" onClick={() => set({ dialog: "yaml" })}>
          YAML
        </Button>
        <Button kind="quiet" icon="code" title="Copy as API call" onClick={() => set({ dialog: "call" })}>
          API
        </Button>
        <Button kind="quiet" icon="theme" title={`Use the ${other} theme`} onClick={() => set({ theme: other })} />
      </div>
    </header>
  );
}
