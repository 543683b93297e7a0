//! What must be known of the whole file before an event can become a row: the steps, the clock's base, and who is who.

use anyhow::Result;
use foldhash::HashMap;

use super::Timeline;
use super::kinds::What;
use crate::profile::files::device::{HostSteps, Window};
use crate::profile::trace::Event;

#[derive(Default)]
pub struct Outline {
    pub base_ns: i64,
    pub steps: HostSteps,
    /// The thread that marks the steps.
    pub main_thread: Option<i64>,
    /// By pid, and for a thread also by tid.
    pub labels: HashMap<(String, Option<String>), String>,
}

impl Outline {
    /// Costs a pass, so it is left empty unless `is_needed`.
    pub fn read(timeline: &Timeline, is_needed: bool) -> Result<Outline> {
        let mut outline = Outline::default();
        if is_needed {
            let add = |what, event: &Event, found: &mut Outline| found.add(what, event);
            let passed = timeline.pass(add, |found| {
                outline.merge(found);
                Ok(())
            })?;
            outline.finish(passed.base_ns);
        }
        Ok(outline)
    }

    pub fn add(&mut self, what: What, event: &Event) -> Result<()> {
        match (what, event.name.bare()) {
            (What::Step(step), _) => {
                let (start_ns, end_ns) = event.span()?;
                self.steps.0.push(Window { step, start_ns, end_ns });
                self.main_thread = Some(event.thread());
            }
            (What::Label, name @ (b"process_name" | b"thread_name")) => {
                let [pid, tid, label] =
                    [event.pid, event.tid, event.arg("name")].map(|raw| raw.text().map(String::from));
                self.labels
                    .extend(pid.zip(label).map(|(pid, label)| ((pid, tid.filter(|_| name == b"thread_name")), label)));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn merge(&mut self, other: Outline) {
        self.steps.0.extend(other.steps.0);
        self.labels.extend(other.labels);
        self.main_thread = self.main_thread.or(other.main_thread);
    }

    pub fn finish(&mut self, base_ns: i64) {
        self.base_ns = base_ns;
        for window in &mut self.steps.0 {
            [window.start_ns, window.end_ns] = [window.start_ns, window.end_ns].map(|ns| ns.saturating_add(base_ns));
        }
        self.steps.0.sort_by_key(|window| window.start_ns);
    }

    /// On the clock of the tables.
    pub fn instant(&self, written_ns: i64) -> i64 {
        written_ns.saturating_add(self.base_ns)
    }

    /// The name of a process, or of one of its threads.
    pub fn label(&self, pid: &str, tid: Option<&str>) -> Option<&str> {
        self.labels.get(&(pid.to_owned(), tid.map(str::to_owned))).map(String::as_str)
    }
}
