//! A communication record bound to its API's parameters: who takes part, and which tensors go out and come in.

use super::name::NodeName;
use super::record::{Leaf, Record, Side};

/// What `group` holds when the caller is no member, and the call did nothing.
const NOT_A_MEMBER: i64 = -100;
const REDUCTIONS: [&str; 6] = ["sum", "max", "min", "prod", "avg", "mean"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Pattern {
    Send,
    Receive,
    FromRoot,
    ToRoot,
    Everyone,
}

struct Signature {
    /// The same for aliases, so that they match each other.
    operation: &'static str,
    pattern: Pattern,
    parameters: &'static [&'static str],
    /// The parameters that hold what is sent and what is received.
    sent: usize,
    received: usize,
}

fn signature(api: &str) -> Option<Signature> {
    use Pattern::*;
    let (operation, pattern, parameters, sent, received): (_, _, &[&str], _, _) = match api {
        "send" | "isend" => ("send", Send, &["tensor", "dst", "group", "tag", "group_dst"], 0, 0),
        "recv" | "irecv" => ("recv", Receive, &["tensor", "src", "group", "tag", "group_src"], 0, 0),
        "broadcast" => ("broadcast", FromRoot, &["tensor", "src", "group", "async_op", "group_src"], 0, 0),
        "reduce" => ("reduce", ToRoot, &["tensor", "dst", "op", "group", "async_op", "group_dst"], 0, 0),
        "scatter" => ("scatter", FromRoot, &["tensor", "scatter_list", "src", "group", "async_op", "group_src"], 1, 0),
        "gather" => ("gather", ToRoot, &["tensor", "gather_list", "dst", "group", "async_op", "group_dst"], 0, 1),
        "all_reduce" => ("all_reduce", Everyone, &["tensor", "op", "group"], 0, 0),
        "all_gather" => ("all_gather", Everyone, &["tensor_list", "tensor", "group"], 1, 0),
        "all_gather_into_tensor" | "_all_gather_base" => {
            ("all_gather_into_tensor", Everyone, &["output_tensor", "input_tensor", "group"], 1, 0)
        }
        "reduce_scatter" => ("reduce_scatter", Everyone, &["output", "input_list", "op", "group"], 1, 0),
        "reduce_scatter_tensor" | "_reduce_scatter_base" => {
            ("reduce_scatter_tensor", Everyone, &["output", "input", "op", "group"], 1, 0)
        }
        "all_to_all" | "all_to_all_with_output_shape" => {
            ("all_to_all", Everyone, &["output_tensor_list", "input_tensor_list", "group"], 1, 0)
        }
        "all_to_all_single" | "all_to_all_single_with_output_shape" => (
            "all_to_all_single",
            Everyone,
            &["output", "input", "output_split_sizes", "input_split_sizes", "group"],
            1,
            0,
        ),
        "scatter_tensor" => ("scatter_tensor", FromRoot, &["tensor", "src", "group"], 0, 0),
        "gather_into_tensor" => ("gather_into_tensor", ToRoot, &["tensor", "dst", "group"], 0, 0),
        _ => return None,
    };
    Some(Signature { operation, pattern, parameters, sent, received })
}

/// Part of a record: an argument or result, or one item of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Buffer {
    side: Side,
    top: usize,
    item: Option<usize>,
}

impl Buffer {
    pub fn holds(&self, leaf: &Leaf) -> bool {
        let place = leaf.place;
        place.side == self.side
            && place.top == self.top
            && (self.item.is_none() || self.item == place.item)
            && leaf.is_tensor()
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Group<'r> {
    /// `None` for the default group.
    pub id: Option<&'r str>,
    pub ranks: Option<&'r [i64]>,
}

/// One message, or one rank's part in a collective.
#[derive(Debug)]
pub struct Call<'r> {
    /// Its index in a batch; else 0.
    pub entry: usize,
    pub operation: &'r str,
    pub sends: bool,
    pub receives: bool,
    /// The other end or the root, as a global rank.
    pub peer: Option<i64>,
    pub tag: Option<i64>,
    pub group: Group<'r>,
    pub sent: Option<Buffer>,
    pub received: Option<Buffer>,
    /// False where the dumper is known to record something else than what arrived.
    pub received_is_reliable: bool,
}

