//! A timeline's ops, Python calls and queue events.

use anyhow::Result;
use foldhash::HashMap;

use super::Timeline;
use super::kinds::{Texts, What};
use super::outline::Outline;
use crate::profile::files::host::{Host, Kind, Place, Slice};
use crate::profile::trace::Event;

/// What is read besides the ops.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    /// Python calls, the queue and garbage collection.
    pub other_kinds: bool,
    pub stacks: bool,
    pub inputs: bool,
}

#[derive(Default)]
struct Found {
    slices: Vec<Slice>,
    /// By the flow's id: a forward op, and its backward op.
    flows: [Vec<(i64, Place)>; 2],
    outline: Outline,
    /// Names, stacks, shapes and types.
    texts: [Texts; 4],
}

impl Found {
    fn add(&mut self, what: What, event: &Event, needs: Needs) -> Result<()> {
        match what {
            What::Host(kind) if kind == Kind::Op || needs.other_kinds => {
                let ((start_ns, end_ns), [names, stacks, dims, dtypes]) = (event.span()?, &mut self.texts);
                let name = if kind == Kind::Gc { Some("gc".to_owned().into()) } else { names.get(event.name) };
                let mut slice = Slice::new(kind, name.unwrap_or_default(), event.thread(), start_ns, end_ns);
                if needs.stacks {
                    slice.stack = stacks.made(event.arg("Call stack"), stack).filter(|stack| !stack.is_empty());
                    slice.link =
                        event.arg(if kind == Kind::Op { "Sequence number" } else { "correlation_id" }).integer();
                    slice.is_backward = event.arg("Fwd thread id").integer().is_some_and(|thread| thread > 0);
                }
                if needs.inputs {
                    slice.shapes = dims.made(event.arg("Input Dims"), shapes);
                    slice.types = dtypes.made(event.arg("Input type"), types);
                }
                self.slices.push(slice);
            }
            What::FlowStart | What::FlowEnd if needs.stacks && event.category.bare() == b"fwdbwd" => {
                let place = Place { thread: event.thread(), ns: event.start_ns()? };
                self.flows[usize::from(what == What::FlowEnd)].extend(event.id.integer().map(|id| (id, place)));
            }
            _ => self.outline.add(what, event)?,
        }
        Ok(())
    }
}

pub fn read(timeline: &Timeline, needs: Needs) -> Result<(Host, Outline)> {
    let mut all = Found::default();
    let add = |what, event: &Event, found: &mut Found| found.add(what, event, needs);
    let passed = timeline.pass(add, |found| {
        all.slices.extend(found.slices);
        all.flows.iter_mut().zip(found.flows).for_each(|(own, more)| own.extend(more));
        all.outline.merge(found.outline);
        Ok(())
    })?;
    let Found { mut slices, flows: [forward, backward], mut outline, .. } = all;
    outline.finish(passed.base_ns);
    for slice in &mut slices {
        (slice.start_ns, slice.end_ns) = (outline.instant(slice.start_ns), outline.instant(slice.end_ns));
    }
    let moved = |place: &Place| Place { ns: outline.instant(place.ns), ..*place };
    let forward: HashMap<_, _> = forward.into_iter().collect();
    let pairs = backward.iter().filter_map(|(id, place)| Some((moved(forward.get(id)?), moved(place))));
    let host = Host::new(slices, pairs.collect(), outline.main_thread);
    Ok((host, outline))
}

fn stack(written: &str) -> String {
    written.split(';').map(str::trim).filter(|frame| !frame.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The items of a list as Kineto writes it, with any lists inside them flattened, or as Ascend does.
fn items(written: &str) -> String {
    fn flat(value: &serde_json::Value) -> String {
        match value {
            serde_json::Value::Array(items) if items.iter().any(serde_json::Value::is_array) => {
                items.iter().map(flat).collect::<Vec<_>>().join(";")
            }
            serde_json::Value::Array(items) => items.iter().map(flat).collect::<Vec<_>>().join(","),
            other => other.as_str().map_or_else(|| other.to_string(), str::to_owned),
        }
    }
    match serde_json::from_str::<Vec<serde_json::Value>>(written) {
        Ok(items) => items.iter().map(flat).collect::<Vec<_>>().join(";"),
        Err(_) => written.replace(['\r', '\n', '"'], ""),
    }
}

/// Such as `32,3;64`, without the scalars at the end.
pub fn shapes(written: &str) -> String {
    items(written).trim_end_matches(';').to_owned()
}

pub fn types(written: &str) -> String {
    items(written).replace("c10::", "")
}
