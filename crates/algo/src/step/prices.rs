//! What each fix saves, by replaying the job with and without it.
//!
//! Each rank is opened to make its route under each mix of its fixes. The routes wait on a shelf, and one replay runs at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Mutex;

use ascq_base::shelf::{Shelf, Shelved};
use ascq_base::sync::lock;
use foldhash::HashMap;
use rayon::prelude::*;

use super::fixes::{change_transfers, make, removed};
use super::outline::{Outline, SharedClasses};
use super::usual::{Rounds, Usual, rounds};
use super::{Change, Fix, Replay, Route, Timing, Track};

#[derive(Debug, Clone)]
pub struct Price {
    pub fix: String,
    pub saved: i64,
    /// With no other fix made.
    pub saved_alone: i64,
    /// All the time that it takes out of tasks and gaps.
    pub removed: i64,
}

/// The names of fixes that are made together.
type Set<'a> = BTreeSet<&'a str>;

/// Each fix's price, and the error of the replay with nothing changed. `tracks` hold linked tracks, in any order.
pub fn price(tracks: &[Shelved], fixes: &[Fix]) -> io::Result<(Vec<Price>, f64)> {
    let levels: BTreeMap<_, _> = fixes.iter().map(|fix| (fix.name.as_str(), fix.level)).collect();
    let made = |name: &str, with_it: bool| -> Set {
        let is_made = |(other, level): &(&&str, &Option<i64>)| {
            if **other == name { with_it } else { level.is_some() && **level <= levels[name] }
        };
        levels.iter().filter(is_made).map(|(name, _)| *name).collect()
    };
    let sets = levels.keys().flat_map(|&name| [made(name, true), made(name, false), [name].into()]);
    let sets: Vec<_> = sets.chain([Set::new()]).collect::<BTreeSet<_>>().into_iter().collect();
    let plan = Plan::new(tracks, fixes, &sets)?;

    let (shelf, classes) = (Shelf::default(), SharedClasses::default());
    let reduce = |track| plan.reduce(&Opened::of(track)?, &sets, &shelf, &classes);
    let mut reduced = tracks.par_iter().map(reduce).collect::<io::Result<Vec<_>>>()?;
    reduced.sort_by_key(|(outline, _)| outline.rank);
    let (outlines, ranks): (Vec<_>, Vec<_>) = reduced.into_iter().unzip();

    let (replay, mut outcomes) = (Replay::new(&outlines), BTreeMap::new());
    for (nth, set) in sets.iter().enumerate() {
        let route = |rank: &Reduced| postcard::from_bytes(&rank.routes[nth].0.read()?).map_err(io::Error::other);
        let mut routes = ranks.par_iter().map(route).collect::<io::Result<Vec<Route>>>()?;
        let placed = outlines.iter().enumerate().flat_map(|(number, track)| {
            plan.of_rank(track.rank).iter().filter(|fix| set.contains(&*fix.name)).map(move |fix| (number, *fix))
        });
        change_transfers(&outlines, &replay.meetings, placed, &mut routes);
        let parts = outlines.iter().zip(&routes).flat_map(|(track, route)| track.tasks.iter().zip(&route.owns));
        let removed = ranks.iter().map(|rank| rank.routes[nth].1).chain(parts.map(|(old, new)| (old.own - new).max(0)));
        outcomes.insert(set, (replay.ends(&routes), removed.sum::<i64>()));
    }

    let unchanged = &outcomes[&Set::new()].0;
    let price = |&name: &&str| {
        let ((with, _), (without, _), (alone, removed)) =
            (&outcomes[&made(name, true)], &outcomes[&made(name, false)], &outcomes[&Set::from([name])]);
        let saved_alone = replay.gain(unchanged, alone);
        debug_assert!(saved_alone <= *removed, "{name} saves {saved_alone} ns, and removes only {removed}");
        Price { fix: name.to_owned(), saved: replay.gain(without, with).min(*removed), saved_alone, removed: *removed }
    };
    // As a share of what was measured. The worst track counts.
    let error = |((track, rank), end): ((&Outline, &Reduced), &i64)| {
        (end - track.shift - rank.end).abs() as f64 / rank.end.max(1) as f64
    };
    Ok((levels.keys().map(price).collect(), outlines.iter().zip(&ranks).zip(unchanged).map(error).fold(0.0, f64::max)))
}

struct Reduced {
    /// As it was measured.
    end: i64,
    /// For each set of fixes, with the time that they remove outside the parts.
    routes: Vec<(Shelved, i64)>,
}

struct Opened {
    track: Track,
    rounds: Rounds,
    recorded: Vec<Timing>,
}

impl Opened {
    fn of(shelved: &Shelved) -> io::Result<Self> {
        let track = Track::from_bytes(&shelved.read()?)?;
        Ok(Opened { rounds: rounds(&track), recorded: Timing::as_recorded(&track), track })
    }

    fn usual(&self, timings: &[Timing], counts: impl Fn(i64) -> bool) -> Usual {
        Usual::of(&self.track, &self.rounds, timings, counts)
    }
}

/// The fixes, and what those that imitate other ranks imitate.
#[derive(Default)]
struct Plan<'a> {
    /// In the order in which they are made.
    by_rank: HashMap<i64, Vec<&'a Fix>>,
    /// The names of those that change a rank before its work is evened out.
    local: Set<'a>,
    /// The ranks at their true pace, in the rounds in which they need no fix.
    healthy: Usual,
    /// All ranks, by the local fixes that are made.
    everyone: BTreeMap<Set<'a>, Usual>,
}

