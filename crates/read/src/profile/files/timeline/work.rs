//! What ran on the card, each piece with its step and the place on the host where it was asked for.

use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::quality::FixedState;

use super::calls::{Described, Piece};
use super::kinds::{self, Texts, What};
use super::outline::Outline;
use super::{Passed, Timeline, header, host};
use crate::profile::files::device::Run;
use crate::profile::files::host::{Name, Place};
use crate::profile::trace::Event;

pub struct Work {
    pub what: What,
    pub name: Name,
    pub run: Run,
    pub stream: i64,
    pub core: Option<&'static str>,
    pub origin: Option<Place>,
    pub call: Option<Box<Described>>,
    /// What its launch knows it by.
    key: u64,
}

#[derive(Default)]
pub struct Card {
    /// In order of start.
    pub work: Vec<Work>,
    pub pieces: Vec<Piece>,
    pub outline: Outline,
    pub passed: Passed,
    /// There is no card, so the host's ops stand for kernels.
    pub is_hosted: bool,
}

/// One side of a join: an id, and what it leads to.
type Ends<T> = Vec<(u64, T)>;

#[derive(Default)]
struct Found {
    card: Card,
    /// By a GPU's correlation id.
    launches: Ends<Place>,
    /// Ascend's flows from ops, and those from CANN's launches: each start by its flow, and each flow by its work.
    flows: [(Ends<Place>, Ends<u64>); 2],
    texts: Texts,
}

fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::with_seed(0).hash_one(value)
}

/// A flow ends at the start of its slice.
fn place_key(event: &Event) -> Result<u64> {
    Ok(hash((event.pid.bare(), event.tid.bare(), event.start_ns()?)))
}

fn correlation(event: &Event) -> Option<u64> {
    event.arg("correlation").integer().map(|id| id as u64)
}

fn find<T: Copy>(ends: &Ends<T>, id: u64) -> Option<T> {
    ends.binary_search_by_key(&id, |end| end.0).ok().map(|index| ends[index].1)
}

impl Found {
    fn add(&mut self, what: What, event: &Event, with_pieces: bool) -> Result<()> {
        let place = || anyhow::Ok(Place { thread: event.thread(), ns: event.start_ns()? });
        let flow = || [&b"async_npu"[..], b"HostToDevice"].iter().position(|kind| *kind == event.category.bare());
        match what {
            What::Kernel | What::Call | What::Copy => {
                let (start_ns, end_ns) = event.span()?;
                let call = (what == What::Call).then(|| Box::new(Described::of(event)));
                self.card.work.push(Work {
                    what,
                    name: self.texts.get(event.name).unwrap_or_default(),
                    run: Run { start_ns, end_ns, launch_ns: None, step: None },
                    stream: event.thread(),
                    core: kinds::core_type(event),
                    origin: call.as_ref().is_some_and(|call| call.is_on_host).then(place).transpose()?,
                    call,
                    key: correlation(event).map_or_else(|| place_key(event), Ok)?,
                });
            }
            What::Api => {
                let launches = |word: &&[u8]| memchr::memmem::find(event.name.bare(), word).is_some();
                if let Some(id) = correlation(event).filter(|_| [&b"aunch"[..], b"Mem"].iter().any(launches)) {
                    self.launches.push((id, place()?));
                }
            }
            What::FlowStart => flow()
                .map_or(Ok(()), |kind| place().map(|place| self.flows[kind].0.push((hash(event.id.bare()), place))))?,
            What::FlowEnd => flow().map_or(Ok(()), |kind| {
                place_key(event).map(|key| self.flows[kind].1.push((key, hash(event.id.bare()))))
            })?,
            What::Piece if with_pieces => self.card.pieces.push(Piece::of(event, &mut self.texts)?),
            _ => self.card.outline.add(what, event)?,
        }
        Ok(())
    }

