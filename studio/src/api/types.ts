/** The API's types, from its OpenAPI document (`npm run types`). They are erased, so a build does not need that. */

import type { Plan } from "../plan/json";
import type { components } from "./openapi";

type Schemas = components["schemas"];
/** The document calls a plan any JSON. */
type WithPlan<T> = Omit<T, "plan"> & { plan: Plan };

export type Board = Schemas["Firmware"];
export type Bode = Schemas["Bode"];
export type Catalog = Schemas["Catalog"];
export type Check = Schemas["CheckView"];
export type Checked = Schemas["Checked"];
export type Circuit = Schemas["CircuitView"];
export type Counts = Schemas["Counts"];
export type Diagnostic = Schemas["Diagnostic"];
export type Diff = Schemas["Diff"];
export type Evidence = WithPlan<Schemas["EvidenceView"]>;
export type Example = WithPlan<Schemas["ExampleEntry"]>;
export type Files = Schemas["Files"];
export type Histogram = Schemas["Histogram"];
export type Job = Schemas["JobView"];
export type Listed = Schemas["EvidenceEntry"];
export type PassMap = Schemas["PassMap"];
export type PlanFile = WithPlan<Schemas["PlanFile"]>;
export type PlanRequest = Schemas["PlanRequest"];
export type Port = Schemas["Port"];
export type Progress = Schemas["Progress"];
export type RequirementOutline = Schemas["RequirementOutline"];
export type RequirementSummary = Schemas["RequirementSummary"];
export type Rows = Schemas["QueryReply"];
export type RunView = Schemas["RunView"];
export type Traits = Schemas["Traits"];
export type Tuned = Schemas["TuneReply"];
export type Verdict = Schemas["Verdict"];
export type Verification = Schemas["Verification"];
export type Worst = Schemas["Worst"];
export type Yield = Schemas["Yield"];
