//! The least and the greatest that a metric may be.

use super::Number;

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct Bounds {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Bounds {
    /// The distance to the nearest bound, negative when broken.
    #[inline]
    pub fn margin(self, value: f64) -> f64 {
        let above = self.min.map_or(f64::INFINITY, |min| value - min);
        self.max.map_or(above, |max| above.min(max - value))
    }
}

/// Bounds as a plan gives them, or as a scenario's runs have them.
#[derive(Clone, Copy, Debug)]
pub struct Limits<T = Number> {
    pub min: Option<T>,
    pub max: Option<T>,
}

impl<T> Default for Limits<T> {
    fn default() -> Self {
        Self { min: None, max: None }
    }
}

impl<T> Limits<T> {
    #[inline]
    pub fn bounds(&self, value: impl Fn(&T) -> f64) -> Bounds {
        Bounds { min: self.min.as_ref().map(&value), max: self.max.as_ref().map(&value) }
    }
}