impl<'a> Plan<'a> {
    fn new(tracks: &[Shelved], fixes: &'a [Fix], sets: &[Set<'a>]) -> io::Result<Self> {
        let named =
            |is_it: fn(&Change) -> bool| fixes.iter().filter(move |fix| is_it(&fix.change)).map(|fix| &*fix.name);
        let mut plan = Plan { local: named(Change::is_local).collect(), ..Plan::default() };
        let mut in_order: Vec<_> = fixes.iter().collect();
        // Work is evened out once each card has its true pace and load.
        in_order.sort_by_key(|fix| (evens(&fix.change), !matches!(fix.change, Change::Scale(_))));
        in_order.into_iter().for_each(|fix| plan.by_rank.entry(fix.rank).or_default().push(fix));
        let evening: Set = named(evens).collect();
        if evening.is_empty() && named(Change::imitates_peers).next().is_none() {
            return Ok(plan);
        }

        // Most ranks have no local fix, and count the same in every sum.
        let (untouched, healthy, touched) =
            (Mutex::new(Usual::default()), Mutex::new(Usual::default()), Mutex::new(Vec::new()));
        tracks.par_iter().try_for_each(|shelved| {
            let rank = Opened::of(shelved)?;
            let own = plan.of_rank(rank.track.rank);
            let (sum, usual) = if own.iter().any(|fix| fix.change.is_local()) {
                lock(&touched).push(shelved);
                let paced =
                    plan.timings(&rank, own.iter().copied().filter(|fix| matches!(fix.change, Change::Scale(_))), None);
                let mends = |fix: &Fix, round| fix.change.imitates_peers() && fix.round.is_none_or(|own| own == round);
                (&healthy, rank.usual(&paced, |round| !own.iter().any(|fix| mends(fix, round))))
            } else {
                (&untouched, rank.usual(&rank.recorded, |_| true))
            };
            lock(sum).add(usual);
            io::Result::Ok(())
        })?;
        let untouched = std::mem::take(&mut *lock(&untouched));
        plan.healthy = untouched.clone();
        plan.healthy.add(std::mem::take(&mut *lock(&healthy)));

        let mixes: BTreeSet<_> =
            sets.iter().filter(|set| !set.is_disjoint(&evening)).map(|set| set & &plan.local).collect();
        let everyone: Vec<_> = mixes.iter().map(|_| Mutex::new(untouched.clone())).collect();
        let touched = if mixes.is_empty() { Vec::new() } else { std::mem::take(&mut *lock(&touched)) };
        touched.into_par_iter().try_for_each(|shelved| {
            let rank = Opened::of(shelved)?;
            for (mix, sum) in mixes.iter().zip(&everyone) {
                let own = plan.of_rank(rank.track.rank).iter().copied();
                let own = own.filter(|fix| fix.change.is_local() && mix.contains(&*fix.name));
                let usual = rank.usual(&plan.timings(&rank, own, None), |_| true);
                lock(sum).add(usual);
            }
            io::Result::Ok(())
        })?;
        plan.everyone = mixes.into_iter().zip(everyone.iter().map(|sum| std::mem::take(&mut *lock(sum)))).collect();
        Ok(plan)
    }

    fn of_rank(&self, rank: i64) -> &[&'a Fix] {
        self.by_rank.get(&rank).map_or(&[], Vec::as_slice)
    }

    fn timings(&self, rank: &Opened, fixes: impl Iterator<Item = &'a Fix>, everyone: Option<&Usual>) -> Vec<Timing> {
        let mut timings = rank.recorded.clone();
        for fix in fixes {
            let usual = everyone.filter(|_| evens(&fix.change)).unwrap_or(&self.healthy);
            make(fix, &rank.track, &rank.rounds, usual, &mut timings);
        }
        timings
    }

    fn reduce(
        &self,
        rank: &Opened,
        sets: &[Set<'a>],
        shelf: &Shelf,
        classes: &SharedClasses,
    ) -> io::Result<(Outline, Reduced)> {
        let (track, mut known, mut routes) = (&rank.track, BTreeMap::new(), Vec::new());
        for set in sets {
            let own = self.of_rank(track.rank).iter().copied().filter(|fix| set.contains(&*fix.name));
            let own = own.filter(|fix| fix.change.is_local() || evens(&fix.change));
            let mix = own.clone().any(|fix| evens(&fix.change)).then(|| set & &self.local);
            let key = (own.clone().map(|fix| &*fix.name).collect::<Set>(), mix);
            if !known.contains_key(&key) {
                let timings = self.timings(rank, own, key.1.as_ref().map(|mix| &self.everyone[mix]));
                let route = postcard::to_allocvec(&Route::of(track, &timings)).map_err(io::Error::other)?;
                known.insert(key.clone(), (shelf.put(&route), removed(track, &rank.recorded, &timings)));
            }
            routes.push(known[&key].clone());
        }
        let end = track.tasks.iter().map(|task| task.end).max().unwrap_or(0);
        Ok((Outline { iterations: Vec::new(), ..track.outline(classes) }, Reduced { end, routes }))
    }
}

fn evens(change: &Change) -> bool {
    matches!(change, Change::Even(_))
}
