//! Runs and campaigns that answer when they are done. Jobs do the same work.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::curves::Curves;
use super::guard::{self, Body, Failure, Reply};
use super::project::PlanRequest;
use super::{App, State};
use crate::Error;
use crate::campaign::{self, Destination, Settings};
use crate::evidence::{Evidence, Outcomes, StoredRuns};
use crate::judge::Verdict;
use crate::plan::{Glance, Metric, Plan};
use crate::report::{CircuitView, Report, RunView, Template};

/// The most points in one trace, and in all the traces of a campaign's reply.
pub const POINTS: usize = 4000;
const ALL_POINTS: usize = 200_000;

#[derive(Serialize, ToSchema)]
pub struct Simulation {
    #[serde(flatten)]
    curves: Curves,
    #[serde(flatten)]
    outcome: SimulationOutcome,
}

#[derive(Serialize, ToSchema)]
pub struct SimulationOutcome {
    #[schema(value_type = std::collections::BTreeMap<String, Option<f64>>)]
    metrics: Value,
    /// The rows before thinning.
    samples: usize,
    /// `ok`, `diverged` or `stopped`.
    status: String,
}

#[derive(Serialize, ToSchema)]
pub struct CampaignReply {
    name: String,
    passed: bool,
    verdict: Verdict,
    /// The id of its evidence.
    evidence: String,
    markdown: String,
    scenarios: Vec<ScenarioReply>,
}

/// The trace and the metrics are those of the scenario's first run, and each requirement is at its worst.
#[derive(Serialize, ToSchema)]
pub struct ScenarioReply {
    name: String,
    #[schema(value_type = std::collections::BTreeMap<String, Option<f64>>)]
    metrics: Value,
    #[serde(flatten)]
    curves: Curves,
    requirements: Vec<RequirementReply>,
}

#[derive(Serialize, ToSchema)]
pub struct RequirementReply {
    req_id: String,
    description: String,
    metric: String,
    bound: String,
    measured: Option<f64>,
    passed: bool,
    verdict: Verdict,
    note: Option<String>,
}

/// A plan read for one scenario's run, and that scenario's place.
pub struct Shot {
    pub plan: Plan,
    pub scenario: usize,
    realtime: bool,
}

impl Shot {
    pub fn new(app: &App, request: &PlanRequest) -> Reply<Self> {
        let plan = app.project.plan(request, Some(if request.envelope { Glance::Corners } else { Glance::Nominal }))?;
        Ok(Self { scenario: request.scenario_in(&plan)?, plan, realtime: request.realtime.unwrap_or_default() })
    }

    pub fn preview(&self, settings: Settings) -> Reply<RunView> {
        let units = self.plan.sweep.units();
        let runs: Vec<u64> =
            (0..if self.realtime { 1 } else { units }).map(|unit| self.scenario as u64 * units + unit).collect();
        let found = campaign::preview(&self.plan, &runs, &Settings { realtime: self.realtime, ..settings })?;
        let view = RunView::new(&found.outline, self.scenario, &found.outcomes, &found.traces, POINTS);
        Ok(RunView { circuit: Some(CircuitView::of(&self.plan.scenarios[self.scenario])), ..view })
    }

    pub fn simulate(&self, settings: Settings) -> Reply<Simulation> {
        let mut view = self.preview(settings)?;
        if view.status == "error" || view.status == "not_run" {
            return Err(Failure::bad(view.note.unwrap_or_default()));
        }
        Ok(Simulation {
            curves: Curves::take(&mut view),
            outcome: SimulationOutcome { metrics: view.metrics, samples: view.samples, status: view.status },
        })
    }
}

impl App {
    pub fn destination(&self) -> Destination<'static> {
        Destination { project: self.project.folder.clone(), ..Destination::default() }
    }

    pub fn campaign(&self, plan: &Plan, settings: &Settings) -> Reply<CampaignReply> {
        CampaignReply::of(&campaign::run(plan, settings, &self.destination())?)
    }
}

