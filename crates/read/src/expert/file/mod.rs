//! The containers of placements and loads. Each is read into a [`Content`], whatever the file is called.

mod csv;
mod json;
pub(super) mod limits;
#[cfg(test)]
mod samples;
mod tensor;
#[cfg(test)]
mod tests;
mod torch;

use anyhow::{Result, bail};
use ascq_base::{Message, say, text};
use bytes::Bytes;
pub(super) use tensor::Tensor;

use crate::store::{FileRef, Input};

pub(super) const MAP_KEY: &str = "physical_to_logical_map";
pub(super) const COUNT_KEY: &str = "logical_count";
pub(super) const SLOT_COUNT_KEY: &str = "global_physical_count";
pub(super) const LAYERS_KEY: &str = "layer_list";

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
    let content = input.content(file, limits::MAX_FILE_BYTES + 1)?;
    limits::check_bytes(say!("file.expanded"), content.len() as u64)?;
    parse(content)
}

pub(super) fn parse(bytes: Bytes) -> Result<Content> {
    match &bytes[..] {
        [b'P', b'K', ..] => torch::parse(bytes),
        [0x93, ..] => Tensor::from_npy(bytes).map(Content::bare),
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
