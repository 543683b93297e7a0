//! Tasks on several ranks that end together whenever they began.

use super::outline::Outline;
use super::{Kind, Member, NONE, Track, median};

/// Real members end within some 70 µs of each other, and two hosts' clocks drift by more than that in a long capture.
const APART_NS: i64 = 1_000_000;

/// A track, and a task in it.
pub type Place = (u32, u32);

/// The members of every meeting.
pub struct Meetings {
    starts: Vec<u32>,
    members: Vec<Place>,
}

impl Meetings {
    pub fn of<T: Member>(tracks: &[Track<T>]) -> Self {
        let all = || {
            let tasks = (0..)
                .zip(tracks)
                .flat_map(|(number, track)| (0..).zip(&track.tasks).map(move |(index, task)| ((number, index), task)));
            tasks.flat_map(|(place, task)| task.meetings().map(move |meeting| (meeting, place)))
        };
        let mut starts = vec![0u32; all().map(|(meeting, _)| meeting + 2).max().unwrap_or(1)];
        all().for_each(|(meeting, _)| starts[meeting + 1] += 1);
        (1..starts.len()).for_each(|meeting| starts[meeting] += starts[meeting - 1]);
        let (mut members, mut filled) = (vec![(0, 0); starts[starts.len() - 1] as usize], starts.clone());
        all().for_each(|(meeting, place)| {
            members[filled[meeting] as usize] = place;
            filled[meeting] += 1;
        });
        Meetings { starts, members }
    }

    /// One more than the highest id.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn members(&self, meeting: usize) -> &[Place] {
        &self.members[self.starts[meeting] as usize..self.starts[meeting + 1] as usize]
    }

    pub fn all(&self) -> impl Iterator<Item = &[Place]> {
        (0..self.len()).map(|meeting| self.members(meeting)).filter(|members| !members.is_empty())
    }
}

/// Numbers the matches of several calls from 0. A call whose partners were not captured is in no meeting.
pub fn drop_lone(tracks: &mut [Outline]) {
    let mut members: foldhash::HashMap<u32, (u32, u32)> = Default::default();
    let matches = tracks.iter().flat_map(|track| &track.tasks).map(|task| task.meetings[0]).filter(|&id| id != NONE);
    matches.for_each(|id| members.entry(id).or_insert((0, NONE)).0 += 1);
    let mut next = 0..;
    for matched in tracks.iter_mut().flat_map(|track| &mut track.tasks).map(|task| &mut task.meetings[0]) {
        if let Some((count, id)) = members.get_mut(matched) {
            if *count > 1 && *id == NONE {
                *id = next.next().unwrap_or(NONE);
            }
            *matched = *id;
        }
    }
}

/// Splits each member into its wait and its own part. The shortest member came last, which needs no shared clock.
pub fn settle(tracks: &mut [Outline]) {
    let meetings = Meetings::of(tracks);
    for members in meetings.all() {
        let task = |&(track, task): &Place| (&tracks[track as usize], tracks[track as usize].tasks[task as usize]);
        let timed: Vec<_> = members
            .iter()
            .map(task)
            .map(|(track, task)| (track.kind(&task), task.start + track.shift, task.end + track.shift))
            .collect();
        let last_start = timed.iter().map(|&(_, start, _)| start).max().unwrap_or(0);
        let usual_end = median(timed.iter().map(|&(.., end)| end).collect()).unwrap_or(0);
        // A buffered send, or the root of a broadcast, may be done before the others come.
        let stays =
            |&(kind, _, end): &(Kind, i64, i64)| kind == Kind::Exchange || end + APART_NS >= last_start.min(usual_end);
        let shortest =
            timed.iter().filter(|member| stays(member)).map(|(_, start, end)| end - start).min().unwrap_or(0);
        for (&(track, index), member) in members.iter().zip(&timed) {
            let task = &mut tracks[track as usize].tasks[index as usize];
            match member {
                // With two partners it waits for the later one, and the other need not end when it does.
                (Kind::Exchange, _, end) => task.own = task.own.min(end - last_start).max(0),
                _ if stays(member) => task.own = shortest,
                _ => task.meetings[0] = NONE,
            }
        }
    }
}
