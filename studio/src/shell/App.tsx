import { Fragment } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { EvidenceView } from "../evidence/EvidenceView";
import { LoopBar } from "../loop/LoopBar";
import { text } from "../plan/json";
import { get, Store, watch } from "../state/store";
import { SweepView } from "../sweep/SweepView";
import { AutoTuneDialog } from "../tune/AutoTuneDialog";
import { TuneView } from "../tune/TuneView";
import { VerifyView } from "../verify/VerifyView";
import { CallDialog } from "./CallDialog";
import { ExportDialog } from "./ExportDialog";
import { Notice } from "./Notice";
import { OpenDialog } from "./OpenDialog";
import { StatusBar } from "./StatusBar";
import { TopBar } from "./TopBar";
import { YamlDialog } from "./YamlDialog";

const PAGES = { Tune: TuneView, Verify: VerifyView, Sweep: SweepView, Evidence: EvidenceView };
const DIALOGS = { open: OpenDialog, yaml: YamlDialog, call: CallDialog, tune: AutoTuneDialog, export: ExportDialog };

export function App() {
  const [state, setState] = useState(get);
  useLayoutEffect(() => watch([], () => setState(get())), []);
  const name = text(state.work.plan.name);
  useEffect(() => {
    document.title = name ? `${name} - XiLoop Studio` : "XiLoop Studio";
  }, [name]);
  const [Page, Dialog] = [PAGES[state.view], state.dialog && DIALOGS[state.dialog]];
  return (
    <Store.Provider value={state}>
      <TopBar />
      <Fragment key={state.opened}>
        {state.view !== "Evidence" && <LoopBar />}
        <Page />
      </Fragment>
      <StatusBar />
      {Dialog && <Dialog />}
      <Notice />
    </Store.Provider>
  );
}