/// The name of evidence in the API.
pub fn id_of(evidence: &Evidence) -> String {
    evidence.path.file_name().unwrap_or_default().to_string_lossy().into()
}

impl CampaignReply {
    fn of(evidence: &Evidence) -> Reply<Self> {
        let (outline, summary) = (evidence.outline(), &evidence.sealed()?.summary);
        let columns = Metric::STANDARD.map(Metric::name);
        let nominal = evidence.first_runs(&columns)?;
        let (mut stored, points) = (StoredRuns::new(evidence)?, POINTS.min(ALL_POINTS / outline.scenarios.len()));
        let mut scenarios = Vec::new();
        for (place, scenario) in outline.scenarios.iter().enumerate() {
            let trace = (points >= 20 && scenario.rows <= 10_000_000)
                .then(|| stored.get(place as u64 * outline.runs_per_scenario()))
                .transpose()?;
            let mut view =
                RunView::new(outline, place, &Outcomes::default(), &[trace.flatten().unwrap_or_default()], points);
            let metrics = columns.into_iter().zip(nominal.json_row(place)).collect();
            scenarios.push(ScenarioReply {
                name: scenario.name.clone(),
                metrics,
                curves: Curves::take(&mut view),
                requirements: Vec::new(),
            });
        }
        for (requirement, found) in outline.requirements.iter().zip(&summary.requirements) {
            for each in &found.scenarios {
                let scenario = scenarios
                    .get_mut(evidence.scenario_of(each.worst.run)?)
                    .ok_or_else(|| Error::damaged(&evidence.path)("a run has no scenario"))?;
                scenario.requirements.push(RequirementReply {
                    req_id: requirement.id.clone(),
                    description: requirement.description.clone(),
                    metric: requirement.metric.clone(),
                    bound: requirement.bound.clone(),
                    measured: each.worst.measured,
                    passed: each.verdict == Verdict::Pass,
                    verdict: each.verdict,
                    note: each.worst.note.clone(),
                });
            }
        }
        let markdown = Report::new(evidence)?.render(&Template::markdown(), None)?;
        Ok(Self {
            name: outline.name.clone(),
            passed: summary.verdict == Verdict::Pass,
            verdict: summary.verdict,
            evidence: id_of(evidence),
            markdown,
            scenarios,
        })
    }
}

/// One step of a plant and a device. Nothing is stored.
#[utoipa::path(post, path = "/api/simulate", request_body = PlanRequest, responses((status = 200, body = Simulation)))]
pub async fn simulate(app: State, Body(request): Body<PlanRequest>) -> Reply {
    let turns = app.quick.clone();
    let work = move |app: &App, settings| {
        let Simulation { curves, outcome } = Shot::new(app, &request.with_step()?)?.simulate(settings)?;
        Ok(guard::json_text(curves.json_with(&outcome)))
    };
    app.0.work_in(turns, work).await
}

/// One scenario's nominal unit, with the plan's own values in place of its grid. Nothing is stored.
#[utoipa::path(post, path = "/api/preview", request_body = PlanRequest, responses((status = 200, body = RunView)))]
pub async fn preview(app: State, Body(request): Body<PlanRequest>) -> Reply {
    app.0.answer(move |app, settings| Shot::new(app, &request)?.preview(settings)).await
}

/// Runs a plan, and seals its evidence under the project's `artifacts`.
#[utoipa::path(post, path = "/api/campaign", request_body = PlanRequest, responses((status = 200, body = CampaignReply)))]
pub async fn campaign(app: State, Body(request): Body<PlanRequest>) -> Reply {
    let turns = app.campaigns.clone();
    app.0
        .work_in(turns, move |app, settings| {
            let settings = Settings { realtime: request.realtime.unwrap_or_default(), ..settings };
            app.campaign(&app.project.plan(&request, None)?, &settings).map(|reply| guard::json(&reply))
        })
        .await
}
