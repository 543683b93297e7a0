//! The job that is simulated: its workload, and how it is spread over the ranks.

use clap::{Args, ValueEnum};
use serde::Serialize;

pub const CARDS_PER_HOST: usize = 8;
const TOKENS_A_MICRO_BATCH: usize = 6;

/// The shape of the training job. Ranks count through tensor, then data, then pipeline parallelism.
#[derive(Args, Clone, Debug, Serialize)]
#[command(next_help_heading = "The job")]
pub struct Job {
    #[arg(skip)]
    pub workload: Workload,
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
    /// Let each replica's sequences differ from the usual length by up to this much, in each step
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=80))]
    pub length_spread: u8,
    /// In moe and decode, reach the experts through kernels that also wait for peers
    #[arg(long)]
    pub fused: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Workload {
    /// Tensor, data and pipeline parallelism, one forward and one backward
    #[default]
    Pipeline,
    /// The same with two virtual stages on each rank
    Interleaved,
    /// Sharded weights, gathered ahead on a second stream
    Fsdp,
    /// Experts spread over the --dp ranks
    Moe,
    /// Ring attention over the --dp ranks
    Ring,
    /// A server that generates tokens, with no step marks
    Decode,
    /// Generation, a barrier between hosts, and training, with no step marks
    Rollout,
}

impl Workload {
    pub fn marks_steps(self) -> bool {
        !matches!(self, Self::Decode | Self::Rollout)
    }

    pub fn has_stages(self) -> bool {
        matches!(self, Self::Pipeline | Self::Interleaved)
    }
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

impl Default for Job {
    fn default() -> Self {
        Self {
            workload: Workload::default(),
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
            length_spread: 0,
            fused: false,
        }
    }
}

impl Job {
    /// Without stages, their ranks become replicas. Without step marks, the capture is one step.
    pub(super) fn fitted(mut self) -> Self {
        if !self.workload.has_stages() {
            (self.dp, self.pp) = (self.dp * self.pp, 1);
        }
        self.steps = if self.workload.marks_steps() { self.steps } else { 1 };
        self
    }

    /// How many a healthy rank generates.
    pub fn tokens(&self) -> usize {
        TOKENS_A_MICRO_BATCH * self.micro_batches
    }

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

pub fn host_of(rank: usize) -> usize {
    rank / CARDS_PER_HOST
}

pub fn host_name(host: usize) -> String {
    format!("node{host:03}")
}
