//! The chain of tasks, launches and waits that sets each iteration's length, along the edges of the replay.

use std::collections::BTreeMap;

use super::edges::QUEUED_NS;
use super::meetings::Meetings;
use super::track::{Iteration, Kind, Member, NONE, Task, Track};

/// One link of the chain.
#[derive(Debug, Clone)]
pub struct Stretch<'a> {
    pub iteration: &'a Iteration,
    pub track: &'a Track,
    /// `kernel`, `transfer`, `host`, `queue` or `wait`.
    pub kind: &'static str,
    /// The task itself, or the one that the card was waiting to start.
    pub task: &'a Task,
    /// On the common clock.
    pub start: i64,
    pub end: i64,
}

/// In order of iteration and time. Each iteration is that of the rank on which it is longest, and its stretches add up to it.
pub fn critical_path(tracks: &[Track]) -> Vec<Stretch<'_>> {
    let meetings = Meetings::of(tracks);
    let mut longest: BTreeMap<_, (usize, &Iteration, usize)> = BTreeMap::new();
    for (number, track) in tracks.iter().enumerate() {
        let mut last = vec![None::<usize>; track.iterations.len()];
        for (index, task) in track.tasks.iter().enumerate() {
            let known = last.get_mut(task.iteration as usize);
            if let Some(known) = known.filter(|known| known.is_none_or(|other| track.tasks[other].end <= task.end)) {
                *known = Some(index);
            }
        }
        for (iteration, last) in
            track.iterations.iter().zip(last).filter_map(|(iteration, last)| Some((iteration, last?)))
        {
            let known = longest.entry((iteration.step, iteration.number)).or_insert((number, iteration, last));
            let size = |iteration: &Iteration| (!iteration.is_partial, iteration.end - iteration.start);
            if size(iteration) > size(known.1) {
                *known = (number, iteration, last);
            }
        }
    }
    let has_whole = longest.values().any(|(_, iteration, _)| !iteration.is_partial);
    let chosen = longest.into_values().filter(|(_, iteration, _)| !(has_whole && iteration.is_partial));
    chosen.flat_map(|(number, iteration, last)| walk_back(tracks, &meetings, iteration, (number, last))).collect()
}

fn walk_back<'a>(
    tracks: &'a [Track],
    meetings: &Meetings,
    iteration: &'a Iteration,
    last: (usize, usize),
) -> Vec<Stretch<'a>> {
    let (first, mut now) = (iteration.start + tracks[last.0].shift, iteration.end + tracks[last.0].shift);
    let (mut path, mut place, mut is_at_start) = (Vec::new(), last, false);
    let start_of = |(number, index): (usize, usize)| tracks[number].tasks[index].start + tracks[number].shift;
    // Calls that were matched wrongly could lead in a circle.
    let mut seen = foldhash::HashSet::default();
    while now > first {
        let mut back_to = |instant: i64, kind, (number, index): (usize, usize)| {
            let (start, track) = (instant.clamp(first, now), &tracks[number]);
            path.extend((start < now).then(|| Stretch {
                iteration,
                track,
                kind,
                task: &track.tasks[index],
                start,
                end: now,
            }));
            now = start;
        };
        if !is_at_start {
            let (track, task) = (&tracks[place.0], &tracks[place.0].tasks[place.1]);
            let members = task.meetings().flat_map(|meeting| meetings.members(meeting));
            let members = members.map(|&(number, index)| (number as usize, index as usize));
            let came_in_time =
                members.filter(|&member| start_of(member) < task.end + track.shift && !seen.contains(&member));
            place = came_in_time.chain([place]).max_by_key(|&member| start_of(member)).unwrap_or(place);
            let kind = match track.kind(task) {
                Kind::Kernel | Kind::Fused => "kernel",
                Kind::Barrier => "host",
                _ => "transfer",
            };
            back_to(start_of(place) + task.outside, kind, place);
            back_to(start_of(place), "wait", place);
        }
        let (track, task) = (&tracks[place.0], &tracks[place.0].tasks[place.1]);
        let earlier = task.after().max_by_key(|&earlier| track.tasks[earlier].end).filter(|_| seen.insert(place));
        let Some(earlier) = earlier else {
            back_to(first, "host", place);
            break;
        };
        let is_late = track.delay(task) > QUEUED_NS;
        // While the host is behind, the kernels in between hold nothing up.
        is_at_start = is_late && task.behind != NONE;
        let next = (place.0, if is_at_start { task.behind as usize } else { earlier });
        let ready = if is_at_start { start_of(next) } else { track.tasks[earlier].end + track.shift };
        back_to(ready, if is_late { "host" } else { "queue" }, place);
        place = next;
    }
    path.reverse();
    path
}
