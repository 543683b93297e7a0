//! SQLite files, read without leaving anything beside them.

use anyhow::{Context, Result, anyhow, ensure};
use ascq_base::{Message, say};
use foldhash::HashMap;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::number::{self, Stamp};
use super::text::excerpt;
use crate::store::{FileRef, Input};

mod pages;
mod snapshot;
#[cfg(test)]
mod tests;

use pages::{Pages, Record, Slot};
use snapshot::Snapshot;

pub const MAGIC: &[u8] = b"SQLite format 3\0";

/// What SQLite keeps beside a database that is open, or whose writer was killed.
pub const JOURNAL_SUFFIXES: [&str; 2] = ["-wal", "-journal"];

const CACHE_PAGES: i64 = 64;

pub struct Database {
    connection: Connection,
    /// Real tables only: a view could run any SQL.
    tables: Vec<String>,
    pages: Option<Pages>,
    snapshot: Snapshot,
    /// What other files show that a table must amount to, and what to say if it does not.
    pub floors: Vec<(&'static str, f64, Message)>,
}

impl Database {
    /// `neighbours` may hold the database's journal. That of a local file is looked for on disk.
    pub fn open(input: &Input, file: &FileRef, neighbours: &[FileRef]) -> Result<Database> {
        let snapshot = Snapshot::take(input, file, neighbours)?;
        let connection = snapshot.vouch(snapshot.connect())?;
        let list = || -> rusqlite::Result<Vec<String>> {
            // Tables are read once from end to end, so a larger cache would only be more memory to touch.
            connection.pragma_update(None, "cache_size", CACHE_PAGES)?;
            let sql =
                "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite%'";
            connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
        };
        let tables = snapshot.vouch(list().map_err(plain).with_context(|| say!("sqlite.table_list")))?;
        Ok(Database { connection, tables, pages: snapshot.pages()?, snapshot, floors: Vec::new() })
    }

    /// It keeps a write-ahead log, and none came with it. Either it was closed, or what the log held is lost.
    pub fn may_lack_log(&self) -> bool {
        self.snapshot.may_lack_log
    }

    pub fn check_floor(&self, table: &str, amount: f64) -> Result<()> {
        let unmet = self.floors.iter().find(|(own, floor, _)| *own == table && amount < *floor);
        unmet.map_or(Ok(()), |(.., complaint)| Err(anyhow!(complaint.clone())))
    }

    pub fn tables(&self) -> &[String] {
        &self.tables
    }

    pub fn has(&self, table: &str) -> bool {
        self.tables.iter().any(|name| name.eq_ignore_ascii_case(table))
    }

    pub fn columns(&self, table: &str) -> Result<Vec<String>> {
        let list = || {
            self.connection
                .prepare("SELECT name FROM pragma_table_info(?1)")?
                .query_map([table], |row| row.get(0))?
                .collect()
        };
        let names: rusqlite::Result<Vec<String>> = list();
        self.snapshot.vouch(names.map_err(plain).with_context(|| say!("place.table", table)))
    }

    /// Calls `each` with every row of `table`; an absent table has none.
    ///
    /// In `columns`, `a|b` takes whichever name the table has, and a leading `?` gives NULL where it has neither.
    /// `clause` follows the table's name, whose alias is `t`. It must `CAST` what it compares with a number, which may be stored as text.
    pub fn scan(
        &self,
        table: &str,
        columns: &[&str],
        clause: &str,
        mut each: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        if !self.has(table) {
            return Ok(());
        }
        let present = self.columns(table)?;
        let find = |column: &&str| {
            let names = column.trim_start_matches('?');
            let place = |name| present.iter().position(|column| column.eq_ignore_ascii_case(name));
            let found = names.split('|').find_map(place);
            ensure!(found.is_some() || column.starts_with('?'), say!("sqlite.no_column", table, names));
            Ok(found)
        };
        let places = columns.iter().map(find).collect::<Result<Vec<_>>>()?;
        let layout = if clause.is_empty() { self.layout(table)? } else { None };
        let Some((pages, root, stored)) = layout else {
            let select = |place: &Option<usize>| place.map_or("NULL".into(), |at| format!("t.{}", quote(&present[at])));
            let list = places.iter().map(select).collect::<Vec<_>>().join(", ");
            return self.query(table, &format!("SELECT {list} FROM {} t {clause}", quote(table)), each);
        };
        let slot = |place: &Option<usize>| place.map_or((Slot::Null, ""), |at| (stored[at], present[at].as_str()));
        let (slots, mut number) = (places.iter().map(slot).collect::<Vec<_>>(), 1u64);
        let read = pages.scan(root, places.iter().flatten().max().map_or(0, |last| last + 1), |record| {
            each(&Row(Cells::Stored(record, &slots))).map(|()| number += 1)
        });
        self.snapshot.vouch(read.with_context(|| say!("place.table_row", table, number)))
    }

