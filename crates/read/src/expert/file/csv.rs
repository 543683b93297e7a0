//! Token counts with no header and a row for each layer, as MindIE writes them.

use anyhow::{Context, Result, anyhow, ensure};
use ascq_base::text::excerpt;
use ascq_base::{Error, say};
use csv::{ReaderBuilder, StringRecord, Trim};

use super::Content;
use super::limits::{MAX_SLOTS, check_elements};
use super::tensor::Nested;
use crate::format::number::{self, Style};
use crate::limits::MAX_TITLE_LINES;

const NO_KNOWN_FORMAT: &str = "it is not JSON, .pt or .npy, nor a CSV file of counts";

pub(super) fn parse(text: &[u8]) -> Result<Content> {
    let text = std::str::from_utf8(text)?;
    let last_line =
        text.rsplit(['\n', '\r']).find(|line| line.contains(|c: char| c.is_ascii_digit())).unwrap_or_default().trim();
    let delimiter = b"\t;|".iter().copied().find(|&mark| last_line.as_bytes().contains(&mark)).unwrap_or(b',');
    let records = || {
        let mut reader = ReaderBuilder::new();
        reader
            .has_headers(false)
            .flexible(true)
            .trim(Trim::All)
            .delimiter(delimiter)
            .from_reader(text.as_bytes())
            .into_records()
    };
    check_elements(memchr::memchr_iter(delimiter, text.as_bytes()).count())?;
    let mut style = Style::default();
    records().flatten().for_each(|record| record.iter().for_each(|cell| style.observe(cell)));
    // Counts are whole, so a lone comma before three digits groups them.
    style.decimal_point |= !style.decimal_comma;

    let is_title = |record: &StringRecord| record.iter().all(|cell| style.plain(cell).is_err());
    let titles = records().flatten().take(MAX_TITLE_LINES + 1).take_while(is_title).count();
    ensure!(titles <= MAX_TITLE_LINES && records().nth(titles).is_some(), NO_KNOWN_FORMAT);
    let mut nested = Nested::default();
    nested.open()?;
    for record in records().skip(titles) {
        let record = record?;
        let line = record.position().map_or(0, csv::Position::line);
        add_row(&record, style, &mut nested).with_context(|| say!("place.line", line))?;
    }
    nested.close()?;
    let mut content = Content::bare(nested.finish()?);
    if titles > 0 {
        content.notes.push(say!("expert.title_skipped"));
    }
    Ok(content)
}

fn add_row(record: &StringRecord, style: Style, nested: &mut Nested) -> Result<()> {
    let cells = record.len() - record.iter().rev().take_while(|cell| cell.is_empty()).count();
    if cells == 0 {
        return Ok(());
    }
    ensure!(cells <= MAX_SLOTS, Error::limit(say!("limit.cells", cells, max_slots = MAX_SLOTS)));
    nested.open()?;
    for cell in record.iter().take(cells) {
        let plain = style.plain(cell).map_err(|why| anyhow!("{} {why}", excerpt(cell)))?;
        let count =
            number::integer(plain.as_bytes()).with_context(|| say!("expert.not_count", cell = excerpt(cell)))?;
        nested.number(count as f64)?;
    }
    nested.close()
}
