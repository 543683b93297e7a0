//! What one rank did, in nanoseconds since the capture began. The writers turn this into the profiler's files.

use super::effects::Transfer;
use super::kernels::KERNELS;
use super::program::Call;

pub const FULL_MHZ: f64 = 1800.0;

#[derive(Clone, Copy)]
pub struct Span {
    pub start: i64,
    pub end: i64,
}

impl Span {
    pub fn ns(self) -> i64 {
        self.end - self.start
    }
}

#[derive(Default)]
pub struct Trace {
    pub steps: Vec<Step>,
    /// In order of starting on the device.
    pub tasks: Vec<Task>,
    /// What the host did besides launching tasks.
    pub host: Vec<(HostWork, Span)>,
}

pub struct Step {
    /// `None` in a job that marks no steps.
    pub number: Option<usize>,
    pub host: Span,
    pub core_mhz: i64,
}

impl Step {
    pub fn label(&self) -> String {
        self.number.map(|number| number.to_string()).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub enum HostWork {
    Api(&'static str),
    Framework(&'static str),
    GarbageCollection,
}

pub struct Task {
    /// Position in [`Trace::steps`].
    pub step: usize,
    pub dispatch: Dispatch,
    pub device: Span,
    pub work: Work,
}

/// A task's way through the host: a framework op enqueues it, then an API call launches it.
#[derive(Clone, Copy)]
pub struct Dispatch {
    pub framework: Span,
    pub enqueue: Span,
    pub api: Span,
    pub launch: Span,
}

pub enum Work {
    Kernel { index: usize, tokens: usize },
    Call(Box<CallRecord>),
}

pub struct CallRecord {
    pub call: Call,
    /// Position in the cluster's groups.
    pub group: usize,
    pub last_arrival: i64,
    /// When the transfers between hosts could begin.
    pub mesh_end: i64,
    /// Each neighbour, and when it was ready to exchange data.
    pub neighbours: Vec<(usize, i64)>,
    pub transfers: Vec<Transfer>,
}

impl Task {
    /// Adds a send or a receive to this batch.
    pub fn join(&mut self, end: i64, part: &CallRecord) {
        self.device.end = self.device.end.max(end);
        if let Work::Call(batch) = &mut self.work {
            (batch.last_arrival, batch.mesh_end) =
                (batch.last_arrival.min(part.last_arrival), batch.mesh_end.min(part.mesh_end));
            batch.neighbours.extend(
                part.neighbours
                    .iter()
                    .filter(|new| batch.neighbours.iter().all(|old| old.0 != new.0))
                    .collect::<Vec<_>>(),
            );
            batch.transfers.extend(part.transfers.iter().cloned());
        }
    }

    pub fn api_name(&self) -> &'static str {
        match &self.work {
            Work::Kernel { index, .. } => KERNELS[*index].operator.api,
            Work::Call(record) => record.call.kind.names().op_type,
        }
    }

    pub fn framework_name(&self) -> &'static str {
        match &self.work {
            Work::Kernel { index, .. } => KERNELS[*index].operator.framework_op,
            Work::Call(record) => record.call.kind.names().framework_op,
        }
    }
}

impl Trace {
    pub fn tasks_of_step(&self, step: usize) -> &[Task] {
        let first = self.tasks.partition_point(|task| task.step < step);
        &self.tasks[first..self.tasks.partition_point(|task| task.step <= step)]
    }
}
