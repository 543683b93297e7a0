//! The scan as a DataFusion plan node.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ascq_base::selection::Selection;
use ascq_base::sync::STACK_BYTES;
use ascq_read::table::Part;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};

use super::ScanContext;
use super::reader::PartReader;

/// What to read from each part.
#[derive(Debug, Clone)]
pub struct ScanSpec {
    pub table: String,
    /// All of the table's columns.
    pub schema: SchemaRef,
    pub projection: Vec<usize>,
    pub selection: Selection,
}

#[derive(Debug)]
pub struct ScanExec {
    spec: Arc<ScanSpec>,
    partitions: Vec<Arc<[Part]>>,
    properties: Arc<PlanProperties>,
}

impl ScanExec {
    pub fn new(spec: ScanSpec, parts: Vec<Part>, partitions: usize) -> Result<Self> {
        let partitions: Vec<Arc<[Part]>> =
            share_out(parts, partitions, Part::bytes).into_iter().map(Into::into).collect();
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(spec.schema.project(&spec.projection)?)),
            Partitioning::UnknownPartitioning(partitions.len()),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(ScanExec { spec: Arc::new(spec), partitions, properties: Arc::new(properties) })
    }

    pub fn spec(&self) -> &ScanSpec {
        &self.spec
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.partitions.iter().flat_map(|parts| parts.iter())
    }
}

/// `count` shares of about equal size, each in the parts' own order.
pub fn share_out<T: Clone>(parts: Vec<T>, count: usize, size: impl Fn(&T) -> u64) -> Vec<Vec<T>> {
    let mut shares = vec![Vec::new(); count.max(1)];
    let mut lightest: BinaryHeap<_> = (0..shares.len()).map(|share| Reverse((0, share))).collect();
    for part in parts {
        if let Some(Reverse((bytes, share))) = lightest.pop() {
            lightest.push(Reverse((bytes + size(&part) + 1, share)));
            shares[share].push(part);
        }
    }
    shares
}

/// Tokio's blocking threads are few enough that scans which wait to be consumed could take them all from one that is needed.
fn on_own_thread(work: impl FnOnce() -> Result<()> + Send + 'static) -> Result<impl Future<Output = Result<()>>> {
    let (sender, outcome) = tokio::sync::oneshot::channel();
    let runtime = tokio::runtime::Handle::current();
    std::thread::Builder::new().name("reader".into()).stack_size(STACK_BYTES).spawn(move || {
        let _entered = runtime.enter();
        let _ = sender.send(work());
    })?;
    Ok(async { outcome.await.unwrap_or_else(|_| Err(exec_datafusion_err!("a reader panicked"))) })
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let columns: Vec<_> = self.spec.projection.iter().map(|&c| self.spec.schema.field(c).name().as_str()).collect();
        write!(
            f,
            "ScanExec: table={}, parts={}, columns=[{}]",
            self.spec.table,
            self.parts().count(),
            columns.join(", ")
        )
    }
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        "ScanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let context = task.session_config().get_extension::<ScanContext>();
        let context = context.ok_or_else(|| exec_datafusion_err!("this session cannot read input"))?;
        let parts = &self.partitions[partition];
        context.progress.add_planned(parts.len());
        let largest_file = parts.iter().filter_map(|part| part.files.first()).max_by_key(|file| file.size);
        let readers = largest_file.map_or(1, |file| context.input.reads_per_core(file)).min(parts.len());
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.schema(), 2);
        let next = Arc::new(AtomicUsize::new(0));
        for _ in 0..readers {
            let reader = PartReader { spec: self.spec.clone(), context: context.clone(), sender: stream.tx() };
            let (parts, next) = (parts.clone(), next.clone());
            let read = move || reader.read_all(std::iter::from_fn(|| parts.get(next.fetch_add(1, Ordering::Relaxed))));
            stream.spawn(on_own_thread(read)?);
        }
        Ok(stream.build())
    }
}
