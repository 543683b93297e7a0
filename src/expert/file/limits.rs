//! The stated limits on expert files. `docs/experts.md` lists them.

use anyhow::{Result, ensure};
pub use ascq_udfs::expert::{MAX_GPUS, MAX_SLOTS};

/// A file, and what its compressed parts expand to.
pub const MAX_FILE_BYTES: u64 = 1 << 30;

/// Numbers in the tensors of one file.
pub const MAX_ELEMENTS: usize = 1 << 27;

pub const MAX_LAYERS: usize = 512;

/// Each builds at most one object, so this bounds what a pickle takes in memory.
pub const MAX_PICKLE_OPCODES: usize = 1 << 23;

pub fn check_bytes(what: &str, bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_FILE_BYTES, "{what} is over the limit of {} GiB", MAX_FILE_BYTES >> 30);
    Ok(())
}

pub fn check_elements(elements: usize) -> Result<()> {
    ensure!(elements <= MAX_ELEMENTS, "it holds more than the limit of {MAX_ELEMENTS} numbers");
    Ok(())
}

/// `width` counts a layer's slots or experts.
pub fn check_shape(layers: usize, width: usize) -> Result<()> {
    ensure!(layers > 0 && width > 0, "it is empty: {layers} layers of {width}");
    ensure!(layers <= MAX_LAYERS, "its {layers} layers are over the limit of {MAX_LAYERS}");
    ensure!(width <= MAX_SLOTS, "its {width} slots or experts in a layer are over the limit of {MAX_SLOTS}");
    Ok(())
}
