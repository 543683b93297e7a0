//! Reads a whole table straight from its pages, which is several times quicker than stepping SQLite through it.
//!
//! The layout is that of <https://sqlite.org/fileformat2.html>. Whatever is unusual about a table is left to SQLite.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, ensure};
use ascq_base::say;
use rusqlite::types::ValueRef;

pub const HEADER_BYTES: usize = 100;
const INTERIOR: u8 = 5;
const LEAF: u8 = 13;
/// SQLite's own limit.
const MAX_DEPTH: usize = 20;
/// Neighbouring pages are read together, up to this many bytes.
const READ_BYTES: usize = 128 << 10;

/// Where a column's value comes from.
#[derive(Debug, Clone, Copy)]
pub enum Slot {
    Null,
    /// An `INTEGER PRIMARY KEY` is the row's key, and is not in its record.
    Key,
    Stored(usize),
    /// A whole number in a `REAL` column is stored as an integer.
    Real(usize),
}

pub struct Pages {
    file: File,
    size: usize,
    /// Without the bytes that extensions keep at the end of each page.
    usable: usize,
    count: u64,
}

pub struct Record<'a> {
    key: i64,
    payload: &'a [u8],
    /// Each stored value's serial type, and where it begins in `payload`.
    values: &'a [(u64, usize)],
}

impl Record<'_> {
    /// A short cut to the commonest kind of value.
    #[inline(always)]
    pub fn stored_integer(&self, slot: Slot) -> Option<i64> {
        let Slot::Stored(index) = slot else { return None };
        let &(kind @ 1..=6, start) = self.values.get(index)? else { return None };
        let (end, unused) = (start + length(kind), 64 - 8 * length(kind));
        Some(i64::from_be_bytes(*self.payload.get(..end)?.last_chunk()?) << unused >> unused)
    }

    #[inline]
    pub fn value(&self, slot: Slot) -> ValueRef<'_> {
        match slot {
            Slot::Null => ValueRef::Null,
            Slot::Key => ValueRef::Integer(self.key),
            Slot::Stored(index) => self.stored(index),
            Slot::Real(index) => match self.stored(index) {
                ValueRef::Integer(whole) => ValueRef::Real(whole as f64),
                value => value,
            },
        }
    }

    /// A row that is older than a column lacks it.
    #[inline]
    fn stored(&self, index: usize) -> ValueRef<'_> {
        let Some(&(kind, start)) = self.values.get(index) else { return ValueRef::Null };
        let bytes = &self.payload[start..][..length(kind)];
        match kind {
            1..=6 => ValueRef::Integer(
                bytes[1..].iter().fold((bytes[0] as i8).into(), |sum, &byte| sum << 8 | i64::from(byte)),
            ),
            7 => Some(f64::from_bits(unsigned(bytes)))
                .filter(|real| !real.is_nan())
                .map_or(ValueRef::Null, ValueRef::Real),
            8 | 9 => ValueRef::Integer(kind as i64 - 8),
            0 | 10 | 11 => ValueRef::Null,
            _ if kind % 2 == 0 => ValueRef::Blob(bytes),
            _ => ValueRef::Text(bytes),
        }
    }
}

#[inline]
fn length(kind: u64) -> usize {
    const OF_NUMBERS: [u8; 12] = [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0];
    OF_NUMBERS.get(kind as usize).map_or_else(|| (kind as usize - 12) / 2, |&length| length.into())
}

pub fn unsigned(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

pub fn page_size(header: &[u8; HEADER_BYTES]) -> u64 {
    match unsigned(&header[16..18]) {
        1 => 1 << 16,
        size => size,
    }
}

#[inline(always)]
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        number = number << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(number);
        }
    }
    Some(number << 8 | u64::from(*bytes.split_off_first()?))
}

/// Finds the first `wanted` values of a record. `None` if they do not lie inside it.
#[inline]
fn split(payload: &[u8], wanted: usize, values: &mut Vec<(u64, usize)>) -> Option<()> {
    let mut rest = payload;
    let mut start = usize::try_from(varint(&mut rest)?).ok()?;
    let mut kinds = payload.get(payload.len() - rest.len()..start)?;
    values.clear();
    // Numbers and short texts have a type of one byte.
    if let Some(short) = kinds.get(..wanted).filter(|short| short.is_ascii()) {
        values.extend(short.iter().map(|&kind| {
            let end = start + length(kind.into());
            (kind.into(), std::mem::replace(&mut start, end))
        }));
        kinds = &kinds[wanted..];
    }
    while values.len() < wanted && !kinds.is_empty() {
        let kind = varint(&mut kinds)?;
        values.push((kind, start));
        start = start.checked_add(length(kind))?;
    }
    (start == payload.len() || start < payload.len() && !kinds.is_empty()).then_some(())
}

