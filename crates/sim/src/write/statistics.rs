//! The profiler's summaries of a rank: time by step, by op type and by API.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;

use super::{Rank, micros};
use crate::kernels::KERNELS;
use crate::program::CallKind;
use crate::trace::{HostWork, Span, Task, Trace, Work};

/// The nine figures of `step_trace_time.csv` and `StepTraceTime`, in their order, in microseconds.
pub fn step_figures(trace: &Trace, step: usize) -> [f64; 9] {
    let tasks = trace.tasks_of_step(step);
    let is_kernel = |task: &&Task| matches!(task.work, Work::Kernel { .. });
    let is_receive = |task: &&Task| matches!(&task.work, Work::Call(record) if record.call.kind == CallKind::Receive);
    let computing = covered(tasks.iter().filter(is_kernel));
    let communication = covered(tasks.iter().filter(|task| !is_kernel(task)));
    let busy = covered(tasks.iter());
    let bubble = covered(tasks.iter().filter(is_receive));
    let first = tasks.first().map_or(0, |task| task.device.start);
    let span = tasks.iter().map(|task| task.device.end).max().unwrap_or(0) - first;
    let exposed = busy - computing;
    let preparing = first - trace.steps[step].host.start;
    let overlapped = communication - exposed;
    let without_receive = (exposed - bubble).max(0);
    [computing, exposed, overlapped, communication, span - busy, span - bubble, bubble, without_receive, preparing]
        .map(micros)
}

/// The time during which at least one of the tasks, given in order of start, is running.
fn covered<'a>(tasks: impl Iterator<Item = &'a Task>) -> i64 {
    let (mut total, mut reached) = (0, i64::MIN);
    for task in tasks {
        total += (task.device.end - task.device.start.max(reached)).max(0);
        reached = reached.max(task.device.end);
    }
    total
}

pub fn step_trace_csv(rank: &Rank) -> Result<String> {
    let mut csv = String::from(
        "Device_id,Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble,\
         Communication(Not Overlapped and Exclude Receive),Preparing\n",
    );
    for (index, step) in rank.trace.steps.iter().enumerate() {
        let figures = step_figures(rank.trace, index).map(|figure| figure.to_string());
        writeln!(csv, "{},{},{}", rank.device(), step.label(), figures.join(","))?;
    }
    Ok(csv)
}

/// Durations, in nanoseconds.
#[derive(Default)]
struct Tally {
    count: i64,
    total: i64,
    squares: f64,
    min: i64,
    max: i64,
}

impl Tally {
    fn add(&mut self, span: Span) {
        let ns = span.ns();
        self.min = if self.count == 0 { ns } else { self.min.min(ns) };
        self.max = self.max.max(ns);
        self.count += 1;
        self.total += ns;
        self.squares += micros(ns) * micros(ns);
    }

    /// Total, least, mean and most, in microseconds.
    fn figures(&self) -> [f64; 4] {
        [self.total, self.min, self.total / self.count, self.max].map(micros)
    }

    fn variance(&self) -> f64 {
        let mean = micros(self.total) / self.count as f64;
        (self.squares / self.count as f64 - mean * mean).max(0.0)
    }
}

pub fn op_csv(rank: &Rank) -> Result<String> {
    let mut tallies: BTreeMap<(&str, &str), Tally> = BTreeMap::new();
    for task in &rank.trace.tasks {
        if let Work::Kernel { index, .. } = task.work {
            let operator = &KERNELS[index].operator;
            tallies.entry((operator.op_type, operator.core.name())).or_default().add(task.device);
        }
    }
    let all: i64 = tallies.values().map(|tally| tally.total).sum();
    let mut rows = Vec::from_iter(tallies);
    rows.sort_by_key(|(_, tally)| -tally.total);
    let mut csv = String::from(
        "Device_id,OP Type,Core Type,Count,Total Time(us),Min Time(us),Avg Time(us),Max Time(us),Ratio(%)\n",
    );
    for ((op_type, core), tally) in rows {
        let [total, min, mean, max] = tally.figures();
        let percent = 100.0 * tally.total as f64 / all as f64;
        writeln!(csv, "{},{op_type},{core},{},{total},{min},{mean},{max},{percent:.3}", rank.device(), tally.count)?;
    }
    Ok(csv)
}

pub fn api_csv(rank: &Rank) -> Result<String> {
    let mut tallies: BTreeMap<(&str, &str), Tally> = BTreeMap::new();
    for task in &rank.trace.tasks {
        tallies.entry(("acl", task.api_name())).or_default().add(task.dispatch.api);
        tallies.entry(("node", "launch")).or_default().add(task.dispatch.launch);
    }
    for &(work, span) in &rank.trace.host {
        if let HostWork::Api(name) = work {
            tallies.entry(("acl", name)).or_default().add(span);
        }
    }
    let mut csv = String::from("Device_id,Level,API Name,Time(us),Count,Avg(us),Min(us),Max(us),Variance\n");
    for ((level, name), tally) in tallies {
        let [total, min, mean, max] = tally.figures();
        writeln!(csv, "host,{level},{name},{total},{},{mean},{min},{max},{:.3}", tally.count, tally.variance())?;
    }
    Ok(csv)
}
