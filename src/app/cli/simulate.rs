//! `ascq simulate`: write a simulated cluster's capture.

use std::path::PathBuf;

use anyhow::Result;
use ascq_engine::options::thread_count;

use crate::app::console::{Status, tell};
use crate::simulate::{self, Capture, Fault, Job, Scenario, TRUTH_FILE, Workload};

const FAULT_HELP: &str = "\
Something wrong with the job; may be repeated

On cards, with rank=3, rank=1+5, rank=moving or host=1:
  slow_launch        ms=      more time in launch calls, each step
  extra_sync         calls=   more stream syncs, each step
  host_gaps          ms=      host stalls, each step; fill=gc|data|allocator|compile|queue
  uneven_load        factor=  times as many kernel calls
  dynamic_shape      factor=  times as many tokens
  degraded_hardware  factor=  times as long for the same work

On the job:
  long_sequences     factor=  times as many tokens, on another replica each step
  stage_imbalance    factor=  times as much compute, with stage=1
  hot_experts        factor=  times as many tokens for rank=3's experts, or another's in each layer
  long_rollout       factor=  times as many tokens to generate, with rank=3
  small_packets      factor=  times as long on every link
  unaligned          factor=  times as long on every HCCS link

On links, with link=2-3:
  degraded_link      factor=  times as long; rank=2 means all of that card's links
  retransmission     ms=      one timeout between hosts

step=N confines a fault to one step. cost=0.2 in place of a size picks the size that costs
that share of the step (the default is 0.15). A target left out is chosen from the seed.";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folder to write; it must be empty or absent
    dest: PathBuf,
    /// Something wrong with the job, such as degraded_hardware:rank=3; --help lists them
    #[arg(long = "fault", value_name = "KIND[:KEY=VALUE,...]", long_help = FAULT_HELP)]
    faults: Vec<Fault>,
    /// What kind of job it is
    #[arg(long, value_enum, default_value_t)]
    workload: Workload,
    /// The same seed and flags give the same files
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Draw the job, the capture and the faults from the seed
    #[arg(long, conflicts_with_all = ["faults", "Job", "Capture"])]
    random: bool,
    /// The most ranks that --random may draw [default: 256]
    #[arg(long, value_name = "N", requires = "random", value_parser = clap::value_parser!(u16).range(2..=256))]
    max_ranks: Option<u16>,
    /// How many cores to use [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    capture: Capture,
}

pub fn main(args: Args) -> Result<Status> {
    anyhow::ensure!(
        !args.dest.to_string_lossy().contains("://"),
        "simulate writes only folders; upload one afterwards"
    );
    let threads = thread_count(args.threads);
    let scenario = if args.random {
        Scenario::random_of(args.workload, args.seed, args.max_ranks.map_or(usize::MAX, usize::from))
    } else {
        Scenario {
            seed: args.seed,
            job: Job { workload: args.workload, ..args.job },
            capture: args.capture,
            faults: args.faults,
        }
    };
    let truth = simulate::simulate(&scenario, &args.dest, threads)?;
    let Job { tp, dp, pp, .. } = truth.scenario.job;
    let ranks = scenario.job.ranks();
    tell(&format!("simulated {ranks} ranks (tp {tp}, dp {dp}, pp {pp}); a step takes {:.1} ms", truth.step_ms));
    for finding in &truth.findings {
        let faults: Vec<String> = finding.faults.iter().map(Fault::to_string).collect();
        tell(&format!("{} costs {:.1} ms a step", faults.join(" with "), finding.lost_ms_per_step));
    }
    tell(&format!("the right diagnosis is in {}", args.dest.join(TRUTH_FILE).display()));
    Ok(Status::Answered)
}
