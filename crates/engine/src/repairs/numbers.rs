//! Arithmetic that DataFusion leaves to the processor: whole numbers wrap around, and a NaN sorts by its sign bit.
//!
//! Here the first is an error, and every computed NaN is the one that is above all numbers.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Float32Type, Float64Type};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{DFSchema, Result, exec_datafusion_err};
use datafusion::logical_expr::interval_arithmetic::Interval;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    BinaryExpr, Cast, ColumnarValue, Expr, ExprSchemable, LogicalPlan, Operator, ReturnFieldArgs, ScalarFunctionArgs,
    ScalarUDF, ScalarUDFImpl, Signature, TryCast, Volatility,
};
use datafusion::optimizer::AnalyzerRule;
use datafusion::physical_expr_common::datum::apply;

use super::rewrites::rewrite_parts;

pub(super) static FUNCTIONS: LazyLock<[Arc<ScalarUDF>; 4]> = LazyLock::new(|| {
    let all = [
        ("_plus", Some(Operator::Plus)),
        ("_minus", Some(Operator::Minus)),
        ("_times", Some(Operator::Multiply)),
        ("_nan", None),
    ];
    all.map(|(name, operator)| {
        Arc::new(Arithmetic { name, operator, signature: Signature::variadic_any(Volatility::Immutable) }.into())
    })
});

/// Runs after the types are settled.
#[derive(Debug)]
pub(super) struct SafeNumbers;

impl AnalyzerRule for SafeNumbers {
    fn name(&self) -> &str {
        "safe_numbers"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let in_node = |node: LogicalPlan| {
            let schema = merge_schema(&node.inputs());
            let reads_totals = node.inputs().first().is_some_and(|input| computes_totals(input));
            let may_compute = |expr: &Expr| Ok(reads_totals || !matches!(expr, Expr::Column(_)));
            match node {
                LogicalPlan::Unnest(_) | LogicalPlan::TableScan(_) => Ok(Transformed::no(node)),
                _ => rewrite_parts(node, may_compute, |expr| Ok(made_safe(expr, &schema, reads_totals))),
            }
        };
        plan.transform_up_with_subqueries(in_node).data()
    }
}

fn computes_totals(node: &LogicalPlan) -> bool {
    match node {
        LogicalPlan::Filter(filter) => computes_totals(&filter.input),
        _ => matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_)),
    }
}

fn made_safe(expr: Expr, schema: &DFSchema, reads_totals: bool) -> Transformed<Expr> {
    let [plus, minus, times, nan] = &*FUNCTIONS;
    let is_computed = match &expr {
        Expr::BinaryExpr(BinaryExpr { op, .. }) => op.is_numerical_operators(),
        Expr::Cast(Cast { expr, .. }) | Expr::TryCast(TryCast { expr, .. }) => {
            expr.get_type(schema).is_ok_and(|kind| kind.is_string())
        }
        Expr::Column(_) => reads_totals,
        other => matches!(other, Expr::Negative(_) | Expr::ScalarFunction(_)),
    };
    let Some(kind) = is_computed.then(|| expr.get_type(schema).ok()).flatten() else { return Transformed::no(expr) };
    // Only the end of a calculation needs it.
    let bare = |operand: Box<Expr>| match *operand {
        Expr::ScalarFunction(mut call) if call.func == *nan => Box::new(call.args.remove(0)),
        other => Box::new(other),
    };
    Transformed::yes(match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) if kind.is_floating() => {
            nan.call(vec![Expr::BinaryExpr(BinaryExpr::new(bare(left), op, bare(right)))])
        }
        _ if kind.is_floating() => nan.call(vec![expr]),
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
            right,
        }) if kind.is_integer() && left.get_type(schema).is_ok_and(|left| left.is_integer()) => {
            (if op == Operator::Plus {
                plus
            } else if op == Operator::Minus {
                minus
            } else {
                times
            })
            .call(vec![*left, *right])
        }
        _ => return Transformed::no(expr),
    })
}

/// `column` with no NaN whose sign bit is set.
pub fn with_plain_nans(column: &ArrayRef) -> ArrayRef {
    match column.data_type() {
        DataType::Float64 => Arc::new(
            column.as_primitive::<Float64Type>().unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x }),
        ),
        DataType::Float32 => Arc::new(
            column.as_primitive::<Float32Type>().unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN } else { x }),
        ),
        _ => column.clone(),
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Arithmetic {
    name: &'static str,
    /// `None` for the function that passes a float on.
    operator: Option<Operator>,
    signature: Signature,
}

impl ScalarUDFImpl for Arithmetic {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        Ok(given[0].clone())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let is_nullable = args.arg_fields.iter().any(|field| field.is_nullable());
        Ok(Field::new(self.name, args.arg_fields[0].data_type().clone(), is_nullable).into())
    }

    /// The default has no type, on which `abs` around this function fails in a sort key.
    fn evaluate_bounds(&self, given: &[&Interval]) -> Result<Interval> {
        let usual = if self.operator.is_some() { DataType::Int64 } else { DataType::Float64 };
        Interval::make_unbounded(
            &given.iter().map(|range| range.data_type()).find(|kind| !kind.is_null()).unwrap_or(usual),
        )
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (Some(operator), [left, right]) = (self.operator, &call.args[..]) else {
            return apply(&call.args[0], &call.args[0], |values, _| {
                Ok(with_plain_nans(&datafusion::arrow::array::make_array(values.get().0.to_data())))
            });
        };
        let kernel = match operator {
            Operator::Plus => numeric::add,
            Operator::Minus => numeric::sub,
            _ => numeric::mul,
        };
        apply(left, right, kernel).map_err(|_| {
            exec_datafusion_err!(
                "the result of {operator} is too large for a whole number; cast a side to DECIMAL(38,0) or DOUBLE"
            )
        })
    }
}
