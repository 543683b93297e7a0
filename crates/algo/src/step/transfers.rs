//! The share of its transfer that each call loses under a fix.

use foldhash::HashMap;

use super::fixes::{UNEVEN_SHARE, level_that_takes};
use super::meetings::{Meetings, Place};
use super::{Kind, Track, median};

/// Takes `ns` out of some calls of one track, and as much out of their partners, since one slow link holds up all members.
pub fn shorten(
    tracks: &[Track],
    meetings: &Meetings,
    (number, calls): (usize, &[usize]),
    ns: f64,
    less_in: &mut HashMap<Place, f64>,
) {
    let track = &tracks[number];
    let own = |&(track, task): &Place| tracks[track as usize].tasks[task as usize].own;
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
        let partners = track.tasks[index].meetings().flat_map(|meeting| meetings.members(meeting)).copied();
        for member in partners.chain([(number as u32, index as u32)]) {
            let share = less.min(own(&member) as f64 - (time as f64 - less)) / own(&member).max(1) as f64;
            less_in.entry(member).and_modify(|known| *known = known.max(share)).or_insert(share.max(0.0));
        }
    }
}

fn usual_batch(tracks: &[Track]) -> Option<i64> {
    const SAMPLES: usize = 64;
    let of_track = |track: &Track| {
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
pub fn even_out(tracks: &[Track], meetings: &Meetings, slack: f64, less_in: &mut HashMap<Place, f64>) {
    for members in meetings.all().filter(|members| members.len() > 2) {
        let bytes = members.iter().map(|&(track, task)| f64::from(tracks[track as usize].tasks[task as usize].bytes));
        let (mean, most) = (bytes.clone().sum::<f64>() / members.len() as f64, bytes.fold(0.0, f64::max));
        if most > mean * (1.0 + UNEVEN_SHARE.max(slack)) {
            members.iter().for_each(|member| _ = less_in.entry(*member).or_insert(1.0 - mean * (1.0 + slack) / most));
        }
    }
}
