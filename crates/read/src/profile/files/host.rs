//! What the host's threads did, nested, so that any instant leads to an op, a module and a stack.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

/// A text that many events share. It is one word long, where an `Arc<str>` would be two.
pub type Name = Arc<String>;

const MODULE: &str = "nn.Module: ";
const AUTOGRAD: &str = "autograd::engine";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Gc,
    Mark,
    Op,
    Queue,
    Trace,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["gc", "mstx", "op", "queue", "trace"][self as usize]
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Place {
    pub thread: i64,
    pub ns: i64,
}

#[derive(Debug)]
pub struct Slice {
    pub kind: Kind,
    pub name: Name,
    pub thread: i64,
    pub start_ns: i64,
    pub end_ns: i64,
    /// Less the slices of its kind inside it.
    pub own_ns: i64,
    /// One frame on each line, innermost first.
    pub stack: Option<Name>,
    pub shapes: Option<Name>,
    pub types: Option<Name>,
    /// What an op shares with its backward op, or an enqueue with its dequeue.
    pub link: Option<i64>,
    pub is_backward: bool,
    parent: Option<u32>,
}

impl Slice {
    pub fn new(kind: Kind, name: Name, thread: i64, start_ns: i64, end_ns: i64) -> Self {
        let (own_ns, [stack, shapes, types]) = (end_ns.saturating_sub(start_ns), Default::default());
        Slice {
            kind,
            name,
            thread,
            start_ns,
            end_ns,
            own_ns,
            stack,
            shapes,
            types,
            link: None,
            is_backward: false,
            parent: None,
        }
    }

    /// An op of the framework or of an extension. The others are marks around those, and the launches inside them.
    fn is_operator(&self) -> bool {
        self.name.contains("::") && !self.name.starts_with(AUTOGRAD) && !self.name.starts_with("torch::")
    }

    fn is_built_in(&self) -> bool {
        self.name.starts_with("<built-in")
    }

    fn start(&self) -> Place {
        Place { thread: self.thread, ns: self.start_ns }
    }
}

pub struct Host {
    /// By kind, thread and start.
    pub slices: Vec<Slice>,
    /// The forward op of a backward op, by their indexes.
    forward: HashMap<usize, usize>,
    enqueues: HashMap<i64, Place>,
    main_thread: Option<i64>,
}

/// The code that was running at one place.
#[derive(Default)]
pub struct Context<'a> {
    /// The innermost operator, and the one that the model called.
    pub ops: Option<[&'a Slice; 2]>,
    pub is_backward: bool,
    /// An op's own stack, or its outer part.
    recorded: Option<&'a str>,
    /// How many of `frames` lie inside that.
    deeper: usize,
    /// Python calls, innermost first.
    frames: Vec<&'a Slice>,
}

impl Host {
    /// `backward` pairs a place in a forward op with one in its backward op. Without any, sequence numbers pair them.
    pub fn new(mut slices: Vec<Slice>, backward: Vec<(Place, Place)>, main_thread: Option<i64>) -> Self {
        slices.sort_by_key(|slice| (slice.kind, slice.thread, slice.start_ns, Reverse(slice.end_ns)));
        nest(&mut slices);
        let enqueues = slices.iter().filter(|slice| slice.kind == Kind::Queue && slice.name.starts_with("Enqueue"));
        let enqueues = enqueues.filter_map(|slice| Some((slice.link?, slice.start()))).collect();
        let mut host = Host { slices, forward: HashMap::default(), enqueues, main_thread };
        let pair = |&(forward, backward): &(Place, Place)| host.at(Kind::Op, backward).zip(host.at(Kind::Op, forward));
        let pairs =
            if backward.is_empty() { host.paired_by_number() } else { backward.iter().filter_map(pair).collect() };
        // The engine also adds up the gradients, beside the backward op.
        let by_engine = |&(backward, forward): &(usize, usize)| {
            let engine = host.outwards(Some(backward)).find(|(_, op)| op.name.starts_with(AUTOGRAD));
            [(backward, forward), (engine.map_or(backward, |(index, _)| index), forward)]
        };
        host.forward = pairs.iter().flat_map(by_engine).collect();
        host
    }

