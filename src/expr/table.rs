//! Tables of points.

/// Points with rising x, joined by lines and flat beyond the ends.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

/// What is asked of a table at some x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lookup {
    Value,
    Slope,
    /// The nearest point at or below x, and the nearest above it; infinite if there is none.
    PointBelow,
    PointAbove,
}

impl Table {
    /// What holds in the stretch that has `passed` points at or below it. Its value is that of its start.
    pub fn in_stretch(&self, passed: usize, lookup: Lookup) -> f64 {
        let Self { x, y } = self;
        match lookup {
            Lookup::Value => y[passed.saturating_sub(1)],
            Lookup::Slope if passed == 0 || passed == x.len() => 0.0,
            Lookup::Slope => (y[passed] - y[passed - 1]) / (x[passed] - x[passed - 1]),
            Lookup::PointBelow => passed.checked_sub(1).map_or(f64::NEG_INFINITY, |below| x[below]),
            Lookup::PointAbove => x.get(passed).copied().unwrap_or(f64::INFINITY),
        }
    }

    pub fn at(&self, x: f64, lookup: Lookup) -> f64 {
        let passed = self.x.partition_point(|&point| point <= x);
        let found = self.in_stretch(passed, lookup);
        match lookup {
            Lookup::Value if x.is_nan() => x,
            Lookup::Value if (1..self.x.len()).contains(&passed) => {
                found + (x - self.x[passed - 1]) * self.in_stretch(passed, Lookup::Slope)
            }
            _ => found,
        }
    }
}
