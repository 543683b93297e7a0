//! What a rank's peers do, op type by op type, as the model for a fix.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::HashMap;

use super::edges::QUEUED_NS;
use super::fixes::{UNEVEN_SHARE, scaled};
use super::{Change, Kind, Phase, Timing, Track};

/// A track's tasks by round and phase.
pub fn rounds(track: &Track) -> BTreeMap<(i64, Phase), Vec<usize>> {
    let mut rounds: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    let mut first = 0;
    for run in track.tasks.chunk_by(|a, b| a.iteration == b.iteration) {
        if let Some(iteration) =
            track.iteration(&run[0]).filter(|iteration| !iteration.is_partial && iteration.phase != Phase::Idle)
        {
            rounds.entry((iteration.round, iteration.phase)).or_default().extend(first..first + run.len());
        }
        first += run.len();
    }
    rounds
}

/// The nth run of an op type on the ranks that have equally many.
#[derive(Clone, Copy, Default)]
struct Site {
    total: f64,
    /// The hash of its class, while all have the same one.
    class: Option<u64>,
    /// The latest of the round's calls that it waits for on any rank.
    needs_call: Option<usize>,
}

/// The runs of one op type, summed over ranks.
#[derive(Default)]
struct Runs {
    total: f64,
    gaps: f64,
    /// By how many runs a rank has: how many ranks have so many, and their sites.
    by_count: BTreeMap<usize, (f64, Vec<Site>)>,
}

#[derive(Default)]
struct Round<'a> {
    ranks: f64,
    types: HashMap<(Kind, &'a str), Runs>,
    /// By how many a rank has: how many ranks have so many, and their kernels' time in each stretch between two calls.
    stretches: BTreeMap<usize, (f64, Vec<f64>)>,
}

/// By team and round.
pub struct Usual<'a>(HashMap<((i64, i64, Phase), i64), Round<'a>>);

fn by_type<'a>(track: &'a Track, tasks: &[usize]) -> Vec<((Kind, &'a str), Vec<usize>)> {
    let (mut types, mut type_of): (Vec<(_, Vec<usize>)>, HashMap<u32, usize>) = Default::default();
    for &index in tasks {
        let task = &track.tasks[index];
        let nth = *type_of.entry(task.class).or_insert_with(|| {
            let key = (track.kind(task), track.class(task).name.as_str());
            types.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
                types.push((key, Vec::new()));
                types.len() - 1
            })
        });
        types[nth].1.push(index);
    }
    types
}

fn stretches<'a>(track: &'a Track, tasks: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
    tasks.split(|&index| track.kind(&track.tasks[index]) != Kind::Kernel)
}

fn calls_among(track: &Track, tasks: &[usize]) -> Vec<usize> {
    tasks.iter().copied().filter(|&index| track.kind(&track.tasks[index]).is_call()).collect()
}

/// Its place among `calls`.
fn awaited_call(track: &Track, calls: &[usize], index: usize) -> Option<usize> {
    let awaited = track.tasks[index].after().filter(|&earlier| track.kind(&track.tasks[earlier]).is_call());
    awaited.filter_map(|earlier| calls.binary_search(&earlier).ok()).max()
}

/// Waiting for a request is no doing of the host's.
fn gap(track: &Track, index: usize, timings: &[Timing]) -> i64 {
    let (task, delay) = (&track.tasks[index], timings[index].delay);
    let no_work = track.iteration(task).map_or(0, |iteration| iteration.no_work);
    if delay >= no_work { delay - no_work } else { delay }
}

impl<'a> Usual<'a> {
    /// `counts` is asked about each rank and round.
    pub fn of(tracks: &'a [Track], timings: &[Option<Vec<Timing>>], counts: impl Fn(i64, i64) -> bool) -> Self {
        let mut usual = Usual(HashMap::default());
        for (track, timings) in tracks.iter().zip(timings).filter(|(track, _)| track.has_kernels()) {
            let timings = timings.as_deref().map_or_else(|| Timing::as_recorded(track).into(), Cow::Borrowed);
            let hashes: Vec<_> =
                track.classes.iter().map(|class| foldhash::fast::FixedState::default().hash_one(class)).collect();
            for ((round, phase), tasks) in
                rounds(track).into_iter().filter(|((round, _), _)| counts(track.rank, *round))
            {
                let round = usual.0.entry((track.team(phase), round)).or_default();
                round.ranks += 1.0;
                let calls = calls_among(track, &tasks);
                let times: Vec<_> = stretches(track, &tasks)
                    .map(|kernels| kernels.iter().map(|&index| timings[index].own as f64).sum::<f64>())
                    .collect();
                let (ranks, sums) = round.stretches.entry(times.len()).or_insert_with(|| (0.0, vec![0.0; times.len()]));
                *ranks += 1.0;
                sums.iter_mut().zip(times).for_each(|(sum, time)| *sum += time);
                for (key, own) in by_type(track, &tasks) {
                    let runs = round.types.entry(key).or_default();
                    let (ranks, sites) =
                        runs.by_count.entry(own.len()).or_insert_with(|| (0.0, vec![Site::default(); own.len()]));
                    *ranks += 1.0;
                    for (site, index) in sites.iter_mut().zip(own) {
                        let class = Some(hashes[track.tasks[index].class as usize])
                            .filter(|&class| *ranks == 1.0 || site.class == Some(class));
                        *site = Site {
                            total: site.total + timings[index].own as f64,
                            class,
                            needs_call: site.needs_call.max(awaited_call(track, &calls, index)),
                        };
                        runs.total += timings[index].own as f64;
                        runs.gaps += gap(track, index, &timings).max(0) as f64;
                    }
                }
            }
        }
        usual
    }

