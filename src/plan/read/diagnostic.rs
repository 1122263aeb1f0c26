//! Why a plan is refused, and where.

use std::fmt;

use serde::Serialize;

/// One mistake.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Diagnostic {
    /// The file, or the option, that holds it.
    pub file: String,
    /// From 1; 0 when the mistake is the file as a whole.
    pub line: usize,
    pub column: usize,
    pub message: String,
    /// The keys and indices that lead to it, such as `scenarios.0.dt`.
    pub path: String,
    /// For a mistake in an expression, the characters before it.
    pub offset: Option<usize>,
    /// The text around it, with a mark on a second line.
    pub excerpt: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { file, line, column, message, excerpt, .. } = self;
        if *line == 0 {
            return write!(f, "{file}: {message}");
        }
        write!(f, "{file}:{line}:{column}: {message}")?;
        excerpt.lines().try_for_each(|text| write!(f, "\n    {text}"))
    }
}

/// Every mistake in a plan, in the order of its lines.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Refusal(pub Vec<Diagnostic>);

impl Refusal {
    /// A mistake that is not on any one line.
    pub fn of(file: impl ToString, message: impl ToString) -> Self {
        let (file, message) = (file.to_string(), message.to_string());
        Self(vec![Diagnostic {
            file,
            line: 0,
            column: 0,
            message,
            path: String::new(),
            offset: None,
            excerpt: String::new(),
        }])
    }
}

/// A line, cut to a width that fits a terminal, and a mark under one of its columns.
pub fn excerpt(line: &str, column: usize) -> String {
    let skipped = column.saturating_sub(80);
    let shown: String = line.chars().skip(skipped).take(112).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if shown.trim().is_empty() {
        return String::new();
    }
    format!("{}\n{}^", shown.trim_end(), " ".repeat(column.saturating_sub(skipped + 1)))
}

/// The name most like `wrong`, if one is close.
pub fn nearest<'a>(wrong: &str, names: &[&'a str]) -> Option<&'a str> {
    let wrong: String = wrong.to_lowercase().chars().take(100).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        // What two paths begin with alike says nothing of their ends.
        let (wrong, name) = match (wrong.rsplit_once('.'), name.rsplit_once('.')) {
            (Some((start, wrong)), Some((same, name))) if start == same => (wrong, name),
            _ => (&*wrong, &*name),
        };
        let [shorter, longer] = if wrong.len() < name.len() { [wrong, name] } else { [name, wrong] };
        let slips = strsim::damerau_levenshtein(wrong, name);
        let sound = strsim::jaro_winkler(wrong, name);
        let is_plausible = slips <= (longer.chars().count() / 3).max(1) && slips < longer.chars().count()
            || shorter.len() >= 3 && longer.contains(shorter)
            || sound >= 0.88;
        is_plausible.then(|| sound.max(strsim::normalized_damerau_levenshtein(wrong, name) + 0.25))
    };
    let scored = names.iter().rev().filter_map(|&name| Some((likeness(name)?, name)));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|score| score.1)
}

/// Names in backticks, cut short if there are many.
pub fn listed(names: &[&str]) -> String {
    let shown: Vec<String> = names.iter().take(24).map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "none".into() } else { shown.join(", ") + if names.len() > 24 { " and more" } else { "" } }
}

/// The end of a message about an unknown name: the nearest valid one, or else all of them.
pub fn suggest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<&str> = names.into_iter().collect();
    match nearest(wrong, &names) {
        Some(name) => format!("did you mean `{name}`?"),
        None if names.is_empty() => "there are none".into(),
        None => format!("choose from {}", listed(&names)),
    }
}
