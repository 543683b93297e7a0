//! The right diagnosis of a simulated run. Every cost is measured by running the job again without the fault.

use std::collections::BTreeSet;

use serde::Serialize;

use super::cluster::Cluster;
use super::effects::Effects;
use super::fault::{Fault, Kind, Target};
use super::job::host_name;
use super::scenario::{Export, Scenario};
use super::timeline::Timeline;

/// The share of the step that a fault costs when it is given no size.
const DEFAULT_COST: f64 = 0.15;
/// RDMA sends again after a little over four seconds.
const RDMA_TIMEOUT_MS: f64 = 4300.0;
const BISECTIONS: usize = 7;

/// The contents of `truth.json`.
#[derive(Debug, Serialize)]
pub struct Truth {
    pub simulated: bool,
    /// With every fault's target and size filled in.
    pub scenario: Scenario,
    /// Nothing is wrong, except perhaps that the stages are uneven.
    pub healthy: bool,
    /// The causes that the job has as a whole even without a fault, which a `cluster` or `stage` row may name.
    pub background: Vec<&'static str>,
    pub step_ms: f64,
    pub step_ms_without_faults: f64,
    /// Costliest first.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub scope: &'static str,
    pub ranks: Vec<usize>,
    pub cause: &'static str,
    pub reason: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    /// The most that the written files can show.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Other verdicts that are right, where the files leave room.
    pub alternatives: Vec<Verdict>,
    pub host: Option<String>,
    pub steps: Vec<usize>,
    pub lost_ms_per_step: f64,
    pub share_of_step: f64,
    pub faults: Vec<Fault>,
}

