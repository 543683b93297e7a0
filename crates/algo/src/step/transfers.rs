//! The share of its transfer that each call loses under a fix.

use foldhash::HashMap;

use super::fixes::{UNEVEN_SHARE, level_that_takes};
use super::meetings::{Meetings, Place};
use super::outline::Outline;
use super::{Kind, Member, median};

/// Whom a cut reaches. One slow link holds up all members of a meeting.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    Meeting(usize),
    Alone(Place),
}

/// The most that is taken out of a call of each length. Members are mostly equally long, so a large group has few entries.
pub type Cuts = HashMap<(Reach, i64), f64>;

/// The share that each call loses.
pub fn shares(tracks: &[Outline], meetings: &Meetings, cuts: &Cuts) -> HashMap<Place, f64> {
    let mut less_in: HashMap<Place, f64> = HashMap::default();
    for ((reach, time), less) in cuts {
        let members = match reach {
            Reach::Meeting(meeting) => meetings.members(*meeting),
            Reach::Alone(place) => std::slice::from_ref(place),
        };
        for &(track, task) in members {
            let (own, known) =
                (tracks[track as usize].tasks[task as usize].own, less_in.entry((track, task)).or_default());
            *known = known.max(less.min(own as f64 - (*time as f64 - less)) / own.max(1) as f64);
        }
    }
    less_in
}

/// Takes `ns` out of some calls of one track.
pub fn shorten(tracks: &[Outline], (number, calls): (usize, &[usize]), ns: f64, cuts: &mut Cuts) {
    let track = &tracks[number];
    let times: Vec<_> = calls.iter().map(|&index| track.tasks[index].own).collect();
    let share = (ns / times.iter().sum::<i64>().max(1) as f64).min(1.0);
    // Batches are alike in size, and only those with one neighbour may be slow. None gets faster than the fastest rank's usual batch.
    let are_batches = calls.iter().any(|&index| track.kind(&track.tasks[index]) == Kind::Exchange);
    let level = are_batches.then(|| {
        // Only one end records a transfer, and `ns` is of those that this one recorded.
        let recorded = calls
            .iter()
            .map(|&index| &track.tasks[index])
            .filter(|task| task.bytes > 0.0)
            .map(|task| task.own)
            .collect::<Vec<_>>();
        let level = level_that_takes(ns, if recorded.is_empty() { times.clone() } else { recorded });
        let longest = times.iter().copied().max().unwrap_or(0);
        usual_batch(tracks).filter(|&usual| 3 * usual < 2 * longest).map_or(level, |usual| usual.max(level))
    });
    for (&index, time) in calls.iter().zip(times) {
        let less = level.map_or(time as f64 * share, |level| (time - level).max(0) as f64);
        let alone = (!track.tasks[index].meets()).then_some(Reach::Alone((number as u32, index as u32)));
        for reach in track.tasks[index].meetings().map(Reach::Meeting).chain(alone) {
            let known = cuts.entry((reach, time)).or_default();
            *known = known.max(less);
        }
    }
}

fn usual_batch(tracks: &[Outline]) -> Option<i64> {
    const SAMPLES: usize = 64;
    let of_track = |track: &Outline| {
        median(
            track
                .tasks
                .iter()
                .filter(|task| track.kind(task) == Kind::Exchange)
                .take(SAMPLES)
                .map(|task| task.own)
                .collect(),
        )
    };
    tracks.iter().step_by(tracks.len().div_ceil(SAMPLES)).filter_map(of_track).min()
}

/// An all-to-all lasts as long as its busiest member needs.
pub fn even_out(tracks: &[Outline], meetings: &Meetings, slack: f64, less_in: &mut HashMap<Place, f64>) {
    for members in meetings.all().filter(|members| members.len() > 2) {
        let bytes = members.iter().map(|&(track, task)| f64::from(tracks[track as usize].tasks[task as usize].bytes));
        let (mean, most) = (bytes.clone().sum::<f64>() / members.len() as f64, bytes.fold(0.0, f64::max));
        if most > mean * (1.0 + UNEVEN_SHARE.max(slack)) {
            members.iter().for_each(|member| _ = less_in.entry(*member).or_insert(1.0 - mean * (1.0 + slack) / most));
        }
    }
}
