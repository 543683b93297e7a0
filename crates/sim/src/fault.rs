//! Faults, as they are written on the command line: `KIND[:key=value,...]`.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use serde::{Serialize, Serializer};

use super::cluster::{Cluster, Transport};
use super::job::{Job, Workload, host_of};
use super::noise::Noise;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Kind {
    SlowLaunch,
    ExtraSync,
    HostGaps,
    UnevenLoad,
    DynamicShape,
    DegradedHardware,
    LongSequences,
    StageImbalance,
    SmallPackets,
    Unaligned,
    DegradedLink,
    Retransmission,
    HotExperts,
    LongRollout,
}

/// What the host is doing during a gap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Fill {
    /// Something that the profiler does not record.
    #[default]
    Nothing,
    Gc,
    Data,
    Allocator,
    Compile,
    Queue,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// Chosen from the seed; or the whole job, for the kinds that take no target.
    #[default]
    Unspecified,
    Ranks(Vec<usize>),
    Host(usize),
    /// A different rank in each step.
    Moving,
    Link(usize, usize),
    Stage(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: Kind,
    pub target: Target,
    /// The one step in which it happens, if not in all.
    pub step: Option<usize>,
    pub fill: Fill,
    /// How bad it is, in the unit of [`Kind::size_key`].
    pub size: Option<f64>,
    /// The share of the step that it should cost, when no size is given.
    pub cost: Option<f64>,
}

pub fn name_of(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn named<T: ValueEnum>(what: &str, text: &str) -> Result<T> {
    T::from_str(text, true).map_err(|_| {
        let names: Vec<String> = T::value_variants().iter().map(name_of).collect();
        anyhow!("no {what} is named '{text}'; choose from {}", names.join(", "))
    })
}

impl Kind {
    pub const ON_CARDS: [Self; 6] = [
        Self::SlowLaunch,
        Self::ExtraSync,
        Self::HostGaps,
        Self::UnevenLoad,
        Self::DynamicShape,
        Self::DegradedHardware,
    ];

    pub fn size_key(self) -> &'static str {
        match self {
            Self::SlowLaunch | Self::HostGaps | Self::Retransmission => "ms",
            Self::ExtraSync => "calls",
            _ => "factor",
        }
    }

    fn keys(self) -> Vec<&'static str> {
        let own: &[&str] = match self {
            Self::HostGaps => &["rank", "host", "fill"],
            Self::StageImbalance => &["stage"],
            Self::DegradedLink => &["link", "rank"],
            Self::Retransmission => &["link"],
            Self::HotExperts | Self::LongRollout => &["rank"],
            Self::LongSequences | Self::SmallPackets | Self::Unaligned => &[],
            _ => &["rank", "host"],
        };
        [own, &["step", self.size_key(), "cost"]].concat()
    }
}

impl Fault {
    pub fn new(kind: Kind) -> Self {
        Self { kind, target: Target::Unspecified, step: None, fill: Fill::Nothing, size: None, cost: None }
    }

    /// The ranks that the target names; none if it moves, or is the whole job.
    pub fn ranks(&self, job: &Job) -> Vec<usize> {
        match &self.target {
            Target::Ranks(ranks) => ranks.clone(),
            Target::Host(host) => (0..job.ranks()).filter(|&rank| host_of(rank) == *host).collect(),
            Target::Link(a, b) => vec![*a, *b],
            Target::Stage(stage) => job.ranks_of_stage(*stage).collect(),
            Target::Unspecified | Target::Moving => Vec::new(),
        }
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let keys = self.kind.keys();
        ensure!(keys.contains(&key), "{} takes no '{key}'; it takes {}", name_of(&self.kind), keys.join(", "));
        let whole = |text: &str| text.parse::<usize>().map_err(|_| anyhow!("{key}: '{text}' is not a whole number"));
        let within = |least: f64, most: f64| match value.parse::<f64>() {
            Ok(number) if (least..=most).contains(&number) => Ok(Some(number)),
            _ => Err(anyhow!("{key}: '{value}' is not a number from {least} to {most}")),
        };
        if ["rank", "host", "link", "stage"].contains(&key) {
            ensure!(self.target == Target::Unspecified, "a fault has one target; write several ranks as rank=1+5");
        }
        match key {
            "rank" if value == "moving" => {
                ensure!(self.kind != Kind::DegradedLink, "a degraded link does not move");
                self.target = Target::Moving;
            }
            "rank" => {
                let mut ranks = value.split('+').map(whole).collect::<Result<Vec<_>>>()?;
                ranks.sort_unstable();
                ranks.dedup();
                self.target = Target::Ranks(ranks);
            }
            "link" => {
                let (a, b) = value.split_once('-').context("link: write its two ranks, as in link=2-3")?;
                let (a, b) = (whole(a)?, whole(b)?);
                self.target = Target::Link(a.min(b), a.max(b));
            }
            "host" => self.target = Target::Host(whole(value)?),
            "stage" => self.target = Target::Stage(whole(value)?),
            "step" => self.step = Some(whole(value)?),
            "fill" => self.fill = named("fill", value)?,
            "cost" => self.cost = within(0.001, 0.9)?,
            "factor" => self.size = within(1.001, 1000.0)?,
            _ => self.size = within(0.001, 1e6)?,
        }
        Ok(())
    }

