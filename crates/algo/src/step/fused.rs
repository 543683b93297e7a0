//! Finds the kernels that wait for other ranks: the later one starts, the shorter it is.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::meetings::{Meetings, next_id};
use super::{Class, Kind, Priors, Track, median};
use crate::components::Components;
use crate::matcher::{self, Recorded, Role};

/// An op type with less of every rank's time hides no wait that matters.
const LEAST_SHARE: f64 = 0.005;
/// The runs of an op type that two ranks are compared on.
const SAMPLES: usize = 192;
/// Of the difference between two ranks' starts, a meeting leaves at most this share at its end.
const LEFT_AT_END: f64 = 0.3;
/// In fewer runs, a kernel's own noise of up to this share can cancel a difference by chance.
const ENOUGH_RUNS: usize = 8;
const NOISE_SHARE: f64 = 0.15;
/// Smaller differences are the timer's.
const JITTER_NS: f64 = 1_500.0;
/// With no more ranks than this, every pair is compared.
const FEW_RANKS: usize = 16;

/// One rank's runs of one op type, as start and end on its own clock.
type Runs = Vec<(i64, i64)>;

/// What two ranks' runs of one op type show.
#[derive(Debug, Clone, Copy)]
struct Evidence {
    /// It absorbs the difference between their starts.
    absorbs: bool,
    /// With nothing varying, a meeting and a slower kernel look alike. This is how much longer the second's runs are.
    steady_excess: Option<f64>,
    /// How far the ends are apart, but for the clocks.
    end_spread: f64,
}

/// Marks the fused kernels and puts them into meetings. False if there are none.
pub fn discover(tracks: &mut [Track], priors: &Priors) -> bool {
    let (pairs, types) = (pairs_to_compare(tracks), costly_types(tracks));
    let spans: Vec<_> = tracks.par_iter().map(|track| spans_by_type(track, &types)).collect();
    let seen: Vec<_> = (0..types.len()).into_par_iter().map(|nth| compare_all(tracks, &pairs, &spans, nth)).collect();
    drop(spans);
    let is_shown = |evidence: &[((usize, usize), Evidence)]| {
        let ranks = |keep: fn(&Evidence) -> bool| {
            evidence.iter().filter(|(_, one)| keep(one)).flat_map(|((a, b), _)| [a, b]).collect::<BTreeSet<_>>().len()
        };
        let absorbing = ranks(|one| one.absorbs);
        // Among many ranks, chance shows it on a few.
        absorbing > 0 && absorbing * 4 >= ranks(|_| true).min(FEW_RANKS)
    };
    let mut meets: Vec<_> =
        types.iter().zip(&seen).map(|(name, evidence)| (priors.meets)(name) || is_shown(evidence)).collect();
    if !meets.contains(&true) && tracks.iter().all(|track| track.component == track.rank) {
        meets = seen.iter().map(|evidence| one_rank_is_shorter(evidence)).collect();
    }
    for ((name, evidence), _) in types.iter().zip(&seen).zip(&meets).filter(|(_, meets)| **meets) {
        join(tracks, name, evidence);
    }
    meets.contains(&true)
}

fn costly_types(tracks: &[Track]) -> Vec<String> {
    let costly = |track: &Track| {
        let mut by_class = vec![0; track.classes.len()];
        track.tasks.iter().for_each(|task| by_class[task.class as usize] += task.length());
        let mut times: BTreeMap<&str, i64> = BTreeMap::new();
        for (class, time) in track.classes.iter().zip(by_class).filter(|(class, _)| class.kind == Kind::Kernel) {
            *times.entry(&class.name).or_default() += time;
        }
        let least = times.values().sum::<i64>() as f64 * LEAST_SHARE;
        times.into_iter().filter(|(_, time)| *time as f64 >= least).map(|(name, _)| name.to_owned()).collect::<Vec<_>>()
    };
    tracks.par_iter().flat_map_iter(costly).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The members of a group are neighbours, or a power of two apart, or share a group of calls too.
fn pairs_to_compare(tracks: &[Track]) -> Vec<(usize, usize)> {
    let mut pairs = BTreeSet::new();
    for second in 0..tracks.len() {
        let strides = (1..=second).filter(|_| tracks.len() <= FEW_RANKS).chain((0..7).map(|power| 1 << power));
        pairs.extend(strides.filter_map(|stride| Some((second.checked_sub(stride)?, second))));
    }
    let meetings = Meetings::of(tracks);
    let in_groups =
        meetings.all().flat_map(|members| members.windows(2).map(|pair| (pair[0].0 as usize, pair[1].0 as usize)));
    pairs.extend(in_groups.collect::<foldhash::HashSet<_>>());
    pairs
        .into_iter()
        .filter(|&(first, second)| first != second && tracks[first].stage == tracks[second].stage)
        .collect()
}

fn runs<'a>(track: &'a Track, name: &str) -> impl Iterator<Item = usize> + use<'a> {
    let is_it: Vec<_> = track.classes.iter().map(|class| class.kind.is_kernel() && class.name == name).collect();
    (0..track.tasks.len()).filter(move |&index| is_it[track.tasks[index].class as usize])
}

fn spans_by_type(track: &Track, types: &[String]) -> Vec<Runs> {
    let type_of = |class: &Class| types.binary_search(&class.name).ok().filter(|_| class.kind.is_kernel());
    let (type_of, mut spans) = (track.classes.iter().map(type_of).collect::<Vec<_>>(), vec![Runs::new(); types.len()]);
    for task in &track.tasks {
        if let Some(nth) = type_of[task.class as usize] {
            spans[nth].push((track.origin + task.start, track.origin + task.end));
        }
    }
    spans
}

