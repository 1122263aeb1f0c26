import type { Plan } from "../plan/json";
type N = number | null;
export type Verdict = "PASS" | "FAIL" | "INCONCLUSIVE" | "ERROR" | "PARTIAL";
export interface Diagnostic {
  file: string;
  line: number;
  column: number;
  message: string;
  path: string;
  offset?: N;
  excerpt: string;
}
export interface Port {
  port: string;
  desc: string;
}
export interface Catalog {
  plants: Record<string, { params: unknown; doc: string }>;
  devices: Record<string, unknown>;
  metrics: Record<string, string>;
  ports: Port[];
  python: boolean;
  classes: Record<"plants" | "devices", Record<string, { params: unknown }>>;
}
export interface Files {
  folder: string;
  plans: string[];
  sources: string[];
}
export interface Example {
  name: string;
  plan: Plan;
  files: string[];
}
export interface StoredPlan {
  plan: Plan;
  folder: string;
}
export interface CopiedExample extends StoredPlan {
  path: string;
}
export interface PlanRequest {
  plan?: Plan;
  folder?: string;
  path?: string;
  set?: string[];
}
export interface PreviewRequest extends PlanRequest {
  scenario?: string;
  envelope?: boolean;
}
export interface JobRequest extends PreviewRequest {
  kind: string;
  realtime?: boolean;
}
export interface RequirementOutline {
  id: string;
  description: string;
  metric: string;
  bound: string;
  bounds: { min?: N; max?: N };
}
export interface Outline {
  name: string;
  plant: string;
  devices: { type: string; rung: string }[];
  scenarios: unknown[];
  requirements: RequirementOutline[];
  paths: { path: string; steps: number; tolerance: boolean }[];
  signals: string[];
  designs: number;
  corners: number;
  samples: number;
  runs: number;
}
export interface Checked {
  ok: boolean;
  diagnostics: Diagnostic[];
  outline?: Outline | null;
  resolved: unknown;
  rows?: N;
}
export interface Check {
  id: string;
  verdict: Verdict;
  measured?: N;
  never: boolean;
  margin?: N;
  t?: N;
  note?: string | null;
  guides: { signal: string; value: number; label: string }[];
}
export interface RunView {
  scenario: string;
  run: number;
  status: string;
  note?: string | null;
  samples: number;
  t: number[];
  signals: { name: string; values: N[]; low?: N[]; high?: N[] }[];
  metrics: Record<string, N>;
  parameters: [string, N][];
  checks: Check[];
}
export interface Bode {
  frequency_hz: number[];
  gain_db: N[];
  phase_deg: N[];
  gain_margin_db?: N;
  phase_margin_deg?: N;
  delay_margin_s?: N;
  bandwidth_hz?: N;
  measured: boolean;
  note?: string | null;
}
export interface Progress {
  runs: number;
  total_runs: number;
  rows: number;
  total_rows: number;
}
export interface Job {
  status: string;
  error?: string | null;
  scenario?: string | null;
  progress: Progress;
  live?: { t: number[]; y: N[]; u: N[]; setpoint: N[] | N };
  result: unknown;
}
export interface Board {
  running: boolean;
  port?: N;
}
export interface Listed {
  id: string;
  name: string;
  verdict?: Verdict | null;
  started: string;
  runs: number;
}
export interface Counts {
  total: number;
  passed: number;
}
export interface Worst {
  run: number;
  scenario: string;
  measured?: N;
  never: boolean;
  margin?: N;
  note?: string | null;
}
export interface Yield {
  scenario: string;
  design: number;
  passed: number;
  samples: number;
  lower_bound: number;
  confidence: number;
  samples_needed?: N;
}
export interface Histogram {
  low: number;
  high: number;
  counts: number[];
  infinite: number;
}
export interface RequirementSummary {
  id: string;
  verdict: Verdict;
  checks: Counts;
  worst?: Worst | null;
  histogram?: Histogram | null;
  yield?: Yield | null;
  sensitivity?: { path: string; share: number }[];
  scenarios: { verdict: Verdict; checks: Counts; worst: Worst }[];
}
export interface Evidence {
  id: string;
  path: string;
  plan: Plan;
  campaign: { outline: Outline; started: string; hash: string; tool_version: string; realtime: boolean };
  manifest?: {
    verdict: Verdict;
    runs: Counts;
    rung?: string;
    requirements: RequirementSummary[];
    not_checked: string[];
    problems: { run: number; scenario: string; note: string }[];
    joint_yield?: Yield;
    devices: { link: string; identity: string }[];
  } | null;
}
export interface Verification {
  intact: boolean;
  sealed: boolean;
  files: number;
  findings: string[];
}
export interface Rows {
  columns: string[];
  rows: unknown[][];
  truncated: boolean;
}
export interface PassMap {
  x: { path: string; values: number[] };
  y?: { path: string; values: number[] } | null;
  margin: N[];
  passed: number[];
  run: number[];
}
interface Ch {
  what: string;
  before?: string;
  after?: string;
}
export interface Diff {
  regression: boolean;
  plan: Ch[];
  inputs: Ch[];
  requirements: {
    id: string;
    regression?: string;
    before?: { verdict: Verdict; margin?: N };
    after?: { verdict: Verdict; margin?: N };
  }[];
}
export interface Tuned {
  passed: boolean;
  values: [string, number][];
  conflicts: string[];
  verdict: Verdict;
  evidence: string;
}
