//! One Parquet file of a pack. Parquet's own encodings would decode a flipped bit to a wrong number,
//! so the footer holds a checksum of each column chunk, and the manifest one of the footer.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use ascq_base::say;
use bytes::{Buf, Bytes};
use crc32fast::hash as crc32;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, KeyValue, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::statistics::Statistics;

use super::manifest::{FileEntry, Messages};
use crate::store::{FileRef, Input, OutputFile};

const CHECKSUMS_KEY: &str = "ascq.crc32";
const MESSAGES_KEY: &str = "ascq.messages";
/// The metadata's length and the closing `PAR1`.
const TAIL_BYTES: u64 = 8;
/// Fetching this much that is not needed costs less than another request.
const BUCKET_GAP_BYTES: u64 = 1 << 20;

fn byte_range(column: &ColumnChunkMetaData) -> Range<u64> {
    let start = column.dictionary_page_offset().unwrap_or(column.data_page_offset()) as u64;
    start..start.saturating_add(column.compressed_size() as u64)
}

pub struct Writer {
    /// Holds one row group at a time.
    parquet: ArrowWriter<Vec<u8>>,
    out: OutputFile,
    written: u64,
    checksums: Vec<Vec<u32>>,
}

impl Writer {
    pub fn new(out: OutputFile, schema: SchemaRef) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        // Without Arrow's own schema in the file, text is plain text to every reader.
        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let parquet = ArrowWriter::try_new_with_options(Vec::new(), schema, options)?;
        Ok(Writer { parquet, out, written: 0, checksums: Vec::new() })
    }

    pub fn write_row_group(&mut self, rows: &RecordBatch) -> Result<()> {
        self.parquet.write(rows)?;
        self.parquet.flush()?;
        self.parquet.sync()?;
        let bytes = std::mem::take(self.parquet.inner_mut());
        let checksum = |column| {
            let range = byte_range(column);
            crc32(&bytes[(range.start - self.written) as usize..(range.end - self.written) as usize])
        };
        for group in &self.parquet.flushed_row_groups()[self.checksums.len()..] {
            self.checksums.push(group.columns().iter().map(checksum).collect());
        }
        self.written += bytes.len() as u64;
        Ok(self.out.write_all(&bytes)?)
    }

    /// `messages` go in the footer, so that packing can resume from the files alone.
    pub fn commit(mut self, path: String, messages: &Messages) -> Result<FileEntry> {
        let checksums = serde_json::to_string(&self.checksums)?;
        for (key, value) in [(CHECKSUMS_KEY, checksums), (MESSAGES_KEY, serde_json::to_string(messages)?)] {
            self.parquet.append_key_value_metadata(KeyValue::new(key.to_owned(), value));
        }
        let rest = self.parquet.into_inner()?;
        let place = self.out.destination().to_owned();
        self.out.write_all(&rest).with_context(|| say!("file.cannot_write", place))?;
        self.out.commit()?;
        let footer = &rest[rest.len() - footer_size(&rest)? as usize..];
        Ok(Footer::decode(footer)?.entry(path, self.written + rest.len() as u64))
    }
}

fn footer_size(end: &[u8]) -> Result<u64> {
    let length = end.strip_suffix(b"PAR1").and_then(<[u8]>::last_chunk).with_context(|| say!("pack.not_parquet"))?;
    Ok(u64::from(u32::from_le_bytes(*length)) + TAIL_BYTES)
}

pub struct Footer {
    pub metadata: Arc<ParquetMetaData>,
    /// `None` in a file that another tool rewrote.
    checksums: Option<Vec<Vec<u32>>>,
    size: u64,
    crc32: u32,
}

impl Footer {
    /// The footer of the very file that `entry` describes.
    pub fn read(input: &Input, file: &FileRef, entry: &FileEntry) -> Result<Self> {
        let (size, listed) = (file.size, entry.size);
        ensure!(size == listed, say!("pack.size_differs", size, listed));
        let bytes = input.range(file, file.size.saturating_sub(entry.footer_size)..file.size)?;
        ensure!(crc32(&bytes) == entry.footer_crc32, say!("pack.footer_corrupt"));
        Self::decode(&bytes)
    }

    /// The footer of a file that another tool wrote in place of `entry`. It must hold as many rows, of the same ranks and steps.
    pub fn read_rewritten(input: &Input, file: &FileRef, entry: &FileEntry) -> Result<Option<Self>> {
        let last = |bytes: u64| input.range(file, file.size.saturating_sub(bytes)..file.size);
        let Ok(size) = footer_size(&last(TAIL_BYTES)?) else { return Ok(None) };
        let bytes = last(size)?;
        let metadata =
            ParquetMetaDataReader::decode_metadata(&bytes[..bytes.len().saturating_sub(TAIL_BYTES as usize)]);
        // One of ours in the wrong place, or with a flipped bit, is damage.
        let is_ours = |metadata: &ParquetMetaData| {
            value_of::<serde_json::Value>(metadata, CHECKSUMS_KEY).is_ok()
                && metadata.file_metadata().created_by().is_some_and(|writer| writer.starts_with("parquet-rs"))
                && metadata.file_metadata().key_value_metadata().is_some_and(|pairs| pairs.len() == 2)
        };
        let Some(metadata) = metadata.ok().filter(|metadata| file.size != entry.size && !is_ours(metadata)) else {
            return Ok(None);
        };
        let footer = Footer { metadata: Arc::new(metadata), checksums: None, size, crc32: 0 };
        let found = footer.entry(String::new(), file.size);
        ensure!(found.rows == entry.rows, say!("pack.rows_differ", rows = found.rows, listed = entry.rows));
        let agrees = |found: Option<(i64, i64)>, listed| found.is_none() || found == listed;
        ensure!(agrees(found.ranks, entry.ranks) && agrees(found.steps, entry.steps), say!("pack.edited"));
        Ok(Some(footer))
    }

