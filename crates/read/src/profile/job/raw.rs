//! `raw.NAME`: any CSV file or SQLite table of the captures, with its own columns.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use ascq_base::names::free_name;
use ascq_base::selection::Selection;
use rusqlite::types::ValueRef;

use super::Job;
use crate::format::csv::{Csv, Need};
use crate::format::sqlite::{self, Database};
use crate::profile::capture::Capture;
use crate::profile::role::{FileName, Role};
use crate::profile::task::survive;
use crate::store::{FileRef, Input};
use crate::table::{Part, RAW_PREFIX, Reading, Rows};

const CSV: &str = "csv";
const DATABASE: &str = "db";

fn csv_kind(file: &FileRef) -> Option<String> {
    FileName::parse(file.name()).filter(|name| name.extension == CSV).map(|name| name.kind)
}

fn databases(capture: &Capture) -> impl Iterator<Item = &FileRef> {
    capture.files.iter().filter(|(role, _)| role.is_database()).map(|(_, file)| file)
}

/// Ranks hold the same tables, so one database of each kind is opened for its names.
pub fn names(job: &Job) -> Result<Vec<String>> {
    let (mut names, mut opened) = (BTreeSet::new(), BTreeSet::<Role>::new());
    for capture in job.captures.iter().chain(&job.summary_files) {
        names.extend(capture.files.iter().filter_map(|(_, file)| csv_kind(file)));
        for (role, _) in capture.files.iter().filter(|(role, _)| role.is_database() && opened.insert(*role)) {
            let tables = job.read_database(capture, *role, |database| Ok(database.tables().to_vec()))?;
            names.extend(tables.into_iter().flatten().map(|table| table.to_lowercase()));
        }
    }
    Ok(names.into_iter().collect())
}

type Columns = Vec<(String, Need)>;

/// Ranks can differ in their columns, and a column's first values say nothing of its last, so the files are read for the schema.
pub fn plan(job: &Job, name: &str, selection: &Selection) -> Result<Option<(SchemaRef, Vec<Part>)>> {
    let mut captures: Vec<_> = job.selected(selection).chain(&job.summary_files).collect();
    if captures.is_empty() {
        captures.extend(job.captures.first());
    }
    let is_named = |file: &&FileRef| csv_kind(file).is_some_and(|kind| kind.eq_ignore_ascii_case(name));
    let part = |capture: &Capture, format: &str, files| Part {
        rank: capture.rank,
        format: format.into(),
        files,
        ..Part::default()
    };
    let csv_part = |capture: &&Capture| {
        part(capture, CSV, capture.files.iter().map(|(_, file)| file).filter(is_named).cloned().collect())
    };
    let mut candidates: Vec<_> = captures.iter().map(csv_part).filter(|part| !part.files.is_empty()).collect();
    if candidates.is_empty() {
        for capture in &captures {
            candidates.extend(
                databases(capture)
                    .map(|file| part(capture, DATABASE, [vec![file.clone()], capture.journals()].concat())),
            );
        }
    }
    let surveys = job.input.each(&candidates, |part| survive(survey(&job.input, part, name)));
    let (mut columns, mut parts) = (Columns::new(), Vec::new());
    for (part, survey) in candidates.into_iter().zip(surveys) {
        match survey? {
            Ok(found) if found.is_empty() => {}
            Ok(found) => {
                merge(&mut columns, found);
                parts.push(part);
            }
            Err(cause) => job.diagnostics.unreadable(part.rank, part.place(), None, cause),
        }
    }
    let field = |(name, need): (String, Need)| Field::new(name, need.kind().arrow(), true);
    let fields: Vec<_> = std::iter::once(("rank".to_owned(), Need::Bigint)).chain(columns).map(field).collect();
    Ok((!parts.is_empty()).then(|| (Arc::new(Schema::new(fields)), parts)))
}

