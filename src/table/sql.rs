//! Scans and SQL, by polars.

use std::path::PathBuf;

use polars::prelude::*;
use polars::sql::{SQLContext, sql_expr};

use super::Frame;
use super::dialect::reworded;

/// polars' message, less the plan that it appends.
fn explain(error: PolarsError) -> String {
    error.to_string().split("\n\nResolved plan").next().unwrap_or_default().trim().to_owned()
}

/// The libraries panic on some queries and some damaged files. That is an error of the input like any other.
pub(super) fn unless_it_panics<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(format!("the table library cannot do this: {}", cause.unwrap_or("it gave no reason")))
    })
}

pub(super) fn guarded<T>(work: impl FnOnce() -> PolarsResult<T>) -> Result<T, String> {
    unless_it_panics(|| work().map_err(explain))
}

fn lazy(files: &[PathBuf]) -> PolarsResult<LazyFrame> {
    let paths: Vec<PlRefPath> =
        files.iter().map(|file| PlRefPath::try_from_path(&std::path::absolute(file)?)).collect::<PolarsResult<_>>()?;
    let hive_options = polars::io::HiveOptions { enabled: Some(false), ..Default::default() };
    LazyFrame::scan_parquet_files(paths.into(), ScanArgsParquet { glob: false, hive_options, ..Default::default() })
}

/// Which rows a scan takes.
#[derive(Clone, Copy)]
pub enum Filter<'a> {
    All,
    /// Those whose `run` is from the first of these to the second.
    Runs(u64, u64),
    /// Those whose column has this text.
    Is(&'a str, &'a str),
}

/// Reads some columns of Parquet files, or all if none are named, in order.
pub fn scan(files: &[PathBuf], columns: &[&str], filter: Filter) -> Result<Frame, String> {
    guarded(|| {
        let mut frame = match filter {
            Filter::All => lazy(files)?,
            Filter::Runs(first, last) => {
                lazy(files)?.filter(col("run").gt_eq(lit(first as i64)).and(col("run").lt_eq(lit(last as i64))))
            }
            Filter::Is(column, text) => lazy(files)?.filter(col(column).eq(lit(text))),
        };
        if !columns.is_empty() {
            frame = frame.select(columns.iter().map(|&name| Expr::Column(name.into())).collect::<Vec<_>>());
        }
        frame.collect().map(Frame)
    })
}

/// Whether `sql` may call one of polars' table functions, each of which reads a file.
pub fn reads_files(sql: &str) -> bool {
    let sql = sql.to_lowercase();
    polars::sql::keywords::all_keywords().iter().any(|word| word.starts_with("read_") && sql.contains(word))
}

/// Runs SQL over tables, each made of Parquet files. At most `limit` rows come back.
pub fn query(tables: &[(&str, Vec<PathBuf>)], sql: &str, limit: Option<u32>) -> Result<Frame, String> {
    let sql = reworded(sql)?;
    guarded(|| {
        let mut context = SQLContext::new();
        for (name, files) in tables.iter().filter(|table| !table.1.is_empty()) {
            context.register(name, lazy(files)?);
        }
        let frame = context.execute(&sql)?;
        let frame = if let Some(limit) = limit { frame.limit(limit) } else { frame };
        let mut result = frame.collect_with_engine(Engine::Streaming)?.unwrap_single();
        result.rechunk_mut();
        Ok(Frame(result))
    })
}

/// Counts are unsigned, so that their difference would wrap, and `min`, `max` and quantiles pass over a NaN.
fn strict(expr: Expr) -> Expr {
    let unless_nan = |input: &Expr| {
        when(input.clone().cast(DataType::Float64).is_nan().any(true)).then(lit(f64::NAN)).otherwise(expr.clone())
    };
    match &expr {
        Expr::Len | Expr::Agg(AggExpr::Count { .. } | AggExpr::NUnique(_) | AggExpr::Sum(_)) => {
            expr.cast(DataType::Float64)
        }
        Expr::Agg(AggExpr::Min { input, .. } | AggExpr::Max { input, .. } | AggExpr::Median(input)) => {
            unless_nan(input)
        }
        Expr::Function { input, function: FunctionExpr::Quantile { .. } } => unless_nan(&input[0]),
        // A run's rows are in order already, and polars would need more of itself to sort within a group.
        Expr::Over { function, partition_by, order_by: Some((by, order)), .. }
            if **by == col("t")
                && !order.descending
                && partition_by.iter().all(|key| matches!(key, Expr::Literal(_)) || *key == col("run")) =>
        {
            function.as_ref().clone()
        }
        _ => expr,
    }
}

