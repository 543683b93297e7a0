//! What a rank's peers do, op type by op type, as the model for a fix.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::edges::QUEUED_NS;
use super::fixes::{UNEVEN_SHARE, scaled};
use super::{Change, Class, Kind, Phase, Task, Timing, Track};

/// A track's tasks by round and phase.
pub type Rounds = BTreeMap<(i64, Phase), Vec<usize>>;

pub fn rounds(track: &Track) -> Rounds {
    let mut rounds = Rounds::new();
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
#[derive(Clone, Copy)]
struct Site {
    total: f64,
    /// The hash of its class, while all have the same one.
    class: Option<u64>,
    /// The latest of the round's calls that it waits for on any rank.
    needs_call: Option<u32>,
}

/// The runs of one op type, summed over ranks.
#[derive(Clone, Default)]
struct Runs {
    total: f64,
    gaps: f64,
    by_count: ByCount<Site>,
}

#[derive(Clone, Default)]
struct Round {
    ranks: f64,
    types: HashMap<u64, Runs>,
    /// The kernels' time in each stretch between two calls.
    stretches: ByCount<f64>,
}

/// By team and round.
#[derive(Clone, Default)]
pub struct Usual(HashMap<((i64, i64, Phase), i64), Round>);

/// By how many a rank has: how many ranks have so many, and the sum of each over those.
type ByCount<T> = BTreeMap<usize, (f64, Vec<T>)>;

fn add_alike<T>(sums: &mut ByCount<T>, others: ByCount<T>, add: impl Fn(&mut T, T)) {
    for (count, (ranks, values)) in others {
        if let Some((known, sums)) = sums.get_mut(&count) {
            *known += ranks;
            sums.iter_mut().zip(values).for_each(|(sum, value)| add(sum, value));
        } else {
            sums.insert(count, (ranks, values));
        }
    }
}

/// By kind, and the hash of that with the name. Calls of one kind go together whatever their groups, which differ between ranks.
fn by_type(track: &Track, tasks: &[usize]) -> Vec<((Kind, u64), Vec<usize>)> {
    let (mut types, mut type_of) = (Vec::<(_, Vec<usize>)>::new(), vec![None; track.classes.len()]);
    for &index in tasks {
        let task = &track.tasks[index];
        let nth = *type_of[task.class as usize].get_or_insert_with(|| {
            let Class { kind, name, .. } = track.class(task);
            let key = (*kind, FixedState::default().hash_one((kind, name)));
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

/// For each task from a round's first on, its place among the round's calls.
struct Calls {
    first: usize,
    places: Vec<Option<u32>>,
}

impl Calls {
    fn among(track: &Track, tasks: &[usize]) -> Self {
        let first = tasks.first().copied().unwrap_or(0);
        let mut places = vec![None; tasks.last().map_or(0, |last| last + 1 - first)];
        let calls = tasks.iter().filter(|&&index| track.kind(&track.tasks[index]).is_call());
        calls.zip(0..).for_each(|(index, place)| places[index - first] = Some(place));
        Calls { first, places }
    }

    fn awaited_by(&self, task: &Task) -> Option<u32> {
        task.after().filter_map(|earlier| *self.places.get(earlier.checked_sub(self.first)?)?).max()
    }
}

/// Waiting for a request is no doing of the host's.
fn gap(track: &Track, index: usize, timings: &[Timing]) -> i64 {
    let (task, delay) = (&track.tasks[index], timings[index].delay);
    let no_work = track.iteration(task).map_or(0, |iteration| iteration.no_work);
    if delay >= no_work { delay - no_work } else { delay }
}

impl Usual {
    /// Of one rank. `counts` is asked about each round.
    pub fn of(track: &Track, rounds: &Rounds, timings: &[Timing], counts: impl Fn(i64) -> bool) -> Self {
        let hashes: Vec<_> = track.classes.iter().map(|class| FixedState::default().hash_one(class)).collect();
        let of_round = |(&(round, phase), tasks): (&(i64, Phase), &Vec<usize>)| {
            let calls = Calls::among(track, tasks);
            let time = |kernels: &[usize]| kernels.iter().map(|&index| timings[index].own as f64).sum::<f64>();
            let times: Vec<_> = stretches(track, tasks).map(time).collect();
            let runs = |own: Vec<usize>| {
                let site = |&index: &usize| Site {
                    total: timings[index].own as f64,
                    class: Some(hashes[track.tasks[index].class as usize]),
                    needs_call: calls.awaited_by(&track.tasks[index]),
                };
                let sites: Vec<_> = own.iter().map(site).collect();
                Runs {
                    total: sites.iter().map(|site| site.total).sum(),
                    gaps: own.iter().map(|&index| gap(track, index, timings).max(0) as f64).sum(),
                    by_count: [(own.len(), (1.0, sites))].into(),
                }
            };
            let types = by_type(track, tasks).into_iter().map(|((_, key), own)| (key, runs(own))).collect();
            ((track.team(phase), round), Round { ranks: 1.0, types, stretches: [(times.len(), (1.0, times))].into() })
        };
        Usual(rounds.iter().filter(|((round, _), _)| track.has_kernels() && counts(*round)).map(of_round).collect())
    }

    /// The sums are of whole nanoseconds, so the order in which ranks are added does not show.
    pub fn add(&mut self, other: Usual) {
        for (key, other) in other.0 {
            let round = self.0.entry(key).or_default();
            round.ranks += other.ranks;
            add_alike(&mut round.stretches, other.stretches, |sum, time| *sum += time);
            for (key, other) in other.types {
                let runs = round.types.entry(key).or_default();
                (runs.total, runs.gaps) = (runs.total + other.total, runs.gaps + other.gaps);
                add_alike(&mut runs.by_count, other.by_count, |site, other| {
                    site.total += other.total;
                    site.class = site.class.filter(|_| site.class == other.class);
                    site.needs_call = site.needs_call.max(other.needs_call);
                });
            }
        }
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
        let (mut runs_other_kernels, calls) = (false, LazyCell::new(|| Calls::among(track, tasks)));
        for ((kind, key), own) in by_type(track, tasks) {
            let theirs = types.get(&key);
            let sum = |of: &dyn Fn(usize) -> i64| own.iter().map(|&index| of(index).max(0)).sum::<i64>().max(1) as f64;
            let in_step = theirs.and_then(|runs| runs.by_count.get(&own.len()).filter(|(alike, _)| alike == ranks));
            if let Change::HostLikePeers(_) = change {
                let share =
                    (theirs.map_or(0.0, |runs| runs.gaps / ranks) / sum(&|index| gap(track, index, timings))).min(1.0);
                for (nth, &index) in own.iter().enumerate() {
                    let follows_kernel = kind.is_kernel()
                        && track.tasks[index].after().any(|earlier| track.kind(&track.tasks[earlier]).is_kernel());
                    timings[index].needs_call = !follows_kernel
                        || in_step
                            .is_none_or(|(_, sites)| sites[nth].needs_call >= calls.awaited_by(&track.tasks[index]));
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
