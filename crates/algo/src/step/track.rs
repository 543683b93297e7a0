//! All that one rank's card did, in order of start.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// No task, meeting or iteration.
pub const NONE: u32 = u32::MAX;

pub const NO_MEETINGS: [u32; 4] = [NONE; 4];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Kind {
    Kernel,
    /// A kernel that was found to wait for other ranks.
    Fused,
    Collective,
    /// A send or a receive.
    Transfer,
    /// A batch of sends and receives, which may serve two neighbours at once.
    Exchange,
    /// No task: an idle time in which the host waited for other hosts.
    Barrier,
}

impl Kind {
    pub fn is_kernel(self) -> bool {
        matches!(self, Kind::Kernel | Kind::Fused)
    }

    pub fn is_call(self) -> bool {
        matches!(self, Kind::Collective | Kind::Transfer | Kind::Exchange)
    }
}

/// What tasks that do the same thing share.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Class {
    pub kind: Kind,
    /// The op type, or the kind of call.
    pub name: String,
    /// A kernel's input shapes, or a call's group.
    pub detail: String,
    pub dtypes: String,
    pub is_cube: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Task {
    /// Nanoseconds after the track's `origin`.
    pub start: i64,
    pub end: i64,
    /// When the host launched it, if that was recorded.
    pub launch: Option<i64>,
    /// How long it ran once all members of its meeting had come; of any other task, its length.
    pub own: i64,
    /// The part of `own` in which it waited for a rank that was not captured.
    pub outside: i64,
    pub bytes: f32,
    pub step: Option<i32>,
    pub class: u32,
    pub stream: u32,
    pub iteration: u32,
    /// Only an exchange has several.
    pub meetings: [u32; 4],
    /// The earlier tasks that must end before it starts.
    pub after: [u32; 3],
    /// The host was still launching: it starts no sooner than `lead` after this task does.
    pub behind: u32,
    pub lead: i64,
    /// It ran beside a transfer, which can slow a kernel.
    pub is_overlapped: bool,
    /// Its shapes show its work, so its time tells the card's pace.
    pub is_paced: bool,
    /// The records before it are missing, so nothing is known of what held it up.
    pub resumes: bool,
}

impl Task {
    pub fn new(start: i64, end: i64, class: u32, stream: u32) -> Self {
        Task {
            start,
            end,
            launch: None,
            own: end - start,
            outside: 0,
            bytes: 0.0,
            step: None,
            class,
            stream,
            iteration: NONE,
            meetings: NO_MEETINGS,
            after: [NONE; 3],
            behind: NONE,
            lead: 0,
            is_overlapped: false,
            is_paced: false,
            resumes: false,
        }
    }

    pub fn length(&self) -> i64 {
        self.end - self.start
    }

    pub fn after(&self) -> impl Iterator<Item = usize> + use<> {
        self.after.into_iter().filter(|&task| task != NONE).map(|task| task as usize)
    }
}

/// What both a task and its [`Part`](super::outline::Part) tell.
pub trait Member: Sync {
    fn class(&self) -> u32;

    fn meeting_ids(&self) -> [u32; 4];

    fn meets(&self) -> bool {
        self.meeting_ids() != NO_MEETINGS
    }

    fn meetings(&self) -> impl Iterator<Item = usize> {
        self.meeting_ids().into_iter().filter(|&meeting| meeting != NONE).map(|meeting| meeting as usize)
    }
}

impl Member for Task {
    fn class(&self) -> u32 {
        self.class
    }

    fn meeting_ids(&self) -> [u32; 4] {
        self.meetings
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Train,
    Prefill,
    Decode,
    Mixed,
    /// A dummy batch, run to keep up with other replicas.
    Idle,
}

impl Phase {
    pub fn name(self) -> &'static str {
        ["train", "prefill", "decode", "mixed", "idle"][self as usize]
    }
}

