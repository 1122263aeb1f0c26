//! The commands that read evidence.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Mutex;

use super::Front;
use super::args::{Format, Outputs};
use super::outputs::{Writer, keep_out_of_evidence};
use super::terminal::{self, BOLD, DIM, PLAIN, paint, style_of};
use crate::campaign::{self, Rerun};
use crate::evidence::{self, Change, Drift, Evidence, StoredRun, Verification};
use crate::judge::Verdict;
use crate::report::{self, count, figure};
use crate::{Error, Result, lock};

/// A table on the terminal has no more rows than this.
const MOST_ROWS: u32 = 1000;

const MOST_FINDINGS: usize = 50;

pub fn query(dir: &Path, sql: &str, format: Format) -> Result<u8> {
    let evidence = Evidence::open(dir)?;
    if evidence.manifest.is_none() {
        terminal::remark(
            "This evidence is unsealed: its campaign did not finish, and the tables hold only the parts that did.",
        );
    }
    let frame = evidence.checked_query(sql, matches!(format, Format::Table).then_some(MOST_ROWS + 1))?;
    let mut stdout = BufWriter::new(io::stdout().lock());
    match format {
        Format::Csv => terminal::written(frame.write_csv(&mut stdout))?,
        Format::Json => terminal::written(frame.write_json(&mut stdout).and_then(|()| stdout.flush()))?,
        Format::Table => {
            let cells =
                |row| frame.text_row(row).into_iter().map(|(text, is_number)| (text, PLAIN, is_number)).collect();
            let mut rows: Vec<Vec<_>> = (0..frame.rows().min(MOST_ROWS as usize)).map(cells).collect();
            let is_numeric = |column: usize| rows.iter().all(|row| row[column].2);
            let heading = frame
                .names()
                .into_iter()
                .enumerate()
                .map(|(column, name)| (name.to_owned(), BOLD, is_numeric(column)))
                .collect();
            rows.insert(0, heading);
            terminal::print(&(terminal::table(&rows).join("\n") + "\n"))?;
            if frame.rows() > MOST_ROWS as usize {
                terminal::remark(&format!("These are the first {MOST_ROWS} rows; --format csv gives them all."));
            }
        }
    }
    Ok(0)
}

pub fn report(dir: &Path, outputs: &Outputs, front: &Front) -> Result<u8> {
    Writer::new(outputs, None, false, front)?
        .finish(&Evidence::open_intact(dir)?, None, serde_json::Value::Null)
        .map(|()| 0)
}

#[derive(serde::Serialize)]
struct Verified<'a> {
    #[serde(flatten)]
    found: &'a Verification,
    #[serde(skip_serializing_if = "Option::is_none")]
    drift: Option<Drift>,
}

/// With `rerun`, whether code in the evidence may run.
pub fn verify(dir: &Path, rerun: Option<bool>, json: bool, front: &Front) -> Result<u8> {
    let mut found = match Evidence::open(dir) {
        Err(damage @ Error::Damaged { .. }) => Verification {
            intact: false,
            sealed: dir.join(evidence::MANIFEST).exists(),
            verdict: None,
            files: 0,
            findings: vec![format!("changed: {damage}")],
        },
        opened => opened?.verify()?,
    };
    let mut drift = None;
    if let Some(allow_code) = rerun.filter(|_| found.intact) {
        match campaign::rerun(&Evidence::open(dir)?, &front.settings, allow_code)? {
            Rerun::Findings(findings) => found.findings = findings,
            Rerun::OtherEngine(found) => drift = Some(found),
        }
        found.intact = found.findings.is_empty();
        found.verdict = found.verdict.filter(|_| found.intact);
    }
    let today = drift.as_ref().and_then(|drift| drift.verdict);
    let conclusion = match found.verdict {
        Some(verdict) => {
            let name = |verdict: Verdict| paint(style_of(verdict), verdict.name());
            let again = match today {
                Some(today) => format!("; today's engine gives {}", name(today)),
                None if rerun.is_some() => ", and every run repeats bit for bit".into(),
                None => String::new(),
            };
            let (files, verdict) = (count(found.files as u64, "file"), name(verdict));
            format!("{}: {files} are as sealed, the tables give the verdict {verdict}{again}\n", paint(BOLD, "Intact"))
        }
        None => {
            paint(style_of(Verdict::Fail), if found.sealed { "Not intact" } else { "Unsealed" })
                + ": do not rely on this evidence\n"
        }
    };
    let has_lost_its_pass = found.verdict == Some(Verdict::Pass) && today.is_some_and(|today| today != Verdict::Pass);
    if json {
        terminal::print_json(&Verified { found: &found, drift })?;
    } else {
        let lines = found.findings.iter().take(MOST_FINDINGS).cloned().chain(drift.map(|drift| drift.to_string()));
        terminal::print(&(lines.map(|line| paint(PLAIN, &line) + "\n").collect::<String>() + &conclusion))?;
    }
    Ok(u8::from(!found.intact || has_lost_its_pass))
}

