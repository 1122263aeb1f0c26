//! What changed from one campaign to another, and whether that is for the worse.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{CampaignFile, Counts, Evidence, RequirementSummary, relaxation};
use crate::files::hash_file;
use crate::judge::Verdict;
use crate::plan::Plan;
use crate::table::{self, Filter};
use crate::{Error, Result};

#[derive(Debug, Serialize, ToSchema)]
pub struct Diff {
    pub before: Verdict,
    pub after: Verdict,
    /// Whether anything that was shown before is no longer shown.
    pub regression: bool,
    /// Values of the plan as run, by their path.
    pub plan: Vec<Change>,
    /// Input files by their hashes, and devices by their identities.
    pub inputs: Vec<Change>,
    pub requirements: Vec<RequirementChange>,
    /// What the sweep and the scenarios no longer try. Each is a regression.
    pub untried: Vec<String>,
}

/// A side is null where the thing is absent.
#[derive(Debug, Serialize, ToSchema)]
pub struct Change {
    pub what: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct RequirementChange {
    pub id: String,
    pub before: Option<Standing>,
    pub after: Option<Standing>,
    /// Why this is a regression, if it is.
    pub regression: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct Standing {
    pub verdict: Verdict,
    /// The worst run's.
    pub measured: Option<f64>,
    pub margin: Option<f64>,
    pub checks: Counts,
}

/// A document's values by their paths. Items of a list go by their `id` or `name`, so that order does not matter.
fn flatten(value: &Value, path: &str, values: &mut BTreeMap<String, String>) {
    let below = |step: &str| if path.is_empty() { step.to_owned() } else { format!("{path}.{step}") };
    let name = |item: &Value| item.get("id").or(item.get("name")).and_then(Value::as_str).map(str::to_owned);
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| flatten(value, &below(key), values)),
        Value::Array(items) if !items.is_empty() && items.iter().all(|item| name(item).is_some()) => {
            items.iter().for_each(|item| flatten(item, &below(&name(item).unwrap_or_default()), values));
        }
        Value::String(text) => _ = values.insert(path.to_owned(), text.clone()),
        other => _ = values.insert(path.to_owned(), other.to_string()),
    }
}

fn changes(before: &BTreeMap<String, String>, after: &BTreeMap<String, String>) -> Vec<Change> {
    let changed =
        before.keys().chain(after.keys()).filter(|&what| before.get(what) != after.get(what)).collect::<BTreeSet<_>>();
    changed
        .into_iter()
        .map(|what| Change { what: what.clone(), before: before.get(what).cloned(), after: after.get(what).cloned() })
        .collect()
}

/// How one plan's scenarios and sweep differ from another's. Files go by their contents, and the seed does not count.
pub fn differing_conditions(before: &Plan, after: &Plan) -> Vec<Change> {
    let hashes = RefCell::new(HashMap::new());
    let content = |path: &Path| {
        let hash = || format!("sha256:{:.12}", hash_file(path).unwrap_or_default());
        hashes.borrow_mut().entry(path.to_owned()).or_insert_with(hash).clone()
    };
    let conditions = |plan: &Plan| {
        let (document, mut values) = (plan.document(&content), BTreeMap::new());
        ["scenarios", "sweep"].iter().for_each(|key| flatten(&document[key], key, &mut values));
        values.retain(|path, _| !matches!(path.as_str(), "sweep" | "sweep.seed") && !path.ends_with(".description"));
        values.values_mut().for_each(|value| value.retain(|c| c != ' '));
        values
    };
    changes(&conditions(before), &conditions(after))
}

/// One side of a comparison.
struct Side<'a> {
    evidence: &'a Evidence,
    verdict: Verdict,
    requirements: &'a [RequirementSummary],
    /// The place of each requirement, by its id.
    places: HashMap<&'a str, usize>,
    /// The plan as run, and its values by their paths.
    document: Value,
    plan: BTreeMap<String, String>,
    inputs: BTreeMap<String, String>,
}

impl<'a> Side<'a> {
    fn new(evidence: &'a Evidence) -> Result<Self> {
        let manifest = evidence.require_intact(|_| true)?;
        if evidence.campaign.shard.is_some() {
            return Err(Error::Usage(format!(
                "{} is one shard; `xiloop merge` the shards, and compare that",
                evidence.path.display()
            )));
        }
        let (document, mut plan) = (crate::plan::document_of(evidence.plan_source()?)?, BTreeMap::new());
        flatten(&document, "", &mut plan);
        let files = manifest
            .files
            .iter()
            .filter(|file| file.0.starts_with("inputs/"))
            .map(|(name, hash)| (name.clone(), hash.chars().take(12).collect()));
        let devices = manifest.devices.iter().map(|device| (device.link.clone(), device.identity.clone()));
        let CampaignFile { tool_version, engine, .. } = &evidence.campaign;
        let tool = [("XiLoop".into(), tool_version.clone()), ("engine".into(), engine.to_string())];
        let inputs = files.chain(devices).chain(tool).collect();
        Ok(Self {
            evidence,
            verdict: manifest.summary.verdict,
            requirements: &manifest.summary.requirements,
            places: manifest.summary.requirements.iter().map(|each| each.id.as_str()).zip(0..).collect(),
            document: relaxation::with_params_filled_in(&document),
            plan,
            inputs,
        })
    }

