//! Ascend's `trace_view.json` and `msprof_*.json`, and the traces of PyTorch's own profiler, Kineto.
//!
//! Each table makes its own pass over the file, and keeps only what it needs.

pub mod calls;
pub mod header;
pub mod host;
pub mod kinds;
pub mod memory;
pub mod outline;
pub mod work;

use anyhow::{Context, Result, ensure};
use ascq_base::{Error, Message};

use crate::profile::role::Role;
use crate::profile::task::Task;
use crate::profile::trace::{Ending, Event, Trace};
use crate::store::{FileRef, Input};

/// Told of a file that ends early, and of the place.
type OnCut<'a> = Box<dyn Fn(&FileRef, &Message) + 'a>;

/// One rank's timeline, which msprof writes in several slices if it is large.
pub struct Timeline<'a> {
    pub input: &'a Input,
    pub files: Vec<&'a FileRef>,
    pub is_cancelled: &'a dyn Fn() -> bool,
    pub on_cut: OnCut<'a>,
}

/// What a pass has learnt besides the events.
#[derive(Debug, Clone, Copy, Default)]
pub struct Passed {
    /// To be added to every instant.
    pub base_ns: i64,
    pub is_kineto: bool,
    pub is_cut: bool,
}

impl<'a> Task<'a> {
    pub fn timeline(&self) -> Timeline<'a> {
        let (reading, rank) = (self.reading, self.rank);
        let on_cut = move |file: &FileRef, cause: &Message| {
            reading.diagnostics.unreadable(rank, file, Some(reading.table), cause)
        };
        let files = self.files(Role::Timeline).collect();
        Timeline { input: reading.input, files, is_cancelled: reading.is_cancelled, on_cut: Box::new(on_cut) }
    }
}

impl Timeline<'_> {
    /// `each` gathers some events into a `T`, on any thread. `merge` gets those in the file's order.
    pub fn pass<T: Default + Send>(
        &self,
        each: impl Fn(kinds::What, &Event, &mut T) -> Result<()> + Sync,
        mut merge: impl FnMut(T) -> Result<()>,
    ) -> Result<Passed> {
        let mut passed = Passed::default();
        for (index, file) in self.files.iter().enumerate() {
            let merge = |found| {
                ensure!(!(self.is_cancelled)(), Error::cancelled());
                merge(found)
            };
            let each = |event: &Event, found: &mut T| each(kinds::of(event), event, found);
            let read = Trace::open(self.input, file).and_then(|trace| trace.read(self.input.threads(), each, merge));
            let Ending { keys, cut } = if index == 0 { read? } else { read.with_context(|| file.name().to_owned())? };
            cut.iter().for_each(|cause| (self.on_cut)(file, cause));
            passed.is_cut |= cut.is_some();
            passed.is_kineto = keys.is_some();
            passed.base_ns = keys.and_then(|keys| keys.get("baseTimeNanoseconds").integer()).unwrap_or(0);
        }
        Ok(passed)
    }

    /// A pass whose events each give at most one item, which `take` gets in the file's order.
    pub fn each<T: Send>(
        &self,
        item: impl Fn(kinds::What, &Event, &mut kinds::Texts) -> Result<Option<T>> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<Passed> {
        let gather = |what, event: &Event, (texts, items): &mut (kinds::Texts, Vec<T>)| {
            item(what, event, texts).map(|item| items.extend(item))
        };
        self.pass(gather, |(_, items)| items.into_iter().try_for_each(&mut take))
    }
}
