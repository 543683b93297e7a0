//! The containers of placements and loads. Each is read into a [`Content`], whatever the file is called.

mod csv;
mod json;
pub(super) mod limits;
mod npy;
mod pickle;
#[cfg(test)]
mod samples;
mod tensor;
#[cfg(test)]
mod tests;
mod torch;

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use ascq_base::{Error, Message, say, text};
use bytes::Bytes;
use flate2::read::MultiGzDecoder;
pub(super) use tensor::Tensor;

use crate::store::{FileRef, Input};

pub(super) const MAP_KEY: &str = "physical_to_logical_map";
pub(super) const COUNT_KEY: &str = "logical_count";
pub(super) const SLOT_COUNT_KEY: &str = "global_physical_count";
pub(super) const LAYERS_KEY: &str = "layer_list";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// What one file holds.
#[derive(Debug, Default)]
pub(super) struct Content {
    /// The expert in each slot of each layer.
    pub map: Option<Tensor>,
    /// The experts on each device of each layer.
    pub devices: Option<Vec<Vec<Vec<i64>>>>,
    /// The tokens of each expert of each layer, perhaps for each of many steps.
    pub counts: Option<Tensor>,
    /// The tokens of each slot of each layer, for each forward pass.
    pub slot_counts: Vec<Tensor>,
    /// Numbers with no key to say what they are.
    pub bare: Option<Tensor>,
    pub notes: Vec<Message>,
}

impl Content {
    fn bare(tensor: Tensor) -> Self {
        Content { bare: Some(tensor), ..Content::default() }
    }
}

pub(super) fn read(input: &Input, file: &FileRef) -> Result<Content> {
    limits::check_bytes(say!("file.whole"), file.size)?;
    parse(input.bytes(file)?)
}

pub(super) fn parse(mut bytes: Bytes) -> Result<Content> {
    if bytes.starts_with(GZIP_MAGIC) {
        bytes = gunzip(&bytes).with_context(|| say!("file.not_unpacked"))?;
    }
    match &bytes[..] {
        [b'P', b'K', ..] => torch::parse(bytes),
        [0x93, ..] => npy::parse(bytes).map(Content::bare),
        [0x80, ..] => {
            bail!(say!("tensor.plain_pickle"))
        }
        _ => {
            let text = text::decode(bytes)?;
            match text.trim_ascii_start().first() {
                None => bail!(say!("file.empty")),
                // JSON with something before it still gets JSON's error, not a CSV file's.
                Some(&first) if first == b'[' || text.contains(&b'{') => json::parse(&text),
                Some(_) => csv::parse(&text),
            }
        }
    }
}

/// The first bytes of a file's content, to recognise it by.
pub(super) fn head(input: &Input, file: &FileRef) -> Result<Bytes> {
    const HEAD_BYTES: u64 = 64 << 10;
    let head = input.range(file, 0..HEAD_BYTES)?;
    if !head.starts_with(GZIP_MAGIC) {
        return Ok(head);
    }
    let mut expanded = Vec::new();
    // The stream is cut on purpose, so its error says nothing.
    let _ = MultiGzDecoder::new(&head[..]).take(HEAD_BYTES).read_to_end(&mut expanded);
    Ok(expanded.into())
}

/// Measures first, so that a file that expands without end takes no memory.
fn gunzip(packed: &[u8]) -> Result<Bytes> {
    let size = std::io::copy(&mut MultiGzDecoder::new(packed).take(limits::MAX_FILE_BYTES + 1), &mut std::io::sink())?;
    limits::check_bytes(say!("file.expanded"), size)?;
    expand(MultiGzDecoder::new(packed), size)
}

fn expand(packed: impl Read, limit: u64) -> Result<Bytes> {
    let mut content = Vec::new();
    packed.take(limit + 1).read_to_end(&mut content)?;
    ensure!(content.len() as u64 <= limit, Error::limit(say!("limit.expands", limit)));
    Ok(content.into())
}
