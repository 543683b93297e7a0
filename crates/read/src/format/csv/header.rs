//! Finds a file's header, delimiter and number style in its first lines.

use anyhow::{Result, bail, ensure};
use ascq_base::{Error, say};

use super::HEAD_BYTES;
use crate::format::number::Style;
use crate::limits::{MAX_COLUMNS, MAX_TITLE_LINES};

const DELIMITERS: [u8; 4] = *b",;\t|";

/// The headers that files have used for one column. The first is named in messages.
pub type Spellings = &'static [&'static str];

#[derive(Debug)]
pub struct Header {
    pub names: Vec<String>,
    keys: Vec<String>,
}

impl Header {
    fn new(cells: &[&str]) -> Self {
        let names: Vec<_> = cells.iter().map(|cell| cell.replace("\"\"", "\"")).collect();
        Header { keys: names.iter().map(|name| key(name).collect()).collect(), names }
    }

    /// The column with one of these names, whatever its case, spacing and punctuation. `(us)` may be added or left out.
    pub fn find(&self, spellings: &[&str]) -> Option<usize> {
        spellings.iter().find_map(|spelling| {
            let wanted: String = key(spelling).collect();
            let bare = wanted.strip_suffix("us").unwrap_or(&wanted);
            let exact = self.keys.iter().position(|key| *key == wanted);
            exact.or_else(|| self.keys.iter().position(|key| key.strip_suffix("us").unwrap_or(key) == bare))
        })
    }

    /// Cells up to the last named one. Spreadsheets add empty ones after it.
    pub(super) fn width(&self) -> usize {
        self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    }

    /// A title fills a cell or two of its line; a header fills most.
    fn is_plausible(&self) -> bool {
        let named = self.keys.iter().filter(|key| key.chars().any(char::is_alphabetic)).count();
        named >= 2 && named * 2 > self.names.len()
    }
}

fn key(name: &str) -> impl Iterator<Item = char> {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    letters.map(|c| if matches!(c, 'µ' | 'μ') { 'u' } else { c.to_ascii_lowercase() })
}

#[derive(Debug)]
pub(super) struct Layout {
    pub header: Header,
    pub delimiter: u8,
    /// Of each column; empty where all numbers are plain.
    pub styles: Vec<Style>,
    /// Its columns are known, so a row of units or totals can be told from data.
    pub is_known: bool,
    /// Where the rows begin, in bytes and in lines.
    pub body: usize,
    pub lines_above: u64,
}

impl Layout {
    #[inline]
    pub fn style(&self, column: Option<usize>) -> Style {
        const PLAIN: Style = Style { decimal_point: true, decimal_comma: false, grouping_point: false };
        column.and_then(|column| self.styles.get(column)).copied().unwrap_or(PLAIN)
    }

    /// The header is the first line that has every `required` column.
    pub fn detect(head: &str, required: &[Spellings]) -> Result<Layout> {
        ensure!(!head.trim().is_empty(), say!("file.empty"));
        let mut closest: Option<(usize, Header)> = None;
        let has_one_column = required.is_empty() && !head.bytes().any(|byte| DELIMITERS.contains(&byte));
        for start in line_starts(head).take(MAX_TITLE_LINES + 1) {
            let mut splits = DELIMITERS.map(|delimiter| (delimiter, split_record(&head[start..], delimiter)));
            splits.sort_by_key(|(_, (cells, _))| std::cmp::Reverse(cells.len()));
            for (delimiter, (cells, length)) in
                splits.into_iter().filter(|(_, (cells, _))| cells.len() > 1 || has_one_column)
            {
                ensure!(
                    cells.len() <= MAX_COLUMNS,
                    Error::limit(say!("limit.columns", cells = cells.len(), max_columns = MAX_COLUMNS))
                );
                let header = Header::new(&cells);
                let found = required.iter().filter(|column| header.find(column).is_some()).count();
                if found == required.len()
                    && (found > 0 || header.is_plausible() || has_one_column && header.width() == 1)
                {
                    let body = start + length;
                    let is_whole = (body as u64) < HEAD_BYTES || head[..body].ends_with(['\n', '\r']);
                    ensure!(is_whole, Error::limit(say!("limit.header", kib = HEAD_BYTES >> 10)));
                    let lines_above = line_starts(&head[..body]).count() as u64;
                    return Ok(Layout {
                        header,
                        delimiter,
                        styles: number_styles(&head[body..], delimiter, cells.len()),
                        is_known: found > 0,
                        body,
                        lines_above,
                    });
                }
                if found > closest.as_ref().map_or(0, |(most, _)| *most) {
                    closest = Some((found, header));
                }
            }
        }
        let is_missing = |column: &&Spellings| closest.as_ref().is_none_or(|(_, header)| header.find(column).is_none());
        let missing: Vec<_> = required.iter().filter(is_missing).map(|column| format!("'{}'", column[0])).collect();
        let searched = say!("csv.searched", max_title_lines = MAX_TITLE_LINES, kib = HEAD_BYTES >> 10);
        match (&closest, missing.join(", ")) {
            (Some(_), missing) => bail!(say!("csv.no_column", missing)),
            (None, missing) if missing.is_empty() => bail!(say!("csv.no_header", searched)),
            (None, missing) => bail!(say!("csv.no_such_header", missing, searched)),
        }
    }
}

fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    std::iter::once(0).chain(ends.map(|at| at + 1)).filter(|&start| start < text.len())
}

/// The trimmed cells of the first record, and its length. Building a `csv` reader for each guess would cost more than most files do.
fn split_record(text: &str, delimiter: u8) -> (Vec<&str>, usize) {
    let cell = |start: usize, end: usize| {
        let cell = text[start..end].trim();
        cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).trim()
    };
    let (mut cells, mut start, mut quoted, mut may_open) = (Vec::new(), 0, false, true);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'"' if quoted || may_open => (quoted, may_open) = (!quoted, true),
            _ if quoted => {}
            b'\n' | b'\r' => {
                cells.push(cell(start, at));
                return (cells, at + if text[at..].starts_with("\r\n") { 2 } else { 1 });
            }
            _ if byte == delimiter => {
                cells.push(cell(start, at));
                (start, may_open) = (at + 1, true);
            }
            _ => may_open &= byte == b' ',
        }
    }
    cells.push(cell(start, text.len()));
    (cells, text.len())
}

fn number_styles(mut rows: &str, delimiter: u8, width: usize) -> Vec<Style> {
    // Between commas, only a quoted number can hold a comma.
    let opens_number =
        |at: usize| !rows[..at].ends_with('"') && rows[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    if delimiter == b',' && !memchr::memchr_iter(b'"', rows.as_bytes()).any(opens_number) {
        return Vec::new();
    }
    let (mut file, mut columns) = (Style::default(), vec![Style::default(); width]);
    while !rows.is_empty() {
        let (cells, length) = split_record(rows, delimiter);
        for (cell, column) in cells.into_iter().zip(&mut columns) {
            column.observe(cell);
            file.observe(cell);
        }
        rows = &rows[length..];
    }
    columns.into_iter().map(|column| column.within(file)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUIRED: &[Spellings] = &[&["Name", "Op Name"], &["Duration(us)"]];

    #[test]
    fn the_header_is_found_below_a_title() {
        let text = "sep=;\r\nRun 7, \"slow\r\n;;\r\n duration (µs) ;\"OP_NAME\";\r\n0,5;a;\r\n";
        let layout = Layout::detect(text, REQUIRED).unwrap();
        assert_eq!((layout.delimiter, layout.lines_above, &text[layout.body..]), (b';', 4, "0,5;a;\r\n"));
        assert_eq!((layout.header.find(REQUIRED[0]), layout.header.width()), (Some(1), 2));
        assert!(layout.styles[0].decimal_comma);
    }

    #[test]
    fn another_unit_is_not_taken_for_microseconds() {
        let error = Layout::detect("Name,Duration(ms)\n", REQUIRED).unwrap_err();
        assert_eq!(error.to_string(), "the header has no column 'Duration(us)'");
    }
}