    /// Ops share a number until one of them makes a node of the graph, so that one is the last.
    fn paired_by_number(&self) -> Vec<(usize, usize)> {
        let numbered = self.slices.iter().enumerate().filter(|(_, op)| op.kind == Kind::Op && op.link >= Some(0));
        let (backward, mut forward): (Vec<_>, Vec<_>) = numbered.partition(|(_, op)| op.is_backward);
        forward.sort_by_key(|(_, op)| (op.link, op.start_ns));
        let pair = |(index, op): (usize, &Slice)| {
            let earlier =
                &forward[..forward.partition_point(|(_, other)| (other.link, other.start_ns) < (op.link, op.start_ns))];
            earlier.last().filter(|(_, other)| other.link == op.link).map(|(forward, _)| (index, *forward))
        };
        backward.into_iter().filter_map(pair).collect()
    }

    /// A slice and those around it.
    fn outwards(&self, index: Option<usize>) -> impl Iterator<Item = (usize, &Slice)> {
        let indexes = std::iter::successors(index, |&index| self.slices[index].parent.map(|parent| parent as usize));
        indexes.map(|index| (index, &self.slices[index]))
    }

    /// The innermost slice of a kind at a place.
    fn at(&self, kind: Kind, place: Place) -> Option<usize> {
        let begun = self
            .slices
            .partition_point(|slice| (slice.kind, slice.thread, slice.start_ns) <= (kind, place.thread, place.ns));
        let last = begun
            .checked_sub(1)
            .filter(|&last| (self.slices[last].kind, self.slices[last].thread) == (kind, place.thread));
        let holds = |slice: &Slice| place.ns < slice.end_ns || place.ns == slice.start_ns;
        self.outwards(last).find(|(_, slice)| holds(slice)).map(|(index, _)| index)
    }

    /// Where there is no card, these are the compute. Collectives run on threads of their own.
    pub fn outermost_ops(&self) -> impl Iterator<Item = &Slice> {
        let computes = |op: &Slice| op.kind == Kind::Op && op.is_operator() && !op.name.contains("c10d");
        let is_outermost =
            move |op: &Slice| !self.outwards(op.parent.map(|parent| parent as usize)).any(|(_, op)| computes(op));
        self.slices.iter().filter(move |op| computes(op) && is_outermost(op))
    }

