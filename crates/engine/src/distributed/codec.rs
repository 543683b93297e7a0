//! A scan as bytes, to send to a worker. It names files, and holds no key and no endpoint.

use std::sync::Arc;

use ascq_base::selection::Selection;
use ascq_read::table::Part;
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use datafusion::common::{Result, exec_datafusion_err, not_impl_err};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use serde::{Deserialize, Serialize};

use crate::scan::{ScanExec, ScanSpec};

#[derive(Debug, PartialEq)]
pub enum ScanCodec {
    Whole,
    /// Enough to find out whether a plan can be sent.
    WithoutParts,
}

#[derive(Serialize, Deserialize)]
struct Scan<P> {
    table: String,
    /// An Arrow stream with no rows.
    schema: Vec<u8>,
    projection: Vec<usize>,
    selection: Selection,
    partitions: usize,
    parts: Vec<P>,
}

impl PhysicalExtensionCodec for ScanCodec {
    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(exec) = node.downcast_ref::<ScanExec>() else {
            return not_impl_err!("{} cannot be sent to a worker", node.name());
        };
        let ScanSpec { table, schema, projection, selection } = exec.spec().clone();
        let schema = StreamWriter::try_new(Vec::new(), &schema)?.into_inner()?;
        let parts = exec.parts().filter(|_| *self == ScanCodec::Whole).collect();
        let partitions = node.output_partitioning().partition_count();
        let scan = Scan { table, schema, projection, selection, partitions, parts };
        serde_json::to_writer(bytes, &scan).map_err(|error| exec_datafusion_err!("cannot write a scan: {error}"))
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        _: &[Arc<dyn ExecutionPlan>],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Scan::<Part> { table, schema, projection, selection, partitions, parts } =
            serde_json::from_slice(bytes).map_err(|error| exec_datafusion_err!("cannot read a scan: {error}"))?;
        let schema = StreamReader::try_new(&schema[..], None)?.schema();
        Ok(Arc::new(ScanExec::new(ScanSpec { table, schema, projection, selection }, parts, partitions)?))
    }
}