/// Nanoseconds, which add up to the iteration.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Budget {
    pub compute: i64,
    pub transfer: i64,
    pub peer_wait: i64,
    pub pipeline_wait: i64,
    pub host: i64,
    /// No further part: the time in `transfer` and the waits in which the next kernel had nothing left to wait for but its launch.
    pub hidden_host: i64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Iteration {
    /// The step's number where there are marks; else counted from 0.
    pub number: i64,
    pub step: Option<i64>,
    /// Ranks are compared round by round. A round is one iteration where ranks keep in step, and else the whole capture.
    pub round: i64,
    pub phase: Phase,
    pub tokens: Option<u64>,
    /// From the end of the iteration before, so that a wait for the host is inside it.
    pub start: i64,
    pub end: i64,
    /// The time before it in which there was no request to serve.
    pub no_work: i64,
    /// Records are missing at an end of the capture.
    pub is_partial: bool,
    pub tasks: i64,
    pub budget: Budget,
    /// The time of the kernels that tell its pace, and what its peers would take for them.
    pub paced: f64,
    pub expected: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Track<T = Task> {
    pub rank: i64,
    pub stage: i64,
    /// On the rank's own clock.
    pub origin: i64,
    /// How long the host took, in the first step, to launch the first task.
    pub preparing: i64,
    pub classes: Vec<Arc<Class>>,
    #[serde(skip, default = "Vec::new")]
    pub tasks: Vec<T>,
    /// The lowest rank that it is joined to by meetings.
    pub component: i64,
    /// Added to its times, it gives those of that rank.
    pub shift: i64,
    pub iterations: Vec<Iteration>,
    /// The standard error of its pace; `None` if the pace is not known.
    pub pace_error: Option<f64>,
}

impl<T: Member> Track<T> {
    /// The same rank with other tasks.
    pub fn with<U>(&self, tasks: Vec<U>) -> Track<U> {
        let &Track { rank, stage, origin, preparing, component, shift, pace_error, .. } = self;
        let (classes, iterations) = (self.classes.clone(), self.iterations.clone());
        Track { rank, stage, origin, preparing, classes, tasks, component, shift, iterations, pace_error }
    }

    pub fn class(&self, task: &T) -> &Class {
        &self.classes[task.class() as usize]
    }

    pub fn kind(&self, task: &T) -> Kind {
        self.class(task).kind
    }

    /// Without them, the time between two calls is work of an unknown kind.
    pub fn has_kernels(&self) -> bool {
        self.classes.iter().any(|class| class.kind.is_kernel())
    }

    /// Whom it is compared with in a phase. Replicas of a server each have their own requests.
    pub fn team(&self, phase: Phase) -> (i64, i64, Phase) {
        (self.stage, if phase == Phase::Train { 0 } else { self.component }, phase)
    }

    /// A number for each class, which is the same for those of one kind and name; and a class for each such number.
    pub fn types<'a>(&'a self) -> (Vec<usize>, Vec<&'a Class>) {
        let (mut numbers, mut types) = (HashMap::default(), Vec::new());
        let number = |class: &'a Arc<Class>| {
            let Class { kind, name, detail, .. } = &**class;
            *numbers.entry((kind, name, kind.is_call().then_some(detail))).or_insert_with(|| {
                types.push(&**class);
                types.len() - 1
            })
        };
        (self.classes.iter().map(number).collect(), types)
    }
}

impl Track {
    /// Of a rank that is not yet related to any other.
    pub fn new(origin: i64, classes: Vec<Arc<Class>>, tasks: Vec<Task>) -> Self {
        let (iterations, pace_error) = Default::default();
        Track {
            rank: 0,
            stage: 0,
            origin,
            preparing: 0,
            classes,
            tasks,
            component: 0,
            shift: 0,
            iterations,
            pace_error,
        }
    }

    pub fn iteration(&self, task: &Task) -> Option<&Iteration> {
        self.iterations.get(task.iteration as usize)
    }

    /// From when nothing that it depends on was left, to its start.
    pub fn delay(&self, task: &Task) -> i64 {
        let ready = task.after().map(|earlier| self.tasks[earlier].end).max().filter(|_| !task.resumes);
        ready.map_or(0, |ready| task.start - ready)
    }

    /// Each time in which no task ran, with the task that ended it.
    pub fn idle_times(&self) -> impl Iterator<Item = (std::ops::Range<i64>, usize)> {
        let mut busy_until = self.tasks.first().map_or(0, |task| task.start);
        self.tasks.iter().enumerate().filter_map(move |(index, task)| {
            let idle = busy_until..task.start;
            busy_until = busy_until.max(task.end);
            (!idle.is_empty()).then_some((idle, index))
        })
    }
}