    /// Run by run where the others have as many runs of an op type; else by their totals.
    pub fn imitate(
        &self,
        track: &Track,
        (round, phase): (i64, Phase),
        tasks: &[usize],
        timings: &mut [Timing],
        change: &Change,
    ) {
        let Some(Round { ranks, types, stretches: usual }) = self.0.get(&(track.team(phase), round)) else { return };
        let (mut runs_other_kernels, calls) = (false, calls_among(track, tasks));
        for ((kind, name), own) in by_type(track, tasks) {
            let theirs = types.get(&(kind, name));
            let sum = |of: &dyn Fn(usize) -> i64| own.iter().map(|&index| of(index).max(0)).sum::<i64>().max(1) as f64;
            let in_step = theirs.and_then(|runs| runs.by_count.get(&own.len()).filter(|(alike, _)| alike == ranks));
            if let Change::HostLikePeers(_) = change {
                let share =
                    (theirs.map_or(0.0, |runs| runs.gaps / ranks) / sum(&|index| gap(track, index, timings))).min(1.0);
                for (nth, &index) in own.iter().enumerate() {
                    let follows_kernel = kind.is_kernel()
                        && track.tasks[index].after().any(|earlier| track.kind(&track.tasks[earlier]).is_kernel());
                    timings[index].needs_call = !follows_kernel
                        || in_step.is_none_or(|(_, sites)| sites[nth].needs_call >= awaited_call(track, &calls, index));
                    let gap = gap(track, index, timings);
                    let less = (gap - scaled(gap, share).max(gap.min(QUEUED_NS / 10))).max(0);
                    timings[index] = Timing { delay: timings[index].delay - less, keeps_lead: false, ..timings[index] };
                }
                continue;
            }
            let share = theirs.map_or(0.0, |runs| runs.total / ranks) / sum(&|index| timings[index].own);
            let runs_each = theirs
                .iter()
                .flat_map(|runs| &runs.by_count)
                .map(|(count, (alike, _))| *count as f64 * alike)
                .sum::<f64>()
                / ranks;
            for (nth, &index) in own.iter().enumerate() {
                let (Timing { own: time, delay, .. }, site) = (timings[index], in_step.map(|(_, sites)| sites[nth]));
                let usual = site.map_or(time as f64 * share, |site| site.total / ranks);
                if let Change::Even(slack) = change {
                    // Evening out the noise of equal work would promise a gain that no split gives.
                    let is_same_work = track.tasks[index].is_paced && site.is_some_and(|site| site.class.is_some());
                    if kind == Kind::Kernel && !is_same_work && (time as f64 - usual).abs() > UNEVEN_SHARE * usual {
                        timings[index].own = (time as f64).clamp(usual * (1.0 - slack), usual * (1.0 + slack)) as i64;
                    }
                    continue;
                }
                timings[index].own = if kind == Kind::Kernel { usual as i64 } else { time };
                // Tasks that its peers do not run take their launches with them.
                if site.is_none() {
                    runs_other_kernels |= kind == Kind::Kernel;
                    let share = (runs_each / own.len() as f64).min(1.0);
                    let own = if kind == Kind::Kernel { timings[index].own } else { scaled(time, share) };
                    timings[index] =
                        Timing { delay: scaled(delay, share), own, keeps_lead: share >= 1.0, ..timings[index] };
                }
            }
        }
        // Totals put the extra runs' time back in the wrong places, where peers would wait for it.
        if let Some((alike, sums)) = usual.get(&stretches(track, tasks).count()).filter(|_| runs_other_kernels) {
            for (kernels, sum) in stretches(track, tasks).zip(sums) {
                let share = sum / alike / kernels.iter().map(|&index| timings[index].own).sum::<i64>().max(1) as f64;
                kernels.iter().for_each(|&index| timings[index].own = scaled(timings[index].own, share));
            }
        }
    }
}
