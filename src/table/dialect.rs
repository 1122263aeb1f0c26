//! SQL as people write it, reworded where polars would refuse it or give it another meaning.

use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, UnaryOperator, WindowType,
    visit_expressions_mut,
};
use sqlparser::dialect::GenericDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

/// The most keywords and operators in SQL. polars recurses on each, and would run out of stack.
const MOST_TOKENS: usize = 400;

/// The starts of the names of the functions that polars works out over all of a window, however it is ordered.
const NOT_RUNNING: [&str; 9] = ["avg", "mean", "std", "var", "median", "quantile", "corr", "covar", "array_agg"];
/// The starts of the names of those that may give an unsigned count.
const COUNTING: [&str; 7] = ["count", "sum", "len", "char", "octet", "row_number", "array_len"];

fn parser(sql: &str) -> Option<Parser<'static>> {
    Parser::new(&GenericDialect).try_with_sql(sql).ok()
}

/// polars takes `sum(2)` for 2. It becomes twice the count, with the same filter and window.
fn count_for_sum(function: &Function) -> Option<Expr> {
    let FunctionArguments::List(list) = &function.args else { return None };
    let [FunctionArg::Unnamed(FunctionArgExpr::Expr(each @ Expr::Value(_)))] = &list.args[..] else { return None };
    let Expr::Function(Function { name, args, .. }) = parser("count(*)")?.parse_expr().ok()? else { return None };
    let count = Expr::Function(Function { name, args, ..function.clone() });
    let product = Expr::BinaryOp { left: count.into(), op: BinaryOperator::Multiply, right: each.clone().into() };
    list.duplicate_treatment.is_none().then(|| Expr::Nested(product.into()))
}

/// Makes a difference signed, since polars' counts are not, and would wrap. Tells whether it was one.
fn sign(expr: &mut Expr) -> Option<()> {
    let is_difference = |expr: &Expr| matches!(expr, Expr::BinaryOp { op: BinaryOperator::Minus, .. });
    let operands = match expr {
        Expr::BinaryOp { op: BinaryOperator::Minus, left, right } if !is_difference(left) => vec![left, right],
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => vec![expr],
        _ => Vec::new(),
    };
    let operand = operands.into_iter().find(|operand| !matches!(***operand, Expr::Value(_)))?;
    let zero = parser("cast(0 as bigint)")?.parse_expr().ok()?;
    **operand =
        Expr::Nested(Expr::BinaryOp { left: operand.clone(), op: BinaryOperator::Plus, right: zero.into() }.into());
    Some(())
}

/// A query in polars' words. Text that cannot be parsed is left for polars to say why.
pub(super) fn reworded(sql: &str) -> Result<String, String> {
    let tokens =
        Tokenizer::new(&GenericDialect, sql).with_unescape(false).tokenize().map_err(|error| error.to_string())?;
    let is_item = |token: &&Token| match token {
        Token::Word(word) => matches!(word.keyword, Keyword::NoKeyword | Keyword::AS),
        Token::Whitespace(_) | Token::Comma | Token::LParen | Token::RParen => true,
        other => matches!(other, Token::Number(..) | Token::SingleQuotedString(_)),
    };
    if tokens.iter().filter(|token| !is_item(token)).count() > MOST_TOKENS {
        return Err(format!(
            "it is past the limit of {MOST_TOKENS} keywords and operators; `in (..)` takes a list of any length"
        ));
    }
    // polars reads `1.0e-3`, but not `1e-3`.
    let text = |token: &Token| match token {
        Token::Number(digits, _) if !digits.contains('.') => digits.replacen(['e', 'E'], ".0e", 1),
        other => other.to_string(),
    };
    let sql: String = tokens.iter().map(text).collect();
    let Some(mut statements) = parser(&sql).and_then(|mut parser| parser.parse_statements().ok()) else {
        return Ok(sql);
    };
    let is_among = |name: &str, starts: &[&str]| starts.iter().any(|start| name.to_lowercase().starts_with(start));
    let counts = tokens.iter().any(|token| matches!(token, Token::Word(word) if is_among(&word.value, &COUNTING)));
    let mut changed = false;
    let refusal = visit_expressions_mut(&mut statements, |expr| {
        if let Expr::Function(function) = expr {
            let name = function.name.to_string();
            let is_ordered =
                |window: &WindowType| !matches!(window, WindowType::WindowSpec(spec) if spec.order_by.is_empty());
            if is_among(&name, &NOT_RUNNING) && function.over.as_ref().is_some_and(is_ordered) {
                return ControlFlow::Break(format!(
                    "polars has no running `{name}`; only `sum`, `count`, `min` and `max` run over an ordered window"
                ));
            }
            if let Some(count) = count_for_sum(function).filter(|_| name.eq_ignore_ascii_case("sum")) {
                (*expr, changed) = (count, true);
            }
        }
        changed |= counts && sign(expr).is_some();
        ControlFlow::Continue(())
    });
    match refusal.break_value() {
        Some(why) => Err(why),
        None if changed => Ok(statements.iter().map(ToString::to_string).collect::<Vec<_>>().join(";")),
        None => Ok(sql),
    }
}
