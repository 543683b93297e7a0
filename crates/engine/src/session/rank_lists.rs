//! Writes `rank IN (SELECT ... FROM some_query)` out as a list of numbers, so that a scan opens only those ranks' files.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::catalog::MemTable;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source_as_provider;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{Expr, Query, Value};

use super::planner::Planner;
use crate::library::{binding, syntax};
use crate::repairs;
use crate::spool::SpooledTable;

/// A longer list would cost more to plan than it saves.
const MAX_RANKS: usize = 1024;

pub(super) async fn write_out(statement: &mut Statement, state: &SessionState, planner: &Planner<'_>) -> Result<()> {
    let mut subqueries = Vec::new();
    syntax::each_expr(statement, |expr| {
        subqueries.extend(rank_subquery(expr).cloned());
        Ok(())
    })?;
    // A subquery is planned alone, where the name of one of the statement's CTEs would mean something else.
    let ctes = syntax::cte_names(statement);
    let mut lists = HashMap::new();
    for subquery in subqueries {
        let text = subquery.to_string();
        let mut alone = syntax::of_query(subquery);
        if lists.contains_key(&text) || syntax::mentions(&mut alone).iter().any(|mention| ctes.contains(mention.name()))
        {
            continue;
        }
        // One that refers to the outer query does not plan alone, and stays as it is.
        if let Some(plan) = state.statement_to_plan(alone).await.ok().filter(is_cheap)
            && repairs::check(&plan).is_ok()
            && let Some(ranks) = ranks_of(plan, planner).await?
        {
            lists.insert(text, ranks);
        }
    }
    syntax::each_expr(statement, |expr| {
        if let Some(ranks) = rank_subquery(expr).and_then(|subquery| lists.get(&subquery.to_string()))
            && let Expr::InSubquery { expr: rank, .. } = expr
        {
            let list: Vec<_> = ranks.iter().copied().map(binding::number_literal).collect();
            *expr = if list.is_empty() {
                Expr::value(Value::Boolean(false))
            } else {
                Expr::InList { expr: rank.clone(), list, negated: false }
            };
        }
        Ok(())
    })
}

fn rank_subquery(expr: &Expr) -> Option<&Query> {
    let Expr::InSubquery { expr, subquery, negated: false } = expr else { return None };
    let column = match &**expr {
        Expr::Identifier(name) => name,
        Expr::CompoundIdentifier(path) => path.last()?,
        _ => return None,
    };
    (syntax::normalized(column) == "rank").then_some(subquery)
}

/// Whether the plan gives one integer column from rows that are already computed.
fn is_cheap(plan: &LogicalPlan) -> bool {
    let mut is_computed = true;
    let _ = plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            is_computed &= source_as_provider(&scan.source)
                .is_ok_and(|table| table.is::<MemTable>() || table.is::<SpooledTable>());
        }
        Ok(TreeNodeRecursion::Continue)
    });
    is_computed && matches!(&plan.schema().fields()[..], [field] if field.data_type() == &DataType::Int64)
}

/// `None` if there are too many, or a NULL, which a list would treat differently.
async fn ranks_of(plan: LogicalPlan, planner: &Planner<'_>) -> Result<Option<BTreeSet<i64>>> {
    let rows = planner.run.collect(plan, planner.query).await?;
    let ranks: Option<BTreeSet<_>> =
        rows.batches.iter().flat_map(|batch| batch.column(0).as_primitive::<Int64Type>()).collect();
    Ok(ranks.filter(|ranks| ranks.len() <= MAX_RANKS))
}
