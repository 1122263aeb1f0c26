//! Templates, and what they are given.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, syntax::SyntaxConfig};

use super::figures::Gallery;
use super::{Row, count, figure, requirement_rows, scenario_rows, size_of_campaign, yield_in_words};
use crate::evidence::{Evidence, Folder, Manifest, PLOTS, REPORT};
use crate::judge::Verdict;
use crate::{Error, Result};

/// The table by scenario has no more rows than this. Those that did not pass come first when it is cut.
const MOST_ROWS: usize = 500;

pub struct Template {
    /// Its ending decides how values are escaped.
    name: String,
    source: String,
}

/// Text that Markdown shows as it is, within a paragraph or a table's cell.
fn escape_markdown(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let mut escaped = String::new();
    for (i, &c) in characters.iter().enumerate() {
        let (before, after) = (i.checked_sub(1).map(|i| characters[i]), characters.get(i + 1).copied());
        let in_word = before.is_some_and(char::is_alphanumeric) && after.is_some_and(char::is_alphanumeric);
        match c {
            '<' if after.is_some_and(|next| next != ' ' && next != '=') => escaped.push_str("&lt;"),
            '&' if after != Some(' ') => escaped.push_str("&amp;"),
            '_' if in_word => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(if c.is_control() { ' ' } else { c }),
        }
    }
    escaped
}

impl Template {
    pub fn markdown() -> Self {
        Self { name: REPORT.into(), source: include_str!("../../templates/report.md").into() }
    }

    pub fn html() -> Self {
        Self { name: "report.html".into(), source: include_str!("../../templates/report.html").into() }
    }

    /// Reads a user's template, and checks its syntax.
    pub fn load(path: &Path) -> Result<Self> {
        let refuse = |why: String| Error::Usage(format!("cannot use the template {}: {why}", path.display()));
        let bytes = fs::read(path).map_err(|error| refuse(error.to_string()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let template = Self { name, source: crate::table::decode(&bytes).map_err(refuse)?.into() };
        template.environment().map_err(|error| refuse(error.to_string()))?;
        Ok(template)
    }

    pub fn is_html(&self) -> bool {
        self.name.to_lowercase().split('.').skip(1).any(|ending| ["html", "htm", "xml", "svg"].contains(&ending))
    }

    fn environment(&self) -> Result<Environment<'_>, minijinja::Error> {
        let (mut environment, is_html) = (Environment::new(), self.is_html());
        let is_markdown = self.name.to_lowercase().split('.').skip(1).any(|ending| ending == "md");
        environment.set_syntax(
            SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?,
        );
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment.set_auto_escape_callback(move |_| if is_html { AutoEscape::Html } else { AutoEscape::None });
        environment.set_formatter(move |out, state, value| match value.as_str() {
            _ if value.is_none() => Ok(out.write_str("-")?),
            Some(text) if is_markdown && !is_html && !value.is_safe() => Ok(out.write_str(&escape_markdown(text))?),
            _ => minijinja::escape_formatter(out, state, value),
        });
        environment.add_filter("figure", |value: Option<f64>| value.map_or("-".into(), figure));
        environment.add_template(&self.name, &self.source)?;
        Ok(environment)
    }
}

/// All that a report can show of some evidence.
pub struct Report<'a> {
    evidence: &'a Evidence,
    manifest: &'a Manifest,
    requirements: Vec<Row>,
    gallery: Gallery<'a>,
}

impl<'a> Report<'a> {
    pub fn new(evidence: &'a Evidence) -> Result<Self> {
        let manifest = evidence.sealed()?;
        let requirements = requirement_rows(evidence.outline(), &manifest.summary);
        Ok(Self { evidence, manifest, gallery: Gallery::new(evidence, manifest, &requirements)?, requirements })
    }

    /// Renders a report whose plots are files in the folder `plots`, or with none, are inside their links.
    pub fn render(&mut self, template: &Template, plots: Option<&str>) -> Result<String> {
        let link = |text: &str| {
            text.bytes().fold(String::new(), |mut link, byte| {
                let _ = if byte.is_ascii_alphanumeric() || b"-._/".contains(&byte) {
                    link.write_char(byte.into())
                } else {
                    write!(link, "%{byte:02X}")
                };
                link
            })
        };
        for figure in self.gallery.figures.iter_mut().filter(|_| !template.is_html()) {
            figure.link = plots.map_or_else(
                || format!("data:image/svg+xml,{}", link(&figure.svg)),
                |folder| link(&format!("{folder}/{}", figure.name)),
            );
        }
        let (outline, summary) = (self.evidence.outline(), &self.manifest.summary);
        let mut results = scenario_rows(outline, summary);
        let results_omitted = results.len().saturating_sub(MOST_ROWS);
        if results_omitted > 0 {
            results.sort_by_key(|row| row.verdict == Verdict::Pass);
            results.truncate(MOST_ROWS);
        }
        let context = minijinja::context! {
            name => outline.name.as_str(),
            verdict => summary.verdict.name(),
            size => size_of_campaign(outline),
            passed => format!("{} of {}", count(summary.runs.passed, ""), count(summary.runs.total, "run")),
            requirements => Value::from(Serde(&self.requirements)),
            results => Value::from(Serde(&results)),
            results_omitted => results_omitted,
            joint_yield => summary.joint_yield.as_ref().map(|found| yield_in_words(found, outline)).unwrap_or_default(),
            figures => Value::from(Serde(&self.gallery.figures)),
            saturations => Value::from(Serde(&self.gallery.saturations)),
            plan => self.evidence.plan_source()?.text,
            campaign => Value::from(Serde(&self.evidence.campaign)),
            manifest => Value::from(Serde(self.manifest)),
        };
        let rendered =
            template.environment().and_then(|environment| environment.get_template(&template.name)?.render(context));
        rendered.map_err(|error| Error::Usage(format!("the template failed: {error}")))
    }

    /// Writes a report. The plots that it links to go into a folder beside it.
    pub fn write(&mut self, template: &Template, path: &Path) -> Result<()> {
        let plots = format!("{}_plots", path.file_stem().unwrap_or_default().display());
        let text = self.render(template, Some(&plots))?;
        let linked = self.gallery.figures.iter().filter(|figure| !template.is_html() && text.contains(&figure.link));
        linked
            .map(|figure| (path.with_file_name(&plots).join(&figure.name), &figure.svg))
            .chain([(path.to_owned(), &text)])
            .try_for_each(|(path, text)| save(&path, text))
    }
}

/// Writes a file, and any folders that lead to it.
pub fn save(path: &Path, text: &str) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, text))
        .map_err(Error::io("write", path))
}

/// Adds `report.md` and its plots to a folder that is about to be sealed.
pub fn write_into(folder: &Folder, evidence: &Evidence) -> Result<()> {
    let mut report = Report::new(evidence)?;
    folder.write(REPORT, report.render(&Template::markdown(), Some(PLOTS))?.as_bytes())?;
    report
        .gallery
        .figures
        .iter()
        .try_for_each(|figure| folder.write(&format!("{PLOTS}/{}", figure.name), figure.svg.as_bytes()))
}
