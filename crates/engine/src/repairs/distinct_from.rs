//! The parser reads `a IS DISTINCT FROM b AND c` as `a IS DISTINCT FROM (b AND c)`.

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, UnaryOperator, Value};

/// Only that misreading puts a looser operator to the right of a tighter one with no brackets. It is lifted out, here and
/// then in each expression around this one.
pub(super) fn regroup(expr: &mut Expr) {
    let own = tightness(expr);
    let Some(operand) = right_operand(expr).filter(|operand| tightness(operand) < own) else { return };
    if !matches!(operand, Expr::BinaryOp { .. }) {
        return;
    }
    let mut looser = take(operand);
    if let Expr::BinaryOp { left, .. } = &mut looser {
        *operand = take(left);
        regroup(expr);
        **left = take(expr);
    }
    *expr = looser;
}

fn take(expr: &mut Expr) -> Expr {
    std::mem::replace(expr, Expr::value(Value::Null))
}

fn tightness(expr: &Expr) -> u8 {
    match expr {
        Expr::BinaryOp { op: BinaryOperator::Or, .. } => 0,
        Expr::BinaryOp { op: BinaryOperator::And, .. } => 1,
        _ => 2,
    }
}

fn right_operand(expr: &mut Expr) -> Option<&mut Expr> {
    match expr {
        Expr::IsDistinctFrom(_, right)
        | Expr::IsNotDistinctFrom(_, right)
        | Expr::BinaryOp { op: BinaryOperator::And, right, .. }
        | Expr::UnaryOp { op: UnaryOperator::Not, expr: right } => Some(right),
        _ => None,
    }
}
