//! Repairs to DataFusion 55, each for a kind of statement that it answers wrongly and with no error.
//!
//! `tests/sql/repairs.slt` holds statements for each, and `upstream.rs` fails when DataFusion no longer needs one.

mod correlated_totals;
mod distinct_from;
mod empty_scalars;
mod equalities;
mod extremes;
mod in_lists;
mod in_subquery;
mod inner_sorts;
mod late_filters;
mod listed_subqueries;
mod null_safe_joins;
mod numbers;
mod outer_constants;
mod rewrites;
mod rules;
mod similar_to;
mod unique_keys;
#[cfg(test)]
mod upstream;
mod using_keys;
mod whole_sums;
mod window_ties;

use std::sync::Arc;

use correlated_totals::bare_totals;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{NullEquality, Result, plan_err};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::{Expr, JoinConstraint, JoinType, LogicalPlan, WindowFunctionDefinition};
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::{Analyzer, Optimizer};
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::prelude::SessionConfig;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use empty_scalars::NullableScalars;
use equalities::constants_on_the_right;
use in_lists::lists_apart;
use in_subquery::three_valued_in;
use inner_sorts::fence_inner_sorts;
use late_filters::late_filters_stay;
use null_safe_joins::null_safe_keys_as_filter;
pub use numbers::with_plain_nans;
use outer_constants::hide_outer_constants;
use rules::{Around, BottomUp, Physical, Rule};
use unique_keys::{KeylessRelations, without_keys};
pub use using_keys::write_out as write_out_join_keys;
use window_ties::hide_keys_from_windows;

use crate::library::syntax;

/// DataFusion's defaults with `config`, and the repairs.
pub fn state_builder(mut config: SessionConfig) -> SessionStateBuilder {
    let optimizer = &mut config.options_mut().optimizer;
    // It drops groups that a window between the GROUP BY and the LIMIT must see.
    optimizer.enable_topk_aggregation = false;
    // Where a struct's member is read, it takes a computed column for the input column of the same name.
    optimizer.enable_leaf_expression_pushdown = false;

    let mut analyzer_rules = Analyzer::new().rules;
    analyzer_rules.insert(0, Arc::new(NullableScalars));

    analyzer_rules.push(Arc::new(numbers::SafeNumbers));
    let mut physical_rules = PhysicalOptimizer::new().rules;
    // These move a filter to the wrong side of a join that has its column's name on both. Scans get their filters earlier.
    physical_rules.retain(|rule| !rule.name().starts_with("FilterPushdown"));
    let after_joins = physical_rules.iter().position(|rule| rule.name() == "join_selection").map_or(0, |at| at + 1);
    physical_rules.insert(after_joins, Arc::new(Physical("FenceInnerSorts", fence_inner_sorts)));
    physical_rules.insert(after_joins, Arc::new(Physical("HideOuterConstants", hide_outer_constants)));
    physical_rules.insert(after_joins, Arc::new(Physical("HideKeysFromWindows", hide_keys_from_windows)));
    let mut builder = SessionStateBuilder::new()
        .with_config(config)
        .with_default_features()
        .with_relation_planners(vec![Arc::new(KeylessRelations)])
        .with_analyzer_rules(analyzer_rules)
        .with_optimizer_rules(Optimizer::new().rules.into_iter().flat_map(in_place_of).collect())
        .with_physical_optimizer_rules(physical_rules);
    builder.aggregate_functions().iter_mut().flatten().for_each(extremes::repair);
    builder.aggregate_functions().iter_mut().flatten().for_each(whole_sums::repair);
    builder.scalar_functions().get_or_insert_default().extend(numbers::FUNCTIONS.clone());
    builder
}

/// The repairs that need no more than the statement's text.
pub fn rewrite(statement: &mut Statement) -> anyhow::Result<()> {
    syntax::each_expr(statement, |expr| {
        distinct_from::regroup(expr);
        similar_to::anchor(expr)
    })?;
    syntax::each_query(statement, |query, _| {
        // `FROM t` alone would give rows with no columns.
        for select in syntax::selects(&mut query.body).into_iter().filter(|select| select.projection.is_empty()) {
            select.projection.push(ast::SelectItem::Wildcard(Default::default()));
            select.flavor = ast::SelectFlavor::Standard;
        }
        listed_subqueries::as_scalars(query)
    })
}

fn in_place_of(rule: Rule) -> Vec<Rule> {
    match rule.name() {
        // It finds unique keys anew as it rewrites, so they cannot be hidden from it.
        "eliminate_join" => Vec::new(),
        "replace_distinct_aggregate" | "eliminate_duplicated_expr" | "optimize_projections" => {
            vec![Arc::new(Around(rule, without_keys))]
        }
        "decorrelate_predicate_subquery" => vec![Arc::new(BottomUp("three_valued_in", three_valued_in)), rule],
        "simplify_expressions" => {
            vec![Arc::new(BottomUp("bare_totals", bare_totals)), Arc::new(Around(rule, lists_apart))]
        }
        "extract_equijoin_predicate" => vec![Arc::new(Around(rule, null_safe_keys_as_filter))],
        // After it, conditions have stopped moving between joins, so those that are null-safe may become keys.
        "push_down_filter" => vec![
            Arc::new(Around(Arc::new(Around(rule, late_filters_stay)), constants_on_the_right)),
            Arc::new(ExtractEquijoinPredicate::new()),
        ],
        _ => vec![rule],
    }
}

/// Refuses what would be answered wrongly and has no repair. `plan` must not be optimised yet.
pub fn check(plan: &LogicalPlan) -> Result<()> {
    let check_node = |node: &LogicalPlan| {
        if let LogicalPlan::Window(window) = node {
            for call in window.window_expr.iter().map(|expr| expr.clone().unalias_nested().data) {
                if let Expr::WindowFunction(call) = call
                    && call.params.distinct
                    && let WindowFunctionDefinition::WindowUDF(function) = call.fun
                {
                    return plan_err!("{} does not take DISTINCT; remove repeated rows in a subquery", function.name());
                }
            }
        }
        let LogicalPlan::Join(join) = node else { return Ok(TreeNodeRecursion::Continue) };
        match join.join_type {
            JoinType::Right | JoinType::Full if join.join_constraint == JoinConstraint::Using => plan_err!(
                "a RIGHT or FULL JOIN cannot have USING or NATURAL, which would lose the right side's keys; \
                 write ON a.key = b.key, and select coalesce(a.key, b.key)"
            ),
            JoinType::LeftSemi | JoinType::LeftAnti
                if join.null_equality == NullEquality::NullEqualsNull
                    && !matches!(*join.left, LogicalPlan::Distinct(_)) =>
            {
                plan_err!(
                    "INTERSECT ALL and EXCEPT ALL would miscount repeated rows; \
                     leave out ALL, after numbering the repeats with row_number() if they matter"
                )
            }
            _ => Ok(TreeNodeRecursion::Continue),
        }
    };
    plan.apply_with_subqueries(check_node).map(drop)
}
