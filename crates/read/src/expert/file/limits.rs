//! The stated limits on expert files. `docs/experts.md` lists them.

use anyhow::{Result, ensure};
pub use ascq_algo::expert::{MAX_GPUS, MAX_SLOTS};
use ascq_base::{Error, Message, say};

/// A file, and what its compressed parts expand to.
pub const MAX_FILE_BYTES: u64 = 1 << 30;

/// Numbers in the tensors of one file.
pub const MAX_ELEMENTS: usize = 1 << 27;

pub const MAX_LAYERS: usize = 512;

pub fn check_bytes(what: Message, bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_FILE_BYTES, Error::limit(say!("limit.gib_of", what, gib = MAX_FILE_BYTES >> 30)));
    Ok(())
}

pub fn check_elements(elements: usize) -> Result<()> {
    ensure!(elements <= MAX_ELEMENTS, Error::limit(say!("limit.numbers", max_elements = MAX_ELEMENTS)));
    Ok(())
}

/// `width` counts a layer's slots or experts.
pub fn check_shape(layers: usize, width: usize) -> Result<()> {
    ensure!(layers > 0 && width > 0, say!("expert.empty", layers, width));
    ensure!(layers <= MAX_LAYERS, Error::limit(say!("limit.layers", layers, max_layers = MAX_LAYERS)));
    ensure!(width <= MAX_SLOTS, Error::limit(say!("limit.slots", width, max_slots = MAX_SLOTS)));
    Ok(())
}