    /// Chooses what was left open, and checks that the target exists.
    pub(super) fn place(&mut self, cluster: &Cluster, noise: Noise) -> Result<()> {
        let job = &cluster.job;
        let steps = job.step_numbers();
        match self.kind {
            Kind::DegradedLink | Kind::Retransmission => self.place_on_link(cluster, noise)?,
            Kind::StageImbalance => ensure!(job.pp > 1, "it needs --pp of 2 or more"),
            Kind::HotExperts => {
                let has_experts = job.workload == Workload::Moe || job.workload == Workload::Decode && job.fused;
                ensure!(
                    has_experts && job.dp > 1,
                    "it needs --workload moe, or decode with --fused, and --dp of 2 or more"
                )
            }
            Kind::LongRollout => ensure!(
                job.workload == Workload::Rollout && job.dp > 1,
                "it needs --workload rollout, and --dp of 2 or more"
            ),
            Kind::LongSequences => ensure!(job.dp > 1, "it needs --dp of 2 or more"),
            _ => ensure!(job.ranks() > 1, "it needs 2 ranks or more"),
        }
        if self.target == Target::Unspecified {
            if self.kind == Kind::StageImbalance {
                self.target = Target::Stage(job.pp - 1);
            } else if Kind::ON_CARDS.contains(&self.kind) || self.kind == Kind::LongRollout {
                self.target = Target::Ranks(vec![noise.below(job.ranks())]);
            }
        }
        // The ranks of a replica share their tokens.
        if let (Kind::HotExperts | Kind::LongRollout, Target::Ranks(ranks)) = (self.kind, &mut self.target) {
            *ranks = ranks
                .iter()
                .flat_map(|rank| (0..job.tp).map(move |nth| (rank / job.tp * job.tp).saturating_add(nth)))
                .collect();
            ranks.sort_unstable();
            ranks.dedup();
        }
        if self.kind == Kind::Retransmission {
            self.step.get_or_insert(steps.start + noise.of(1).below(steps.len()));
        }
        if let Some(step) = self.step {
            ensure!(steps.contains(&step), "the steps are {} to {}", steps.start, steps.end - 1);
        }
        let (what, named, count) = match &self.target {
            Target::Ranks(ranks) => ("rank", ranks.last().copied().unwrap_or(0), job.ranks()),
            Target::Host(host) => ("host", *host, job.hosts()),
            Target::Stage(stage) => ("stage", *stage, job.pp),
            _ => return Ok(()),
        };
        ensure!(named < count, "the last {what} is {}", count - 1);
        Ok(())
    }

    fn place_on_link(&mut self, cluster: &Cluster, noise: Noise) -> Result<()> {
        let mut links: Vec<_> = cluster.busy_links().into_iter().collect();
        if self.kind == Kind::Retransmission {
            links.retain(|&(a, b)| Transport::between(a, b) == Transport::Rdma);
            ensure!(!links.is_empty(), "it needs traffic between hosts, so more than 8 ranks");
        }
        let Some(&(a, b)) = links.get(noise.below(links.len().max(1))) else { bail!("it needs 2 ranks or more") };
        match self.target {
            Target::Unspecified => self.target = Target::Link(a, b),
            Target::Link(from, to) => {
                ensure!(links.contains(&(from, to)), "that link carries no such traffic in this job; {a}-{b} does")
            }
            _ => {}
        }
        Ok(())
    }
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, settings) = text.split_once(':').unwrap_or((text, ""));
        let mut fault = Self::new(named("fault", &kind.trim().replace('-', "_"))?);
        for setting in settings.split(',').filter(|setting| !setting.trim().is_empty()) {
            let (key, value) = setting
                .split_once('=')
                .with_context(|| format!("'{setting}' is not key=value; write several ranks as rank=1+5"))?;
            fault.set(key.trim(), value.trim())?;
        }
        ensure!(fault.size.is_none() || fault.cost.is_none(), "give {} or cost, not both", fault.kind.size_key());
        Ok(fault)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let target = match &self.target {
            Target::Unspecified => None,
            Target::Ranks(ranks) => {
                Some(format!("rank={}", ranks.iter().map(usize::to_string).collect::<Vec<_>>().join("+")))
            }
            Target::Host(host) => Some(format!("host={host}")),
            Target::Moving => Some("rank=moving".to_owned()),
            Target::Link(a, b) => Some(format!("link={a}-{b}")),
            Target::Stage(stage) => Some(format!("stage={stage}")),
        };
        let settings = [
            target,
            self.step.map(|step| format!("step={step}")),
            (self.fill != Fill::Nothing).then(|| format!("fill={}", name_of(&self.fill))),
            self.size.map(|size| format!("{}={size}", self.kind.size_key())),
            self.cost.map(|cost| format!("cost={cost}")),
        ];
        out.write_str(&name_of(&self.kind))?;
        for (index, setting) in settings.iter().flatten().enumerate() {
            write!(out, "{}{setting}", if index == 0 { ':' } else { ',' })?;
        }
        Ok(())
    }
}

impl Serialize for Fault {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
