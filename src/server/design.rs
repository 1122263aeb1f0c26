//! Questions of design: how stable is the loop, and what should its gains be?

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::guard::{Body, Reply};
use super::project::PlanRequest;
use super::simulate::id_of;
use super::{App, State};
use crate::campaign::{self, Settings};
use crate::judge::Verdict;
use crate::plan::{self, Glance, Metric, Plan, Source};

#[derive(Serialize, ToSchema)]
pub struct Bode {
    frequency_hz: Vec<f64>,
    gain_db: Vec<f64>,
    phase_deg: Vec<f64>,
    /// Each margin is null if it is infinite, or if `note` says why there is none.
    gain_margin_db: Option<f64>,
    phase_margin_deg: Option<f64>,
    delay_margin_s: Option<f64>,
    bandwidth_hz: Option<f64>,
    /// Whether it was measured by injection, and not worked out from the model.
    measured: bool,
    /// Why there are no margins, or that the loop is unstable.
    note: Option<String>,
}

/// The loop of one scenario's nominal unit, opened where the plan's first margin opens it, or else at `command`.
#[utoipa::path(post, path = "/api/bode", request_body = PlanRequest, responses((status = 200, body = Bode)))]
pub async fn bode(app: State, Body(request): Body<PlanRequest>) -> Reply {
    app.0.answer(move |app, settings| {
        let (source, mut options) = app.project.sources(&request)?;
        options.glance = Some(Glance::Nominal);
        let as_written = Plan::read(source.clone(), &options)?;
        let scenario = request.scenario_in(&as_written)?;
        let own = as_written.requirements.iter().find_map(|requirement| match &requirement.form {
            plan::Form::Metric(measure, _) if measure.metric.is_margin() => Some(measure),
            _ => None,
        });
        let has_command = as_written.scenarios[scenario].signals().command.is_some();
        let open_at = own.map(|own| &own.signal).or(as_written.devices.first().filter(|_| !has_command).map(|device| &device.writes[0]));
        let requirement = |metric: &Metric| {
            let (open_at, amplitude, covered) = (open_at.map(|name| &name.text), own.and_then(|own| own.amplitude), &as_written.scenarios[scenario].name.text);
            json!({"id": metric.name(), "metric": metric.name(), "min": 0, "open_at": open_at, "amplitude": amplitude, "scenarios": [covered]})
        };
        // An input that only the plan's own requirements read must still have a reader.
        let readers = as_written.document(&|_| String::new())["requirements"].as_array().cloned().unwrap_or_default().into_iter().filter(|each| each.get("matches").is_none());
        let margins = Metric::ALL.iter().filter(|metric| metric.is_margin()).map(requirement);
        let requirements: Value = margins.chain(readers).zip(1..).map(|(mut each, id)| {
 each["id"] = id.into();
 each
}).collect();
        options.replace.push(("requirements", Source::new("requirements", &requirements.to_string(), &source.folder)));
        let mut outcomes = campaign::preview(&Plan::read(source, &options)?, &[scenario as u64], &settings)?.outcomes;
        let checks: Vec<_> = (0..outcomes.checks.run.len().min(4)).map(|row| outcomes.check(row)).collect();
        let value = |place: usize| checks.get(place).map(|check| check.measured).filter(|value| value.is_finite());
        let response = outcomes.drawn.responses.drain(..).next();
        let (measured, frequency_hz, gain_db, phase_deg) = response.map(|found| (found.measured, found.frequency_hz, found.gain_db, found.phase_deg)).unwrap_or_default();
        let note = checks.iter().find_map(|check| check.note.clone()).map(Into::into);
        Ok(Bode { frequency_hz, gain_db, phase_deg, gain_margin_db: value(0), phase_margin_deg: value(1), delay_margin_s: value(2), bandwidth_hz: value(3), measured, note })
    })
    .await
}

/// The result of a job of kind `tune`.
#[derive(Serialize, ToSchema)]
pub struct TuneReply {
    passed: bool,
    /// Each tuned path's value: the best found, whether or not it passes.
    values: Vec<(String, f64)>,
    /// The requirements that those values do not meet.
    conflicts: Vec<String>,
    verdict: Verdict,
    /// The id of the campaign that confirmed them.
    evidence: String,
}

pub fn tune(app: &App, source: &Source, options: &plan::Options, settings: &Settings) -> Reply<TuneReply> {
    let tuned = crate::optimise::tune(
        source,
        options,
        None,
        &Settings { live: false, ..settings.clone() },
        &app.destination(),
    )?;
    let verdict = tuned.evidence.sealed()?.summary.verdict;
    Ok(TuneReply {
        passed: verdict == Verdict::Pass,
        values: tuned.values,
        conflicts: tuned.conflicts,
        verdict,
        evidence: id_of(&tuned.evidence),
    })
}
