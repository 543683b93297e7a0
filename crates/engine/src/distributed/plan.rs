//! Which plans go to workers, and how a scan is shared among them.

use std::collections::HashSet;
use std::sync::Arc;

use ascq_read::table::Part;
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion::prelude::SessionConfig;
use datafusion_distributed::{
    DesiredTaskCountEvent, DesiredTaskCountEventResponse, DistributedExt, DistributedLeafExec, RouteTasksEvent,
    RouteTasksEventResponse, ScaleUpLeafNodeEvent, ScaleUpLeafNodeEventResponse, SessionStateBuilderExt,
    WorkerResolver,
};
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec, physical_plan_to_bytes_with_extension_codec,
};
use tonic::codegen::http::{HeaderMap, HeaderName};
use url::Url;

use super::codec::ScanCodec;
use super::control::QUERY_HEADER;
use super::link::Links;
use crate::scan::{ScanExec, is_lazy_table, share_out};

const ADDED_LEVELS: usize = 3;

/// What the coordinator and the workers both need in order to exchange plans and rows.
pub fn linked(config: SessionConfig, links: &Links) -> SessionConfig {
    config.with_distributed_user_codec(ScanCodec::Whole).with_distributed_channel_resolver(links.clone())
}

/// `local`, changed to plan `query` for `workers`, the smallest of which has `threads`.
pub fn distributed_state(
    local: &SessionState,
    links: &Links,
    workers: &[Url],
    threads: usize,
    query: &str,
) -> Result<SessionState> {
    // A plan that is one task throughout would stay in this process, so a lone worker is given two.
    let workers: Vec<_> = workers.iter().cycle().take(workers.len().max(2)).cloned().collect();
    let query = query.parse().map_err(|error| exec_datafusion_err!("{error}"))?;
    let mut config = linked(local.config().clone(), links)
        // A plan of one partition has no place at which to cut it.
        .with_target_partitions(threads.max(2))
        .with_distributed_passthrough_headers(HeaderMap::from_iter([(HeaderName::from_static(QUERY_HEADER), query)]))?
        .with_distributed_worker_resolver(Workers(workers.clone()))
        .with_distributed_desired_task_count_handler(task_count)
        .with_distributed_scale_up_leaf_node_handler(split_scan)
        .with_distributed_route_tasks_handler(Workers(workers).in_order());
    // These filters are shared memory, which two processes do not have.
    config.options_mut().set("datafusion.optimizer.enable_dynamic_filter_pushdown", "false")?;
    Ok(SessionStateBuilder::new_from_existing(local.clone()).with_config(config).with_distributed_planner().build())
}

pub fn any_node(plan: &LogicalPlan, is_it: impl Fn(&LogicalPlan) -> bool) -> Result<bool> {
    let visit =
        |node: &LogicalPlan| Ok(if is_it(node) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue });
    Ok(plan.apply_with_subqueries(visit)? == TreeNodeRecursion::Stop)
}

/// A plan over results that are already in memory gains nothing from workers.
pub fn reads_files(plan: &LogicalPlan) -> Result<bool> {
    any_node(plan, |node| matches!(node, LogicalPlan::TableScan(scan) if is_lazy_table(&scan.source)))
}

/// The encoding of plans drops such a FILTER without a word.
pub fn is_filtered_window(node: &LogicalPlan) -> bool {
    let is_filtered = |expr: &Expr| Ok(matches!(expr, Expr::WindowFunction(call) if call.params.filter.is_some()));
    matches!(node, LogicalPlan::Window(window) if window.window_expr.iter().any(|expr| expr.exists(is_filtered).unwrap_or(true)))
}

/// `plan` cut into stages, or why it cannot be sent. It is tried out here, since a worker would only wait for it in vain.
pub async fn stages(plan: &LogicalPlan, state: &SessionState) -> Result<Result<Arc<dyn ExecutionPlan>>> {
    let plan = state.optimize(plan)?;
    let uncut = DefaultPhysicalPlanner::default().create_physical_plan(&plan, state).await?;

    // Protobuf limits a plan's depth, to which cutting it adds.
    let deepened = (0..ADDED_LEVELS).fold(uncut.clone(), |plan, _| Arc::new(CooperativeExec::new(plan)));
    let tried = physical_plan_to_bytes_with_extension_codec(deepened, &ScanCodec::WithoutParts)
        .and_then(|bytes| physical_plan_from_bytes_with_extension_codec(&bytes, &state.task_ctx(), &ScanCodec::Whole));
    if let Err(error) = tried {
        return Ok(Err(error));
    }
    let cutter = SessionStateBuilder::new_from_existing(state.clone()).with_query_planner(Arc::new(Planned(uncut)));
    cutter.with_distributed_planner().build().query_planner().create_physical_plan(&plan, state).await.map(Ok)
}

