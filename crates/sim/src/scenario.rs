//! What to simulate: the job, how it is captured, and what is wrong with it.

use anyhow::{Result, ensure};
use ascq_base::selection::IdSet;
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::fault::Fault;
use super::job::{Job, Workload};

const MOST_RANKS: usize = 1 << 17;
/// Layers times micro-batches times steps. A rank's whole trace is held in memory while it is written.
const MOST_LAYER_PASSES: usize = 1 << 18;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Scenario {
    pub seed: u64,
    pub job: Job,
    pub capture: Capture,
    pub faults: Vec<Fault>,
}

/// How the profiler was set up.
#[derive(Args, Clone, Debug, Serialize)]
#[command(next_help_heading = "The capture")]
pub struct Capture {
    /// Which files to write
    #[arg(long, value_enum, default_value_t)]
    pub export: Export,
    /// Profiler level; 0 records no shapes, op types or links
    #[arg(long, value_name = "0|1", default_value_t = Capture::default().level)]
    pub level: u8,
    /// Write only these ranks, such as 0-7,12 [default: all]
    #[arg(long, value_name = "LIST")]
    pub sample: Option<IdSet>,
    /// Set each host's clock wrong by up to this much, either way
    #[arg(long, value_name = "MS", default_value_t = 0)]
    pub clock_skew_ms: u32,
    /// Leave out the parallel sizes and the members of groups
    #[arg(long)]
    pub no_metadata: bool,
    /// Let each rank number a group's calls from a different start
    #[arg(long)]
    pub sequence_drift: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Export {
    /// CSV and JSON
    #[default]
    Text,
    /// SQLite
    Db,
    Both,
}

impl Default for Capture {
    fn default() -> Self {
        Self {
            export: Export::default(),
            level: 1,
            sample: None,
            clock_skew_ms: 0,
            no_metadata: false,
            sequence_drift: false,
        }
    }
}

impl Capture {
    pub fn has_rank(&self, rank: usize) -> bool {
        self.sample.as_ref().is_none_or(|sample| sample.contains(rank as i64))
    }

    pub fn has_text(&self) -> bool {
        self.export != Export::Db
    }

    pub fn has_database(&self) -> bool {
        self.export != Export::Text
    }

    /// Whether shapes, op types and links are recorded.
    pub fn is_detailed(&self) -> bool {
        self.level > 0
    }
}

impl Scenario {
    pub(super) fn check(&self) -> Result<()> {
        let job = &self.job;
        let shape = [("tp", job.tp), ("dp", job.dp), ("pp", job.pp)];
        let length = [("layers", job.layers), ("micro-batches", job.micro_batches), ("steps", job.steps)];
        for (sizes, most) in [(shape, MOST_RANKS), (length, MOST_LAYER_PASSES)] {
            for (flag, size) in sizes {
                ensure!(size > 0, "--{flag} must be at least 1");
            }
            let product = sizes.iter().fold(1usize, |product, (_, size)| product.saturating_mul(*size));
            let [(a, _), (b, _), (c, _)] = sizes;
            ensure!(product <= most, "--{a} times --{b} times --{c} must be at most {most}");
        }
        let is_even = job.pp > 1 && job.micro_batches.is_multiple_of(job.pp);
        ensure!(
            job.workload != Workload::Interleaved || is_even,
            "interleaved needs --pp of 2 or more, and --micro-batches a multiple of it"
        );
        ensure!(
            !matches!(job.workload, Workload::Moe | Workload::Ring) || job.dp * job.pp > 1,
            "that workload needs --dp of 2 or more"
        );
        ensure!(u32::try_from(job.first_step).is_ok(), "--first-step must be at most {}", u32::MAX);
        ensure!(self.capture.level <= 1, "--level must be 0 or 1");
        for &(_, rank) in self.capture.sample.iter().flat_map(IdSet::ranges) {
            ensure!(rank < job.ranks() as i64, "--sample names rank {rank}, but the last rank is {}", job.ranks() - 1);
        }
        Ok(())
    }
}
