//! The tables of a precision dump.

mod calls;
mod gaps;
mod layer_mapping;
mod nodes;
pub mod tensor_errors;
mod tensors;

use anyhow::Result;
use layer_mapping::LAYER_MAPPING;

use super::companion::{CONSTRUCT_FILE, Companion, Construct, STACK_FILE};
use super::document::{self, Records};
use super::name::NodeName;
use super::record::{Record, Side};
use crate::dump::discovery::Files;
use crate::row;
use crate::table::{Column, Reading, Rows, Table, Type};

pub static TABLES: &[&Table] = &[
    &FILES,
    &nodes::NODES,
    &tensors::TENSORS,
    &tensors::NONFINITE,
    &calls::CALLS,
    &STRUCTURE,
    &gaps::GAPS,
    &tensor_errors::TENSOR_ERRORS,
    &LAYER_MAPPING,
];

const RANK: Column = Column::bigint("rank", "Global rank; 0 for a process outside a distributed job.");
const STEP: Column = Column::bigint("step", "Training step; 0 if no `stepN` folder names it.");
const POSITION: Column = Column::bigint(
    "position",
    "The node's place in its `dump.json`, from 0. It is the order of execution, with a module after its children.",
);
const NODE: Column = Column::text("node", "The node's name, such as `Torch.exp.0.forward`.");
const KIND: Column =
    Column::text("kind", "`api`, `module` or `parameters_grad`. A name with an unknown prefix is a module.");
const NAME: Column = Column::text("name", "An API's name (`exp`), or a module's attribute path (`layers.3.mlp`).");
const DIRECTION: Column = Column::text("direction", "`forward` or `backward`.");
const CALL_INDEX: Column =
    Column::bigint("call_index", "Which call of this API or module it is in the rank's step, from 0.");
const PARENT: Column =
    Column::text("parent", "The module call that it ran in; NULL at the top level, and at dump level L1.");

const SIDE: Column =
    Column::text("side", "`input`, `output`, `parameter` (of a module) or `gradient` (of a parameter).");
const ORDINAL: Column = Column::bigint("ordinal", "Its place among the node's values on this side, from 0.");

const NONFINITE_INPUTS: Column = Column::new(
    "nonfinite_inputs",
    Type::TEXT_LIST,
    "The `slot` of each input whose Max, Min or Mean is not finite; NULL if none. Dictionaries are not searched.",
);
const NONFINITE_OUTPUTS: Column = Column::new("nonfinite_outputs", Type::TEXT_LIST, "The same for outputs.");
const INPUT_NORM: Column =
    Column::double("input_norm", "The largest Norm, other than NaN, of the inputs that are themselves tensors.");
const OUTPUT_NORM: Column = Column::double("output_norm", "The same for outputs.");

/// The four columns above, for inputs and then outputs.
#[derive(Debug, Clone, Default)]
struct Overview {
    nonfinite: [Vec<String>; 2],
    norm: [Option<f64>; 2],
}

impl Overview {
    fn is_wanted(rows: &Rows) -> bool {
        wants_any(rows, &[NONFINITE_INPUTS.name, NONFINITE_OUTPUTS.name, INPUT_NORM.name, OUTPUT_NORM.name])
    }

    fn of(record: &Record) -> Self {
        let mut overview = Overview::default();
        for leaf in record.leaves.iter().filter(|leaf| !leaf.place.inside_object) {
            let side = match leaf.place.side {
                Side::Argument | Side::Keyword => 0,
                Side::Output => 1,
                Side::Parameter | Side::Gradient => continue,
            };
            if leaf.statistics[..3].iter().flatten().any(|figure| !figure.is_finite()) {
                overview.nonfinite[side].push(record.slot(leaf).to_owned());
            }
            if let Some(norm) = leaf.statistics[3].filter(|norm| !norm.is_nan() && leaf.place.item.is_none()) {
                overview.norm[side] = Some(overview.norm[side].map_or(norm, |largest| largest.max(norm)));
            }
        }
        overview
    }

    fn slots(&self, side: usize) -> Option<&[String]> {
        Some(self.nonfinite[side].as_slice()).filter(|slots| !slots.is_empty())
    }
}

fn wants_any(rows: &Rows, columns: &[&str]) -> bool {
    columns.iter().any(|column| rows.wanted(column).is_some())
}

static FILES: Table<Files> = Table {
    name: "dump_files",
    about: "One row for each readable `dump.json`: one rank's step.",
    files: Files::Dumps,
    columns: &[
        RANK,
        STEP,
        Column::text("task", "What was dumped: `statistics`, `tensor`, `structure`, ..."),
        Column::text("level", "`L0` (modules), `L1` (APIs) or `mix` (both)."),
        Column::text("framework", "`pytorch`, `mindspore` or `mindtorch`."),
        Column::bigint("nodes", "How many nodes it records."),
        Column::text("dump_data_dir", "Where the producing host saved whole tensors, if it did."),
        Column::text("path", "The file."),
        Column::boolean("has_checksums", "Whether any tensor in it has an `md5`."),
    ],
    read: read_files,
    whole_job: false,
};

fn read_files(reading: &Reading, rows: &mut Rows) -> Result<()> {
    // Records are parsed so that a file counts here only if the other tables can read it too.
    let mut has_checksums = false;
    let header = document::each_node(reading, Records::All, |node| {
        has_checksums |= node.record.is_some_and(|record| record.leaves.iter().any(|leaf| leaf.md5.is_some()));
        Ok(())
    })?;
    let (part, path) = (reading.part, reading.part.place());
    rows.push(row![
        part.rank,
        part.step,
        header.task.as_ref(),
        header.level.as_ref(),
        header.framework.as_ref(),
        header.nodes,
        header.dump_data_dir.as_ref(),
        &path,
        has_checksums
    ])
}

static STRUCTURE: Table<Files> = Table {
    name: "dump_structure",
    about: "The tree of module calls, as `construct.json` lists it. It also has the calls whose values were not recorded, and is empty at level L1.",
    files: Files::Dumps,
    columns: &[RANK, STEP, Column::bigint("place", "The entry's place in the file, from 0."), NODE, PARENT],
    read: read_structure,
    whole_job: false,
};

fn read_structure(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let file = Companion::open(reading, CONSTRUCT_FILE, true)?;
    let construct = file.parse(Construct::read);
    construct.entries.iter().zip(0i64..).try_for_each(|((node, _), place)| {
        rows.push(row![reading.part.rank, reading.part.step, place, node, construct.parent(&NodeName::parse(node))])
    })
}