    /// The root page of `table` and the slot of each column. `None` if it takes SQLite to work its values out.
    fn layout(&self, table: &str) -> Result<Option<(&Pages, u64, Vec<Slot>)>> {
        const SQL: &str = "SELECT rootpage, upper(c.type), pk = 1 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk'),
            hidden = 0 AND dflt_value IS NULL AND NOT (SELECT wr FROM pragma_table_list(?1))
            FROM sqlite_master m, pragma_table_xinfo(?1) c WHERE m.type = 'table' AND m.name = ?1 COLLATE NOCASE ORDER BY cid";
        let Some(pages) = &self.pages else { return Ok(None) };
        let list = || -> rusqlite::Result<Vec<(u32, String, bool, bool)>> {
            self.connection.prepare(SQL)?.query_map([table], |row| row.try_into())?.collect()
        };
        let columns = self.snapshot.vouch(list().map_err(plain).with_context(|| say!("place.table", table)))?;
        let slot = |(index, (_, kind, is_key, is_plain)): (usize, &(u32, String, bool, bool))| {
            let has = |words: &[&str]| words.iter().any(|word| kind.contains(word));
            let is_real = has(&["REAL", "FLOA", "DOUB"]) && !has(&["INT", "CHAR", "CLOB", "TEXT", "BLOB"]);
            let stored = if is_real { Slot::Real(index) } else { Slot::Stored(index) };
            is_plain.then_some(if *is_key { Slot::Key } else { stored })
        };
        let slots = columns.iter().enumerate().map(slot).collect::<Option<_>>();
        Ok(columns.first().zip(slots).map(|(first, slots)| (pages, first.0.into(), slots)))
    }

    /// Runs any `SELECT`. Errors name `table`.
    pub fn query(&self, table: &str, sql: &str, mut each: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut statement = self.connection.prepare(sql).map_err(plain).with_context(|| say!("place.table", table))?;
        let mut rows = statement.raw_query();
        let mut number = 0u64;
        let mut read = || -> Result<()> {
            loop {
                number += 1;
                let Some(row) = rows.next().map_err(plain)? else { return Ok(()) };
                each(&Row(Cells::Stepped(row)))?;
            }
        };
        self.snapshot.vouch(read().with_context(|| say!("place.table_row", table, number)))
    }

    /// A table that gives ids their text, such as `STRING_IDS`.
    pub fn names(&self, table: &str, text_column: &str) -> Result<Names> {
        let mut names = Names::default();
        self.scan(table, &["id", text_column], "", |row| {
            if let (Some(id), Some(text)) = (row.integer(0)?, row.text(1)?) {
                names.insert(id, &text);
            }
            Ok(())
        })?;
        Ok(names)
    }
}

/// SQLite's message, without the repetition that its error chain adds.
fn plain(error: rusqlite::Error) -> anyhow::Error {
    anyhow!("{error}")
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// SQLite types each value, not each column, so every method takes whatever it can convert.
pub struct Row<'a>(Cells<'a>);

enum Cells<'a> {
    Stepped(&'a rusqlite::Row<'a>),
    /// With each column's slot and name.
    Stored(&'a Record<'a>, &'a [(Slot, &'a str)]),
}

