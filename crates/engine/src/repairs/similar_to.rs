//! `SIMILAR TO` must match the whole text. As in DuckDB, its pattern is a regular expression.

use anyhow::{Result, ensure};
use datafusion::sql::sqlparser::ast::Expr;

use crate::library::syntax::filled;

pub(super) fn anchor(expr: &mut Expr) -> Result<()> {
    if let Expr::SimilarTo { negated, expr: text, pattern, escape_char } = expr {
        ensure!(escape_char.is_none(), "SIMILAR TO takes a regular expression, and no ESCAPE");
        let template = format!("($text {} ('^(?:' || $pattern || ')$'))", if *negated { "!~" } else { "~" });
        *expr = filled(&template, &[("text", text), ("pattern", pattern)], None)?;
    }
    Ok(())
}
