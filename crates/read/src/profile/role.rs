//! What each file of a capture is for.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::format::sqlite;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Role {
    Info,
    Metadata,
    /// msprof's `info.json.N`.
    DeviceInfo,
    StepTrace,
    Kernels,
    OpStatistic,
    ApiStatistic,
    OperatorDetails,
    MemoryRecord,
    OperatorMemory,
    ModuleMemory,
    Communication,
    Matrix,
    MainDb,
    AnalysisDb,
    Timeline,
    /// A database's write-ahead log or rollback journal.
    Journal,
    ClusterSteps,
    ClusterCommunication,
    ClusterMatrix,
    ClusterGroups,
    ClusterDb,
    /// Readable as `raw.NAME` only.
    OtherCsv,
    OtherDb,
}

impl Role {
    pub fn is_database(self) -> bool {
        matches!(self, Role::MainDb | Role::AnalysisDb | Role::ClusterDb | Role::OtherDb)
    }

    pub fn is_cluster(self) -> bool {
        (Role::ClusterSteps..=Role::ClusterDb).contains(&self)
    }

    /// The file fills some declared table of one rank.
    pub fn is_rank_data(self) -> bool {
        (Role::StepTrace..=Role::Timeline).contains(&self)
    }

    pub fn of_name(name: &str) -> Option<Role> {
        if name.starts_with("info.json") && !name.ends_with("done") {
            return Some(Role::DeviceInfo);
        }
        if sqlite::JOURNAL_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            return Some(Role::Journal);
        }
        let name = FileName::parse(name)?;
        Some(match (name.kind.as_str(), name.extension.as_str()) {
            ("profiler_info", "json") => Role::Info,
            ("profiler_metadata", "json") => Role::Metadata,
            ("step_trace_time", "csv") => Role::StepTrace,
            ("kernel_details" | "op_summary", "csv") => Role::Kernels,
            ("op_statistic", "csv") => Role::OpStatistic,
            ("api_statistic", "csv") => Role::ApiStatistic,
            ("operator_details", "csv") => Role::OperatorDetails,
            ("memory_record", "csv") => Role::MemoryRecord,
            ("npu_module_mem", "csv") => Role::ModuleMemory,
            ("operator_memory", "csv") => Role::OperatorMemory,
            ("trace_view" | "msprof", "json") => Role::Timeline,
            ("communication", "json") => Role::Communication,
            ("communication_matrix", "json") => Role::Matrix,
            ("ascend_pytorch_profiler" | "ascend_mindspore_profiler" | "msprof", "db") => Role::MainDb,
            ("analysis" | "communication_analyzer", "db") => Role::AnalysisDb,
            ("cluster_step_trace_time", "csv") => Role::ClusterSteps,
            ("cluster_communication", "json") => Role::ClusterCommunication,
            ("cluster_communication_matrix", "json") => Role::ClusterMatrix,
            ("communication_group", "json") => Role::ClusterGroups,
            ("cluster_analysis", "db") => Role::ClusterDb,
            (_, "csv") => Role::OtherCsv,
            (_, "db") => Role::OtherDb,
            _ => return None,
        })
    }
}

/// A name like `op_summary_slice_2_20250109120000.csv`, taken apart and in lower case.
#[derive(Debug, PartialEq, Eq)]
pub struct FileName {
    pub kind: String,
    pub slice: Option<u64>,
    /// A rank or the time of the export.
    pub number: Option<u64>,
    pub extension: String,
}

impl FileName {
    pub fn parse(name: &str) -> Option<FileName> {
        let (mut stem, extension) = name.rsplit_once('.')?;
        let (mut slice, mut number) = (None, None);
        while let Some((rest, Ok(value))) = stem.rsplit_once('_').map(|(rest, digits)| (rest, digits.parse())) {
            match rest.strip_suffix("_slice") {
                Some(kind) => (stem, slice) = (kind, Some(value)),
                None => (stem, number) = (rest, number.or(Some(value))),
            }
        }
        Some(FileName { kind: stem.to_ascii_lowercase(), slice, number, extension: extension.to_ascii_lowercase() })
    }
}