impl Pages {
    /// `None` unless its text is UTF-8. SQLite must have accepted its header.
    pub fn open(file: File) -> Result<Option<Pages>> {
        let mut header = [0; HEADER_BYTES];
        file.read_exact_at(&mut header, 0)?;
        let size = page_size(&header) as usize;
        let (usable, count) = (size - usize::from(header[20]), file.metadata()?.len() / size as u64);
        Ok((unsigned(&header[56..60]) == 1).then_some(Pages { file, size, usable, count }))
    }

    /// Calls `each` with the rows of the table at `root` in the order of their keys, with their first `wanted` values.
    pub fn scan(&self, root: u64, wanted: usize, each: impl FnMut(&Record) -> Result<()>) -> Result<()> {
        let mut walk =
            Walk { pages: self, wanted, each, last_key: None, left: self.count, values: Vec::new(), whole: Vec::new() };
        walk.trees(&[root], 0)
    }
}

fn malformed(page: u64) -> ascq_base::Message {
    say!("sqlite.malformed", page)
}

struct Walk<'a, Each> {
    pages: &'a Pages,
    wanted: usize,
    each: Each,
    last_key: Option<i64>,
    /// No page is in a table twice, so reading more than the file has shows a circle.
    left: u64,
    values: Vec<(u64, usize)>,
    /// A record that goes on in other pages.
    whole: Vec<u8>,
}

impl<Each: FnMut(&Record) -> Result<()>> Walk<'_, Each> {
    /// The first page begins with the file's header, and belongs to the list of tables.
    fn read(&mut self, first: u64, count: usize, into: &mut Vec<u8>) -> Result<()> {
        let Pages { file, size, count: pages, .. } = self.pages;
        self.left = self.left.checked_sub(count as u64).with_context(|| malformed(first))?;
        ensure!(first > 1 && first - 1 + count as u64 <= *pages, malformed(first));
        into.resize(count * size, 0);
        Ok(file.read_exact_at(into, (first - 1) * *size as u64)?)
    }

    fn trees(&mut self, roots: &[u64], depth: usize) -> Result<()> {
        let (&Pages { size, usable, .. }, mut bytes) = (self.pages, Vec::new());
        for run in roots.chunk_by(|a, b| a + 1 == *b).flat_map(|run| run.chunks(READ_BYTES / size)) {
            self.read(run[0], run.len(), &mut bytes)?;
            for (&number, page) in run.iter().zip(bytes.chunks(size)) {
                self.tree(number, &page[..usable], depth)?;
            }
        }
        Ok(())
    }

    fn tree(&mut self, number: u64, page: &[u8], depth: usize) -> Result<()> {
        let (count, first) = (unsigned(&page[3..5]) as usize, if page[0] == LEAF { 8 } else { 12 });
        let is_sound = matches!(page[0], LEAF | INTERIOR) && depth < MAX_DEPTH && (count > 0 || depth == 0);
        let pointers = page.get(first..first + 2 * count).filter(|_| is_sound).with_context(|| malformed(number))?;
        let places = pointers.chunks_exact(2).map(|pointer| unsigned(pointer) as usize);
        let mut cells = places.map(|place| page.get(place..).filter(|_| place >= first + 2 * count));
        if page[0] == LEAF {
            return cells.try_for_each(|cell| self.row(number, cell.unwrap_or_default()));
        }
        let children = cells.map(|cell| cell?.get(..4)).chain([page.get(8..12)]).map(|child| child.map(unsigned));
        self.trees(&children.collect::<Option<Vec<_>>>().with_context(|| malformed(number))?, depth + 1)
    }

    #[inline]
    fn row(&mut self, page: u64, mut cell: &[u8]) -> Result<()> {
        let (size, key) = varint(&mut cell).zip(varint(&mut cell)).with_context(|| malformed(page))?;
        ensure!(self.last_key.replace(key as i64) < Some(key as i64), malformed(page));
        let payload = if size <= self.pages.usable as u64 - 35 {
            cell.get(..size as usize)
        } else {
            self.gather(size, cell)?.then_some(&self.whole[..])
        };
        let payload = payload.filter(|payload| split(payload, self.wanted, &mut self.values).is_some());
        let payload = payload.with_context(|| malformed(page))?;
        (self.each)(&Record { key: key as i64, payload, values: &self.values })
    }

    /// Puts a long record together in `whole`. False if its cell is cut.
    #[cold]
    fn gather(&mut self, size: u64, cell: &[u8]) -> Result<bool> {
        let usable = self.pages.usable;
        let least = (usable - 12) * 32 / 255 - 23;
        let fitting = least + ((size - least as u64) % (usable as u64 - 4)) as usize;
        let local = if fitting <= usable - 35 { fitting } else { least };
        let Some(cell) = cell.get(..local + 4) else { return Ok(false) };
        let (mut next, mut page) = (unsigned(&cell[local..]), Vec::new());
        cell[..local].clone_into(&mut self.whole);
        while let Some(missing @ 1..) = size.checked_sub(self.whole.len() as u64) {
            self.read(next, 1, &mut page)?;
            next = unsigned(&page[..4]);
            self.whole.extend(&page[4..][..missing.min(usable as u64 - 4) as usize]);
        }
        Ok(true)
    }
}
