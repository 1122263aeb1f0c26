//! Which designs pass, over one or two of the grid's paths.

use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use crate::evidence::{Evidence, Outline};
use crate::table::{self, Filter};
use crate::{Error, Result};

#[derive(Serialize, ToSchema)]
pub struct MapAxis {
    pub path: String,
    /// The first value in each cell.
    pub values: Vec<f64>,
}

/// Cells row after row. A cell holds every run with its values, whatever the scenario, unit and other paths.
#[derive(Serialize, ToSchema)]
pub struct PassMap {
    pub x: MapAxis,
    pub y: Option<MapAxis>,
    /// The share of its checks that pass.
    pub passed: Vec<f64>,
    /// Its least margin, as a share of the bound. Null if that run measured nothing or never got there.
    #[schema(value_type = Vec<Option<f64>>)]
    pub margin: Vec<f64>,
    /// Its worst run.
    pub run: Vec<u64>,
}

/// How designs fall into the cells along one path.
struct Ruler {
    stride: u64,
    steps: u64,
    cells: u64,
}

impl Ruler {
    fn new(outline: &Outline, place: usize, most: usize) -> (Self, MapAxis) {
        let path = &outline.paths[place];
        // Cells are whole groups of the values that the outline lists.
        let group = (1..)
            .find(|group| path.values.len() <= most * group && (path.values.len() < 300 || 300 % group == 0))
            .unwrap_or(1);
        let cells = path.values.len().div_ceil(group) as u64;
        let values =
            (0..cells as usize).map(|cell| path.values[(cell * path.values.len()).div_ceil(cells as usize)]).collect();
        let stride = outline.paths[place + 1..].iter().map(|later| later.steps.max(1)).product();
        (Self { stride, steps: path.steps, cells }, MapAxis { path: path.path.clone(), values })
    }

    fn cell(&self, design: u64) -> usize {
        // Designs number at most 10^8, and division is quicker in 32 bits.
        (u64::from(design as u32 / self.stride as u32 % self.steps as u32) * self.cells / self.steps) as usize
    }
}

struct Grid {
    x: Ruler,
    y: Option<Ruler>,
}

impl Grid {
    fn new(outline: &Outline, names: [Option<&str>; 2], most: usize) -> Result<(Self, PassMap)> {
        let on_grid = || {
            (0..outline.paths.len())
                .filter(|&place| outline.paths[place].steps > 0 && !outline.paths[place].values.is_empty())
        };
        let named = |name: &str| {
            on_grid()
                .find(|&place| outline.paths[place].path == name)
                .ok_or_else(|| Error::Usage(format!("the grid has no path `{name}`")))
        };
        let [x, y] = names.map(|name| name.map(named).transpose());
        let (x, y, varied) = (x?, y?, || on_grid().filter(|&place| outline.paths[place].steps > 1));
        let x = x
            .or_else(|| varied().chain(on_grid()).find(|&place| Some(place) != y))
            .ok_or_else(|| Error::Usage("a pass map needs a sweep with a grid".into()))?;
        let ((x, x_axis), (y, y_axis)) = (
            Ruler::new(outline, x, most),
            y.filter(|&y| y != x)
                .or_else(|| varied().find(|&place| place != x))
                .map(|y| Ruler::new(outline, y, most))
                .unzip(),
        );
        let passed = vec![0.0; (x.cells * y.as_ref().map_or(1, |y| y.cells)) as usize];
        Ok((Self { x, y }, PassMap { x: x_axis, y: y_axis, passed, margin: Vec::new(), run: Vec::new() }))
    }

    fn cell(&self, design: u64) -> usize {
        self.y.as_ref().map_or(0, |y| y.cell(design)) * self.x.cells as usize + self.x.cell(design)
    }
}

