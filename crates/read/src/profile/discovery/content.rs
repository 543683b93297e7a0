//! Tells a file's role by what it holds.

use anyhow::Result;

use crate::format::csv::{self, Spellings};
use crate::format::sqlite::{self, Database};
use crate::profile::files::spellings::{allocations, memory, operators};
use crate::profile::files::{kernel_csv, statistics, step_times};
use crate::profile::role::Role;
use crate::store::{FileRef, Input};

/// For a file that the user named directly, and may have renamed.
pub fn role_of(input: &Input, file: &FileRef) -> Result<Option<Role>> {
    const TABLES: [(&str, Role); 8] = [
        ("TASK", Role::MainDb),
        ("CANN_API", Role::MainDb),
        ("PYTORCH_API", Role::MainDb),
        ("StepTraceTime", Role::AnalysisDb),
        ("CommAnalyzerTime", Role::AnalysisDb),
        ("ClusterStepTraceTime", Role::ClusterDb),
        ("ClusterCommunicationTime", Role::ClusterDb),
        ("ClusterCommAnalyzerTime", Role::ClusterDb),
    ];
    const HEADERS: [(&[Spellings], Role); 8] = [
        (step_times::CLUSTER_HEADER, Role::ClusterSteps),
        (step_times::HEADER, Role::StepTrace),
        (kernel_csv::HEADER, Role::Kernels),
        (statistics::OP_HEADER, Role::OpStatistic),
        (statistics::API_HEADER, Role::ApiStatistic),
        (operators::HEADER, Role::OperatorDetails),
        (memory::HEADER, Role::MemoryRecord),
        (allocations::HEADER, Role::OperatorMemory),
    ];
    if !file.name().ends_with(".csv") && crate::profile::trace::is_trace(input, file)? {
        return Ok(Some(Role::Timeline));
    }
    let head = input.head(file, csv::HEAD_BYTES)?;
    if head.starts_with(sqlite::MAGIC) {
        let database = Database::open(input, file, &[])?;
        return Ok(TABLES.into_iter().find(|(table, _)| database.has(table)).map(|(_, role)| role));
    }
    let mentions = |key: &str| memchr::memmem::find(&head, key.as_bytes()).is_some();
    if head.trim_ascii_start().starts_with(b"{") {
        let role = if mentions("\"Transport Type\"") { Role::Matrix } else { Role::Communication };
        let is_cluster = mentions("\"(") || head.trim_ascii_start()[1..].trim_ascii_start().starts_with(b"\"p2p\"");
        let cluster_role = if role == Role::Matrix { Role::ClusterMatrix } else { Role::ClusterCommunication };
        return Ok(mentions("\"Transit Time(ms)\"").then_some(if is_cluster { cluster_role } else { role }));
    }
    Ok(HEADERS.into_iter().find(|(header, _)| csv::has_header(&head, header)).map(|(_, role)| role))
}
