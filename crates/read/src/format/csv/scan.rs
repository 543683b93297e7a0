//! The loop over a file's rows.

use std::cell::Cell;
use std::io::Read;

use anyhow::{Result, bail, ensure};
use ascq_base::{Error, Message, say};

use super::header::Layout;
use super::line::{self, BLOCK};
use super::record::Record;
use crate::limits::MAX_LINE_BYTES;

/// Small enough to stay in the processor's cache between the read and the scan.
const BUFFER_BYTES: u64 = 256 << 10;

#[derive(Debug, Clone, Copy, Default)]
pub struct Scanned {
    pub rows: u64,
    /// Time stamps that were read as missing because a spreadsheet had rounded them.
    pub destroyed_stamps: u64,
    /// The last row has no line end, so its last cell may be cut.
    pub unterminated: bool,
    /// The line of the row that [`super::Csv::tolerating_one_gap`] left out.
    pub gap: Option<u64>,
}

impl Scanned {
    pub fn gap_note(&self) -> Option<Message> {
        self.gap.map(|line| say!("csv.gap", line))
    }
}

pub(super) struct Scan<'a, F> {
    layout: &'a Layout,
    wanted: usize,
    each: F,
    /// The line being read, counting from 1 at the start of the body.
    pub line: u64,
    pub tolerates_gap: bool,
    ends: Vec<usize>,
    scanned: Scanned,
    destroyed_stamps: Cell<u64>,
}

impl<'a, F: FnMut(&Record) -> Result<()>> Scan<'a, F> {
    pub fn new(layout: &'a Layout, wanted: usize, each: F) -> Self {
        Scan {
            layout,
            wanted,
            each,
            line: 1,
            tolerates_gap: false,
            ends: Vec::new(),
            scanned: Scanned::default(),
            destroyed_stamps: Cell::new(0),
        }
    }

    pub fn outcome(&self) -> Scanned {
        Scanned { destroyed_stamps: self.destroyed_stamps.get(), ..self.scanned }
    }

    pub fn run(&mut self, body: &mut dyn Read, size_hint: u64) -> Result<()> {
        let mut buffer = vec![0; size_hint.min(BUFFER_BYTES) as usize + 2 * BLOCK];
        let mut filled = 0;
        loop {
            if filled + BLOCK + 1 >= buffer.len() {
                check_length(filled)?;
                buffer.resize(buffer.len() * 2, 0);
            }
            let room = buffer.len() - BLOCK - 1;
            let mut added = body.read(&mut buffer[filled..room])?;
            if added == 0 && filled == 0 {
                return Ok(());
            } else if added == 0 {
                self.scanned.unterminated = true;
                (buffer[filled], added) = (b'\n', 1);
            }
            let complete = memchr::memrchr(b'\n', &buffer[filled..filled + added]).map_or(0, |last| filled + last + 1);
            filled += added;
            let consumed = self.regular_lines(&buffer, complete)?;
            if consumed < complete {
                return self.any_records(&mut buffer[consumed..filled].chain(body));
            }
            buffer.copy_within(consumed..filled, 0);
            filled -= consumed;
        }
    }

    /// Reads the lines of `buffer[..end]` up to the first that is not one whole row, and says how far it came.
    fn regular_lines(&mut self, buffer: &[u8], end: usize) -> Result<usize> {
        let mut start = 0;
        while start < end {
            let line = line::split(&buffer[start..], self.layout.delimiter, self.wanted, &mut self.ends);
            let bytes = &buffer[start..start + line.length];
            check_length(line.length)?;
            if !self.is_blank(bytes) {
                if line.open_quote || line.cells != self.layout.header.names.len() {
                    break;
                }
                if !self.is_added(bytes) {
                    self.emit(bytes, true)?;
                }
            }
            start += line.length + 1;
            self.line += 1;
        }
        Ok(start)
    }