/// The share of runs that pass in each of at most `most` by `most` cells. It has no margins, and is quick for that.
pub(super) fn shares(evidence: &Evidence, most: usize) -> Result<PassMap> {
    let outline = evidence.outline();
    let (grid, mut map) = Grid::new(outline, [None, None], most)?;
    let empty = || vec![[0u32; 2]; map.passed.len()];
    let count = |mut cells: Vec<[u32; 2]>, file: &PathBuf| {
        let add = |design: i64, passed: bool| cells[grid.cell(design as u64)][usize::from(passed)] += 1;
        table::labelled(file, ["design", "verdict"], "PASS", add).map(|()| cells).map_err(Error::damaged(file))
    };
    let sum =
        |a: Vec<[u32; 2]>, b: Vec<[u32; 2]>| Ok(a.iter().zip(b).map(|(a, b)| [a[0] + b[0], a[1] + b[1]]).collect());
    let cells = evidence.files("runs")?.par_iter().try_fold(empty, count).try_reduce(empty, sum)?;
    map.passed =
        cells.into_iter().map(|[failed, passed]| f64::from(passed) / f64::from(failed + passed).max(1.0)).collect();
    Ok(map)
}

/// The map of one requirement, or of all, with margins, in at most 300 by 300 cells.
pub fn pass_map(evidence: &Evidence, paths: [Option<&str>; 2], requirement: Option<&str>) -> Result<PassMap> {
    let outline = evidence.outline();
    if let Some(unknown) = requirement.filter(|&id| outline.requirements.iter().all(|known| known.id != id)) {
        return Err(Error::Usage(format!("there is no requirement `{unknown}`")));
    }
    let (grid, mut map) = Grid::new(outline, paths, 300)?;
    let (mut totals, mut worst) =
        (vec![0.0; map.passed.len()], vec![(true, f64::INFINITY, u64::MAX); map.passed.len()]);
    let searches = || {
        table::scan(&evidence.files("runs")?, &["design"], Filter::Runs(outline.first_search(), outline.runs))
            .and_then(|frame| frame.integers("design"))
            .map_err(Error::damaged(&evidence.path))
    };
    let searched = if outline.searches > 0 { searches()? } else { Vec::new() };
    for files in evidence.files("checks")?.chunks(16) {
        let read = |frame: table::Frame| {
            Ok((frame.integers("run")?, frame.texts("requirement")?, frame.texts("verdict")?, frame.floats("margin")?))
        };
        let frame = table::scan(
            files,
            &["run", "requirement", "verdict", "margin"],
            requirement.map_or(Filter::All, |id| Filter::Is("requirement", id)),
        );
        let (runs, ids, verdicts, margins) = frame.and_then(read).map_err(Error::damaged(&evidence.path))?;
        let scales: Vec<f64> = ids
            .values
            .iter()
            .map(|id| outline.requirements.iter().find(|known| known.id == *id).map_or(1.0, |known| known.scale))
            .collect();
        for (row, run) in runs.into_iter().map(|run| run as u64).enumerate() {
            let design = match run.checked_sub(outline.first_search()) {
                None => run % outline.runs_per_scenario() / outline.units(),
                Some(search) => searched.get(search as usize).map_or(0, |&design| design as u64),
            };
            let (cell, passes) = (grid.cell(design), verdicts.get(row) == Some("PASS"));
            let margin = margins[row] / scales.get(ids.keys[row] as usize).unwrap_or(&1.0);
            let check = (passes, if margin.is_nan() { f64::NEG_INFINITY } else { margin }, run);
            (totals[cell], map.passed[cell]) = (totals[cell] + 1.0, map.passed[cell] + f64::from(passes));
            worst[cell] = if check < worst[cell] { check } else { worst[cell] };
        }
    }
    map.passed.iter_mut().zip(totals).for_each(|(passed, total)| *passed /= f64::max(total, 1.0));
    // Four digits are plenty for a colour, and make the reply a third of the size.
    let colour = |margin: f64| if margin.abs() < 1e-4 { margin } else { (margin * 1e4).round() / 1e4 };
    (map.margin, map.run) =
        worst.into_iter().map(|(_, margin, run)| (colour(margin), if run == u64::MAX { 0 } else { run })).unzip();
    Ok(map)
}
