//! What each task had to wait for: its stream, another stream, or the host.
//!
//! A wait across streams shows only where it held a task up. So it is learnt for a pair of op types wherever it shows,
//! on any rank, and then assumed wherever it is hidden. A fix would otherwise run through it.

use std::hash::BuildHasher;
use std::sync::Mutex;

use ascq_base::sync::lock;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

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

/// The hash of a kind of call in any group, or of a kernel's op type with its shapes.
type Key = u64;

fn keys(track: &Track) -> Vec<Key> {
    let key = |class: &Class| {
        let shapes = if class.kind.is_kernel() { &class.detail } else { "" };
        FixedState::default().hash_one((class.kind, &class.name, shapes))
    };
    track.classes.iter().map(|class| key(class)).collect()
}

/// A stage, and the earlier and the later task of a wait between a call and a kernel.
type Wait = (i64, Key, Key);

/// The waits that are assumed wherever they are hidden.
pub type Sightings = HashSet<Wait>;

/// How often each wait left no doubt, on all ranks.
#[derive(Default)]
pub struct Counter(Mutex<HashMap<Wait, usize>>);

impl Counter {
    pub fn certain(&self) -> Sightings {
        lock(&self.0).iter().filter(|(_, count)| **count >= LEAST_SIGHTINGS).map(|(wait, _)| *wait).collect()
    }
}

pub fn assume_the_rest(track: &mut Track, sightings: &Sightings) {
    for (earlier, later) in hidden_waits(track, sightings) {
        track.tasks[later].after[HIDDEN] = earlier as u32;
    }
    follow_the_host(track);
}

pub fn link_what_shows(track: &mut Track, counter: &Counter) {
    let usual_gap =
        median(track.idle_times().map(|(idle, _)| idle.end - idle.start).filter(|&gap| gap > QUEUED_NS).collect())
            .unwrap_or(0);
    let mut by_end: Vec<_> = track.tasks.iter().map(|task| task.end).zip(0..).collect();
    by_end.sort_by_key(|&(end, _)| end);
    let mut groups: HashMap<&str, u32> = HashMap::default();
    let group_of: Vec<_> = (0..)
        .zip(&track.classes)
        .map(|(number, class)| class.kind.is_call().then(|| *groups.entry(&class.detail).or_insert(number)))
        .collect();
    // A group's calls are on a stream of their own, whatever the file says.
    let stream = |task: &super::Task| group_of[task.class as usize].map_or((false, task.stream), |group| (true, group));
    let has_kernels = track.has_kernels();
    let (mut ended, mut last_on) = (by_end.into_iter().peekable(), HashMap::default());
    let (mut last, mut last_kernel, mut shown) = (NONE, NONE, HashMap::<_, usize>::default());
    for index in 0..track.tasks.len() {
        let task = track.tasks[index];
        while let Some((_, done)) = ended.next_if(|&(end, done)| done < index && end <= task.start + QUEUED_NS / 10) {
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
    let (keys, mut counts) = (keys(track), lock(&counter.0));
    for ((earlier, later), count) in shown {
        *counts.entry((track.stage, keys[earlier as usize], keys[later as usize])).or_default() += count;
    }
}

/// The pairs of earlier and later task whose classes are known to wait for each other, where this rank did not have to.
fn hidden_waits(track: &Track, sightings: &Sightings) -> Vec<(usize, usize)> {
    let (keys, mut places) = (keys(track), vec![Vec::new(); track.classes.len()]);
    track.tasks.iter().enumerate().for_each(|(index, task)| places[task.class as usize].push(index));
    let mut is_waited_for = vec![false; track.tasks.len()];
    for task in track.tasks.iter().filter(|task| task.after[ACROSS] != NONE && track.kind(task).is_kernel()) {
        is_waited_for[task.after[ACROSS] as usize] = true;
    }
    let mut hidden = Vec::new();
    for (number, _) in track.classes.iter().enumerate().filter(|(_, class)| class.kind.is_call()) {
        let kernels = |is_paired: &dyn Fn(Key) -> bool| {
            let paired =
                (0..keys.len()).filter(|&other| track.classes[other].kind.is_kernel() && is_paired(keys[other]));
            let mut kernels: Vec<_> = paired.flat_map(|other| &places[other]).copied().collect();
            kernels.sort();
            kernels
        };
        let users = kernels(&|kernel| sightings.contains(&(track.stage, keys[number], kernel)));
        let makers = kernels(&|kernel| sightings.contains(&(track.stage, kernel, keys[number])));
        let mut last_maker = None;
        for &index in &places[number] {
            let call = &track.tasks[index];
            if !is_waited_for[index] {
                let user = users.partition_point(|&user| user < index || track.tasks[user].start < call.end);
                hidden.extend(users.get(user).map(|&user| (index, user)));
            }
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