/// Hands a finished plan to the distributed planner.
#[derive(Debug)]
struct Planned(Arc<dyn ExecutionPlan>);

#[async_trait]
impl QueryPlanner for Planned {
    async fn create_physical_plan(&self, _: &LogicalPlan, _: &dyn Session) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self.0.clone())
    }
}

struct Workers(Vec<Url>);

impl WorkerResolver for Workers {
    fn get_urls(&self) -> Result<Vec<Url>> {
        Ok(self.0.clone())
    }
}

impl Workers {
    /// A worker gets the same share in every query, so what it has cached serves again.
    fn in_order(self) -> impl Fn(RouteTasksEvent) -> Option<Result<RouteTasksEventResponse>> {
        move |stage| (stage.task_count == self.0.len()).then(|| Ok(RouteTasksEventResponse::new(self.0.clone())))
    }
}

fn task_count(event: DesiredTaskCountEvent) -> Option<Result<DesiredTaskCountEventResponse>> {
    Some(Ok(match event.plan.downcast_ref::<ScanExec>()?.parts().map(file_of).collect::<HashSet<_>>().len() {
        // The operators above a scan of one partition count on seeing all its rows.
        0 | 1 => DesiredTaskCountEventResponse::maximum(1),
        parts => DesiredTaskCountEventResponse::desired(parts),
    }))
}

fn split_scan(event: ScaleUpLeafNodeEvent) -> Option<Result<ScaleUpLeafNodeEventResponse>> {
    let scan = event.plan.downcast_ref::<ScanExec>()?;
    let partitions = event.plan.output_partitioning().partition_count();
    let variant =
        |parts| Ok(Arc::new(ScanExec::new(scan.spec().clone(), parts, partitions)?) as Arc<dyn ExecutionPlan>);
    let variants: Result<Vec<_>> =
        shares(scan.parts().cloned().collect(), event.task_count).into_iter().map(variant).collect();
    let leaf = variants.and_then(|variants| DistributedLeafExec::try_new(event.plan.clone(), variants));
    Some(leaf.map(|leaf| ScaleUpLeafNodeEventResponse::new(Arc::new(leaf))))
}

fn file_of(part: &Part) -> (Option<i64>, Option<i64>, String) {
    (part.rank, part.step, part.place())
}

/// Dealt in turn by rank, which keeps a rank on one worker for all tables, unless dealing by size is clearly more even.
/// The pieces of one file stay together, since only all of them show whether it is whole.
fn shares(mut parts: Vec<Part>, count: usize) -> Vec<Vec<Part>> {
    parts.sort_by_cached_key(file_of);
    let files: Vec<_> = parts.chunk_by(|a, b| file_of(a) == file_of(b)).collect();
    let bytes = |pieces: &&[Part]| pieces[0].bytes();
    let (count, total) = (count.max(1), files.iter().map(bytes).sum::<u64>());
    let dealt = |share: usize| files.iter().skip(share).step_by(count);
    let heaviest = (0..count).map(|share| dealt(share).map(bytes).sum::<u64>()).max().unwrap_or(0);
    let least_possible = files.iter().map(bytes).fold(total / count as u64, u64::max);
    if heaviest > least_possible + least_possible / 4 {
        return share_out(files, count, bytes).iter().map(|files| files.concat()).collect();
    }
    (0..count).map(|share| dealt(share).flat_map(|pieces| pieces.to_vec()).collect()).collect()
}

#[cfg(test)]
mod tests {
    use ascq_read::store::FileRef;

    use super::*;

    fn ranks_of_shares(sizes: &[u64]) -> Vec<Vec<i64>> {
        let part = |(&size, rank)| Part {
            rank: Some(rank),
            files: vec![FileRef { size, ..FileRef::default() }],
            ..Part::default()
        };
        let ranks = |share: Vec<Part>| share.iter().filter_map(|part| part.rank).collect();
        shares(sizes.iter().zip(0..).map(part).collect(), 2).into_iter().map(ranks).collect()
    }

    #[test]
    fn ranks_are_dealt_in_turn_unless_that_is_uneven() {
        assert_eq!(ranks_of_shares(&[103, 100, 101, 102]), [[0, 2], [1, 3]]);
        assert_eq!(ranks_of_shares(&[900, 10, 900, 10]), [vec![0, 3], vec![1, 2]]);
    }
}
