//! The lines that show a requirement's limits on a trace.

use serde::Serialize;

use super::figure;
use crate::evidence::{Outline, RequirementOutline, StoredRun};

#[derive(Clone, Serialize, utoipa::ToSchema)]
pub struct Guide {
    pub signal: String,
    pub value: f64,
    pub label: String,
}

pub fn guides(requirement: &RequirementOutline, outline: &Outline, run: &StoredRun) -> Vec<Guide> {
    let row_at =
        |time: f64| run.times.partition_point(|&t| t < time - 1e-9 * time.abs()).min(run.times.len().saturating_sub(1));
    let (first, last) = (requirement.from_s.map_or(0, row_at), row_at(requirement.to_s.unwrap_or(f64::MAX)));
    // With `during`, each window has a step of its own, and no line holds for them all.
    let signals = if requirement.during.is_some() { &[][..] } else { &requirement.signals };
    let value = |place: usize, row: usize| Some(*run.signal(outline, signals.get(place)?)?.get(row)?);
    let (start, target, end_target) =
        (value(0, first).unwrap_or(f64::NAN), value(1, first).unwrap_or(f64::NAN), value(1, last).unwrap_or(f64::NAN));
    let (min, max) = (requirement.bounds.min.unwrap_or(f64::NAN), requirement.bounds.max.unwrap_or(f64::NAN));
    let of_step = |share: f64| start + share * (target - start);
    let around = |centre: f64, distance: f64, label: &str| {
        vec![(centre + distance, label.to_owned()), (centre - distance, String::new())]
    };
    let lines: Vec<(f64, String)> = match (requirement.metric.as_str(), requirement.band, requirement.band_pct) {
        ("overshoot_pct", ..) => vec![(of_step(1.0 + max / 100.0), format!("{} % over", figure(max)))],
        ("undershoot_pct", ..) => vec![(of_step(-max / 100.0), format!("{} % under", figure(max)))],
        ("rise_time_s", ..) => vec![(of_step(0.1), "10 %".into()), (of_step(0.9), "90 %".into())],
        (_, Some(band), _) => around(end_target, band, &format!("band {}", figure(band))),
        (_, _, Some(pct)) => around(target, (target - start).abs() * pct / 100.0, &format!("band {} %", figure(pct))),
        ("steady_state_error" | "peak_error", ..) => around(end_target, max, &format!("error {}", figure(max))),
        ("peak_command", ..) => around(0.0, max, &format!("limit {}", figure(max))),
        ("min" | "max" | "mean" | "final", ..) => {
            vec![(min, format!("min {}", figure(min))), (max, format!("max {}", figure(max)))]
        }
        _ => Vec::new(),
    };
    let on_signal = lines
        .into_iter()
        .filter_map(|(value, label)| Some(Guide { signal: requirement.signals.first()?.clone(), value, label }));
    let levels = requirement.levels.iter().map(|(signal, value)| Guide {
        signal: signal.clone(),
        value: *value,
        label: figure(*value),
    });
    on_signal.chain(levels).filter(|guide| guide.value.is_finite()).collect()
}
