//! Scans and SQL, by polars.

use std::path::PathBuf;

use polars::prelude::*;
use polars::sql::{SQLContext, sql_expr};
use sqlparser::ast::{self, BinaryOperator, UnaryOperator, visit_expressions_mut};
use sqlparser::dialect::GenericDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::Frame;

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

/// The most keywords and operators in SQL. polars recurses on each, and would run out of stack.
const MOST_TOKENS: usize = 400;

/// `sql` as polars reads it rightly. It refuses `1e-3` but not `1.0e-3`, and takes `sum(1)` for 1.
fn mended(sql: &str) -> Result<String, String> {
    let tokens =
        Tokenizer::new(&GenericDialect, sql).with_unescape(false).tokenize().map_err(|error| error.to_string())?;
    let solid: Vec<usize> = (0..tokens.len()).filter(|&i| !matches!(tokens[i], Token::Whitespace(_))).collect();
    let is_item = |&&i: &&usize| match &tokens[i] {
        Token::Word(word) => matches!(word.keyword, Keyword::NoKeyword | Keyword::AS),
        other => matches!(
            other,
            Token::Comma | Token::LParen | Token::RParen | Token::Number(..) | Token::SingleQuotedString(_)
        ),
    };
    if solid.iter().filter(|i| !is_item(i)).count() > MOST_TOKENS {
        return Err(format!(
            "it is past the limit of {MOST_TOKENS} keywords and operators; `in (..)` takes a list of any length"
        ));
    }
    let text = |token: &Token| match token {
        Token::Number(digits, _) if !digits.contains('.') => digits.replacen(['e', 'E'], ".0e", 1),
        other => other.to_string(),
    };
    let mut texts: Vec<String> = tokens.iter().map(text).collect();
    for &[name, open, number, close] in solid.array_windows() {
        if let [Token::LParen, Token::Number(..), Token::RParen] = [open, number, close].map(|i| &tokens[i])
            && texts[name].eq_ignore_ascii_case("sum")
        {
            (texts[name], texts[open]) = (String::new(), "(count(*) * ".into());
        }
    }
    Ok(texts.concat())
}

/// `sql` with each difference made signed, since polars' counts are not, and would wrap. None if it has none to mend.
fn signed(sql: &str) -> Option<String> {
    let parser = |sql| Parser::new(&GenericDialect).try_with_sql(sql).ok();
    let (mut statement, zero) =
        (parser(sql)?.parse_statements().ok()?, parser("cast(0 as bigint)")?.parse_expr().ok()?);
    let mut changed = false;
    let is_difference = |expr: &ast::Expr| matches!(expr, ast::Expr::BinaryOp { op: BinaryOperator::Minus, .. });
    let _ = visit_expressions_mut(&mut statement, |expr| {
        let operands = match expr {
            ast::Expr::BinaryOp { op: BinaryOperator::Minus, left, right } if !is_difference(left) => vec![left, right],
            ast::Expr::UnaryOp { op: UnaryOperator::Minus, expr } => vec![expr],
            _ => Vec::new(),
        };
        if let Some(operand) = operands.into_iter().find(|operand| !matches!(***operand, ast::Expr::Value(_))) {
            let sum =
                ast::Expr::BinaryOp { left: operand.clone(), op: BinaryOperator::Plus, right: zero.clone().into() };
            (**operand, changed) = (ast::Expr::Nested(sum.into()), true);
        }
        std::ops::ControlFlow::<()>::Continue(())
    });
    changed.then(|| statement.iter().map(ToString::to_string).collect::<Vec<_>>().join(";"))
}

/// Whether `sql` may call one of polars' table functions, each of which reads a file.
pub fn reads_files(sql: &str) -> bool {
    let sql = sql.to_lowercase();
    polars::sql::keywords::all_keywords().iter().any(|word| word.starts_with("read_") && sql.contains(word))
}

/// Runs SQL over tables, each made of Parquet files. At most `limit` rows come back.
pub fn query(tables: &[(&str, Vec<PathBuf>)], sql: &str, limit: Option<u32>) -> Result<Frame, String> {
    let sql = mended(sql)?;
    let sql = signed(&sql).unwrap_or(sql);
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
}

impl Aggregate {
    /// Checks `sql` against `t` and these signals. An error is the end of a sentence about the metric.
    pub fn new(sql: &str, signals: &[&str]) -> Result<Self, String> {
        if reads_files(sql) {
            return Err("cannot read files".into());
        }
        let invalid = |why: String| format!("is not valid SQL: {why}");
        let text = mended(sql).map_err(invalid)?;
        // polars stops at the end of the first expression, so brackets make it read all of the text.
        let expr = guarded(|| sql_expr(format!("({text}\n)"))).map_err(invalid)?;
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
        columns.retain(|name| name != "run");
        let aggregate = Self { expr: expr.map_expr(strict), columns };
        let trial = aggregate.of(vec![0, 0, 0], vec![vec![1.0, 2.0, 3.0]; aggregate.columns.len()]);
        trial
            .map_err(|why| format!("must give one number for a run, as sum(command * command) does: {why}"))
            .map(|_| aggregate)
    }

    /// Each run with its value, given the run of each row and the values of [`Self::columns`]. A null is a NaN.
    pub fn of(&self, runs: Vec<i64>, values: Vec<Vec<f64>>) -> Result<Vec<(i64, f64)>, String> {
        let result = Frame(guarded(|| {
            let mut runs = Column::new("run".into(), runs);
            runs.set_sorted_flag(polars::series::IsSorted::Ascending);
            let signals = self
                .columns
                .iter()
                .zip(values)
                .map(|(name, values)| Float64Chunked::from_vec(name.into(), values).into_column());
            let frame = DataFrame::new_infer_height([runs].into_iter().chain(signals).collect())?;
            frame
                .lazy()
                .group_by([col("run")])
                .agg([self.expr.clone().alias("value")])
                .collect_with_engine(Engine::InMemory)
                .map(|result| result.unwrap_single())
        })?);
        match result.0.column("value").map(Column::dtype) {
            Ok(DataType::List(_)) => Err("this gives a value for each row".into()),
            _ => Ok(result.integers("run")?.into_iter().zip(result.floats("value")?).collect()),
        }
    }
}
