//! Writes results in each format. It formats rows and decides nothing.

mod csv;
pub(crate) mod grid;
mod json;
mod markdown;
mod screen;
mod table;
mod terminal;
mod wrap;

use std::io::Write;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
pub use ascq_engine::answer::Glossary;
use ascq_engine::answer::cell;
pub use cell::{first_column, json_rows};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
pub use screen::{Screen, printable};

use crate::{Answer, RowSet};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
    #[value(alias = "md")]
    Markdown,
    Parquet,
}

/// A format and where it goes. A bare [`Format`] stands for a file.
#[derive(Debug, Clone, Copy)]
pub struct Target {
    pub format: Format,
    pub screen: Screen,
}

impl Format {
    pub fn on_stdout(self) -> Target {
        Target { format: self, screen: Screen::of_stdout() }
    }
}

impl From<Format> for Target {
    fn from(format: Format) -> Self {
        Target { format, screen: Screen::default() }
    }
}

/// CSV and Parquet hold one table, so they give a report's main section.
pub fn write_answer(out: &mut (dyn Write + Send), answer: &Answer, target: impl Into<Target>) -> Result<()> {
    let target = target.into();
    match target.format {
        _ if answer.sections.is_empty() => write_rows(out, &answer.rows, target),
        Format::Table => terminal::write_sections(out, &answer.sections, target.screen),
        Format::Markdown => markdown::write_sections(out, &answer.sections, 2),
        Format::Json => json::write_sections(out, &answer.sections),
        Format::Csv | Format::Parquet => write_rows(out, &answer.rows, target),
    }
}

pub fn write_rows(out: &mut (dyn Write + Send), rows: &RowSet, target: impl Into<Target>) -> Result<()> {
    write_batches(out, rows.schema.clone(), &mut rows.batches.iter().cloned().map(Ok), target)
}

/// Writes batches as they come. Only a terminal table waits for them all, to size its columns.
pub fn write_batches(
    out: &mut (dyn Write + Send),
    schema: SchemaRef,
    batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
    target: impl Into<Target>,
) -> Result<()> {
    let Target { format, screen } = target.into();
    match format {
        Format::Table => {
            terminal::write_table(out, &RowSet { schema, batches: batches.collect::<Result<_>>()? }, screen)
        }
        Format::Markdown => markdown::write_table(out, &schema, batches),
        Format::Json => json::write_array(out, batches, "").and_then(|()| Ok(writeln!(out)?)),
        Format::Csv => csv::write(out, &schema, batches, screen),
        Format::Parquet => write_parquet(out, &schema, batches),
    }
}

/// Markdown whose sections are headings of this level.
pub fn write_markdown(out: &mut dyn Write, answer: &Answer, level: usize) -> Result<()> {
    markdown::write_sections(out, &answer.sections, level)
}

fn write_parquet(
    out: &mut (dyn Write + Send),
    schema: &Schema,
    batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    let fields = schema
        .fields()
        .iter()
        .zip(cell::distinct_names(schema))
        .map(|(field, name)| field.as_ref().clone().with_name(name));
    let schema = SchemaRef::new(Schema::new(fields.collect::<Vec<_>>()));
    // A row group is held in memory until it is whole.
    let properties =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_max_row_group_row_count(Some(1 << 16));
    // Without Arrow's own schema in the file, text is plain text to every reader.
    let options = parquet::arrow::arrow_writer::ArrowWriterOptions::new()
        .with_properties(properties.build())
        .with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(out, schema.clone(), options)?;
    for batch in batches {
        writer.write(&RecordBatch::try_new(schema.clone(), batch?.columns().to_vec())?)?;
    }
    Ok(writer.close().map(drop)?)
}