fn merge(columns: &mut Columns, found: Columns) {
    for (name, need) in found {
        match columns.iter_mut().find(|(known, _)| *known == name) {
            Some((_, known)) => *known = need.max(*known),
            None => columns.push((name, need)),
        }
    }
}

/// Each column's name in the table: a repeated one, or one named `rank`, gets a number. Unnamed columns are left out.
fn distinct_names(names: &[String]) -> Vec<Option<String>> {
    let mut taken = HashSet::from(["rank".to_owned()]);
    names.iter().map(|name| (!name.is_empty()).then(|| free_name(name, &mut taken))).collect()
}

fn survey(input: &Input, part: &Part, table: &str) -> Result<Columns> {
    let named = |names: Vec<Option<String>>, needs: Vec<Need>| {
        names.into_iter().zip(needs).filter_map(|(name, need)| Some((name?, need))).collect()
    };
    if part.format == DATABASE {
        let database = Database::open(input, &part.files[0], &part.files)?;
        if !database.has(table) {
            return Ok(Columns::new());
        }
        let names = database.columns(table)?;
        let mut needs = vec![Need::Nothing; names.len()];
        database.query(table, &select_all(table, &names), |row| {
            for (column, need) in needs.iter_mut().enumerate() {
                *need = (*need).max(match row.value(column)? {
                    ValueRef::Null => Need::Nothing,
                    ValueRef::Integer(_) => Need::Bigint,
                    ValueRef::Real(_) => Need::Double,
                    ValueRef::Text(_) | ValueRef::Blob(_) => Need::Text,
                });
            }
            Ok(())
        })?;
        return Ok(named(distinct_names(&names), needs));
    }
    let mut columns = Columns::new();
    for file in &part.files {
        let csv = Csv::open(input, file, &[])?.tolerating_one_gap();
        let names = distinct_names(&csv.header().names);
        let needs = csv.needs()?;
        merge(&mut columns, named(names, needs));
    }
    Ok(columns)
}

fn select_all(table: &str, names: &[String]) -> String {
    let list: Vec<_> = names.iter().map(|name| sqlite::quote(name)).collect();
    format!("SELECT {} FROM {}", list.join(", "), sqlite::quote(table))
}

/// For each wanted column that the file has: its number in the table, its type, and its number in the file.
fn wanted(rows: &Rows, names: &[String]) -> Vec<(usize, DataType, usize)> {
    let place = |(cell, name): (usize, Option<String>)| {
        let index = rows.wanted(&name?)?;
        Some((index, rows.table_schema().field(index).data_type().clone(), cell))
    };
    distinct_names(names).into_iter().enumerate().filter_map(place).collect()
}

pub fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let (table, part) = (reading.table.trim_start_matches(RAW_PREFIX), reading.part);
    if part.format == DATABASE {
        let database = Database::open(reading.input, reading.file()?, &part.files)?;
        let names = database.columns(table)?;
        let wanted = wanted(rows, &names);
        return database.query(table, &select_all(table, &names), |row| {
            rows.set(0, part.rank)?;
            for &(index, ref kind, cell) in &wanted {
                match kind {
                    DataType::Int64 => rows.set(index, row.integer(cell)?),
                    DataType::Float64 => rows.set(index, row.double(cell)?),
                    _ => rows.set(index, row.text(cell)?.as_deref()),
                }?;
            }
            rows.end_row()
        });
    }
    for file in &part.files {
        let csv = Csv::open(reading.input, file, &[])?.tolerating_one_gap();
        let wanted = wanted(rows, &csv.header().names);
        let scanned = csv.scan(&[wanted.last().map(|(_, _, cell)| *cell)], |record| {
            rows.set(0, part.rank)?;
            wanted.iter().try_for_each(|&(index, ref kind, cell)| record.put(cell, kind, rows, index))?;
            rows.end_row()
        })?;
        if let Some(note) = scanned.gap_note() {
            reading.diagnostics.note(format_args!("{file}: {note}"));
        }
    }
    Ok(())
}