impl Row<'_> {
    #[inline]
    pub fn value(&self, column: usize) -> Result<ValueRef<'_>> {
        let value = match self.0 {
            Cells::Stepped(row) => row.get_ref(column)?,
            Cells::Stored(record, slots) => record.value(slots[column].0),
        };
        Ok(match value {
            ValueRef::Text(b"" | b"N/A") => ValueRef::Null,
            value => value,
        })
    }

    #[inline(always)]
    pub fn integer(&self, column: usize) -> Result<Option<i64>> {
        match self.0 {
            Cells::Stored(record, slots) => record.stored_integer(slots[column].0),
            Cells::Stepped(_) => None,
        }
        .map_or_else(|| self.any_integer(column), |integer| Ok(Some(integer)))
    }

    fn any_integer(&self, column: usize) -> Result<Option<i64>> {
        self.convert(
            column,
            || say!("sqlite.whole_number"),
            |value| match value {
                ValueRef::Integer(value) => Some(value),
                ValueRef::Real(value) => (value.fract() == 0.0).then_some(value as i64),
                ValueRef::Text(text) => number::integer(text.trim_ascii()),
                _ => None,
            },
        )
    }

    #[inline]
    pub fn double(&self, column: usize) -> Result<Option<f64>> {
        self.convert(
            column,
            || say!("sqlite.number"),
            |value| match value {
                ValueRef::Integer(value) => Some(value as f64),
                ValueRef::Real(value) => value.is_finite().then_some(value),
                ValueRef::Text(text) => number::double(text.trim_ascii()),
                _ => None,
            },
        )
    }

    /// A time stamp in microseconds, as nanoseconds.
    pub fn instant_ns(&self, column: usize) -> Result<Option<i64>> {
        self.convert(
            column,
            || say!("sqlite.time_stamp"),
            |value| match value {
                ValueRef::Integer(value) => value.checked_mul(1000),
                ValueRef::Real(value) => number::nanoseconds(value),
                ValueRef::Text(text) => match number::stamp(text.trim_ascii())? {
                    Stamp::Nanoseconds(instant) => Some(instant),
                    Stamp::Destroyed => None,
                },
                _ => None,
            },
        )
    }

    #[inline]
    pub fn text(&self, column: usize) -> Result<Option<std::borrow::Cow<'_, str>>> {
        Ok(match self.value(column)? {
            ValueRef::Null => None,
            ValueRef::Integer(value) => Some(value.to_string().into()),
            ValueRef::Real(value) => Some(value.to_string().into()),
            ValueRef::Text(text) | ValueRef::Blob(text) => Some(ascq_base::text::decode_lossy(text)),
        })
    }

    #[inline]
    fn convert<T>(
        &self,
        column: usize,
        expected: fn() -> Message,
        convert: impl Fn(ValueRef) -> Option<T>,
    ) -> Result<Option<T>> {
        match self.value(column)? {
            ValueRef::Null => Ok(None),
            value => convert(value).map(Some).ok_or_else(|| self.complain(column, expected())),
        }
    }

    #[cold]
    fn complain(&self, column: usize, expected: Message) -> anyhow::Error {
        let name = match self.0 {
            Cells::Stepped(row) => row.as_ref().column_name(column).unwrap_or_default(),
            Cells::Stored(_, slots) => slots[column].1,
        };
        anyhow!(say!(
            "sqlite.bad_cell",
            name,
            value = excerpt(&self.text(column).ok().flatten().unwrap_or_default()),
            expected
        ))
    }
}

/// The text of each id of one file. `N/A` has none.
#[derive(Default)]
pub struct Names {
    text: String,
    /// Most ids count up from 0.
    counted: Vec<(usize, usize)>,
    others: HashMap<i64, (usize, usize)>,
}

impl Names {
    fn insert(&mut self, id: i64, text: &str) {
        const LARGEST_GAP: usize = 16;
        let span = (self.text.len(), self.text.len() + text.len());
        self.text.push_str(text);
        match usize::try_from(id)
            .ok()
            .filter(|index| (self.counted.len()..self.counted.len() + LARGEST_GAP).contains(index))
        {
            Some(index) => {
                self.counted.resize(index, (0, 0));
                self.counted.push(span);
            }
            None => drop(self.others.insert(id, span)),
        }
    }

    #[inline]
    pub fn get(&self, id: Option<i64>) -> Option<&str> {
        let id = id?;
        let counted =
            usize::try_from(id).ok().and_then(|index| self.counted.get(index)).filter(|(start, end)| start < end);
        counted.or_else(|| self.others.get(&id)).map(|&(start, end)| &self.text[start..end])
    }

    /// The text of a column that holds ids, or in some versions the text itself.
    #[inline]
    pub fn of<'a>(&'a self, row: &'a Row, column: usize) -> Result<Option<&'a str>> {
        Ok(match row.value(column)? {
            ValueRef::Integer(id) => self.get(Some(id)),
            ValueRef::Real(_) => self.get(row.integer(column)?),
            ValueRef::Text(text) => {
                number::integer(text).and_then(|id| self.get(Some(id))).or(std::str::from_utf8(text).ok())
            }
            _ => None,
        })
    }
}
