//! Turns a repair's function into the kind of rule that DataFusion takes.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;

pub(super) type Rule = Arc<dyn OptimizerRule + Send + Sync>;
pub(super) type Operators = Arc<dyn ExecutionPlan>;
pub(super) type Rewritten = Result<Transformed<LogicalPlan>>;

/// One of DataFusion's rules, called through a function that prepares its input, mends its output, or skips it.
#[derive(Debug)]
pub(super) struct Around(pub Rule, pub fn(LogicalPlan, &Rule, &dyn OptimizerConfig) -> Rewritten);

impl OptimizerRule for Around {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Rewritten {
        self.1(plan, &self.0, config)
    }
}

/// A named rewrite of each node of a logical plan, inputs first.
#[derive(Debug)]
pub(super) struct BottomUp(pub &'static str, pub fn(LogicalPlan) -> Rewritten);

impl OptimizerRule for BottomUp {
    fn name(&self) -> &str {
        self.0
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Rewritten {
        self.1(plan)
    }
}

/// A named rewrite of a whole physical plan, which keeps its schema.
#[derive(Debug)]
pub(super) struct Physical(pub &'static str, pub fn(Operators) -> Result<Transformed<Operators>>);

impl PhysicalOptimizerRule for Physical {
    fn name(&self) -> &str {
        self.0
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(&self, plan: Operators, _: &ConfigOptions) -> Result<Operators> {
        Ok(self.1(plan)?.data)
    }
}
