//! Runs a large `@by-rank` query on a few ranks at a time, so that its joins and sorts hold only those.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ascq_base::sync::lock;
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{Column, Result, ScalarValue};
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::logical_expr::expr::Placeholder;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use futures::TryStreamExt;
use tokio_util::sync::CancellationToken;

use crate::spool::{RANK, Spool, rank_column, spooled_in};
use crate::state::{start, with_partitions};

/// A slice has about as many rows as would stay in memory, if each took this much.
const ROW_BYTES: usize = 160;

/// The lowest and the highest rank.
type Slice = [i64; 2];

/// `None` if its inputs are small enough to be taken at once.
pub async fn run(
    plan: &LogicalPlan,
    state: &SessionState,
    allowance: usize,
    stop: &CancellationToken,
) -> Result<Option<SendableRecordBatchStream>> {
    let inputs = spooled_in(plan)?;
    let largest = inputs.iter().filter(|spool| rank_column(&spool.schema).is_some()).max_by_key(|spool| spool.rows());
    let counts = largest.map(|spool| Spool::rows_by_rank(spool)).transpose()?.unwrap_or_default();
    let mut slices = slices(&counts, allowance / ROW_BYTES).into_iter();
    let (Some(first), 1..) = (slices.next(), slices.len()) else { return Ok(None) };
    let (threads, count) = (state.config().target_partitions(), slices.len() + 1);
    let state = with_partitions(state, (threads / count).max(1));
    let sliced = Arc::new(Sliced { plan: state.optimize(&between_placeholders(plan)?)?, state, stop: stop.clone() });

    let first = sliced.rows(first).await?;
    let mut all = RecordBatchReceiverStreamBuilder::new(first.schema(), 2);
    let (mut first, slices) = (Some(first), Arc::new(Mutex::new(slices)));
    for _ in 0..threads.min(count) {
        let (mut begun, slices, sliced, sender) = (first.take(), slices.clone(), sliced.clone(), all.tx());
        all.spawn(async move {
            loop {
                let next = || lock(&slices).next();
                let mut rows = match begun.take() {
                    Some(rows) => rows,
                    None => match next() {
                        Some(slice) => sliced.rows(slice).await?,
                        None => return Ok(()),
                    },
                };
                while let Some(batch) = rows.try_next().await? {
                    if sender.send(Ok(batch)).await.is_err() {
                        return Ok(());
                    }
                }
            }
        });
    }
    Ok(Some(all.build()))
}

struct Sliced {
    plan: LogicalPlan,
    state: SessionState,
    stop: CancellationToken,
}

impl Sliced {
    async fn rows(&self, slice: Slice) -> Result<SendableRecordBatchStream> {
        let plan = self.plan.clone().with_param_values(slice.map(ScalarValue::from).to_vec())?;
        start(self.state.query_planner().create_physical_plan(&plan, &self.state).await?, &self.state, &self.stop)
    }
}

/// Together they cover all numbers, since another table may have ranks that this one lacks.
fn slices(rows_by_rank: &BTreeMap<i64, usize>, most_rows: usize) -> Vec<Slice> {
    let (mut slices, mut lowest, mut taken) = (Vec::new(), i64::MIN, 0);
    for (&rank, &rows) in rows_by_rank {
        if taken > 0 && taken + rows > most_rows {
            slices.push([lowest, rank - 1]);
            (lowest, taken) = (rank, 0);
        }
        taken += rows;
    }
    slices.push([lowest, i64::MAX]);
    slices
}

/// `plan`, with each table that has ranks narrowed to those from `$1` to `$2`. So it is optimised once for all slices.
fn between_placeholders(plan: &LogicalPlan) -> Result<LogicalPlan> {
    let narrow = |node: LogicalPlan| match &node {
        LogicalPlan::TableScan(scan) if rank_column(node.schema().as_arrow()).is_some() => {
            let rank = Expr::Column(Column::new(Some(scan.table_name.clone()), RANK));
            let [lowest, highest] = ["$1", "$2"].map(|name| {
                let field = Field::new(name, DataType::Int64, false);
                Expr::Placeholder(Placeholder::new_with_field(name.to_owned(), Some(field.into())))
            });
            let within = rank.clone().gt_eq(lowest).and(rank.lt_eq(highest));
            LogicalPlanBuilder::from(node).filter(within)?.build().map(Transformed::yes)
        }
        _ => Ok(Transformed::no(node)),
    };
    plan.clone().transform_up_with_subqueries(narrow).data()
}

#[cfg(test)]
mod tests {
    #[test]
    fn slices_leave_no_rank_out_and_cut_none_in_two() {
        let slices = super::slices(&[(0, 30), (4, 5), (5, 5), (9, 1)].into(), 10);
        assert_eq!(slices, [[i64::MIN, 3], [4, 8], [9, i64::MAX]]);
    }
}
