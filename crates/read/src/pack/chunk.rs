//! Turns a run of a table's parts into one Parquet file.

use std::collections::HashMap;

use anyhow::{Result, anyhow, ensure};
use arrow::array::{AsArray, Int64Array, RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, take_record_batch};
use arrow::datatypes::{Int64Type, SchemaRef};
use ascq_base::selection::{IdSet, Selection};
use ascq_base::{Diagnostics, Error, say};
use tokio_util::sync::CancellationToken;

use super::destination::{Destination, fingerprint, table_file};
use super::manifest::{FORMAT_VERSION, FileEntry, Messages, TableEntry};
use super::parquet_file::{Footer, Writer};
use crate::store::Input;
use crate::table::{Part, ReadFn, Reading, Rows, readable_parts};

/// How much input one file is made from, unless one rank has more. It is also the most work that a kill can waste on each core.
const SOURCE_BYTES: u64 = 128 << 20;
/// A row group ends at the next rank or step once it has this many rows. Smaller ones would cost more than pruning saves.
const MIN_GROUP_ROWS: usize = 1 << 14;
/// The rows that are held, sorted and written together.
const MAX_HELD_ROWS: usize = 1 << 16;

pub struct Chunk {
    pub table: String,
    pub schema: SchemaRef,
    pub selection: Selection,
    pub number: usize,
    pub parts: Vec<Part>,
    pub read: ReadFn,
    pub stop: CancellationToken,
}

pub struct Written {
    pub file: FileEntry,
    pub messages: Messages,
    pub was_there: bool,
}

/// `parts` by rank and step, cut into runs. Parts of one rank stay together, and so do those that damage would drop together.
pub fn runs(mut parts: Vec<Part>) -> Vec<Vec<Part>> {
    parts.sort_by_key(|part| (part.rank, part.step));
    let last_use: HashMap<_, _> = parts.iter().enumerate().map(|(index, part)| (part.place(), index)).collect();
    let (mut runs, mut run) = (Vec::new(), Vec::<Part>::new());
    let (mut bytes, mut tied_until) = (0, 0);
    for (index, part) in parts.into_iter().enumerate() {
        let is_same_rank = part.rank.is_some() && run.last().is_some_and(|last| last.rank == part.rank);
        if bytes >= SOURCE_BYTES && index > tied_until && !is_same_rank {
            runs.push(std::mem::take(&mut run));
            bytes = 0;
        }
        tied_until = tied_until.max(last_use[&part.place()]);
        bytes += part.bytes();
        run.push(part);
    }
    // Even a table with no rows gets a file, so that other tools see its columns.
    runs.push(run);
    runs
}

impl Chunk {
    fn declared_name(&self) -> &str {
        self.table.trim_start_matches(super::SUMMARIES_PREFIX)
    }

    /// Starts again without each part that proves damaged, as a query does.
    pub fn write(&self, input: &Input, destination: &Destination, diagnostics: Diagnostics) -> Result<Written> {
        loop {
            let parts = readable_parts(self.declared_name(), self.parts.clone(), &self.selection, &diagnostics);
            let made_from =
                (FORMAT_VERSION, &self.table, TableEntry::new(&self.schema).columns, &self.selection, &parts);
            let path = table_file(&self.table, self.number, &fingerprint(&made_from)?);
            match reuse(destination, &path) {
                Ok((file, messages)) => {
                    messages.repeat(&diagnostics, &Selection::default());
                    return Ok(Written { file, messages: Messages::of(&diagnostics), was_there: true });
                }
                Err(error) if Error::ends_query(&error) => return Err(error),
                Err(_) => {}
            }
            let writer = Writer::new(destination.create(&path)?, self.schema.clone())?;
            let mut groups =
                RowGroups { chunk: self, place: destination.place(&path), writer, held: Vec::new(), rows: 0 };
            if self.read_into(&mut groups, &parts, input, &diagnostics)? {
                let messages = Messages::of(&diagnostics);
                let file = groups.writer.commit(path, &messages)?;
                return Ok(Written { file, messages, was_there: false });
            }
        }
    }

