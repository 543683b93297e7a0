use anyhow::{Context, Result, bail, ensure};
use ascq_base::{Error, say};
use yaml_rust2::parser::{Event, Parser};

use super::*;
use crate::dump::discovery::Files;
use crate::format::read_text;

const MAX_BYTES: u64 = 1 << 20;

pub static LAYER_MAPPING: Table<Files> = Table {
    name: "dump_layer_mapping",
    about: "The entries of a layer-mapping file (`.yaml`), when that file is the location. `--layer-mapping` reads it.",
    files: Files::LayerMapping,
    columns: &[
        Column::text("class", "The class of the parent module; `TopLayer` or `Cell` for the top level."),
        Column::text("attribute", "A child's attribute name or dotted path."),
        Column::text("baseline_attribute", "What the baseline calls it."),
    ],
    read,
    whole_job: true,
};

/// Comparing without the mapping would give a wrong answer, so damage ends the query.
fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let file = reading.file()?;
    let mut entries = || {
        ensure!(file.size <= MAX_BYTES, Error::limit(say!("limit.mib", bytes = file.size, mib = MAX_BYTES >> 20)));
        each_entry(std::str::from_utf8(&read_text(reading.input, file)?)?, |[class, from, to]| {
            rows.push(row![class, from, to])
        })
    };
    entries().map_err(Error::fatal)
}

/// Works on events and expands no alias, so a small file cannot grow into a large tree.
fn each_entry(text: &str, mut visit: impl FnMut([&str; 3]) -> Result<()>) -> Result<()> {
    ensure!(!text.trim().is_empty(), say!("file.empty"));
    let mut parser = Parser::new_from_str(text);
    let (mut depth, mut path) = (0, Vec::<String>::new());
    loop {
        let (event, mark) = parser.next_token().with_context(|| say!("dump.not_yaml"))?;
        match (event, depth, path.as_slice()) {
            (Event::StreamEnd, ..) => return Ok(()),
            (Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, ..) => {}
            (Event::MappingStart(..), 0, []) | (Event::MappingStart(..), 1, [_]) => depth += 1,
            (Event::MappingEnd, ..) => {
                depth -= 1;
                path.clear();
            }
            (Event::Scalar(key, ..), 1, []) | (Event::Scalar(key, ..), 2, [_]) => path.push(key),
            // A class with no entries.
            (Event::Scalar(value, ..), 0 | 1, _) if value.is_empty() || value == "~" => path.clear(),
            (Event::Scalar(value, ..), 2, [class, attribute]) if !value.is_empty() && value != "~" => {
                visit([class, attribute, &value])?;
                path.pop();
            }
            _ => bail!(say!("dump.mapping_levels", line = mark.line())),
        }
    }
}