/// The name that the profiler gave a capture's folder, if it still has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FolderName {
    pub host: Option<String>,
    /// The host's or the worker's name, and the process id.
    pub process: Option<(String, u64)>,
    /// When the capture began, in local time, as milliseconds since 1970.
    pub stamp_ms: i64,
}

impl FolderName {
    pub fn parse(name: &str) -> Option<FolderName> {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^((.+)_([0-9]+)|.+)_([0-9]{14})([0-9]{3})?_(ascend_pt|ascend_ms|[A-Za-z0-9]+)$")
                .expect("a valid pattern")
        });
        // Frameworks and users put a worker's place in the job where the profiler would put the host.
        static PLACE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("(?i)(^|[_-])(rank|[dtpe]p)_?[0-9]+($|[_-])").expect("a valid pattern"));
        let parts = PATTERN.captures(name)?;
        let seconds = chrono::NaiveDateTime::parse_from_str(&parts[4], "%Y%m%d%H%M%S").ok()?.and_utc().timestamp();
        let milliseconds = parts.get(5).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0);
        let named = parts.get(2).filter(|_| parts[6].starts_with("ascend_")).map(|name| name.as_str().to_owned());
        Some(FolderName {
            host: named.clone().filter(|_| !PLACE.is_match(&parts[1])),
            process: named.zip(parts.get(3).and_then(|id| id.as_str().parse().ok())),

            stamp_ms: seconds * 1000 + milliseconds,
        })
    }
}

/// A worker's place as vLLM names it, such as `dp1_pp0_tp2_ep6_rank2`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WorkerName {
    pub replica: i64,
    pub rank: i64,
    /// The rank is too high to be counted within the replica, as it usually is.
    pub is_global: bool,
    /// The replica has at least this many ranks.
    pub replica_size: i64,
}

impl WorkerName {
    pub fn parse(name: &str) -> Option<WorkerName> {
        let number =
            |key: &str| name.split('_').find_map(|part| Some(i64::from(part.strip_prefix(key)?.parse::<u16>().ok()?)));
        let (replica, rank) = (number("dp")?, number("rank")?);
        // The expert group runs through the tensor groups of all replicas.
        let tensor_size = number("ep").zip(number("tp")).and_then(|(ep, tp)| (ep - tp).checked_div(replica));
        let by_sizes = tensor_size.unwrap_or(0) * (number("pp").unwrap_or(0) + 1);
        let is_first =
            ["tp", "pp", "pcp"].into_iter().all(|key| number(key).unwrap_or(0) == 0) && number("tp").is_some();
        let is_global = replica > 0 && (is_first && rank > 0 || (1..=rank).contains(&by_sizes));
        Some(WorkerName { replica, rank, is_global, replica_size: by_sizes.max(rank + 1) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_and_stamps_are_not_part_of_the_kind() {
        let name = FileName::parse("op_summary_slice_10_20250109120000.CSV").unwrap();
        assert_eq!((name.kind.as_str(), name.slice, name.number), ("op_summary", Some(10), Some(20250109120000)));
        assert_eq!(FileName::parse("l2_cache.csv").unwrap().kind, "l2_cache");
        assert_eq!(Role::of_name("ascend_mindspore_profiler_12.db"), Some(Role::MainDb));
        assert_eq!(Role::of_name("msprof_20250109120000.json"), Some(Role::Timeline));
    }

    #[test]
    fn only_an_unrenamed_folder_names_its_host() {
        let host = |name| FolderName::parse(name).and_then(|name| name.host);
        assert_eq!(host("node_7_4100_20260310093000000_ascend_pt").as_deref(), Some("node_7"));
        assert_eq!(host("rank_0_ascend_pt"), None);
        assert_eq!(host("rank_0_20260310093000000_ascend_ms"), None);
        assert_eq!(host("dp0_pp0_tp1_ep1_rank1_901_20260310093000000_ascend_pt"), None);
        assert_eq!(host("PROF_000001_20260310093000000_ABCDEF"), None);
        assert!(FolderName::parse("PROF_000001_20260310093000000_ABCDEF").is_some());
    }
}
