//! The reports that the options ask for, and the result on standard output.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use super::args::Outputs;
use super::{Front, show, terminal};
use crate::evidence::{self, Evidence, Inputs, Outline};
use crate::judge::Verdict;
use crate::plan::Plan;
use crate::report::{self, Report, Template};
use crate::{Error, Result, campaign};

pub struct Writer<'a> {
    outputs: &'a Outputs,
    front: &'a Front,
    template: Option<Template>,
    /// Whether a trace that was not kept may be made again by running the plan's code.
    allow_code: bool,
    /// What came of writing, once that has been tried.
    outcome: Mutex<Option<Result<()>>>,
}

/// Where a path leads, whether or not it exists yet.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let known =
        path.ancestors().find_map(|known| Some(dunce::canonicalize(known).ok()?.join(path.strip_prefix(known).ok()?)));
    known.unwrap_or(path)
}

/// Refuses a path inside a sealed folder, which a new file would spoil.
pub fn keep_out_of_evidence(path: &Path) -> Result<()> {
    let is_sealed =
        |folder: &&Path| [evidence::CAMPAIGN, evidence::MANIFEST].iter().all(|name| folder.join(name).exists());
    match resolved(path).ancestors().find(is_sealed) {
        Some(folder) => Err(Error::Usage(format!(
            "{} is inside the sealed evidence {}; write it elsewhere",
            path.display(),
            folder.display()
        ))),
        None => Ok(()),
    }
}

impl Outputs {
    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.report, &self.html, &self.junit, &self.csv].into_iter().flatten()
    }

    /// Refuses to write over the plan's file, the template, or any file that the plan reads.
    pub fn spare(&self, file: &Path, plan: &Plan) -> Result<()> {
        if !self.paths().any(|path| path.exists()) {
            return Ok(());
        }
        let inputs = Inputs::of(plan)?.files;
        let (outline, traces) = (Outline::of(plan), self.csv.as_deref().map(resolved));
        let is_trace = |input: &Path| {
            traces.as_deref() == input.parent()
                && report::is_trace_name(&outline, &input.file_name().unwrap_or_default().to_string_lossy())
        };
        let mut read = inputs.values().chain(&self.template).map(PathBuf::as_path).chain([file]).map(resolved);
        match read.find(|input| is_trace(input) || self.paths().any(|path| resolved(path) == *input)) {
            Some(input) => {
                Err(Error::Usage(format!("{} is an input, and would be overwritten; write elsewhere", input.display())))
            }
            None => Ok(()),
        }
    }
}

/// Keeps an earlier campaign's JUnit from showing green for one that could not be run.
pub fn withdraw_junit(path: &Path, error: &Error) {
    let earlier = path
        .is_file()
        .then(|| std::fs::read_to_string(path).ok())
        .flatten()
        .filter(|_| keep_out_of_evidence(path).is_ok());
    if let Some(text) = earlier.and_then(|earlier| report::junit_in_place_of(&earlier, error)) {
        let _ = report::save(path, &text);
    }
}

impl<'a> Writer<'a> {
    /// Checks the options before anything is run. `out` is the folder that the campaign will fill.
    pub fn new(outputs: &'a Outputs, out: Option<&Path>, allow_code: bool, front: &'a Front) -> Result<Self> {
        let own = [evidence::CAMPAIGN, evidence::MANIFEST, evidence::PLAN, "inputs"];
        for path in outputs.paths() {
            keep_out_of_evidence(path)?;
            if outputs.paths().filter(|other| resolved(other) == resolved(path)).count() > 1 {
                return Err(Error::Usage(format!(
                    "two options would write {}; give each its own name",
                    path.display()
                )));
            }
            let within = out.and_then(|out| Some(resolved(path).strip_prefix(resolved(out)).ok()?.to_owned()));
            let is_report =
                |within: &Path| within == Path::new(evidence::REPORT) && outputs.report.as_ref() != Some(path);
            if within.is_some_and(|within| {
                is_report(&within) || own.iter().chain(&evidence::TABLES).any(|name| within.starts_with(name))
            }) {
                return Err(Error::Usage(format!(
                    "{} belongs to the evidence; write the report elsewhere",
                    path.display()
                )));
            }
        }
        out.iter()
            .filter(|out| !out.join(evidence::MANIFEST).exists())
            .try_for_each(|out| keep_out_of_evidence(out))?;
        if outputs.json && outputs.template.is_some() && outputs.report.is_none() && outputs.html.is_none() {
            return Err(Error::Usage(
                "--json and --template both want standard output; give the template a file with --report".into(),
            ));
        }
        let template = outputs.template.as_deref().map(Template::load).transpose()?;
        Ok(Self { outputs, front, template, allow_code, outcome: Mutex::new(None) })
    }

    /// Whether any file is to go inside this folder.
    pub fn is_inside(&self, out: Option<&Path>) -> bool {
        out.is_some_and(|out| self.outputs.paths().any(|path| resolved(path).starts_with(resolved(out))))
    }

    fn write_files(&self, evidence: &Evidence) -> Result<()> {
        let Outputs { report: markdown, html, junit, csv, .. } = self.outputs;
        if markdown.is_some() || html.is_some() {
            let mut report = Report::new(evidence)?;
            let for_html =
                self.template.as_ref().filter(|template| markdown.is_none() || html.is_some() && template.is_html());
            let for_markdown = self.template.as_ref().filter(|_| for_html.is_none());
            markdown.iter().try_for_each(|path| report.write(for_markdown.unwrap_or(&Template::markdown()), path))?;
            html.iter().try_for_each(|path| report.write(for_html.unwrap_or(&Template::html()), path))?;
        }
        junit.iter().try_for_each(|path| report::save(path, &report::junit(evidence)?))?;
        // Before the seal there is no manifest to check the plan against.
        let source = Evidence {
            manifest: evidence.manifest.clone().filter(|manifest| !manifest.seal.is_empty()),
            ..evidence.clone()
        };
        csv.iter().try_for_each(|folder| {
            report::export_traces(evidence, folder, |taker| {
                campaign::replay_runs(&source, source.campaign.runs(), &self.front.settings, self.allow_code, taker)
                    .map(terminal::remark_on)
            })
        })
    }

    /// Writes the files, once. A failure is kept for [`Self::finish`], so that it cannot cost the evidence its seal.
    pub fn write(&self, evidence: &Evidence) {
        self.outcome.lock().expect("no writer panicked").get_or_insert_with(|| self.write_files(evidence));
    }

    /// Prints the result, as JSON with the fields of `more`, and tells whether the files were written.
    pub fn finish(self, evidence: &Evidence, took: Option<Duration>, more: serde_json::Value) -> Result<()> {
        self.write(evidence);
        let manifest = evidence.sealed()?;
        match self.template.as_ref().filter(|_| self.outputs.report.is_none() && self.outputs.html.is_none()) {
            Some(template) => terminal::print(&Report::new(evidence)?.render(template, None)?)?,
            None if self.outputs.json => {
                let mut result = serde_json::json!({"evidence": evidence.path.to_string_lossy(), "passed": manifest.summary.verdict == Verdict::Pass});
                let fields = [more, serde_json::json!(manifest)]
                    .into_iter()
                    .filter_map(|part| part.as_object().cloned())
                    .flatten();
                fields.filter(|field| field.0 != "files").for_each(|(key, value)| result[key] = value);
                terminal::print_json(&result)?;
            }
            None => terminal::print(&show::summary(evidence, manifest, took))?,
        }
        self.outcome.into_inner().expect("no writer panicked").unwrap_or(Ok(()))
    }
}