pub fn replay(dir: &Path, run: u64, csv: Option<&Path>, allow_code: bool, front: &Front) -> Result<u8> {
    csv.into_iter().try_for_each(keep_out_of_evidence)?;
    let evidence = Evidence::open(dir)?;
    // The file takes its name only once the run is known to have repeated.
    let folder = csv.map(crate::plan::folder_of);
    let create = |folder: &Path| {
        let stage = || tempfile::Builder::new().prefix(".replay").make_in(folder, |path| File::create_new(path));
        std::fs::create_dir_all(folder).and_then(|()| stage()).map_err(Error::io("write", folder))
    };
    let is_stream = csv.is_some_and(|path| path.exists() && !path.is_file());
    let staged = folder.filter(|_| !is_stream).map(create).transpose()?;
    let sink: Box<dyn Write + Send> = match (&staged, csv) {
        (Some(staged), _) => Box::new(staged.as_file()),
        (None, Some(path)) => Box::new(File::create(path).map_err(Error::io("write", path))?),
        (None, None) => Box::new(io::stdout()),
    };
    let state = Mutex::new((report::TraceWriter::new(sink, evidence.outline()), 0));
    let write = |_, stretch: &StoredRun| {
        let (writer, rows) = &mut *lock(&state);
        *rows += stretch.times.len() as u64;
        let written = writer.write(stretch);
        match csv {
            Some(path) => written.map_err(Error::io("write", path)),
            None => terminal::written(written),
        }
    };
    let drift =
        campaign::replay_runs(&evidence, run..run.saturating_add(1), &front.settings, allow_code, &|| Box::new(write))?;
    terminal::remark_on(drift);
    write(run, &StoredRun::empty(evidence.outline()))?;
    let rows = state.into_inner().expect("no writer panicked").1;
    if let Some(path) = csv {
        staged.into_iter().try_for_each(|staged| staged.persist(path).map(drop).map_err(Error::io("write", path)))?;
        terminal::remark(&format!("Wrote {} of run {run} to {}", count(rows, "row"), path.display()));
    }
    Ok(0)
}

pub fn diff(before: &Path, after: &Path, json: bool) -> Result<u8> {
    let diff = evidence::diff(&Evidence::open(before)?, &Evidence::open(after)?)?;
    if json {
        return terminal::print_json(&diff).map(|()| diff.regression.into());
    }
    let mut lines = Vec::new();
    for (heading, changes) in
        [("Plan", &diff.plan), ("Inputs", &diff.inputs)].into_iter().filter(|section| !section.1.is_empty())
    {
        let side = |value: &Option<String>| value.as_deref().unwrap_or("(none)").chars().take(80).collect::<String>();
        let line = |Change { what, before, after }: &Change| {
            paint(PLAIN, &format!("  {what}: {} -> {}", side(before), side(after)))
        };
        lines.extend([paint(BOLD, heading)].into_iter().chain(changes.iter().take(100).map(line)));
        lines.extend(
            (changes.len() > 100).then(|| format!("  and {} more; --json lists them all", changes.len() - 100)),
        );
        lines.push(String::new());
    }
    let heading = ["requirement", "before", "measured", "margin", "after", "measured", "margin", ""]
        .map(|text| (text.to_owned(), DIM, text == "measured" || text == "margin"))
        .to_vec();
    let row = |change: &evidence::RequirementChange| {
        let sides = [&change.before, &change.after].into_iter().flat_map(|side| match side {
            Some(side) => [
                (side.verdict.name().into(), style_of(side.verdict), false),
                (side.measured.map_or("-".into(), figure), PLAIN, true),
                (side.margin.map_or("-".into(), figure), PLAIN, true),
            ],
            None => [("-".into(), PLAIN, false), (String::new(), PLAIN, true), (String::new(), PLAIN, true)],
        });
        let why = (change.regression.as_ref().map_or(String::new(), |why| format!("regression: {why}")), PLAIN, false);
        [(change.id.clone(), BOLD, false)].into_iter().chain(sides).chain([why]).collect()
    };
    lines.extend(terminal::table(&[heading].into_iter().chain(diff.requirements.iter().map(row)).collect::<Vec<_>>()));
    lines.extend(diff.untried.iter().map(|what| paint(PLAIN, &format!("regression: {what}"))));
    let conclusion =
        if diff.regression { paint(style_of(Verdict::Fail), "Regression") } else { paint(BOLD, "No regression") };
    lines.push(format!("\n{conclusion}: {} -> {}\n", diff.before, diff.after));
    terminal::print(&lines.join("\n")).map(|()| diff.regression.into())
}
