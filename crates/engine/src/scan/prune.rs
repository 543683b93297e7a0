//! Between filters on `rank` or `step` and the sets of values that they let through.

use ascq_base::selection::{IdSet, Selection};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Between, BinaryExpr, Expr, Operator, col, lit};

/// A longer run of ranks or steps is tested by its ends.
const MAX_LISTED_RUN: u64 = 16;

/// What `filters` leave of the ranks and steps. It may be more than they pass, never less.
pub fn selection_of(filters: &[Expr]) -> Selection {
    let passing =
        |column| filters.iter().filter_map(|filter| passing(filter, column)).reduce(|a, b| a.intersection(&b));
    Selection { ranks: passing("rank"), steps: passing("step") }
}

pub fn filter_for(column: &str, ids: &IdSet) -> Expr {
    // Thousands of alternatives take minutes to plan, and one list of that length does not.
    let (short, long): (Vec<_>, Vec<_>) =
        ids.ranges().iter().partition(|(low, high)| high.abs_diff(*low) < MAX_LISTED_RUN);
    let listed: Vec<_> = short.into_iter().flat_map(|(low, high): (i64, i64)| low..=high).map(lit).collect();
    let list = (!listed.is_empty()).then(|| col(column).in_list(listed, false));
    let ranges = long.into_iter().map(|(low, high)| col(column).between(lit(low), lit(high)));
    ranges.chain(list).reduce(Expr::or).unwrap_or(lit(false))
}

fn passing(filter: &Expr, column: &str) -> Option<IdSet> {
    let is_column = |expr: &Expr| matches!(expr, Expr::Column(named) if named.name == column);
    let range = |low, high| Some(IdSet::from_ranges([(low, high)]));
    match filter {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => {
            [left, right].into_iter().filter_map(|side| passing(side, column)).reduce(|a, b| a.intersection(&b))
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            Some(passing(left, column)?.union(&passing(right, column)?))
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let (op, value) = match (is_column(left), is_column(right)) {
                (true, _) => (*op, number(right)?),
                (_, true) => (op.swap()?, number(left)?),
                _ => return None,
            };
            let (below, above) = ((i64::MIN, value.saturating_sub(1)), (value.saturating_add(1), i64::MAX));
            match op {
                Operator::Eq | Operator::IsNotDistinctFrom => range(value, value),
                Operator::NotEq => Some(IdSet::from_ranges([below, above])),
                Operator::Lt => range(below.0, below.1),
                Operator::LtEq => range(i64::MIN, value),
                Operator::Gt => range(above.0, above.1),
                Operator::GtEq => range(value, i64::MAX),
                _ => None,
            }
        }
        Expr::Between(Between { expr, negated: false, low, high }) if is_column(expr) => {
            range(number(low)?, number(high)?)
        }
        Expr::InList(list) if !list.negated && is_column(&list.expr) => list.list.iter().map(number).collect(),
        _ => None,
    }
}

fn number(expr: &Expr) -> Option<i64> {
    match expr {
        Expr::Literal(ScalarValue::Int64(value), _) => *value,
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranks(filter: Expr) -> Option<String> {
        selection_of(&[filter]).ranks.map(|ranks| ranks.to_string())
    }

    #[test]
    fn filters_on_rank_narrow_it() {
        let rank = || col("rank");
        assert_eq!(ranks(rank().eq(lit(7i64)).or(rank().in_list(vec![lit(1i64), lit(2i64)], false))).unwrap(), "1-2,7");
        assert_eq!(
            ranks(lit(2i64).lt(rank()).and(rank().lt_eq(lit(5i64))).and(rank().not_eq(lit(4i64)))).unwrap(),
            "3,5"
        );
    }

    #[test]
    fn scattered_ranks_are_one_list() {
        let ids: IdSet = (0..9000).step_by(2).chain(10_000..20_000).collect();
        let filter = filter_for("rank", &ids);
        assert_eq!(datafusion::logical_expr::utils::split_binary(&filter, Operator::Or).len(), 2);
        assert_eq!(selection_of(&[filter]).ranks, Some(ids));
    }

    #[test]
    fn an_alternative_on_another_column_keeps_every_rank() {
        assert_eq!(ranks(col("rank").eq(lit(7i64)).or(col("step").eq(lit(1i64)))), None);
        assert_eq!(ranks(col("rank").in_list(vec![lit(1i64)], true)), None);
    }
}