/// The calls that a record stands for: several for a batch, none if nothing was called.
pub fn calls<'r>(name: &NodeName<'r>, record: &'r Record, rank: i64) -> Vec<Call<'r>> {
    if !name.is_communication() || !record.has_inputs {
        return Vec::new();
    }
    if name.name == "batch_isend_irecv" {
        return batch(record);
    }
    let unlisted =
        || Signature { operation: "", pattern: Pattern::Everyone, parameters: &["tensor"], sent: 0, received: 0 };
    Binding { record, signature: signature(name.name).unwrap_or_else(unlisted) }
        .call(name.name, rank)
        .into_iter()
        .collect()
}

fn batch<'r>(record: &'r Record) -> Vec<Call<'r>> {
    let list = record.leaves.iter().find(|leaf| leaf.place.side.is_input()).map(|leaf| leaf.place).unwrap_or_default();
    // A buffer that reads the same afterwards may not have been filled yet.
    let figures_of = |buffer: Buffer| {
        record
            .leaves
            .iter()
            .find(|leaf| buffer.holds(leaf))
            .map(|leaf| leaf.statistics.map(|figure| figure.map(f64::to_bits)))
    };
    let calls = record.batch.iter().map(|entry| {
        let sends = entry.op.as_deref().is_some_and(|op| op.contains("send"));
        let item = Some(entry.index);
        // msprobe 1.x waits for the batch. Later versions read the buffers while the messages are on their way.
        let waited = record.is_recompute.is_some() || entry.group_id.as_deref().is_some_and(|id| id.len() == 32);
        let (before, after) =
            (Buffer { side: list.side, top: list.top, item }, Buffer { side: Side::Output, top: 0, item });
        Call {
            entry: entry.index,
            operation: if sends { "send" } else { "recv" },
            sends,
            receives: !sends,
            peer: entry.peer,
            tag: entry.tag.or(Some(0)),
            group: Group { id: entry.group_id.as_deref(), ranks: None },
            sent: sends.then_some(before),
            received: (!sends).then_some(after),
            received_is_reliable: waited && figures_of(before) != figures_of(after),
        }
    });
    calls.collect()
}

struct Binding<'r, 'a> {
    record: &'r Record<'a>,
    signature: Signature,
}

