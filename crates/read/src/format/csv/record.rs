//! One row, whose cells are decoded only when asked for.

use std::borrow::Cow;
use std::cell::Cell;

use anyhow::{Error, Result, anyhow};
use ascq_base::text::{decode_lossy, excerpt};
use ascq_base::{Message, say};

use super::header::Layout;
use crate::format::number::{self, Stamp};

/// Each method takes a column from [`super::Header::find`], and gives `None` for an absent column or a missing value.
pub struct Record<'a> {
    pub(super) bytes: &'a [u8],
    /// Where each cell ends. The next begins one byte later.
    pub(super) ends: &'a [usize],
    /// Cells still have their CSV quoting.
    pub(super) quoted: bool,
    pub(super) layout: &'a Layout,
    pub(super) destroyed_stamps: &'a Cell<u64>,
}

impl<'a> Record<'a> {
    /// The trimmed bytes of a cell.
    #[inline(always)]
    pub fn cell(&self, column: Option<usize>) -> Option<&'a [u8]> {
        let column = column?;
        let end = *self.ends.get(column)?;
        let start = if column == 0 { 0 } else { self.ends[column - 1] + 1 };
        let cell = match self.bytes[start..end].trim_ascii() {
            [b'"', inside @ .., b'"'] if self.quoted => inside.trim_ascii(),
            bare => bare,
        };
        (!matches!(cell, b"" | b"N/A")).then_some(cell)
    }

    #[inline]
    pub fn text(&self, column: Option<usize>) -> Option<Cow<'a, str>> {
        let cell = self.cell(column)?;
        plain_text(cell).map(Cow::Borrowed).or_else(|| self.unusual_text(cell).map(Cow::Owned))
    }

    #[cold]
    fn unusual_text(&self, cell: &[u8]) -> Option<String> {
        let decoded = decode_lossy(cell);
        let text = decoded.trim_matches(is_padding);
        let text = if self.quoted { text.replace("\"\"", "\"") } else { text.to_owned() };
        (!matches!(&*text, "" | "N/A")).then_some(text)
    }

    /// Text without the second pair of quotes that the profiler puts around shapes.
    #[inline]
    pub fn unquoted(&self, column: Option<usize>) -> Option<Cow<'a, str>> {
        let mut cell = self.cell(column)?;
        while let [b'"', inside @ .., b'"'] = cell {
            cell = inside;
        }
        (!cell.is_empty()).then(|| plain_text(cell).map_or_else(|| decode_lossy(cell), Cow::Borrowed))
    }

    #[inline]
    pub fn double(&self, column: Option<usize>) -> Result<Option<f64>> {
        self.parse(column, || say!("cell.not_number"), number::double)
    }

    #[inline]
    pub fn integer(&self, column: Option<usize>) -> Result<Option<i64>> {
        self.parse(column, || say!("cell.not_whole"), number::integer)
    }

    /// A time stamp in microseconds, as nanoseconds. One that a spreadsheet destroyed is missing, and the scan counts it.
    #[inline]
    pub fn instant_ns(&self, column: Option<usize>) -> Result<Option<i64>> {
        Ok(match self.parse(column, || say!("cell.not_time"), number::stamp)? {
            Some(Stamp::Nanoseconds(instant)) => Some(instant),
            Some(Stamp::Destroyed) => {
                self.destroyed_stamps.update(|count| count + 1);
                None
            }
            None => None,
        })
    }

    #[inline]
    fn parse<T>(
        &self,
        column: Option<usize>,
        complaint: fn() -> Message,
        read: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(cell) = self.cell(column) else { return Ok(None) };
        if !self.layout.style(column).grouping_point
            && let Some(value) = read(cell)
        {
            return Ok(Some(value));
        }
        let Some(plain) = self.plain_number(column, cell)? else { return Ok(None) };
        read(plain.as_bytes()).map(Some).ok_or_else(|| self.complain(column, complaint()))
    }

    #[cold]
    fn plain_number(&self, column: Option<usize>, cell: &[u8]) -> Result<Option<String>> {
        const MISSING: [&str; 10] = ["", "n/a", "#n/a", "na", "nan", "inf", "-inf", "null", "none", "-"];
        // `'1` and `="1"` are how people stop a spreadsheet from rounding.
        let text = decode_lossy(cell);
        let text = text.trim_matches(|c| is_padding(c) || matches!(c, '\'' | '=' | '"'));
        if MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(text)) {
            return Ok(None);
        }
        self.layout.style(column).plain(text).map(Some).map_err(|complaint| self.complain(column, complaint))
    }

    /// An error about one cell. The scan adds the line.
    #[cold]
    fn complain(&self, column: Option<usize>, complaint: Message) -> Error {
        let name = column.and_then(|column| self.layout.header.names.get(column)).map_or("", String::as_str);
        anyhow!(say!(
            "cell.bad",
            name = excerpt(name),
            value = excerpt(&decode_lossy(self.cell(column).unwrap_or_default())),
            complaint
        ))
    }
}

/// `None` unless it is ASCII with no quote.
#[inline]
fn plain_text(cell: &[u8]) -> Option<&str> {
    let is_unusual = |word: u64| {
        let quotes_are_zero = word ^ u64::from_ne_bytes([b'"'; 8]);
        (quotes_are_zero.wrapping_sub(u64::from_ne_bytes([1; 8])) | word) & u64::from_ne_bytes([0x80; 8]) != 0
    };
    let is_plain = match cell.last_chunk() {
        Some(last) => !cell.as_chunks().0.iter().chain([last]).any(|word| is_unusual(u64::from_ne_bytes(*word))),
        None => cell.iter().all(|&byte| byte.is_ascii() && byte != b'"'),
    };
    // SAFETY: no byte has its highest bit set, so it is ASCII.
    is_plain.then(|| unsafe { std::str::from_utf8_unchecked(cell) })
}

fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_plain_unless_any_one_byte_is_a_quote_or_not_ascii() {
        for (length, byte) in (1..20).flat_map(|length| (0..=255).map(move |byte| (length, byte))) {
            for place in 0..length {
                let mut cell = vec![b'#'; length];
                cell[place] = byte;
                assert_eq!(super::plain_text(&cell).is_some(), byte < 0x80 && byte != b'"', "{cell:?}");
            }
        }
    }
}
