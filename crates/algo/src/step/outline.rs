//! What stays in memory of a rank while its kernels wait on a shelf: the tasks that can meet other ranks.

use std::sync::{Arc, Mutex};

use ascq_base::sync::lock;
use foldhash::HashSet;

use super::{Class, Kind, Member, Task, Track};

pub type Outline = Track<Part>;

/// A call, a fused kernel or a barrier. The fields are those of its [`Task`].
#[derive(Debug, Clone, Copy)]
pub struct Part {
    pub start: i64,
    pub end: i64,
    pub own: i64,
    pub meetings: [u32; 4],
    pub class: u32,
    pub bytes: f32,
    /// -1 if it has none.
    pub step: i32,
    /// Its place among all of the rank's tasks; `NONE` for a barrier that is not yet among them.
    pub task: u32,
}

impl Part {
    pub fn of(index: usize, task: &Task) -> Self {
        let &Task { start, end, own, meetings, class, bytes, .. } = task;
        Part { start, end, own, meetings, class, bytes, step: task.step.unwrap_or(-1), task: index as u32 }
    }

    /// For the last captured member of its meeting.
    pub fn wait(&self) -> i64 {
        self.end - self.start - self.own
    }
}

impl Member for Part {
    fn class(&self) -> u32 {
        self.class
    }

    fn meeting_ids(&self) -> [u32; 4] {
        self.meetings
    }
}

impl Track {
    pub fn is_part(&self, task: &Task) -> bool {
        task.meets() || self.kind(task) != Kind::Kernel
    }

    pub fn outline(&self, shared: &SharedClasses) -> Outline {
        let parts = self.tasks.iter().enumerate().filter(|(_, task)| self.is_part(task));
        let parts: Vec<_> = parts.map(|(index, task)| Part::of(index, task)).collect();
        // A copy has no spare room, which the allocator would not take back.
        let mut outline = self.with(parts.clone());
        outline.classes.iter_mut().for_each(|class| *class = shared.one_of(class));
        outline
    }
}

/// Most ranks run the same classes, which are then held once.
#[derive(Default)]
pub struct SharedClasses(Mutex<HashSet<Arc<Class>>>);

impl SharedClasses {
    pub fn one_of(&self, class: &Arc<Class>) -> Arc<Class> {
        let mut known = lock(&self.0);
        known.get(class).cloned().unwrap_or_else(|| {
            known.insert(class.clone());
            class.clone()
        })
    }
}
