//! What to simulate: the job, how it is captured, and what is wrong with it.

use anyhow::{Result, ensure};
use ascq_base::selection::IdSet;
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::fault::Fault;

pub const CARDS_PER_HOST: usize = 8;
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

/// The shape of the training job. Ranks count through tensor, then data, then pipeline parallelism.
#[derive(Args, Clone, Debug, Serialize)]
#[command(next_help_heading = "The job")]
pub struct Job {
    /// Tensor-parallel size
    #[arg(long, value_name = "N", default_value_t = Job::default().tp)]
    pub tp: usize,
    /// Data-parallel size
    #[arg(long, value_name = "N", default_value_t = Job::default().dp)]
    pub dp: usize,
    /// Pipeline stages
    #[arg(long, value_name = "N", default_value_t = Job::default().pp)]
    pub pp: usize,
    /// Layers in each stage; a layer is 28 kernels a micro-batch, and 4 collectives if --tp is over 1
    #[arg(long, value_name = "N", default_value_t = Job::default().layers)]
    pub layers: usize,
    /// Micro-batches in a step
    #[arg(long, value_name = "N", default_value_t = Job::default().micro_batches)]
    pub micro_batches: usize,
    /// Steps to capture
    #[arg(long, value_name = "N", default_value_t = Job::default().steps)]
    pub steps: usize,
    /// Number of the first step
    #[arg(long, value_name = "N", default_value_t = Job::default().first_step)]
    pub first_step: usize,
    /// How stages exchange activations
    #[arg(long, value_enum, default_value_t)]
    pub p2p: P2p,
    /// Reduce-scatter the gradients and all-gather the weights, instead of one all-reduce
    #[arg(long)]
    pub sharded_optimizer: bool,
    /// Reduce gradients on a second stream, during the last backward pass
    #[arg(long)]
    pub overlap: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum P2p {
    /// hcom_batchSendRecv
    #[default]
    Batch,
    /// hcom_send and hcom_receive
    SendReceive,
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

impl Default for Job {
    fn default() -> Self {
        Self {
            tp: 2,
            dp: 2,
            pp: 2,
            layers: 2,
            micro_batches: 4,
            steps: 5,
            first_step: 1,
            p2p: P2p::default(),
            sharded_optimizer: false,
            overlap: false,
        }
    }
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

impl Job {
    pub fn ranks(&self) -> usize {
        self.stage_size() * self.pp
    }

    pub fn hosts(&self) -> usize {
        self.ranks().div_ceil(CARDS_PER_HOST)
    }

    pub fn stage_size(&self) -> usize {
        self.tp * self.dp
    }

    pub fn stage_of(&self, rank: usize) -> usize {
        rank / self.stage_size()
    }

    pub fn replica_of(&self, rank: usize) -> usize {
        rank / self.tp % self.dp
    }

    pub fn ranks_of_stage(&self, stage: usize) -> std::ops::Range<usize> {
        stage * self.stage_size()..(stage + 1) * self.stage_size()
    }

    pub fn step_numbers(&self) -> std::ops::Range<usize> {
        self.first_step..self.first_step + self.steps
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
        ensure!(u32::try_from(job.first_step).is_ok(), "--first-step must be at most {}", u32::MAX);
        ensure!(self.capture.level <= 1, "--level must be 0 or 1");
        for &(_, rank) in self.capture.sample.iter().flat_map(IdSet::ranges) {
            ensure!(rank < job.ranks() as i64, "--sample names rank {rank}, but the last rank is {}", job.ranks() - 1);
        }
        Ok(())
    }
}

pub fn host_of(rank: usize) -> usize {
    rank / CARDS_PER_HOST
}

pub fn host_name(host: usize) -> String {
    format!("node{host:03}")
}