    /// A launch from the dispatch queue belongs to the op that put it there, whatever the host did meanwhile.
    pub fn context_at(&self, place: Place) -> Context<'_> {
        let dequeue = self.at(Kind::Queue, place).filter(|_| self.at(Kind::Op, place).is_none());
        let place = dequeue.and_then(|index| self.enqueues.get(&self.slices[index].link?).copied()).unwrap_or(place);
        self.context(self.at(Kind::Op, place), place)
    }

    pub fn context_of(&self, index: usize) -> Context<'_> {
        match &self.slices[index] {
            op @ Slice { kind: Kind::Op, .. } => self.context(Some(index), op.start()),
            Slice { kind: Kind::Trace, .. } => self.python_context(index),
            other => self.context_at(other.start()),
        }
    }

    /// A traced call is named by its function's first line. The very lines of its callers are in the stack of any op inside it.
    fn python_context(&self, index: usize) -> Context<'_> {
        let (frames, mut deeper) = (self.frames(Some(index)), 0);
        let recorded = self.outwards(Some(index)).find_map(|(_, frame)| {
            deeper += usize::from(!frame.is_built_in());
            let first = self
                .slices
                .partition_point(|op| (op.kind, op.thread, op.start_ns) < (Kind::Op, frame.thread, frame.start_ns));
            let is_inside = |op: &&Slice| (op.kind, op.thread) == (Kind::Op, frame.thread) && op.end_ns <= frame.end_ns;
            let stack = self.slices.get(first).filter(is_inside)?.stack.as_deref()?;
            let (cut, _) =
                stack.rmatch_indices('\n').nth((frames.len() - deeper).checked_sub(1)?).unwrap_or((usize::MAX, ""));
            let callers = &stack[cut.wrapping_add(1)..];
            let function = |frame: &'_ str| frame.rsplit(": ").next().map(str::to_owned);
            let caller = &frames[deeper].name;
            (caller.starts_with(MODULE) || function(callers.lines().next()?) == function(caller)).then_some(callers)
        });
        Context { recorded, deeper, frames, ..Context::default() }
    }

    fn frames(&self, innermost: Option<usize>) -> Vec<&Slice> {
        self.outwards(innermost).map(|(_, frame)| frame).filter(|frame| !frame.is_built_in()).collect()
    }

    fn context(&self, op: Option<usize>, place: Place) -> Context<'_> {
        let operators = || self.outwards(op).map(|(_, op)| op).filter(|op| op.is_operator());
        let innermost = op.map(|index| &self.slices[index]);
        let recorded = |op| self.outwards(op).find_map(|(_, op)| op.stack.as_deref().map(String::as_str));
        let mut context = Context {
            ops: operators().next().or(innermost).zip(operators().last().or(innermost)).map(Into::into),
            is_backward: self.outwards(op).any(|(_, op)| op.is_backward || op.name.starts_with(AUTOGRAD)),
            recorded: recorded(op),
            deeper: 0,
            frames: self.frames(self.at(Kind::Trace, place)),
        };
        if let Some((backward, &forward)) =
            self.outwards(op).find_map(|(index, op)| Some((op, self.forward.get(&index)?)))
        {
            // A checkpoint runs its modules again inside the backward op.
            let is_rerun = |frame: &&Slice| frame.start_ns >= backward.start_ns && frame.name.starts_with(MODULE);
            if !context.frames.iter().any(is_rerun) {
                context.recorded = recorded(Some(forward));
                context.frames = self.frames(self.at(Kind::Trace, self.slices[forward].start()));
            }
        } else if let Some(thread) =
            self.main_thread.filter(|_| context.frames.is_empty() && context.recorded.is_none())
        {
            context.frames = self.frames(self.at(Kind::Trace, Place { thread, ..place }));
        }
        context
    }
}

impl Context<'_> {
    /// Outermost first.
    fn modules(&self) -> impl Iterator<Item = &str> {
        self.frames.iter().rev().filter_map(|frame| frame.name.strip_prefix(MODULE))
    }

    pub fn module(&self) -> Option<&str> {
        self.modules().last()
    }

    pub fn module_path(&self) -> Option<String> {
        Some(self.modules().collect::<Vec<_>>().join("/")).filter(|path| !path.is_empty())
    }

    /// The Python calls that were open, each named by the line at which it was first seen.
    pub fn calls(&self) -> Option<String> {
        Some(self.frames.iter().map(|frame| frame.name.as_str()).collect::<Vec<_>>().join("\n"))
            .filter(|calls| !calls.is_empty())
    }

    /// The op's own record has the very lines, so it comes first.
    pub fn stack(&self) -> Option<String> {
        let inner = self.frames.iter().take(self.deeper).map(|frame| frame.name.as_str());
        self.recorded.map(|outer| inner.chain([outer]).collect::<Vec<_>>().join("\n")).or_else(|| self.calls())
    }
}

/// Finds the slice around each, of its own kind and thread, and takes its time from that one's own.
fn nest(slices: &mut [Slice]) {
    let mut open: Vec<usize> = Vec::new();
    for index in 0..slices.len() {
        let Slice { kind, thread, start_ns, end_ns, .. } = slices[index];
        let is_around = |other: &Slice| (other.kind, other.thread) == (kind, thread) && other.end_ns >= end_ns;
        while open.pop_if(|parent| !is_around(&slices[*parent])).is_some() {}
        if let Some(&parent) = open.last() {
            slices[parent].own_ns = (slices[parent].own_ns - end_ns.saturating_sub(start_ns)).max(0);
            slices[index].parent = Some(parent as u32);
        }
        open.push(index);
    }
}