/// An SQL expression that gives one number for each run's rows.
#[derive(Clone)]
pub struct Aggregate {
    expr: Expr,
    /// The columns that it reads.
    pub columns: Vec<String>,
    reads_run: bool,
}

impl Aggregate {
    /// Past this many rows, the memory that grouping takes matters.
    pub const MANY_ROWS: usize = 1 << 22;

    /// Checks `sql` against `t` and these signals. An error is the end of a sentence about the metric.
    pub fn new(sql: &str, signals: &[&str]) -> Result<Self, String> {
        if reads_files(sql) {
            return Err("cannot read files".into());
        }
        let invalid = |why: String| format!("is not valid SQL: {why}");
        // polars stops at the end of the first expression, so brackets make it read all of the text.
        let query = reworded(&format!("SELECT ({sql}\n)")).map_err(invalid)?;
        let expr = guarded(|| sql_expr(query.trim_start_matches("SELECT "))).map_err(invalid)?;
        let mut columns: Vec<String> = expr.clone().meta().root_names().iter().map(ToString::to_string).collect();
        columns.sort();
        columns.dedup();
        if let Some(unknown) =
            columns.iter().find(|name| !["t", "run"].contains(&name.as_str()) && !signals.contains(&name.as_str()))
        {
            return Err(format!(
                "reads `{unknown}`, which is not a signal; choose from `t`, `{}`",
                signals.join("`, `")
            ));
        }
        let reads_run = columns.extract_if(.., |name| name == "run").count() > 0;
        let aggregate = Self { expr: expr.map_expr(strict), columns, reads_run };
        let trial = aggregate.of(&[Rows { run: 0, count: 3 }], vec![vec![1.0, 2.0, 3.0]; aggregate.columns.len()]);
        trial
            .map_err(|why| format!("must give one number for a run, as sum(command * command) does: {why}"))
            .map(|_| aggregate)
    }

    /// Its value in each of some groups of rows, given those of [`Self::columns`]. A null is a NaN.
    pub fn of(&self, groups: &[Rows], values: Vec<Vec<f64>>) -> Result<Vec<f64>, String> {
        let is_one_long_group = matches!(groups, [only] if only.count > Self::MANY_ROWS);
        let result = Frame(guarded(|| {
            let numbered = |name: &str, number: &dyn Fn(usize) -> i64| {
                if is_one_long_group {
                    return Column::new_scalar(name.into(), number(0).into(), groups[0].count);
                }
                let numbers =
                    (0..groups.len()).flat_map(|group| std::iter::repeat_n(number(group), groups[group].count));
                Column::new(name.into(), numbers.collect::<Vec<_>>())
            };
            let mut columns = vec![numbered(GROUP, &|group| group as i64)];
            columns[0].set_sorted_flag(polars::series::IsSorted::Ascending);
            columns.extend(self.reads_run.then(|| numbered("run", &|group| groups[group].run as i64)));
            let signals = self.columns.iter().zip(values);
            columns.extend(signals.map(|(name, values)| Float64Chunked::from_vec(name.into(), values).into_column()));
            let (frame, value) = (DataFrame::new_infer_height(columns)?.lazy(), self.expr.clone().alias("value"));
            let query = match is_one_long_group {
                true => frame.select([col(GROUP).first(), value]),
                false => frame.group_by([col(GROUP)]).agg([value]),
            };
            query.collect_with_engine(Engine::InMemory).map(|result| result.unwrap_single())
        })?);
        if let Ok(DataType::List(_)) = result.0.column("value").map(Column::dtype) {
            return Err("this gives a value for each row".into());
        }
        let mut found = vec![f64::NAN; groups.len()];
        for (group, value) in result.integers(GROUP)?.into_iter().zip(result.floats("value")?) {
            found[group as usize] = value;
        }
        Ok(found)
    }
}

/// The column that tells groups apart. No signal can have this name.
const GROUP: &str = "(group";

/// So many consecutive rows of a run.
pub struct Rows {
    pub run: u64,
    pub count: usize,
}