impl Truth {
    pub(super) fn new(scenario: Scenario, cluster: &Cluster, step_ms: f64) -> Self {
        let faults = &scenario.faults;
        let mut findings = Vec::new();
        for (verdict, members) in merged_verdicts(cluster, faults) {
            let (with, without) = price(cluster, faults, &members);
            let own: Vec<Fault> = members.iter().map(|&index| faults[index].clone()).collect();
            let mut accepted = visible(verdict, &scenario, cluster);
            if own[0].kind == Kind::HotExperts {
                accepted = with_hot_experts(accepted, &Effects::new(cluster, faults, |_| true));
            }
            let shows_in = |step: &usize| own.iter().any(|fault| fault.step.is_none_or(|only| only == *step));
            findings.push(Finding {
                verdict: accepted.remove(0),
                alternatives: accepted,
                host: own.iter().find_map(|fault| match fault.target {
                    Target::Host(host) => Some(host_name(host)),
                    _ => None,
                }),
                steps: scenario
                    .job
                    .step_numbers()
                    .filter(|step| scenario.job.workload.marks_steps() && shows_in(step))
                    .collect(),
                lost_ms_per_step: rounded(with - without),
                share_of_step: rounded((with - without) / step_ms),
                faults: own,
            });
        }
        findings.sort_by(|a, b| b.lost_ms_per_step.total_cmp(&a.lost_ms_per_step));
        Self {
            simulated: true,
            healthy: faults.iter().all(|fault| fault.kind == Kind::StageImbalance),
            background: [
                ("compute", scenario.job.length_spread > 0),
                ("host_dispatch", !scenario.job.workload.marks_steps()),
            ]
            .into_iter()
            .filter_map(|(cause, has_it)| has_it.then_some(cause))
            .collect(),
            step_ms: rounded(step_ms),
            step_ms_without_faults: rounded(step_time(cluster, faults, |_| false)),
            findings,
            scenario,
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

fn step_time(cluster: &Cluster, faults: &[Fault], in_force: impl Fn(usize) -> bool) -> f64 {
    Timeline::run(&Effects::new(cluster, faults, in_force)).step_ms
}

/// The step time with and without some faults. Faults hide each other, so the other cards and links are fixed in both.
fn price(cluster: &Cluster, faults: &[Fault], members: &[usize]) -> (f64, f64) {
    let stays = |index: usize| !members.contains(&index) && matches!(scope(&faults[index]), "stage" | "cluster");
    (step_time(cluster, faults, |index| members.contains(&index) || stays(index)), step_time(cluster, faults, stays))
}

/// Gives each fault that has no size the one at which it costs what was asked, as nearly as a plausible size can.
pub(super) fn calibrate(cluster: &Cluster, faults: &mut [Fault]) {
    for index in 0..faults.len() {
        if faults[index].size.is_some() {
            continue;
        }
        let wanted = faults[index].cost.take().unwrap_or(DEFAULT_COST);
        let (mut low, mut high) = match faults[index].kind {
            Kind::SlowLaunch | Kind::HostGaps => {
                let step_ms = step_time(cluster, faults, |_| false);
                (step_ms * 0.02, step_ms * 10.0)
            }
            Kind::ExtraSync => (4.0, cluster.program(0).launches as f64),
            Kind::Retransmission => (RDMA_TIMEOUT_MS, RDMA_TIMEOUT_MS),
            Kind::DegradedLink | Kind::Unaligned => (2.0, 30.0),
            Kind::SmallPackets => (3.0, 30.0),
            _ => (1.02, 4.0),
        };
        for _ in 0..BISECTIONS {
            let middle = (low * high).sqrt();
            faults[index].size = Some(middle);
            let (with, without) = price(cluster, faults, &[index]);
            if with - without < wanted * with { low = middle } else { high = middle }
        }
        faults[index].size = Some((high * 100.0).ceil() / 100.0);
    }
}

fn scope(fault: &Fault) -> &'static str {
    match (fault.kind, &fault.target) {
        (Kind::DegradedLink | Kind::Retransmission, _) => "link",
        (_, Target::Stage(_)) => "stage",
        (_, Target::Moving | Target::Unspecified) => "cluster",
        _ => "rank",
    }
}

fn verdict(cluster: &Cluster, fault: &Fault) -> Verdict {
    let (cause, reason) = match fault.kind {
        Kind::SlowLaunch => ("host_dispatch", "slow_launch"),
        Kind::ExtraSync => ("host_dispatch", "extra_sync"),
        Kind::HostGaps => ("host_dispatch", "host_gaps"),
        Kind::UnevenLoad | Kind::LongRollout => ("compute", "uneven_load"),
        Kind::DynamicShape | Kind::LongSequences | Kind::HotExperts => ("compute", "dynamic_shape"),
        Kind::DegradedHardware => ("compute", "degraded_hardware"),
        Kind::StageImbalance => ("compute", "stage_imbalance"),
        Kind::SmallPackets => ("slow_link", "small_packets"),
        Kind::Unaligned => ("slow_link", "unaligned"),
        Kind::DegradedLink | Kind::Retransmission => ("slow_link", "degraded_link"),
    };
    let mut ranks = fault.ranks(&cluster.job);
    // A card with a single link cannot be told from the card at its other end.
    if let (Kind::DegradedLink, &[card]) = (fault.kind, &ranks[..]) {
        let links: Vec<_> = cluster.busy_links().into_iter().filter(|&(a, b)| a == card || b == card).collect();
        if let [(a, b)] = links[..] {
            ranks = vec![a, b];
        }
    }
    Verdict { scope: scope(fault), ranks, cause, reason }
}

/// Faults with one scope, cause and reason are one finding. Returns each finding with the positions of its faults.
fn merged_verdicts(cluster: &Cluster, faults: &[Fault]) -> Vec<(Verdict, Vec<usize>)> {
    let mut merged: Vec<(Verdict, Vec<usize>)> = Vec::new();
    for (index, fault) in faults.iter().enumerate() {
        let new = verdict(cluster, fault);
        match merged.iter_mut().find(|(old, _)| (old.scope, old.reason) == (new.scope, new.reason)) {
            Some((old, members)) => {
                old.ranks = BTreeSet::from_iter(old.ranks.iter().copied().chain(new.ranks)).into_iter().collect();
                members.push(index);
            }
            None => merged.push((new, vec![index])),
        }
    }
    merged
}

/// What can be said of a fault from the files that were written; the best answer first.
fn visible(fact: Verdict, scenario: &Scenario, cluster: &Cluster) -> Vec<Verdict> {
    let capture = &scenario.capture;
    let captured: Vec<usize> = fact.ranks.iter().copied().filter(|&rank| capture.has_rank(rank)).collect();
    if fact.scope == "rank" && captured.is_empty() {
        let waited_for = |culprit: &usize| {
            let mut sample = (0..scenario.job.ranks()).filter(|&rank| capture.has_rank(rank));
            sample.any(|rank| cluster.neighbours(rank).any(|neighbour| neighbour == *culprit))
        };
        let has_waits = capture.export == Export::Db && capture.is_detailed() && !capture.no_metadata;
        let can_be_named = has_waits && fact.ranks.iter().all(waited_for);
        let named = Verdict { cause: "unknown", reason: "not_captured", ..fact };
        return if can_be_named { vec![named] } else { vec![Verdict { ranks: Vec::new(), ..named.clone() }, named] };
    }
    let reason_is_hidden = !capture.is_detailed()
        && match fact.reason {
            "uneven_load" | "stage_imbalance" => false,
            "slow_launch" | "extra_sync" | "host_gaps" | "degraded_hardware" => capture.export != Export::Db,
            _ => true,
        };
    let mut accepted = vec![fact.clone()];
    if matches!(fact.scope, "rank" | "stage") && captured != fact.ranks {
        accepted.insert(0, Verdict { ranks: captured, ..fact });
    }
    if reason_is_hidden {
        let hidden: Vec<_> = accepted.iter().map(|seen| Verdict { reason: "undetermined", ..seen.clone() }).collect();
        accepted.splice(..0, hidden);
    }
    accepted
}

/// A server's shapes do not show the routing. Experts that are hot in some layers are the cluster's, or the ranks' that hold them.
fn with_hot_experts(accepted: Vec<Verdict>, effects: &Effects) -> Vec<Verdict> {
    const HOT: f64 = 1.07;
    let job = &effects.cluster.job;
    let ranks =
        (0..job.ranks()).filter(|&rank| (0..job.layers).any(|layer| effects.routed(rank, 0, layer) > HOT)).collect();
    let holders = Verdict { scope: "rank", ranks, ..accepted[0].clone() };
    let reasons = |verdict: Verdict| {
        [verdict.reason, "uneven_load", "undetermined"].map(|reason| Verdict { reason, ..verdict.clone() })
    };
    accepted.into_iter().chain([holders]).flat_map(reasons).collect()
}
