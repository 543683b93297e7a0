//! Finds the kernels that wait for other ranks: the later one starts, the shorter it is.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use rayon::prelude::*;

use super::job::Open;
use super::meetings::Meetings;
use super::outline::{Outline, Part, SharedClasses};
use super::spans::{Run, Spans, span};
use super::{Class, Kind, Member, NONE, Priors, Track, median};
use crate::components::Components;
use crate::matcher::{self, Calls, Recorded, Role};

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
/// What so many ranks show is filed by op type before the next are compared, so that it is not held twice.
const RANKS_AT_ONCE: usize = 1024;

/// Two tracks' numbers, and what they show.
type Compared = ((u32, u32), Evidence);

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
pub fn discover(
    tracks: &mut [Outline],
    spans: Vec<Spans>,
    priors: &Priors,
    classes: &SharedClasses,
    open: &Open,
) -> io::Result<bool> {
    let costly: BTreeSet<_> = tracks.iter().zip(&spans).flat_map(|(track, spans)| spans.costly(track)).collect();
    let types: Vec<_> = costly.into_iter().map(str::to_owned).collect();
    let types: Vec<_> = types.iter().map(String::as_str).collect();
    let seen = compare_all(tracks, &spans, &types)?;
    drop(spans);
    let is_shown = |evidence: &[Compared]| {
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
    let (names, seen): (Vec<_>, Vec<_>) =
        types.into_iter().zip(seen).zip(meets).filter_map(|(fused, meets)| meets.then_some(fused)).unzip();
    if names.is_empty() {
        return Ok(false);
    }
    tracks.par_iter_mut().enumerate().try_for_each(|(number, outline)| {
        open(number, outline).map(|track| add_parts(outline, &track, &names, classes))
    })?;
    names.iter().zip(&seen).for_each(|(name, evidence)| join(tracks, name, evidence));
    Ok(true)
}

/// The members of a group are neighbours, or a power of two apart, or share a group of calls too.
fn pairs_to_compare(tracks: &[Outline]) -> Vec<(usize, usize)> {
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

/// For each of `types`, what each pair of ranks shows.
fn compare_all(tracks: &[Outline], spans: &[Spans], types: &[&str]) -> io::Result<Vec<Vec<Compared>>> {
    let mut pairs = pairs_to_compare(tracks);
    pairs.sort_unstable_by_key(|&(first, second)| (second, first));
    let with_earlier = |pairs: &[(usize, usize)]| {
        let (second, mut seen) = (pairs[0].1, Vec::new());
        let own = spans[second].runs.read()?;
        for &(first, _) in pairs {
            let (a, b, theirs) = (&tracks[first], &tracks[second], spans[first].runs.read()?);
            // Ranks that no call relates are taken to share a clock.
            let offset = if a.component == b.component { (b.origin - b.shift) - (a.origin - a.shift) } else { 0 };
            for (nth, name) in types.iter().enumerate() {
                let evidence =
                    compare(spans[first].of_type(a, name, &theirs), spans[second].of_type(b, name, &own), offset);
                seen.extend(evidence.map(|evidence| (nth, ((first as u32, second as u32), evidence))));
            }
        }
        Ok(seen)
    };
    let (ranks, mut by_type) = (pairs.chunk_by(|a, b| a.1 == b.1).collect::<Vec<_>>(), vec![Vec::new(); types.len()]);
    for some in ranks.chunks(RANKS_AT_ONCE) {
        let seen = some.par_iter().copied().map(with_earlier).collect::<io::Result<Vec<_>>>()?;
        seen.into_iter().flatten().for_each(|(nth, compared)| by_type[nth].push(compared));
    }
    by_type.iter_mut().for_each(|compared| compared.sort_unstable_by_key(|(pair, _)| *pair));
    Ok(by_type)
}

/// `offset` is the second clock less the first.
fn compare(first: &[Run], second: &[Run], offset: i64) -> Option<Evidence> {
    let (fewer, more) = (first.len().min(second.len()), first.len().max(second.len()));
    if fewer == 0 || fewer * 2 < more {
        return None;
    }
    let pairs: Vec<_> = if fewer == more {
        (0..fewer).step_by(fewer.div_ceil(SAMPLES)).map(|index| (index, index)).collect()
    } else {
        let ends = |runs: &[Run]| runs.iter().map(|run| span(run).1).collect::<Vec<_>>();
        // The captures began at different runs. Picking pairs freely would make any kernel's ends agree.
        let ahead = median(
            matcher::line_up(&ends(first), &ends(second))?.iter().map(|&(a, b)| b as isize - a as isize).collect(),
        )?;
        let pairs = (0..first.len())
            .step_by(fewer.div_ceil(SAMPLES))
            .filter_map(|a| Some((a, a.checked_add_signed(ahead).filter(|&b| b < second.len())?)));
        pairs.collect()
    };
    let pairs: Vec<_> = pairs.into_iter().map(|(a, b)| (span(&first[a]), span(&second[b]))).collect();
    let differences =
        |of: fn(&(i64, i64)) -> i64| pairs.iter().map(|(a, b)| (of(b) - of(a)) as f64).collect::<Vec<_>>();
    let (starts, ends, lengths) =
        (differences(|run| run.0), differences(|run| run.1), differences(|run| run.1 - run.0));
    let around = |values: &[f64], centre: f64| {
        values.iter().map(|value| (value - centre).abs()).sum::<f64>() / values.len() as f64
    };
    let middle = |values: &[f64]| median(values.to_vec()).unwrap_or(0.0);
    let (end_spread, length_spread) = (around(&ends, middle(&ends)), around(&lengths, middle(&lengths)));
    let absorbs = |at_start: f64, at_end: f64| at_start > 2.0 * JITTER_NS && at_end < LEFT_AT_END * at_start;
    let varies = pairs.len() >= ENOUGH_RUNS && absorbs(length_spread, end_spread);
    let usual_length = || middle(&pairs.iter().map(|(a, _)| (a.1 - a.0) as f64).collect::<Vec<_>>());
    let is_beyond_noise =
        pairs.len() >= ENOUGH_RUNS || pairs.len() >= 2 && around(&lengths, 0.0) > NOISE_SHARE * usual_length();
    let by_clock = is_beyond_noise && absorbs(around(&starts, offset as f64), around(&ends, offset as f64));
    let is_steady = pairs.len() >= 3 && end_spread.max(length_spread) <= JITTER_NS;
    Some(Evidence { absorbs: varies || by_clock, steady_excess: is_steady.then(|| middle(&lengths)), end_spread })
}

/// With neither noise nor a shared clock to go by, one late rank is likelier than all the others being slow.
fn one_rank_is_shorter(evidence: &[Compared]) -> bool {
    let unequal = evidence
        .iter()
        .filter_map(|&(pair, one)| Some((pair, one.steady_excess.filter(|excess| excess.abs() > 10.0 * JITTER_NS)?)));
    let (shorter, longer): (BTreeSet<_>, BTreeSet<_>) =
        unequal.map(|((a, b), excess)| if excess > 0.0 { (a, b) } else { (b, a) }).unzip();
    shorter.len() == 1 && longer.len() > 1
}

/// Makes the kernels of these op types parts of the outline.
fn add_parts(outline: &mut Outline, track: &Track, names: &[&str], shared: &SharedClasses) {
    let mut is_fused = vec![false; outline.classes.len()];
    for (class, is_fused) in outline.classes.iter_mut().zip(&mut is_fused) {
        if class.kind == Kind::Kernel && names.contains(&class.name.as_str()) {
            (*class, *is_fused) = (shared.one_of(&Arc::new(Class { kind: Kind::Fused, ..(**class).clone() })), true);
        }
    }
    let kernels = track.tasks.iter().enumerate().filter(|(_, task)| is_fused[task.class as usize]);
    let added = kernels.filter(|(_, task)| !task.meets()).map(|(index, task)| Part::of(index, task));
    outline.tasks = [&outline.tasks[..], &added.collect::<Vec<_>>()].concat();
    outline.tasks.sort_by_key(|part| part.task);
}

/// Its groups are the ranks whose runs end together.
fn join(tracks: &mut [Outline], name: &str, evidence: &[Compared]) {
    let spreads = evidence.iter().filter(|(_, one)| one.absorbs).map(|(_, one)| one.end_spread).collect();
    let together = 2.0 * median(spreads).unwrap_or(0.0) + 2.0 * JITTER_NS;
    let mut groups = Components::default();
    for &((a, b), _) in evidence.iter().filter(|(_, one)| one.absorbs || one.end_spread <= together) {
        groups.join(a.into(), b.into());
    }
    let (mut places, mut calls) = (Vec::new(), Calls::default());
    for (number, track) in tracks.iter().enumerate() {
        let channel = groups.root(number as i64).to_string();
        let is_it = |part: &Part| track.kind(part) == Kind::Fused && track.class(part).name == name;
        for (index, part) in track.tasks.iter().enumerate().filter(|(_, part)| is_it(part)) {
            places.push((number as u32, index as u32));
            calls.push(Some(Recorded {
                rank: track.rank,
                step: None,
                channel: Some(&channel),
                role: Role::Collective,
                peer: None,
                position: part.start,
                label: None,
                end: Some(track.origin + part.end),
            }));
        }
    }
    let first = Meetings::of(tracks).len() as u32;
    for ((track, index), id) in places.into_iter().zip(calls.match_ids()) {
        tracks[track as usize].tasks[index as usize].meetings[0] = id.map_or(NONE, |id| first + id);
    }
    super::meetings::drop_lone(tracks);
}
