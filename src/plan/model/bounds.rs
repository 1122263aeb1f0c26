//! The least and the greatest that a metric may be.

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
