//! CSV files, as the profiler writes them and as spreadsheets save them again.
//!
//! Regular lines go through a SIMD scanner. From the first line that is not, the `csv` crate takes over.

mod header;
mod line;
mod needs;
mod record;
mod scan;

use std::io::{Cursor, Read};
use std::ops::Range;

use anyhow::Result;
use ascq_base::{say, text};
use bytes::{Buf, Bytes};
use header::Layout;
pub use header::{Header, Spellings};
pub use needs::Need;
pub use record::Record;
pub use scan::Scanned;

use crate::store::{FileRef, Input};

/// How much of a file is searched for its header.
pub const HEAD_BYTES: u64 = 32 << 10;

/// How far past its end a range is first fetched, to finish its last line.
const OVERHANG_BYTES: u64 = 16 << 10;

pub struct Csv<'a> {
    input: &'a Input,
    file: &'a FileRef,
    layout: Layout,
    /// Whole lines below the header.
    body: Box<dyn Read + 'a>,
    /// Where in the file `body` begins, if not at the first row.
    skipped: Option<u64>,
    tolerates_gap: bool,
}

impl<'a> Csv<'a> {
    /// The header is the first line with all `required` columns.
    pub fn open(input: &'a Input, file: &'a FileRef, required: &[Spellings]) -> Result<Self> {
        let mut stream = input.open(file)?;
        let mut head = Vec::with_capacity(file.size.min(HEAD_BYTES) as usize + 1);
        stream.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        if let Some(layout) = streamable_layout(&head, required)? {
            let rows_in_head = Bytes::from(head).slice(layout.body..).reader();
            return Ok(Csv {
                input,
                file,
                layout,
                body: Box::new(rows_in_head.chain(stream)),
                skipped: None,
                tolerates_gap: false,
            });
        }
        // Before all of what may be no CSV is read.
        Layout::detect(&text::decode_lossy(&head), required)?;
        crate::limits::check_document_size(file.size)?;
        stream.take(crate::limits::MAX_DOCUMENT_BYTES).read_to_end(&mut head)?;
        crate::limits::check_document_size(head.len() as u64)?;
        let mut text = Vec::from(text::decode(head.into())?);
        if !text.contains(&b'\n') {
            text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        let layout = Layout::detect(&String::from_utf8_lossy(&text[..text.len().min(HEAD_BYTES as usize)]), required)?;
        let mut body = Cursor::new(text);
        body.set_position(layout.body as u64);
        Ok(Csv { input, file, layout, body: Box::new(body), skipped: None, tolerates_gap: false })
    }

    /// Only the lines that begin in `range`, so that ranges which tile a file give each row once.
    /// A file that must be converted first is read whole by the range that starts it; the others get `None`.
    pub fn open_range(
        input: &'a Input,
        file: &'a FileRef,
        required: &[Spellings],
        range: Range<u64>,
    ) -> Result<Option<Self>> {
        let head = input.range(file, 0..HEAD_BYTES)?;
        let layout = if file.is_compressed() { None } else { streamable_layout(&head, required)? };
        let Some(layout) = layout else {
            return (range.start == 0).then(|| Self::open(input, file, required)).transpose();
        };
        let body = layout.body as u64;
        let fetch = |range: Range<u64>| match range.end.min(file.size) as usize {
            end if end <= head.len() => Ok(head.slice(end.min(range.start as usize)..end)),
            _ => input.range(file, range),
        };
        let (first, lines) = lines_beginning_in(range.start.max(body)..range.end, file.size, fetch)?;
        Ok(Some(Csv {
            input,
            file,
            layout,
            body: Box::new(lines.reader()),
            skipped: (first > body).then_some(first),
            tolerates_gap: false,
        }))
    }

    /// Leaves out one row that lacks one cell, unless it is the last. For long lists, where a row changes no conclusion.
    pub fn tolerating_one_gap(self) -> Self {
        Csv { tolerates_gap: true, ..self }
    }

    pub fn header(&self) -> &Header {
        &self.layout.header
    }

    /// Calls `each` with every row that is not empty. Only the cells of `columns` can be read from it.
    /// An error gets the row's line number.
    pub fn scan(mut self, columns: &[Option<usize>], each: impl FnMut(&Record) -> Result<()>) -> Result<Scanned> {
        let wanted = columns.iter().flatten().max().map_or(0, |last| last + 1);
        let mut scan = scan::Scan::new(&self.layout, wanted, each);
        scan.tolerates_gap = self.tolerates_gap;
        let result = scan.run(&mut self.body, if self.file.is_compressed() { u64::MAX } else { self.file.size });
        let in_file = |line: u64| match self.skipped {
            Some(bytes) => Ok(line + count_lines(self.input.open(self.file)?.take(bytes))?),
            None => anyhow::Ok(line + self.layout.lines_above),
        };
        match result {
            Ok(()) => Ok(Scanned { gap: scan.outcome().gap.map(in_file).transpose()?, ..scan.outcome() }),
            Err(error) => Err(error.context(say!("place.line", line = in_file(scan.line)?))),
        }
    }
}

/// Whether a file that begins with `head` has a header with these columns.
pub fn has_header(head: &[u8], required: &[Spellings]) -> bool {
    Layout::detect(&text::decode_lossy(head), required).is_ok()
}

/// The layout of a file that is UTF-8 with `\n` line ends, as far as its head shows.
fn streamable_layout(head: &[u8], required: &[Spellings]) -> Result<Option<Layout>> {
    let mark = if head.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
    let whole_lines = memchr::memrchr(b'\n', head).map(|last| &head[mark..=last]);
    let Some(Ok(text)) = whole_lines.map(std::str::from_utf8) else { return Ok(None) };
    let layout = Layout::detect(text, required)?;
    Ok(Some(Layout { body: mark + layout.body, ..layout }))
}

/// Where the first line that begins in `range` does so, and those lines. `range` starts after the header.
fn lines_beginning_in(
    range: Range<u64>,
    size: u64,
    fetch: impl Fn(Range<u64>) -> Result<Bytes>,
) -> Result<(u64, Bytes)> {
    if range.is_empty() {
        return Ok((range.start, Bytes::new()));
    }
    // From one byte earlier, each line is seen by the line end before it.
    let (from, length) = (range.start - 1, (range.end - range.start) as usize);
    let line_after = |bytes: &[u8], at: usize| memchr::memchr(b'\n', bytes.get(at..)?).map(|found| at + found + 1);
    let mut bytes = fetch(from..range.end + OVERHANG_BYTES)?;
    if line_after(&bytes, length).is_none() && range.end + OVERHANG_BYTES < size {
        bytes = fetch(from..range.end + crate::limits::MAX_LINE_BYTES as u64 + 1)?;
    }
    let [start, end] = [0, length].map(|at| line_after(&bytes, at).unwrap_or(bytes.len()));
    Ok((from + start as u64, bytes.slice(start..end)))
}

fn count_lines(mut text: impl Read) -> Result<u64> {
    let (mut buffer, mut lines) = (vec![0; 1 << 16], 0);
    loop {
        match text.read(&mut buffer)? {
            0 => return Ok(lines),
            length => lines += memchr::memchr_iter(b'\n', &buffer[..length]).count() as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_of_any_length_give_each_line_once() {
        let text = Bytes::from_static(b"h\nab\n\ncdefg\nh\nlast");
        let size = text.len() as u64;
        let fetch = |range: Range<u64>| Ok(text.slice(range.start as usize..range.end.min(size) as usize));
        for length in 1..size {
            let lines = |start: u64| lines_beginning_in(start.max(2)..size.min(start + length), size, fetch).unwrap().1;
            assert_eq!((0..size).step_by(length as usize).flat_map(lines).collect::<Vec<_>>(), text[2..]);
        }
    }
}