    /// False if a part was damaged. The others are still read, so that one more attempt is enough.
    fn read_into(
        &self,
        groups: &mut RowGroups,
        parts: &[Part],
        input: &Input,
        diagnostics: &Diagnostics,
    ) -> Result<bool> {
        let projection: Vec<_> = (0..self.schema.fields().len()).collect();
        let mut is_sound = true;
        for (index, part) in parts.iter().enumerate() {
            let is_cancelled = &|| self.stop.is_cancelled();
            let reading = Reading {
                table: self.declared_name(),
                part,
                selection: &self.selection,
                input,
                diagnostics,
                is_cancelled,
            };
            let mut emit = |batch| if is_sound { groups.push(batch) } else { Ok(()) };
            match (self.read)(&reading, &mut Rows::new(self.schema.clone(), &projection, &mut emit)?) {
                Ok(()) => {}
                Err(error) if Error::ends_query(&error) => {
                    return Err(error.context(say!("pack.packing", file = part.place())));
                }
                Err(error) => {
                    reading.damaged(&error);
                    is_sound = false;
                }
            }
            let next = parts.get(index + 1);
            if is_sound && next.is_none_or(|next| next.rank != part.rank && groups.rows >= MIN_GROUP_ROWS) {
                groups.flush()?;
            }
        }
        Ok(is_sound)
    }
}

/// The file that an earlier packing made from the same input, if it is still whole.
fn reuse(destination: &Destination, path: &str) -> Result<(FileEntry, Messages)> {
    let (file, listed) = destination.existing(path).ok_or_else(|| anyhow!("{path} is not there"))?;
    let footer = match listed {
        Some(entry) => Footer::read(&destination.input, file, entry)?,
        None => Footer::read_unlisted(&destination.input, file)?,
    };
    footer.verify(&destination.input, file)?;
    Ok((footer.entry(path.to_owned(), file.size), footer.messages()?))
}

struct RowGroups<'a> {
    chunk: &'a Chunk,
    place: String,
    writer: Writer,
    held: Vec<RecordBatch>,
    rows: usize,
}

impl RowGroups<'_> {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        ensure!(!self.chunk.stop.is_cancelled(), Error::cancelled());
        self.rows += batch.num_rows();
        self.held.push(batch);
        if self.rows >= MAX_HELD_ROWS { self.flush() } else { Ok(()) }
    }

    /// A failure ends the query, or it would be booked as damage to the part that is being read.
    fn flush(&mut self) -> Result<()> {
        self.write_held()
            .map_err(|error| Error::store(say!("file.not_written_because", place = self.place, error)).into())
    }

    fn write_held(&mut self) -> Result<()> {
        let batch = concat_batches(&self.chunk.schema, &std::mem::take(&mut self.held))?;
        self.rows = 0;
        let ids = |name| batch.column_by_name(name).and_then(|column| column.as_primitive_opt::<Int64Type>());
        let (ranks, steps, selection) = (ids("rank"), ids("step"), &self.chunk.selection);
        let is_kept = |ids: Option<&Int64Array>, wanted: &Option<IdSet>, row| {
            ids.zip(wanted.as_ref()).is_none_or(|(_, wanted)| id_at(ids, row).is_some_and(|id| wanted.contains(id)))
        };
        let is_selected = |&row: &u32| is_kept(ranks, &selection.ranks, row) && is_kept(steps, &selection.steps, row);
        let key = |&row: &u32| (id_at(ranks, row), id_at(steps, row));
        let mut order: Vec<_> = (0..batch.num_rows() as u32).filter(is_selected).collect();
        order.sort_by_key(key);

        let (mut start, mut end) = (0, 0);
        for same in order.chunk_by(|a, b| key(a) == key(b)) {
            end += same.len();
            if end == order.len() || (end - start).min(order.len() - end) >= MIN_GROUP_ROWS {
                let rows = UInt32Array::from(order[start..end].to_vec());
                self.writer.write_row_group(&take_record_batch(&batch, &rows)?)?;
                start = end;
            }
        }
        Ok(())
    }
}

fn id_at(ids: Option<&Int64Array>, row: u32) -> Option<i64> {
    use arrow::array::Array;
    ids.filter(|ids| ids.is_valid(row as usize)).map(|ids| ids.value(row as usize))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::FileRef;

    #[test]
    fn a_run_ends_only_between_ranks_that_share_no_file() {
        let part = |(rank, path): (i64, &str)| Part {
            rank: Some(rank),
            files: vec![FileRef { path: path.into(), size: SOURCE_BYTES, ..FileRef::default() }],
            ..Part::default()
        };
        let parts = [(3, "shared"), (0, "a"), (0, "b"), (1, "shared"), (2, "c"), (4, "d")].map(part);
        let ranks = |run: &Vec<Part>| run.iter().filter_map(|part| part.rank).collect::<Vec<_>>();
        assert_eq!(runs(parts.into()).iter().map(ranks).collect::<Vec<_>>(), [vec![0, 0], vec![1, 2, 3], vec![4]]);
    }
}