impl<'r, 'a> Binding<'r, 'a> {
    fn call(&self, api: &'r str, rank: i64) -> Option<Call<'r>> {
        let Signature { operation, pattern, .. } = self.signature;
        let group = self.group()?;
        let peer = match pattern {
            Pattern::Send => self.rank("dst", "group_dst", group),
            Pattern::Receive => self.rank("src", "group_src", group),
            Pattern::FromRoot => self.rank("src", "group_src", group).or(Some(0)),
            Pattern::ToRoot => self.rank("dst", "group_dst", group).or(Some(0)),
            Pattern::Everyone => None,
        };
        let is_root = peer == Some(rank);
        let (sends, receives) = match pattern {
            Pattern::Send => (true, false),
            Pattern::Receive => (false, true),
            Pattern::FromRoot => (is_root, !is_root),
            Pattern::ToRoot => (!is_root, is_root),
            Pattern::Everyone => (true, true),
        };
        let is_point_to_point = matches!(pattern, Pattern::Send | Pattern::Receive);
        // A root also takes its own share, except in a broadcast.
        let serves_itself = is_root && !is_point_to_point && operation != "broadcast";
        Some(Call {
            entry: 0,
            operation: if operation.is_empty() { api } else { operation },
            sends,
            receives,
            peer,
            tag: is_point_to_point.then(|| self.named("tag").and_then(Leaf::integer).unwrap_or(0)),
            group,
            sent: self.sent().filter(|_| sends || serves_itself),
            received: (receives || serves_itself).then(|| self.received()),
            received_is_reliable: match api {
                "irecv" => self.output_repeats_arguments(),
                "all_reduce" => self.output_keeps_shape(),
                _ => true,
            },
        })
    }

    fn on(&self, side: Side) -> impl Iterator<Item = &'r Leaf<'a>> + use<'r, 'a> {
        self.record.leaves.iter().filter(move |leaf| leaf.place.side == side)
    }

    /// The first leaf of a parameter's value, passed by position or by keyword.
    fn argument(&self, index: usize) -> Option<&'r Leaf<'a>> {
        let keyword = self.signature.parameters[index];
        let by_keyword = self.on(Side::Keyword).find(|leaf| self.record.top_slot(leaf) == keyword);
        by_keyword.or_else(|| self.on(Side::Argument).find(|leaf| leaf.place.top == index))
    }

    fn named(&self, parameter: &str) -> Option<&'r Leaf<'a>> {
        self.argument(self.signature.parameters.iter().position(|name| *name == parameter)?)
    }

    /// `None` if the caller is no member.
    fn group(&self) -> Option<Group<'r>> {
        let inputs = || self.on(Side::Argument).chain(self.on(Side::Keyword));
        if let Some(leaf) = inputs().find(|leaf| leaf.is_group()) {
            return Some(Group { id: leaf.group_id.as_deref(), ranks: self.record.numbers(leaf) });
        }
        // MindSpore's `comm_func` takes no receive buffer, so its parameters stand elsewhere. A text is the group or the reduction.
        let is_name = |leaf: &&Leaf| {
            let is_reduction = |text: &str| REDUCTIONS.iter().any(|known| text.eq_ignore_ascii_case(known));
            leaf.kind.as_deref() == Some("str")
                && !leaf.value.as_deref().is_some_and(|text| is_reduction(text) || text.contains("Op"))
        };
        match self.on(Side::Argument).find(is_name).or_else(|| self.named("group")) {
            Some(leaf) if leaf.integer() == Some(NOT_A_MEMBER) => None,
            // MindSpore names its groups.
            Some(leaf) if leaf.kind.as_deref() == Some("str") => {
                Some(Group { id: leaf.value.as_deref().filter(|name| !name.ends_with("_world_group")), ranks: None })
            }
            _ => Some(Group::default()),
        }
    }

    fn rank(&self, global: &str, in_group: &str, group: Group) -> Option<i64> {
        self.named(global).and_then(Leaf::integer).or_else(|| {
            let index = self.named(in_group)?.integer()?;
            group.ranks.map_or(Some(index), |ranks| ranks.get(usize::try_from(index).ok()?).copied())
        })
    }

    fn sent(&self) -> Option<Buffer> {
        // MindSpore's `comm_func` takes no receive buffer, so the data comes first.
        let first_input = || self.record.leaves.iter().find(|leaf| leaf.place.side.is_input() && leaf.is_tensor());
        let leaf = self.argument(self.signature.sent).filter(|leaf| leaf.is_tensor()).or_else(first_input)?;
        Some(Buffer { side: leaf.place.side, top: leaf.place.top, item: None })
    }

    /// `output` lists the positional arguments and then the keyword values, read again after the call.
    fn received(&self) -> Buffer {
        let top = match self.argument(self.signature.received) {
            Some(leaf) if leaf.place.side == Side::Keyword => self.positional_count() + leaf.place.top,
            _ => self.signature.received,
        };
        Buffer { side: Side::Output, top, item: None }
    }

    fn positional_count(&self) -> usize {
        self.on(Side::Argument).last().map_or(0, |leaf| leaf.place.top + 1)
    }

    /// False when the dumper has lost later calls, and filed their output under this name.
    fn output_keeps_shape(&self) -> bool {
        let shape = |buffer: Buffer| self.record.numbers(self.record.leaves.iter().find(|leaf| buffer.holds(leaf))?);
        self.sent().and_then(shape).zip(shape(self.received())).is_none_or(|(sent, received)| sent == received)
    }

    /// False when the dumper filed a later call's output under this name.
    fn output_repeats_arguments(&self) -> bool {
        let setting = |leaf: &'r Leaf<'a>| (leaf.value.as_deref(), leaf.group_id.as_deref());
        let given = self.on(Side::Argument).chain(self.on(Side::Keyword)).map(setting);
        self.on(Side::Output).count() <= 1 || given.eq(self.on(Side::Output).map(setting))
    }
}