fn compare_all(
    tracks: &[Track],
    pairs: &[(usize, usize)],
    spans: &[Vec<Runs>],
    nth: usize,
) -> Vec<((usize, usize), Evidence)> {
    let compare_pair = |&(first, second): &(usize, usize)| {
        let (a, b) = (&tracks[first], &tracks[second]);
        // Ranks that no call relates are taken to share a clock.
        let offset = if a.component == b.component { (b.origin - b.shift) - (a.origin - a.shift) } else { 0 };
        Some(((first, second), compare(&spans[first][nth], &spans[second][nth], offset)?))
    };
    pairs.iter().filter_map(compare_pair).collect()
}

/// `offset` is the second clock less the first.
fn compare(first: &Runs, second: &Runs, offset: i64) -> Option<Evidence> {
    let (fewer, more) = (first.len().min(second.len()), first.len().max(second.len()));
    if fewer == 0 || fewer * 2 < more {
        return None;
    }
    let pairs: Vec<_> = if fewer == more {
        (0..fewer).step_by(fewer.div_ceil(SAMPLES)).map(|index| (index, index)).collect()
    } else {
        let ends = |runs: &Runs| runs.iter().map(|run| run.1).collect::<Vec<_>>();
        // The captures began at different runs. Picking pairs freely would make any kernel's ends agree.
        let ahead = median(
            matcher::line_up(&ends(first), &ends(second))?.iter().map(|&(a, b)| b as isize - a as isize).collect(),
        )?;
        let pairs = (0..first.len())
            .step_by(fewer.div_ceil(SAMPLES))
            .filter_map(|a| Some((a, a.checked_add_signed(ahead).filter(|&b| b < second.len())?)));
        pairs.collect()
    };
    let differences = |of: fn(&(i64, i64)) -> i64| {
        pairs.iter().map(|&(a, b)| (of(&second[b]) - of(&first[a])) as f64).collect::<Vec<_>>()
    };
    let (starts, ends, lengths) =
        (differences(|run| run.0), differences(|run| run.1), differences(|run| run.1 - run.0));
    let around = |values: &[f64], centre: f64| {
        values.iter().map(|value| (value - centre).abs()).sum::<f64>() / values.len() as f64
    };
    let middle = |values: &[f64]| median(values.to_vec()).unwrap_or(0.0);
    let (end_spread, length_spread) = (around(&ends, middle(&ends)), around(&lengths, middle(&lengths)));
    let absorbs = |at_start: f64, at_end: f64| at_start > 2.0 * JITTER_NS && at_end < LEFT_AT_END * at_start;
    let varies = pairs.len() >= ENOUGH_RUNS && absorbs(length_spread, end_spread);
    let usual_length = middle(&pairs.iter().map(|&(a, _)| (first[a].1 - first[a].0) as f64).collect::<Vec<_>>());
    let is_beyond_noise =
        pairs.len() >= ENOUGH_RUNS || pairs.len() >= 2 && around(&lengths, 0.0) > NOISE_SHARE * usual_length;
    let by_clock = is_beyond_noise && absorbs(around(&starts, offset as f64), around(&ends, offset as f64));
    let is_steady = pairs.len() >= 3 && end_spread.max(length_spread) <= JITTER_NS;
    Some(Evidence { absorbs: varies || by_clock, steady_excess: is_steady.then(|| middle(&lengths)), end_spread })
}

/// With neither noise nor a shared clock to go by, one late rank is likelier than all the others being slow.
fn one_rank_is_shorter(evidence: &[((usize, usize), Evidence)]) -> bool {
    let unequal = evidence
        .iter()
        .filter_map(|&(pair, one)| Some((pair, one.steady_excess.filter(|excess| excess.abs() > 10.0 * JITTER_NS)?)));
    let (shorter, longer): (BTreeSet<_>, BTreeSet<_>) =
        unequal.map(|((a, b), excess)| if excess > 0.0 { (a, b) } else { (b, a) }).unzip();
    shorter.len() == 1 && longer.len() > 1
}

/// Its groups are the ranks whose runs end together.
fn join(tracks: &mut [Track], name: &str, evidence: &[((usize, usize), Evidence)]) {
    let spreads = evidence.iter().filter(|(_, one)| one.absorbs).map(|(_, one)| one.end_spread).collect();
    let together = 2.0 * median(spreads).unwrap_or(0.0) + 2.0 * JITTER_NS;
    let mut groups = Components::default();
    for &((a, b), _) in evidence.iter().filter(|(_, one)| one.absorbs || one.end_spread <= together) {
        groups.join(a as i64, b as i64);
    }
    let channels: Vec<_> = (0..tracks.len()).map(|track| groups.root(track as i64).to_string()).collect();
    let (mut places, mut calls) = (Vec::new(), Vec::new());
    for (number, track) in tracks.iter().enumerate() {
        for index in runs(track, name) {
            let (task, channel) = (&track.tasks[index], Some(channels[number].as_str()));
            places.push((number, index));
            let end = Some(track.origin + task.end);
            calls.push(Recorded {
                rank: track.rank,
                step: None,
                channel,
                role: Role::Collective,
                peer: None,
                position: task.start,
                label: None,
                end,
            });
        }
    }
    let first = next_id(tracks);
    for ((track, index), id) in places.into_iter().zip(matcher::match_calls(&calls)) {
        tracks[track].tasks[index].meetings[0] = first + id as u32;
    }
    let classes = tracks.iter_mut().flat_map(|track| &mut track.classes);
    classes.filter(|class| class.kind == Kind::Kernel && class.name == name).for_each(|class| class.kind = Kind::Fused);
    super::meetings::drop_lone(tracks);
}
