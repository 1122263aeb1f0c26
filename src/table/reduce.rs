//! The reductions behind a campaign's summary, by polars.

use polars::prelude::*;

use super::Frame;
use super::sql::guarded;

/// Groups of rows, in the order of their keys.
pub struct Groups {
    /// The row of each group that comes first in the order asked for.
    pub first: Vec<usize>,
    /// For each column summed, each group's sum.
    pub sums: Vec<Vec<i64>>,
}

/// Groups rows by `keys` and adds up `sums`. Within a group, rows are ranked by the columns of `order`, rising.
pub fn group(keys: Vec<Vec<i64>>, sums: Vec<Vec<i64>>, order: Vec<Vec<f64>>) -> Result<Groups, String> {
    let names =
        |prefix: &str, count: usize| (0..count).map(|i| PlSmallStr::from(format!("{prefix}{i}"))).collect::<Vec<_>>();
    let (key_names, sum_names, order_names) =
        (names("key", keys.len()), names("sum", sums.len()), names("order", order.len()));
    let integers = key_names.iter().chain(&sum_names).zip(keys.into_iter().chain(sums));
    let integers = integers.map(|(name, values)| Int64Chunked::from_vec(name.clone(), values).into_column());
    let floats = order_names
        .iter()
        .zip(order)
        .map(|(name, values)| Float64Chunked::from_vec(name.clone(), values).into_column());
    let columns = |names: &[PlSmallStr]| names.iter().cloned().map(col).collect::<Vec<_>>();
    let grouped = Frame(guarded(|| {
        let mut rows =
            DataFrame::new_infer_height(integers.chain(floats).collect())?.lazy().with_row_index("row", None);
        if !order_names.is_empty() {
            rows = rows.sort(order_names.clone(), SortMultipleOptions::default());
        }
        let totals = columns(&sum_names).into_iter().map(Expr::sum).chain([col("row").first()]).collect::<Vec<_>>();
        let groups =
            rows.group_by(columns(&key_names)).agg(totals).sort(key_names.clone(), SortMultipleOptions::default());
        groups.collect_with_engine(Engine::InMemory).map(|result| result.unwrap_single())
    })?);
    Ok(Groups {
        first: grouped.integers("row")?.into_iter().map(|row| row as usize).collect(),
        sums: sum_names.iter().map(|name| grouped.integers(name)).collect::<Result<_, _>>()?,
    })
}

/// The values at these shares of the way through `values`; NaN if there are none.
pub fn quantiles<const N: usize>(values: &[f64], shares: [f64; N]) -> [f64; N] {
    let values = Float64Chunked::from_slice(PlSmallStr::EMPTY, values);
    shares.map(|share| {
        let by = |method| values.quantile(share, method).ok().flatten().filter(|value| !value.is_nan());
        // Nothing lies between a number and infinity.
        by(QuantileMethod::Linear).or_else(|| by(QuantileMethod::Nearest)).unwrap_or(f64::NAN)
    })
}
