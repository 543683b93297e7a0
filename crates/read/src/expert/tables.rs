//! The expert tables. They are small and depend on each other, so each is one part that carries its own rows.

use anyhow::{Context, Result};
use ascq_base::Type;

use super::setup::{Columns, Setup};
use crate::table::{Column, Reading, Rows, Table, Value};

pub static TABLES: &[&Table] = &[&SETUP, &PLACEMENT, &LOAD, &LOAD_FILES, &SLOT_LOAD];

const LAYER: Column =
    Column::bigint("layer", "Row of the placement, from 0. SGLang counts dense layers; Ascend files do not.");
const SLOT: Column = Column::bigint("physical_expert", "The slot, numbered across all GPUs of the layer.");

const fn table(name: &'static str, files: Columns, about: &'static str, columns: &'static [Column]) -> Table<Columns> {
    Table { name, about, columns, read, whole_job: true, files }
}

static SETUP: Table<Columns> = table(
    "expert_setup",
    Setup::setup_columns,
    "One row: the placement and load in use, and the cluster that they run on.",
    &[
        Column::text("placement", "Name of the placement's file, or `trivial`; NULL if there is none."),
        Column::text("load", "Name of the load's file, or several joined by ` + `; NULL if there is none."),
        Column::bigint("layers", "Layers of the placement, or else of the load."),
        Column::bigint("experts", "Logical experts in each layer."),
        Column::bigint("gpus", "GPUs that share the slots; NULL if neither the placement nor `--gpus` says."),
        Column::bigint("gpus_per_node", "GPUs on each node; NULL where `gpus` is."),
        Column::bigint("slots", "Slots in the placement's first layer, or else `--slots`."),
    ],
);

static PLACEMENT: Table<Columns> = table(
    "expert_placement",
    Setup::placement_columns,
    "One row for each slot of each layer: the expert that it holds, and where.",
    &[
        LAYER,
        SLOT,
        Column::bigint("logical_expert", "The expert in the slot, as the file has it, even if out of range."),
        Column::bigint("gpu", "The slot's GPU; NULL if neither the placement nor `--gpus` says how many there are."),
        Column::bigint("node", "That GPU's node."),
    ],
);

static LOAD: Table<Columns> = table(
    "expert_load",
    Setup::load_columns,
    "One row for each expert of each layer: the tokens routed to it. Empty if no load was given.",
    &[
        LAYER,
        Column::bigint("logical_expert", "The expert."),
        Column::double(
            "tokens",
            "Summed over all steps, ranks and `--load` files. A token counts once for each expert that it chose.",
        ),
    ],
);

static LOAD_FILES: Table<Columns> = table(
    "expert_load_files",
    Setup::load_file_columns,
    "The rows of `expert_load` for each load apart, those of `--check-load` too.",
    &[
        Column::text("load", "Name of the load's file, with a number if an earlier load has that name."),
        Column::text("role", "`plan`, or `check` for `--check-load`."),
        LAYER,
        Column::bigint("logical_expert", "The expert."),
        Column::double("tokens", "Summed over all steps and ranks."),
    ],
);

static SLOT_LOAD: Table<Columns> = table(
    "expert_slot_load",
    Setup::slot_load_columns,
    "One row for each slot of each layer: the tokens that it really received. \
     Empty unless the load was recorded by slot, as by MindIE or by SGLang's `per_pass` and `per_token` modes.",
    &[
        Column::bigint("layer", "Row of the load, from 0."),
        SLOT,
        Column::double("tokens", "Summed over all steps and ranks."),
    ],
);

/// The part's options hold an array of values for each column.
fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let declared = TABLES.iter().find(|table| table.name == reading.table).context("no such expert table")?.columns;
    let columns = reading.part.options.as_array().context("an expert part has no columns")?;
    for row in 0..columns.first().and_then(|column| column.as_array()).map_or(0, Vec::len) {
        for (index, (column, values)) in declared.iter().zip(columns).enumerate() {
            let value: Value = match column.kind {
                Type::Bigint => values[row].as_i64().into(),
                Type::Double => values[row].as_f64().into(),
                _ => values[row].as_str().into(),
            };
            rows.set(index, value)?;
        }
        rows.end_row()?;
    }
    Ok(())
}
