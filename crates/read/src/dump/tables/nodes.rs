use anyhow::Result;

use super::*;
use crate::dump::discovery::Files;
use crate::dump::stack::{Stack, Stacks};

pub static NODES: Table<Files> = Table {
    name: "dump_nodes",
    about: "One row for each recorded call of an API or module, forward or backward.",
    files: Files::Dumps,
    columns: &[
        RANK,
        STEP,
        POSITION,
        NODE,
        KIND,
        Column::text("prefix", "The first part of the name: `Torch`, `Tensor`, `Distributed`, `Module`, `Cell`, ..."),
        NAME,
        Column::text("class", "A module's class."),
        DIRECTION,
        CALL_INDEX,
        PARENT,
        Column::text("parent_path", "The parent's attribute path."),
        Column::text("source", "The innermost stack frame outside the frameworks, as `path:line: code`."),
        Column::new(
            "stack",
            Type::TEXT_LIST,
            "The Python stack, innermost frame first. A backward node has its forward's.",
        ),
        Column::boolean("is_recompute", "Whether it ran as a recomputation. Only msprobe 1.x records this."),
        NONFINITE_INPUTS,
        NONFINITE_OUTPUTS,
        INPUT_NORM,
        OUTPUT_NORM,
    ],
    read,
    whole_job: false,
};

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let construct_file = Companion::open(reading, CONSTRUCT_FILE, wants_any(rows, &["parent", "parent_path"]))?;
    let stack_file = Companion::open(reading, STACK_FILE, wants_any(rows, &["source", "stack"]))?;
    let (construct, stacks) = (construct_file.parse(Construct::read), stack_file.parse(Stacks::read));
    let sources: Vec<_> = stacks.all.iter().map(Stack::source).collect();
    let wants_records = Overview::is_wanted(rows) || wants_any(rows, &["is_recompute"]);
    let push = |node: document::Node| {
        let name = &node.name;
        let (parent, stack) = (construct.parent(name), stacks.of(name));
        let overview = node.record.map(Overview::of).unwrap_or_default();
        rows.push(row![
            reading.part.rank,
            reading.part.step,
            node.position,
            name.full,
            name.kind.word(),
            name.prefix,
            name.name,
            name.class,
            name.direction,
            name.call_index,
            parent,
            parent.map(|parent| NodeName::parse(parent).name),
            stack.and_then(|stack| sources[stack].as_ref()),
            stack.map(|stack| stacks.all[stack].frames.as_slice()),
            node.record.and_then(|record| record.is_recompute),
            overview.slots(0),
            overview.slots(1),
            overview.norm[0],
            overview.norm[1],
        ])
    };
    document::each_node(reading, if wants_records { Records::All } else { Records::None }, push).map(drop)
}