    fn merge(&mut self, other: Found) {
        self.card.work.extend(other.card.work);
        self.card.pieces.extend(other.card.pieces);
        self.card.outline.merge(other.card.outline);
        self.launches.extend(other.launches);
        for (own, (starts, ends)) in self.flows.iter_mut().zip(other.flows) {
            own.0.extend(starts);
            own.1.extend(ends);
        }
    }

    /// Gives each piece of work its origin and its launch.
    fn join(mut self) -> Card {
        self.launches.sort_unstable_by_key(|end| end.0);
        for (starts, ends) in &mut self.flows {
            starts.sort_unstable_by_key(|end| end.0);
            ends.sort_unstable_by_key(|end| end.0);
        }
        for work in &mut self.card.work {
            let [op, launch] = self.flows.each_ref().map(|(starts, ends)| find(starts, find(ends, work.key)?));
            let launch = launch.or_else(|| find(&self.launches, work.key));
            work.origin = work.origin.or(op).or(launch);
            work.run.launch_ns = launch.map(|launch| launch.ns);
        }
        self.card
    }
}

impl Card {
    pub fn read(timeline: &Timeline, with_pieces: bool) -> Result<Card> {
        let mut found = Found::default();
        let add = |what, event: &Event, found: &mut Found| found.add(what, event, with_pieces);
        let passed = timeline.pass(add, |more| {
            found.merge(more);
            Ok(())
        })?;
        let mut card = Card { passed, ..found.join() };
        card.outline.finish(passed.base_ns);
        for work in &mut card.work {
            let instants = [&mut work.run.start_ns, &mut work.run.end_ns].into_iter().chain(&mut work.run.launch_ns);
            instants
                .chain(work.origin.as_mut().map(|origin| &mut origin.ns))
                .for_each(|ns| *ns = ns.saturating_add(passed.base_ns));
        }
        card.is_hosted = card.lacks_device(timeline)?;
        if card.is_hosted {
            card.add_host_ops(timeline)?;
        }
        card.work.sort_unstable_by_key(|work| (work.run.start_ns, work.run.end_ns, work.stream, work.key));
        card.place_in_steps();
        Ok(card)
    }

    /// Kineto writes the host's events first, so a cut file may only seem to have no card.
    fn lacks_device(&self, timeline: &Timeline) -> Result<bool> {
        let is_on_host = |work: &Work| work.call.as_ref().is_some_and(|call| call.is_on_host);
        if !self.passed.is_kineto || !self.work.iter().all(is_on_host) {
            return Ok(false);
        }
        let keys = timeline.files.first().map(|file| header::leading_keys(timeline.input, file)).transpose()?;
        Ok(!self.passed.is_cut || keys.flatten().is_some_and(|keys| keys.get("deviceProperties").0 == b"[]"))
    }

    fn add_host_ops(&mut self, timeline: &Timeline) -> Result<()> {
        let (host, _) = host::read(timeline, host::Needs::default())?;
        self.work.extend(host.outermost_ops().map(|op| Work {
            what: What::Kernel,
            name: op.name.clone(),
            run: Run { start_ns: op.start_ns, end_ns: op.end_ns, launch_ns: None, step: None },
            stream: op.thread,
            core: None,
            origin: Some(Place { thread: op.thread, ns: op.start_ns }),
            call: None,
            key: 0,
        }));
        Ok(())
    }

    /// By the op's time, since the dispatch queue may launch it when the host is in the next step.
    fn place_in_steps(&mut self) {
        let asked = |work: &mut Work| std::mem::replace(&mut work.run.launch_ns, work.origin.map(|origin| origin.ns));
        let launches: Vec<_> = self.work.iter_mut().map(asked).collect();
        self.outline.steps.assign(self.work.iter_mut().map(|work| &mut work.run));
        self.work.iter_mut().zip(launches).for_each(|(work, launch)| work.run.launch_ns = launch);
    }

    pub fn of(&self, what: What) -> impl Iterator<Item = &Work> {
        self.work.iter().filter(move |work| work.what == what)
    }
}
