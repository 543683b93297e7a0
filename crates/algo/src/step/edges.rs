//! What each task had to wait for: its stream, another stream, or the host.
//!
//! A wait across streams shows only where it held a task up. So it is learnt for a pair of op types wherever it shows,
//! on any rank, and then assumed wherever it is hidden. A fix would otherwise run through it.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Class, Kind, NONE, Track, median};

/// A task that starts within this time of another's end was launched before, and was waiting for it.
pub const QUEUED_NS: i64 = 20_000;
/// A task that ends this long into a gap, against the host's usual gap, is what the gap was for.
const COVERING_FACTOR: i64 = 3;
/// With more tasks than this since the card last ran dry, the host has been ahead and has synchronised since.
const LAUNCHES_IN_A_ROW: usize = 8;
/// A host that takes this many times as long as usual for a launch is waiting for something.
const WAITING_FACTOR: i64 = 4;
/// How often a wait must show before it is assumed.
const LEAST_SIGHTINGS: usize = 2;

/// Places in a task's `after`, whose first is the task before it on its stream.
const ACROSS: usize = 1;
const HIDDEN: usize = 2;

/// A kind of call in any group, or a kernel's op type with the shapes of its first input.
type Key<'a> = (Kind, &'a str, &'a str);

fn key(class: &Class) -> Key<'_> {
    (class.kind, &class.name, if class.kind.is_kernel() { &class.detail } else { "" })
}

pub fn infer(tracks: &mut [Track]) {
    let shown: Vec<_> = tracks.par_iter_mut().map(link_what_shows).collect();
    let mut sightings: HashMap<(i64, Key, Key), usize> = HashMap::default();
    for (track, shown) in tracks.iter().zip(&shown) {
        for (&(earlier, later), count) in shown {
            *sightings
                .entry((track.stage, key(&track.classes[earlier as usize]), key(&track.classes[later as usize])))
                .or_default() += count;
        }
    }
    sightings.retain(|_, count| *count >= LEAST_SIGHTINGS);
    let hidden: Vec<_> = tracks.par_iter().map(|track| hidden_waits(track, &sightings)).collect();
    tracks.par_iter_mut().zip(hidden).for_each(|(track, hidden)| {
        hidden.into_iter().for_each(|(earlier, later)| track.tasks[later].after[HIDDEN] = earlier as u32);
        follow_the_host(track);
    });
}

/// Counts, by pair of classes, the waits between a call and a kernel that leave no doubt.
fn link_what_shows(track: &mut Track) -> HashMap<(u32, u32), usize> {
    let usual_gap =
        median(track.idle_times().map(|(idle, _)| idle.end - idle.start).filter(|&gap| gap > QUEUED_NS).collect())
            .unwrap_or(0);
    let mut by_end: Vec<_> = (0..track.tasks.len()).collect();
    by_end.sort_by_key(|&index| track.tasks[index].end);
    let mut groups: HashMap<&str, u32> = HashMap::default();
    let group_of: Vec<_> = (0..)
        .zip(&track.classes)
        .map(|(number, class)| class.kind.is_call().then(|| *groups.entry(&class.detail).or_insert(number)))
        .collect();
    // A group's calls are on a stream of their own, whatever the file says.
    let stream = |task: &super::Task| group_of[task.class as usize].map_or((false, task.stream), |group| (true, group));
    let has_kernels = track.has_kernels();
    let (mut ended, mut last_on) = (by_end.into_iter().peekable(), HashMap::default());
    let (mut last, mut last_kernel, mut shown) = (NONE, NONE, HashMap::default());
    for index in 0..track.tasks.len() {
        let task = track.tasks[index];
        while let Some(done) =
            ended.next_if(|&done| done < index && track.tasks[done].end <= task.start + QUEUED_NS / 10)
        {
            last_on.insert(stream(&track.tasks[done]), done as u32);
            last = done as u32;
            last_kernel = if track.kind(&track.tasks[done]).is_call() { last_kernel } else { last };
        }
        let own = last_on.get(&stream(&task)).copied().unwrap_or(NONE);
        let end = |other: u32| track.tasks.get(other as usize).map_or(0, |other| other.end);
        let (covered, delay, kind) = (end(last) - end(own), task.start - end(last), track.kind(&task));
        let mut after = [own, NONE, NONE];
        if last != own && last != NONE {
            let (is_queued, is_covered) = (delay <= QUEUED_NS, covered >= COVERING_FACTOR * usual_gap.max(QUEUED_NS));
            let follows_kernel = kind.is_call() && last == last_kernel;
            let is_barrier = kind == Kind::Barrier || track.kind(&track.tasks[last as usize]) == Kind::Barrier;
            // No kernel ran beside it, so the host or the stream was waiting for it.
            let blocks = track.kind(&track.tasks[last as usize]).is_call()
                && end(last_kernel) <= track.tasks[last as usize].start + QUEUED_NS;
            if is_queued || is_covered || blocks || follows_kernel || is_barrier || own == NONE || !has_kernels {
                after[ACROSS] = last;
            }
            if is_queued && is_covered && kind.is_call() != track.kind(&track.tasks[last as usize]).is_call() {
                *shown.entry((track.tasks[last as usize].class, task.class)).or_default() += 1;
            }
            // A call that follows another group's still needs its input.
            if kind.is_call() && !follows_kernel && end(last_kernel) > end(own) {
                after[HIDDEN] = last_kernel;
            }
        }
        // The first call of a group has no earlier one to have covered.
        if own == NONE && kind.is_call() && after[HIDDEN] == NONE {
            after[HIDDEN] = last_kernel;
        }
        track.tasks[index].after = after;
    }
    shown
}