    /// The slow way: line ends inside quotes, stray quotes, and rows of another width.
    fn any_records(&mut self, rest: &mut dyn Read) -> Result<()> {
        let (delimiter, header) = (self.layout.delimiter, &self.layout.header);
        let mut options = csv::ReaderBuilder::new();
        let mut reader = options.has_headers(false).flexible(true).delimiter(delimiter).from_reader(rest.take(0));
        let (mut record, mut bytes, first_line) = (csv::ByteRecord::new(), Vec::new(), self.line);
        let wrong_width = |cells| say!("csv.ragged", width = header.width(), cells);
        let mut rows_before_gap = 0;
        loop {
            reader.get_mut().set_limit(MAX_LINE_BYTES as u64 + 1);
            self.line = first_line + reader.position().line() - 1;
            if !reader.read_byte_record(&mut record)? {
                let Some(line) = self.scanned.gap.filter(|_| rows_before_gap == self.scanned.rows) else {
                    return Ok(());
                };
                self.line = line;
                bail!(wrong_width(header.width() - 1));
            }
            check_length(MAX_LINE_BYTES + 1 - reader.get_ref().limit() as usize)?;
            if self.is_blank(record.as_slice()) {
                continue;
            }
            bytes.clear();
            self.ends.clear();
            for cell in &record {
                bytes.extend_from_slice(cell);
                self.ends.push(bytes.len());
                bytes.push(delimiter);
            }
            if self.is_added(&bytes) {
                continue;
            }
            if record.len() + 1 == header.width() && self.tolerates_gap && self.scanned.gap.is_none() {
                (self.scanned.gap, rows_before_gap) = (Some(self.line), self.scanned.rows);
                continue;
            }
            if record.len() < header.width() || record.iter().skip(header.names.len()).any(|cell| !self.is_blank(cell))
            {
                bail!(wrong_width(record.len()));
            }
            let last = record.iter().next_back().unwrap_or_default();
            let swallowed_rows =
                last.contains(&b'\n') && memchr::memchr_iter(delimiter, last).count() + 1 >= header.width();
            ensure!(!swallowed_rows, say!("csv.open_quote"));

            self.emit(&bytes, false)?;
        }
    }

    #[inline]
    fn emit(&mut self, bytes: &[u8], quoted: bool) -> Result<()> {
        self.scanned.rows += 1;
        (self.each)(&Record {
            bytes,
            ends: &self.ends,
            quoted,
            layout: self.layout,
            destroyed_stamps: &self.destroyed_stamps,
        })
    }

    /// People add a row of units below the header, and one of totals below the data.
    #[inline]
    fn is_added(&self, row: &[u8]) -> bool {
        const TOTALS: [&str; 4] = ["total", "grand total", "合计", "总计"];
        if !self.layout.is_known || row.first().is_some_and(u8::is_ascii_digit) {
            return false;
        }
        let first = row.split(|&byte| byte == self.layout.delimiter || byte == b'"').find(|cell| !cell.is_empty());
        let is_total = |cell: &[u8]| TOTALS.iter().any(|word| cell.trim_ascii().eq_ignore_ascii_case(word.as_bytes()));
        first.is_some_and(is_total) || self.line == 1 && self.is_text_only(row)
    }

    fn is_text_only(&self, row: &[u8]) -> bool {
        row.contains(&self.layout.delimiter) && !row.iter().any(|byte| byte.is_ascii_digit() || *byte == 0)
    }

    /// Spreadsheets write an empty row as its delimiters, and DOS tools end a file with Ctrl-Z.
    #[inline]
    fn is_blank(&self, bytes: &[u8]) -> bool {
        bytes
            .iter()
            .all(|&byte| byte == self.layout.delimiter || byte.is_ascii_whitespace() || matches!(byte, b'"' | 0x1A))
    }
}

#[inline]
fn check_length(bytes: usize) -> Result<()> {
    ensure!(bytes <= MAX_LINE_BYTES, Error::limit(say!("limit.row", mib = MAX_LINE_BYTES >> 20)));
    Ok(())
}
