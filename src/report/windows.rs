//! The times of a stored run that a requirement looks at, for shading the rest.

use crate::evidence::{Outline, RequirementOutline, StoredRun, Worst};
use crate::expr::Expr;

/// The first and last time of each stretch of rows in which a condition holds. None if a name in it is not at hand.
fn stretches(during: &Expr, outline: &Outline, run: &StoredRun, worst: &Worst) -> Option<Vec<[f64; 2]>> {
    let step = [run.times.get(1)? - run.times[0]];
    let column = |name: &str| match name {
        "t" => Some(&run.times[..]),
        "dt" => Some(&step[..]),
        _ => run.signal(outline, name).or_else(|| {
            let swept = worst.parameters.iter().find(|(path, _)| path.strip_prefix("params.") == Some(name))?;
            Some(swept.1.as_slice()).filter(|value| !value.is_empty())
        }),
    };
    let columns: Vec<&[f64]> = during.read_names().map(column).collect::<Option<_>>()?;
    let holds = |row: usize| {
        let value = |place: usize| columns[place][row.saturating_sub(during.lags[place]).min(columns[place].len() - 1)];
        during.evaluate(value).abs() > 0.0
    };
    let rows: Vec<(f64, bool)> = run.times.iter().enumerate().map(|(row, &time)| (time, holds(row))).collect();
    let held = rows.chunk_by(|a, b| a.1 == b.1).filter(|stretch| stretch[0].1);
    Some(held.map(|stretch| [stretch[0].0, stretch[stretch.len() - 1].0]).collect())
}

/// The first and last time of each of its windows, in order. None if they cannot be told.
pub(super) fn windows(
    requirement: &RequirementOutline,
    outline: &Outline,
    run: &StoredRun,
    worst: &Worst,
) -> Option<Vec<[f64; 2]>> {
    let Some(during) = &requirement.during else {
        return Some(vec![[requirement.from_s.unwrap_or(f64::MIN), requirement.to_s.unwrap_or(f64::MAX)]]);
    };
    let (from, to) = (requirement.from_s.unwrap_or(0.0), requirement.to_s.unwrap_or(f64::INFINITY));
    let stretches = stretches(&Expr::parse(during).ok()?, outline, run, worst)?;
    let windows = stretches.into_iter().map(|[first, last]| [first + from, last.min(first + to)]);
    Some(windows.filter(|[first, last]| first < last).collect())
}
