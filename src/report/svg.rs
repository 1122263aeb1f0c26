//! Plots as SVG text. They keep a white ground, so that they read the same on any page and on paper.

use std::fmt::Write;

use super::{Guide, PassMap, figure, thin};
use crate::evidence::Histogram;
use crate::plan::Bounds;

const WIDTH: f64 = 760.0;
const LEFT: f64 = 62.0;
const RIGHT: f64 = WIDTH - 18.0;
const INK: &str = "#24292f";
const FAINT: &str = "#68707a";
const BLUE: &str = "#1f5fbf";
const RED: &str = "#c62828";

/// A trace has no more points than this.
const POINTS: usize = 900;

fn escape(text: &str) -> String {
    let clean = text.chars().take(60).filter(|c| !c.is_control()).collect::<String>();
    clean.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Values to pixels along one direction.
#[derive(Clone, Copy)]
struct Scale {
    low: f64,
    high: f64,
    from: f64,
    to: f64,
    logarithmic: bool,
}

impl Scale {
    /// A scale that holds the finite `values`, with a share of their range to spare at each end.
    fn of(values: impl Iterator<Item = f64>, spare: f64, from: f64, to: f64) -> Self {
        let finite = values.filter(|value| value.is_finite()).map(|value| value.clamp(-1e300, 1e300));
        let (low, high) =
            finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = if low <= high { (low, high) } else { (0.0, 0.0) };
        let pad =
            if high - low > 1e-9 * high.abs().max(1e-290) { (high - low) * spare } else { high.abs().max(1.0) * 0.5 };
        Self { low: low - pad, high: high + pad, from, to, logarithmic: false }
    }

    fn at(self, value: f64) -> f64 {
        self.from + (self.to - self.from) * ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// About so many round values, each with its label.
    fn ticks(self, about: f64) -> impl Iterator<Item = (f64, String)> {
        let rough = ((self.high - self.low) / about).max(f64::from(self.logarithmic));
        let shown = move |value: f64| if self.logarithmic { libm::exp10(value) } else { value };
        let power = libm::exp10(libm::log10(rough).floor());
        let step = [1.0, 2.0, 5.0, 10.0]
            .map(|multiple| multiple * power)
            .into_iter()
            .find(|step| *step >= rough * 0.8)
            .unwrap_or(rough);
        let label = move |value: f64| match format!("{value:.11e}").parse::<f64>().unwrap_or(value) + 0.0 {
            value if value == 0.0 || (1e-4..1e6).contains(&value.abs()) => value.to_string(),
            value => format!("{value:e}"),
        };
        ((self.low / step).ceil() as i64..=(self.high / step + 1e-9).floor() as i64)
            .map(move |i| (self.at(i as f64 * step), label(shown(i as f64 * step))))
    }
}

struct Canvas(String);

impl Canvas {
    fn new(height: f64, title: &str) -> Self {
        let font = r#"font-family="system-ui, Helvetica, Arial, sans-serif" font-size="11.5""#;
        Self(format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" height="{height}" role="img" {font}><title>{}</title><rect width="{WIDTH}" height="{height}" fill="#fff"/>"##,
            escape(title)
        ))
    }

    fn text(&mut self, (x, y): (f64, f64), anchor: &str, colour: &str, text: &str) {
        let halo = r##"stroke="#fff" stroke-width="3" paint-order="stroke""##;
        let _ = write!(
            self.0,
            r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="{colour}" {halo}>{}</text>"#,
            escape(text)
        );
    }

    fn path(&mut self, points: impl Iterator<Item = (f64, f64)>, style: &str) {
        self.0.push_str(r#"<path d="M"#);
        // Whole tenths of a pixel are quick to write.
        for (x, y) in
            points.filter(|point| !point.1.is_nan()).map(|(x, y)| ((x * 10.0 + 0.5) as u32, (y * 10.0 + 0.5) as u32))
        {
            let _ = write!(self.0, "{}.{} {}.{} ", x / 10, x % 10, y / 10, y % 10);
        }
        let _ = write!(self.0, r#"" {style}/>"#);
    }

    fn line(&mut self, ends: [(f64, f64); 2], colour: &str, dashes: &str) {
        self.path(ends.into_iter(), &format!(r#"stroke="{colour}" stroke-dasharray="{dashes}""#));
    }

    fn rect(&mut self, (x, y): (f64, f64), (right, bottom): (f64, f64), fill: &str) {
        let _ = write!(
            self.0,
            r#"<rect x="{x:.1}" y="{y:.1}" width="{:.1}" height="{:.1}" fill="{fill}" shape-rendering="crispEdges"/>"#,
            right - x,
            bottom - y
        );
    }

    fn grid(&mut self, x: Scale, y: Scale, x_label: Option<&str>) {
        for (at, label) in y.ticks((y.from - y.to) / 38.0) {
            self.line([(x.from, at), (x.to, at)], "#e6e8eb", "none");
            self.text((x.from - 6.0, at + 4.0), "end", FAINT, &label);
        }
        self.line([(x.from, y.from), (x.to, y.from)], "#aab0b8", "none");
        let Some(x_label) = x_label else { return };
        x.ticks(8.0).for_each(|(at, label)| self.text((at, y.from + 15.0), "middle", FAINT, &label));
        self.text((x.from.midpoint(x.to), y.from + 31.0), "middle", INK, x_label);
    }

    fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

/// One signal of a plot.
#[derive(Default)]
pub(super) struct Panel<'a> {
    pub name: &'a str,
    pub unit: Option<&'a str>,
    pub values: &'a [f64],
    pub reference: Option<(&'a str, &'a [f64])>,
    /// The least and the greatest in each row, over units.
    pub envelope: Option<[Vec<f64>; 2]>,
    pub guides: Vec<Guide>,
}

/// Panels one above another, on one axis of `x`.
#[derive(Default)]
pub(super) struct Plot<'a> {
    pub title: String,
    pub x: &'a [f64],
    pub x_label: &'a str,
    /// Whether `x` holds powers of ten.
    pub logarithmic: bool,
    pub panels: Vec<Panel<'a>>,
    /// What lies outside these stretches of `x` is shaded.
    pub windows: Option<Vec<[f64; 2]>>,
    pub marker: Option<(f64, String)>,
}

impl Plot<'_> {
    /// The left and right edge of each gap between windows that is wide enough to see.
    fn shaded(&self, x: Scale) -> Vec<[f64; 2]> {
        let Some(windows) = &self.windows else { return Vec::new() };
        let inner = windows.iter().flatten().map(|&value| x.at(value));
        let edges: Vec<f64> = [x.from].into_iter().chain(inner).chain([x.to]).collect();
        edges.as_chunks().0.iter().copied().filter(|[left, right]| right - left >= 0.5).collect()
    }

    pub fn svg(&self) -> String {
        let each = if self.panels.len() == 1 { 220.0 } else { 140.0 };
        let mut canvas = Canvas::new(each * self.panels.len() as f64 + 40.0, &self.title);
        let x = Scale {
            logarithmic: self.logarithmic,
            ..Scale::of(self.x.first().into_iter().chain(self.x.last()).copied(), 0.0, LEFT, RIGHT)
        };
        let shaded = self.shaded(x);
        for (place, panel) in self.panels.iter().enumerate() {
            let (top, bottom) = (each * place as f64 + 24.0, each * (place + 1) as f64);
            let thinned = |values: &[f64]| {
                thin(&[values], values.len(), POINTS)
                    .into_iter()
                    .map(|row| (x.at(self.x[row]), values[row]))
                    .collect::<Vec<_>>()
            };
            let (own, reference) = (thinned(panel.values), panel.reference.map(|reference| thinned(reference.1)));
            let edges = panel
                .envelope
                .as_ref()
                .map(|[low, high]| thinned(low).into_iter().chain(thinned(high).into_iter().rev()).collect::<Vec<_>>());
            let values =
                own.iter().chain(reference.iter().flatten()).chain(edges.iter().flatten()).map(|point| point.1);
            let y = Scale::of(values.chain(panel.guides.iter().map(|guide| guide.value)), 0.06, bottom, top);
            for &[left, right] in &shaded {
                canvas.rect((left, top), (right, bottom), "#f1f2f4");
            }
            canvas.grid(x, y, (place + 1 == self.panels.len()).then_some(self.x_label));
            let mut draw = |points: Option<Vec<(f64, f64)>>, style: String| {
                points
                    .into_iter()
                    .for_each(|points| canvas.path(points.into_iter().map(|(x, value)| (x, y.at(value))), &style));
            };
            draw(edges, format!(r#"fill="{BLUE}" fill-opacity="0.18""#));
            draw(reference, format!(r#"fill="none" stroke="{FAINT}" stroke-dasharray="2 3""#));
            draw(Some(own), format!(r#"fill="none" stroke="{BLUE}" stroke-width="1.6" stroke-linejoin="round""#));
            for guide in &panel.guides {
                canvas.line([(x.from, y.at(guide.value)), (x.to, y.at(guide.value))], RED, "6 4");
                canvas.text((x.to - 2.0, y.at(guide.value) - 4.0), "end", RED, &guide.label);
            }
            if let Some((at, label)) = self.marker.as_ref().map(|(at, label)| (x.at(*at), label)) {
                canvas.line([(at, top), (at, bottom)], RED, "none");
                let (offset, anchor) = if at > WIDTH * 0.7 { (-5.0, "end") } else { (5.0, "start") };
                canvas.text((at + offset, bottom - 6.0), anchor, RED, if place == 0 { label } else { "" });
            }
            canvas.text(
                (x.from, top - 8.0),
                "start",
                BLUE,
                &panel.unit.map_or(panel.name.into(), |unit| format!("{} ({unit})", panel.name)),
            );
            panel.reference.iter().for_each(|reference| {
                canvas.text((x.to, top - 8.0), "end", FAINT, &format!("dotted: {}", reference.0))
            });
        }
        canvas.finish()
    }
}

pub(super) fn histogram(found: &Histogram, bounds: Bounds, label: &str) -> String {
    let mut canvas = Canvas::new(190.0, label);
    let limits =
        || [("min", bounds.min), ("max", bounds.max)].into_iter().filter_map(|(name, bound)| Some((name, bound?)));
    let x = Scale::of([found.low, found.high].into_iter().chain(limits().map(|limit| limit.1)), 0.03, LEFT, RIGHT);
    let total = (found.counts.iter().sum::<u64>() + found.infinite).max(1) as f64;
    let shares = || found.counts.iter().map(|&count| 100.0 * count as f64 / total);
    let y = Scale { low: 0.0, high: shares().fold(1e-9, f64::max) * 1.05, from: 150.0, to: 24.0, logarithmic: false };
    canvas.grid(x, y, Some(label));
    canvas.text((x.from, 16.0), "start", INK, "% of runs");
    let edge = |bin: usize| found.low + (found.high - found.low) * bin as f64 / found.counts.len() as f64;
    for (bin, share) in shares().enumerate().filter(|bin| bin.1 > 0.0) {
        // A bin is blue only if all of it is within bounds, and one run is still a visible bar.
        let fill = if bounds.margin(edge(bin)).min(bounds.margin(edge(bin + 1))) >= 0.0 { BLUE } else { RED };
        let left = x.at(edge(bin));
        canvas.rect((left, y.at(share).min(y.from - 1.5)), ((x.at(edge(bin + 1)) - 1.0).max(left + 2.0), y.from), fill);
    }
    for (name, bound) in limits() {
        canvas.line([(x.at(bound), y.to), (x.at(bound), y.from)], INK, "6 4");
        canvas.text(
            (x.at(bound).clamp(LEFT + 100.0, RIGHT - 30.0), 16.0),
            "middle",
            INK,
            &format!("{name} {}", figure(bound)),
        );
    }
    canvas.finish()
}

pub(super) fn map(map: &PassMap) -> String {
    const SHADES: [(&str, &str); 3] = [("#2e8b57", "all pass"), ("#f0c14b", "some pass"), ("#e3e5e8", "none pass")];
    let (columns, rows) = (map.x.values.len(), map.y.as_ref().map_or(1, |y| y.values.len()));
    let (top, bottom) = (28.0, if map.y.is_some() { 380.0 } else { 76.0 });
    let mut canvas = Canvas::new(bottom + 40.0, "Pass map");
    let x = Scale { low: 0.0, high: columns as f64, from: LEFT, to: RIGHT, logarithmic: false };
    let y = Scale { low: 0.0, high: rows as f64, from: bottom, to: top, logarithmic: false };
    let shade = |share: &f64| usize::from(*share < 1.0) + usize::from(*share <= 0.0);
    for (row, cells) in map.passed.chunks(columns).enumerate() {
        let mut column = 0.0;
        for stretch in cells.chunk_by(|a, b| shade(a) == shade(b)) {
            let next = column + stretch.len() as f64;
            canvas.rect(
                (x.at(column), y.at(row as f64 + 1.0)),
                (x.at(next), y.at(row as f64) + 0.2),
                SHADES[shade(&stretch[0])].0,
            );
            column = next;
        }
    }
    let labels = |values: &[f64]| {
        values
            .iter()
            .enumerate()
            .step_by(values.len().div_ceil(10))
            .map(|(i, &value)| (i as f64 + 0.5, figure(value)))
            .collect::<Vec<_>>()
    };
    labels(&map.x.values)
        .iter()
        .for_each(|(cell, label)| canvas.text((x.at(*cell), bottom + 15.0), "middle", FAINT, label));
    canvas.text((LEFT.midpoint(RIGHT), bottom + 31.0), "middle", INK, &map.x.path);
    if let Some(axis) = &map.y {
        labels(&axis.values)
            .iter()
            .for_each(|(cell, label)| canvas.text((LEFT - 6.0, y.at(*cell) + 4.0), "end", FAINT, label));
        canvas.text((LEFT, 18.0), "start", INK, &axis.path);
    }
    for (place, (fill, label)) in SHADES.into_iter().enumerate() {
        let left = RIGHT - 270.0 + 92.0 * place as f64;
        canvas.rect((left, 9.0), (left + 11.0, 20.0), fill);
        canvas.text((left + 16.0, 18.5), "start", INK, label);
    }
    canvas.finish()
}