/// The pairs of earlier and later task whose classes are known to wait for each other, where this rank did not have to.
fn hidden_waits(track: &Track, sightings: &HashMap<(i64, Key, Key), usize>) -> Vec<(usize, usize)> {
    let mut places = vec![Vec::new(); track.classes.len()];
    track.tasks.iter().enumerate().for_each(|(index, task)| places[task.class as usize].push(index));
    let mut waited_for: HashSet<usize> = track
        .tasks
        .iter()
        .filter(|task| track.kind(task).is_kernel())
        .map(|task| task.after[ACROSS] as usize)
        .collect();
    let mut hidden = Vec::new();
    for (number, class) in track.classes.iter().enumerate().filter(|(_, class)| class.kind.is_call()) {
        let kernels = |is_paired: &dyn Fn(Key) -> bool| {
            let paired =
                track.classes.iter().zip(&places).filter(|(other, _)| other.kind.is_kernel() && is_paired(key(other)));
            let mut kernels: Vec<_> = paired.flat_map(|(_, places)| places).copied().collect();
            kernels.sort_unstable();
            kernels
        };
        let users = kernels(&|kernel| sightings.contains_key(&(track.stage, key(class), kernel)));
        let makers = kernels(&|kernel| sightings.contains_key(&(track.stage, kernel, key(class))));
        let mut last_maker = None;
        for &index in &places[number] {
            let call = &track.tasks[index];
            let user = users.get(users.partition_point(|&user| track.tasks[user].start < call.end || user < index));
            hidden.extend(user.filter(|_| waited_for.insert(index)).map(|&user| (index, user)));
            // Behind its own stream, its input was ready earlier: at the first such kernel that no earlier call took.
            let shown = call.after().find(|&earlier| track.kind(&track.tasks[earlier]).is_kernel());
            let next = || makers.get(makers.partition_point(|&maker| Some(maker) <= last_maker)).copied();
            let maker = shown.or_else(|| next().filter(|&maker| maker < index && track.tasks[maker].end <= call.start));
            hidden.extend(maker.filter(|_| shown.is_none()).map(|maker| (maker, index)));
            last_maker = maker.or(last_maker);
        }
    }
    hidden
}

/// Tells the gaps that stay where they are, because the host is behind, from those that follow a synchronisation.
fn follow_the_host(track: &mut Track) {
    let is_starved: Vec<_> = track.tasks.iter().map(|task| track.delay(task) > QUEUED_NS).collect();
    let kernels: Vec<_> = (0..track.tasks.len()).filter(|&index| track.kind(&track.tasks[index]).is_kernel()).collect();
    let tasks = &mut track.tasks;
    let between = |pair: &[usize]| {
        tasks[pair[1]].launch.zip(tasks[pair[0]].launch).map(|(later, earlier)| (later - earlier).max(0))
    };
    let launch_times: Vec<_> = kernels.windows(2).map(between).collect();
    let recorded = median(launch_times.iter().flatten().copied().filter(|&time| time > 0).collect());
    let in_a_row = kernels.windows(2).filter(|pair| is_starved[pair[0]] && is_starved[pair[1]]);
    let Some(usual) =
        recorded.or_else(|| median(in_a_row.map(|pair| tasks[pair[1]].start - tasks[pair[0]].start).collect()))
    else {
        return;
    };
    let (mut anchor, mut launches, mut lead) = (kernels[0], 0, 0);
    for (pair, launch_time) in kernels.windows(2).zip(launch_times) {
        let (before, index) = (tasks[pair[0]], pair[1]);
        launches += 1;
        lead += launch_time.map_or(0, |time| time.min(WAITING_FACTOR * usual));
        let since = tasks[index].start - tasks[anchor].start;
        if is_starved[index] {
            let is_behind = match recorded {
                // A host that was far ahead, and then paused until its card was done, has synchronised.
                Some(_) => {
                    lead * 2 >= since
                        && !launch_time.zip(before.launch).is_some_and(|(pause, launch)| {
                            pause > WAITING_FACTOR * usual && 2 * (before.end - launch) >= pause
                        })
                }
                None => launches <= LAUNCHES_IN_A_ROW && since <= WAITING_FACTOR * usual * launches as i64,
            };
            if is_behind {
                (tasks[index].behind, tasks[index].lead) = (anchor as u32, since);
            }
            (anchor, launches, lead) = (index, 0, 0);
        } else if lead > 0 {
            (tasks[index].behind, tasks[index].lead) = (anchor as u32, lead.min(since));
        }
    }
}