    pub fn is_rewritten(&self) -> bool {
        self.checksums.is_none()
    }

    /// The footer of a file that no manifest lists yet.
    pub fn read_unlisted(input: &Input, file: &FileRef) -> Result<Self> {
        let last = |bytes: u64| input.range(file, file.size.saturating_sub(bytes)..file.size);
        Self::decode(&last(footer_size(&last(TAIL_BYTES)?)?)?)
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        ensure!(footer_size(bytes)? == bytes.len() as u64, say!("pack.footer_cut"));
        let metadata = ParquetMetaDataReader::decode_metadata(&bytes[..bytes.len() - TAIL_BYTES as usize])?;
        let checksums = Some(value_of(&metadata, CHECKSUMS_KEY)?);
        Ok(Footer { metadata: Arc::new(metadata), checksums, size: bytes.len() as u64, crc32: crc32(bytes) })
    }

    pub fn messages(&self) -> Result<Messages> {
        value_of(&self.metadata, MESSAGES_KEY)
    }

    pub fn entry(&self, path: String, size: u64) -> FileEntry {
        let whole_span = |column| {
            let spans = self.metadata.row_groups().iter().filter_map(|group| span(group, column));
            spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        };
        FileEntry {
            path,
            size,
            rows: self.metadata.file_metadata().num_rows() as u64,
            ranks: whole_span("rank"),
            steps: whole_span("step"),
            footer_size: self.size,
            footer_crc32: self.crc32,
        }
    }

    /// The chunks of these leaf columns in these row groups, each checked.
    pub fn fetch(&self, input: &Input, file: &FileRef, groups: &[usize], leaves: &[usize]) -> Result<Fetched> {
        let places = groups.iter().flat_map(|&group| leaves.iter().map(move |&leaf| (group, leaf)));
        let range_of = |&(group, leaf): &(usize, usize)| byte_range(self.metadata.row_group(group).column(leaf));
        let gap = if file.is_local() { 0 } else { BUCKET_GAP_BYTES };
        let mut places: Vec<_> = places.collect();
        places.sort_by_key(|place| range_of(place).start);
        let mut fetched = Fetched { size: file.size, ranges: Vec::new() };
        for run in places.chunk_by(|a, b| range_of(b).start <= range_of(a).end.saturating_add(gap)) {
            let range = range_of(&run[0]).start..range_of(&run[run.len() - 1]).end;
            fetched.ranges.push((range.start, input.range(file, range)?));
        }
        let Some(checksums) = &self.checksums else { return Ok(fetched) };
        for place @ &(group, leaf) in &places {
            let range = range_of(place);
            let found = crc32(&fetched.get_bytes(range.start, (range.end - range.start) as usize)?);
            let column = self.metadata.row_group(group).column(leaf).column_path();
            let expected = checksums.get(group).and_then(|sums| sums.get(leaf));
            ensure!(expected == Some(&found), say!("pack.column_corrupt", column, from = range.start, to = range.end));
        }
        Ok(fetched)
    }

    /// Reads and checks the whole file.
    pub fn verify(&self, input: &Input, file: &FileRef) -> Result<()> {
        let leaves: Vec<_> = (0..self.metadata.file_metadata().schema_descr().num_columns()).collect();
        (0..self.metadata.num_row_groups()).try_for_each(|group| self.fetch(input, file, &[group], &leaves).map(drop))
    }
}

fn value_of<T: serde::de::DeserializeOwned>(metadata: &ParquetMetaData, key: &str) -> Result<T> {
    let mut pairs = metadata.file_metadata().key_value_metadata().into_iter().flatten();
    let text = pairs.find(|pair| pair.key == key).and_then(|pair| pair.value.as_deref());
    Ok(serde_json::from_str(text.with_context(|| say!("pack.footer_key", key))?)?)
}

/// The lowest and highest value of a `BIGINT` column in a row group.
pub fn span(group: &RowGroupMetaData, column: &str) -> Option<(i64, i64)> {
    match group.columns().iter().find(|chunk| chunk.column_path().parts() == [column])?.statistics()? {
        Statistics::Int64(values) => values.min_opt().copied().zip(values.max_opt().copied()),
        _ => None,
    }
}

/// Some ranges of a file, each with its start, in order.
pub struct Fetched {
    size: u64,
    ranges: Vec<(u64, Bytes)>,
}

impl Fetched {
    fn from(&self, start: u64, at_least: usize) -> Result<Bytes, ParquetError> {
        let range = self.ranges[..self.ranges.partition_point(|(first, _)| *first <= start)].last();
        let rest = range.and_then(|(first, bytes)| Some(bytes.slice_ref(bytes.get((start - first) as usize..)?)));
        rest.filter(|rest| rest.len() >= at_least).ok_or_else(|| ParquetError::EOF(say!("pack.cut", start).to_string()))
    }
}

impl Length for Fetched {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Fetched {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(self.from(start, 0)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.from(start, length)?.slice(..length))
    }
}
