//! The allocator's events in a Kineto trace.

use anyhow::Result;

use super::kinds::{Texts, What};
use super::{Timeline, host};
use crate::profile::files::host::Place;
use crate::profile::names::valid_id;
use crate::profile::trace::Event;

pub struct Change {
    pub place: Place,
    /// `None` for the host's memory.
    pub device: Option<i64>,
    /// Negative for a release.
    pub bytes: i64,
    pub allocated: Option<i64>,
    pub reserved: Option<i64>,
    address: Option<i64>,
}

/// In order of time. The host's memory counts only where there is no card.
pub fn changes(timeline: &Timeline) -> Result<Vec<Change>> {
    let change = |what, event: &Event, _: &mut Texts| {
        let number = |key| event.arg(key).integer();
        let change = || {
            Ok(Change {
                place: Place { thread: event.thread(), ns: event.start_ns()? },
                device: number("Device Id").and_then(valid_id).filter(|_| number("Device Type") != Some(0)),
                bytes: number("Bytes").unwrap_or(0),
                allocated: number("Total Allocated"),
                reserved: number("Total Reserved"),
                address: number("Addr"),
            })
        };
        (what == What::Memory).then(change).transpose()
    };
    let mut all = Vec::new();
    let passed = timeline.each(change, |change| {
        all.push(change);
        Ok(())
    })?;
    let has_card = all.iter().any(|change| change.device.is_some());
    all.retain(|change| change.device.is_some() == has_card);
    all.iter_mut().for_each(|change| change.place.ns = change.place.ns.saturating_add(passed.base_ns));
    all.sort_by_key(|change| change.place.ns);
    Ok(all)
}

/// Calls `each` with a change of every block, the op that allocated it, and its start and end if the capture has them.
pub fn blocks(
    timeline: &Timeline,
    mut each: impl FnMut(&Change, Option<&str>, Option<i64>, Option<i64>) -> Result<()>,
) -> Result<()> {
    let mut all = changes(timeline)?;
    if all.is_empty() {
        return Ok(());
    }
    let (host, _) = host::read(timeline, host::Needs::default())?;
    all.sort_by_key(|change| (change.device, change.address));
    let is_pair = |a: &Change, b: &Change| (a.device, a.address) == (b.device, b.address) && a.bytes > 0 && b.bytes < 0;
    all.chunk_by(is_pair).try_for_each(|block| {
        let (made, freed) =
            (block.first().filter(|change| change.bytes > 0), block.last().filter(|change| change.bytes < 0));
        let op = made.and_then(|made| host.context_at(made.place).ops).map(|[_, outer]| outer.name.as_str());
        each(&block[0], op, made.map(|made| made.place.ns), freed.map(|freed| freed.place.ns))
    })
}
