//! A seeded, causal model of a training job, which writes the files that the Ascend profiler would.
//!
//! A [`Scenario`] says what to simulate. `workloads` lists what each rank does in a step, as a `program`. `cluster` lays the ranks out,
//! `effects` applies the faults, and `card` and `timeline` play it all through. `write` turns each rank's trace into
//! files, and `truth` prices each fault by playing the job again without it.

mod card;
mod cluster;
mod effects;
mod fault;
mod job;
mod kernels;
mod noise;
mod program;
mod random;
mod scenario;
mod timeline;
mod trace;
mod truth;
mod workloads;
mod write;

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use cluster::Cluster;
use effects::Effects;
pub use fault::{Fault, Fill, Kind, Target};
pub use job::{Job, P2p, Workload};
use noise::Topic;
pub use scenario::{Capture, Export, Scenario};
use timeline::Timeline;
pub use truth::{Finding, Truth, Verdict};

/// The file that holds the [`Truth`]. It is written last, so a capture that has it is whole.
pub const TRUTH_FILE: &str = "truth.json";

/// Writes the capture and its truth into `dest`, which must be empty or absent. The same scenario gives the same bytes.
pub fn simulate(scenario: &Scenario, dest: &Path, threads: usize) -> Result<Truth> {
    if dest.exists() {
        let mut entries = fs::read_dir(dest).with_context(|| format!("cannot write into {}", dest.display()))?;
        ensure!(entries.next().is_none(), "{} is not empty; choose a new folder", dest.display());
    }
    let (scenario, cluster) = settle(scenario)?;
    let effects = Effects::new(&cluster, &scenario.faults, |_| true);
    let timeline = Timeline::run(&effects);

    let staging = fs::create_dir_all(dest)
        .and_then(|()| tempfile::Builder::new().prefix(".partial").tempdir_in(dest))
        .with_context(|| format!("cannot write into {}", dest.display()))?;
    let ranks: Vec<usize> = (0..scenario.job.ranks()).filter(|&rank| scenario.capture.has_rank(rank)).collect();
    in_parallel(&ranks, threads, |rank| {
        let trace = card::replay(&effects, &timeline, rank);
        write::rank(&scenario.capture, &cluster, rank, &trace, staging.path())
            .with_context(|| format!("cannot write rank {rank} into {}", dest.display()))
    })?;

    let truth = Truth::new(scenario.clone(), &cluster, timeline.step_ms);
    publish(staging.path(), dest, &truth).with_context(|| format!("cannot write into {}", dest.display()))?;
    Ok(truth)
}

/// The truth of a scenario, without writing its capture.
pub fn truth_of(scenario: &Scenario) -> Result<Truth> {
    let (scenario, cluster) = settle(scenario)?;
    let step_ms = Timeline::run(&Effects::new(&cluster, &scenario.faults, |_| true)).step_ms;
    Ok(Truth::new(scenario, &cluster, step_ms))
}

/// Checks a scenario, and gives each of its faults a target and a size.
fn settle(scenario: &Scenario) -> Result<(Scenario, Cluster)> {
    scenario.check()?;
    let mut settled = Scenario { job: scenario.job.clone().fitted(), ..scenario.clone() };
    let cluster = Cluster::new(&settled);
    for (index, (fault, asked)) in settled.faults.iter_mut().zip(&scenario.faults).enumerate() {
        let noise = cluster.noise.on(Topic::Placement).of(index);
        fault.place(&cluster, noise).with_context(|| format!("cannot simulate the fault '{asked}'"))?;
    }
    truth::calibrate(&cluster, &mut settled.faults);
    Ok((settled, cluster))
}

fn in_parallel(ranks: &[usize], threads: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let worker = || -> Result<()> {
        while let Some(&rank) = ranks.get(next.fetch_add(1, Ordering::Relaxed)) {
            work(rank).inspect_err(|_| next.store(ranks.len(), Ordering::Relaxed))?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads.min(ranks.len()).max(1)).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn publish(staging: &Path, dest: &Path, truth: &Truth) -> Result<()> {
    for entry in fs::read_dir(staging)?.collect::<Result<Vec<_>, _>>()? {
        fs::rename(entry.path(), dest.join(entry.file_name()))?;
    }
    fs::write(staging.join(TRUTH_FILE), serde_json::to_string_pretty(truth)? + "\n")?;
    Ok(fs::rename(staging.join(TRUTH_FILE), dest.join(TRUTH_FILE))?)
}