    /// A requirement as the plan has it, with the SQL of a metric of the plan's own and the `signals` that it reads.
    fn requirement(&self, id: &str) -> Option<Value> {
        let mut requirement = self.document["requirements"].get(*self.places.get(id)?)?.clone();
        if let Some(sql) = requirement["metric"].as_str().and_then(|name| self.document["metrics"].get(name)) {
            requirement["metric"] = sql.clone();
        }
        requirement["signals"] = relaxation::signals_read(&requirement, &self.document);
        Some(requirement)
    }

    /// The least and the greatest that a requirement measured.
    fn measured(&self, id: &str) -> Option<[f64; 2]> {
        let checks = table::scan(&self.evidence.files("checks").ok()?, &["measured"], Filter::Is("requirement", id));
        let values = checks.and_then(|checks| checks.floats("measured")).ok()?;
        Some([f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick)))
    }

    /// A requirement's summary, and the scenarios that it covers.
    fn find(&self, id: &str) -> Option<(&RequirementSummary, Vec<&str>)> {
        let (outline, place) = (self.evidence.outline(), *self.places.get(id)?);
        let covered = match &outline.requirements[place].scenarios {
            Some(names) => names.iter().map(String::as_str).collect(),
            None => outline.scenarios.iter().map(|scenario| scenario.name.as_str()).collect(),
        };
        Some((&self.requirements[place], covered))
    }
}

fn regression(
    before: Option<&(&RequirementSummary, Vec<&str>)>,
    after: Option<&(&RequirementSummary, Vec<&str>)>,
) -> Option<String> {
    let Some((after, covered)) = after else { return Some("it is no longer checked".into()) };
    let Some((before, was_covered)) = before else {
        return (after.verdict != Verdict::Pass).then(|| format!("it is new, and {}", after.verdict));
    };
    let was: HashMap<&str, Verdict> =
        before.scenarios.iter().map(|each| (each.worst.scenario.as_str(), each.verdict)).collect();
    let covered: HashSet<&str> = covered.iter().copied().collect();
    let share = |counts: Counts| counts.passed as f64 / counts.total as f64;
    if let Some(worse) = after
        .scenarios
        .iter()
        .find(|each| each.verdict > was.get(each.worst.scenario.as_str()).copied().unwrap_or(Verdict::Pass))
    {
        Some(format!("it is now {} in scenario `{}`", worse.verdict, worse.worst.scenario))
    } else if let Some(lost) = was_covered.iter().find(|name| !covered.contains(*name)) {
        Some(format!("it is no longer checked in scenario `{lost}`"))
    } else {
        (after.verdict != Verdict::Pass && share(after.checks) < share(before.checks))
            .then(|| "fewer of its runs pass".into())
    }
}

pub fn diff(before: &Evidence, after: &Evidence) -> Result<Diff> {
    let (before, after) = (Side::new(before)?, Side::new(after)?);
    let ids = after
        .requirements
        .iter()
        .chain(before.requirements.iter().filter(|old| !after.places.contains_key(old.id.as_str())))
        .map(|requirement| &requirement.id);
    let compare = |id: &String| {
        let (old, new) = (before.find(id), after.find(id));
        let standing = |(summary, _): &(&RequirementSummary, _)| Standing {
            verdict: summary.verdict,
            measured: summary.worst.as_ref().and_then(|worst| worst.measured),
            margin: summary.worst.as_ref().and_then(|worst| worst.margin),
            checks: summary.checks,
        };
        RequirementChange {
            id: id.clone(),
            before: old.as_ref().map(standing),
            after: new.as_ref().map(standing),
            regression: regression(old.as_ref(), new.as_ref()).or_else(|| {
                relaxation::of_requirement(&before.requirement(id)?, &after.requirement(id)?, || after.measured(id))
            }),
        }
    };
    let requirements: Vec<RequirementChange> = ids.map(compare).collect();
    let untried = relaxation::of_conditions(&before.document, &after.document);
    Ok(Diff {
        before: before.verdict,
        after: after.verdict,
        regression: after.verdict > before.verdict
            || !untried.is_empty()
            || requirements.iter().any(|change| change.regression.is_some()),
        plan: changes(&before.plan, &after.plan),
        inputs: changes(&before.inputs, &after.inputs),
        requirements,
        untried,
    })
}
