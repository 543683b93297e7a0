//! `IN (subquery)` and `EXISTS` in a select list, which DataFusion runs only as filters.

use anyhow::Result;
use datafusion::sql::sqlparser::ast::{Expr, Ident, Query, SelectItem};

use crate::library::syntax::{each_own_expr, filled, selects};

const IS_IN: &str = "CASE
    WHEN (SELECT count(*) FROM given) = 0 THEN false
    WHEN $value IS NULL THEN NULL
    WHEN array_has((SELECT array_agg(DISTINCT item) FROM given AS items(item)), $value) THEN true
    WHEN (SELECT count(*) - count(item) FROM given AS items(item)) = 0 THEN false
END";

pub(super) fn as_scalars(query: &mut Query) -> Result<()> {
    for item in selects(&mut query.body).into_iter().flat_map(|select| &mut select.projection) {
        let mut is_needed = false;
        each_own_expr(item, |expr| {
            is_needed |= matches!(expr, Expr::InSubquery { .. } | Expr::Exists { .. });
            Ok(())
        })?;
        if !is_needed {
            continue;
        }
        if let SelectItem::UnnamedExpr(expr) = item {
            *item = SelectItem::ExprWithAlias { alias: Ident::with_quote('"', expr.to_string()), expr: expr.clone() };
        }
        each_own_expr(item, rewrite)?;
    }
    Ok(())
}

fn rewrite(expr: &mut Expr) -> Result<()> {
    let not = |negated: bool| if negated { "NOT" } else { "" };
    *expr = match expr {
        Expr::InSubquery { expr: value, subquery, negated } => {
            filled(&format!("({} {IS_IN})", not(*negated)), &[("value", value)], Some(subquery))?
        }
        Expr::Exists { subquery, negated } => {
            filled(&format!("({} (SELECT count(*) FROM given) > 0)", not(*negated)), &[], Some(subquery))?
        }
        _ => return Ok(()),
    };
    Ok(())
}
