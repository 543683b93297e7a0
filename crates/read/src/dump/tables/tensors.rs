use anyhow::Result;

use super::*;
use crate::dump::communication::{self, Buffer, Call};
use crate::dump::discovery::Files;
use crate::dump::record::{Leaf, push_list};

pub static TENSORS: Table<Files> = Table {
    name: "dump_tensors",
    about: "One row for each tensor or other value that a node took or gave. Lists and dictionaries are flattened.",
    files: Files::Dumps,
    columns: COLUMNS,
    read: |reading, rows| read(reading, rows, Records::All),
    whole_job: false,
};

pub static NONFINITE: Table<Files> = Table {
    name: "dump_nonfinite",
    about: "The rows of `dump_tensors` that hold a NaN or an infinity. It is quicker to read than to filter those.",
    files: Files::Dumps,
    columns: COLUMNS,
    read: |reading, rows| read(reading, rows, Records::Nonfinite),
    whole_job: false,
};

const COLUMNS: &[Column] = &[
    RANK,
    STEP,
    POSITION,
    NODE,
    KIND,
    NAME,
    DIRECTION,
    CALL_INDEX,
    SIDE,
    Column::text("slot", "Its position or keyword; nesting appends `.INDEX` or `.KEY`."),
    ORDINAL,
    Column::bigint("entry", "In a `batch_isend_irecv` call, the index of its message; otherwise 0."),
    Column::text(
        "content",
        "`data`, except in a communication call: there, settings and repeats of the arguments are `incidental`, and \
             buffers yet to be filled and outputs that the dumper is known to get wrong are `unreliable`.",
    ),
    Column::boolean("is_tensor", "False for numbers, text, None and other values."),
    Column::text("type", "Its Python type; NULL for None."),
    Column::text("dtype", "A tensor's element type, as the framework names it."),
    Column::text("shape", "A tensor's shape, such as `[4, 8]`."),
    Column::double("max", "The largest element. A plain number stands for all four statistics."),
    Column::double("min", "The smallest element."),
    Column::double("mean", "The mean; NULL where the dumper computed none."),
    Column::double("norm", "The L2 norm; NULL where the dumper computed none."),
    Column::text("nonfinite", "The worst value that it holds: `nan`, `inf` or `-inf`; NULL if all are finite."),
    Column::double("finite_max", "The largest finite element, where msprobe 1.x adds it."),
    Column::double("finite_min", "The smallest finite element, likewise."),
    Column::text("md5", "The checksum of its bytes, in md5 mode."),
    Column::text("value", "What is no tensor, as text. For a process group, its ranks."),
    Column::text("group_id", "A process group's hash."),
    Column::boolean("requires_grad", "PyTorch's flag."),
    Column::text("data_name", "Its file in `dump_tensor_data`, in a `tensor` dump."),
    Column::text(
        "recorded_inputs",
        "How much of what its node took is on record: `all`; `some`, if the dumper could not describe a value; or `none`, as in a dump of outputs only.",
    ),
    Column::bigint("elements", "How many elements a tensor has; NULL if a size is symbolic."),
];

fn read(reading: &Reading, rows: &mut Rows, records: Records) -> Result<()> {
    let (rank, step) = (reading.part.rank, reading.part.step);
    let mut list = String::new();
    let push = |node: document::Node| {
        let (name, Some(record)) = (&node.name, node.record) else { return Ok(()) };
        let is_wanted = |leaf: &Leaf| records == Records::All || leaf.nonfinite().is_some();
        if !record.leaves.iter().any(is_wanted) {
            return Ok(());
        }
        let calls = name.is_communication().then(|| communication::calls(name, record, rank.unwrap_or_default()));
        let recorded_inputs = record.recorded_inputs();
        let mut counts = [0i64; 5];
        for leaf in &record.leaves {
            let count = &mut counts[if leaf.place.side.is_input() { 0 } else { leaf.place.side as usize }];
            *count += 1;
            if !is_wanted(leaf) {
                continue;
            }
            list.clear();
            let numbers = record.numbers(leaf).map(|numbers| push_list(&mut list, numbers)).map(|()| list.as_str());
            let [max, min, mean, norm] = leaf.figures();
            let is_tensor = leaf.is_tensor();
            rows.push(row![
                rank,
                step,
                node.position,
                name.full,
                name.kind.word(),
                name.name,
                name.direction,
                name.call_index,
                leaf.place.side.word(),
                record.slot(leaf),
                *count - 1,
                leaf.place.item.filter(|_| !record.batch.is_empty()).unwrap_or(0) as i64,
                calls.as_deref().map_or("data", |calls| content(name, record, calls, leaf)),
                is_tensor,
                leaf.kind.as_deref(),
                leaf.dtype.as_deref(),
                numbers.filter(|_| is_tensor),
                max,
                min,
                mean,
                norm,
                leaf.nonfinite(),
                leaf.finite_range[0],
                leaf.finite_range[1],
                leaf.md5.as_deref(),
                leaf.value.as_deref().or(numbers.filter(|_| !is_tensor)),
                leaf.group_id.as_deref(),
                leaf.requires_grad,
                leaf.data_name.as_deref(),
                recorded_inputs,
                record.numbers(leaf).filter(|_| is_tensor).and_then(elements),
            ])?;
        }
        Ok(())
    };
    document::each_node(reading, records, push).map(drop)
}

fn elements(shape: &[i64]) -> Option<i64> {
    shape.iter().try_fold(1i64, |product, &length| product.checked_mul(length).filter(|_| length >= 0))
}

fn content(name: &NodeName, record: &Record, calls: &[Call], leaf: &Leaf) -> &'static str {
    let holds = |buffer: Option<Buffer>| buffer.is_some_and(|buffer| buffer.holds(leaf));
    // A batch lists its messages in order, so the leaf's own is found at once.
    let call = if record.batch.is_empty() { calls.first() } else { leaf.place.item.and_then(|item| calls.get(item)) };
    let Some(call) = call else { return "unreliable" };
    match leaf.place.side {
        Side::Output if name.name == "isend" || (name.name == "irecv" && !call.received_is_reliable) => "unreliable",
        Side::Output if holds(call.received) && !call.received_is_reliable => "unreliable",
        Side::Output if holds(call.received) => "data",
        // `reduce` leaves scratch values in the buffers of the other members.
        Side::Output if leaf.is_tensor() && call.operation == "reduce" => "unreliable",
        Side::Output => "incidental",
        _ if holds(call.sent) => "data",
        _ if leaf.is_tensor() => "unreliable",
        _ => "incidental",
    }
}
