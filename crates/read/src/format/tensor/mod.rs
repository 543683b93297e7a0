//! Tensors as NumPy and PyTorch save them.

mod element;
pub mod npy;
pub mod pickle;
#[cfg(test)]
pub(crate) mod samples;
mod saved;
#[cfg(test)]
mod tests;
pub mod torch;

use anyhow::{Result, ensure};
use ascq_base::say;
pub use element::{Element, Kind};
pub use saved::SavedTensor;

/// Where a tensor's elements lie in their storage. Offset and strides count elements.
#[derive(Debug, Clone)]
pub struct Layout {
    pub element: Element,
    pub offset: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
}

impl Layout {
    /// Elements with no gaps, the last index running fastest unless `first_fastest`.
    pub fn dense(element: Element, shape: Vec<usize>, first_fastest: bool) -> Self {
        let stride = |axis: usize| product(if first_fastest { &shape[..axis] } else { &shape[axis + 1..] });
        Layout { element, offset: 0, strides: (0..shape.len()).map(stride).collect(), shape }
    }

    pub fn elements(&self) -> usize {
        product(&self.shape)
    }

    /// Whether the storage has the elements one after the other, in the order of their indices.
    pub fn is_contiguous(&self) -> bool {
        (0..self.shape.len())
            .all(|axis| self.shape[axis] == 1 || self.strides[axis] == product(&self.shape[axis + 1..]))
    }

    /// Fails unless every element lies in a storage of `bytes`.
    pub fn check(&self, bytes: u64) -> Result<()> {
        let Layout { shape, strides, .. } = self;
        ensure!(
            shape.len() == strides.len(),
            say!("tensor.strides", dimensions = shape.len(), strides = strides.len())
        );
        if shape.contains(&0) {
            return Ok(());
        }
        let reach =
            |last: usize, (length, stride): (&usize, &usize)| last.saturating_add((length - 1).saturating_mul(*stride));
        let needed = shape.iter().zip(strides).fold(self.offset, reach).saturating_add(1);
        let stored = bytes / self.element.bytes() as u64;
        ensure!(needed as u64 <= stored, say!("tensor.too_few", shape = format!("{shape:?}"), needed, stored));
        Ok(())
    }
}

fn product(lengths: &[usize]) -> usize {
    lengths.iter().fold(1, |product, &length| length.saturating_mul(product))
}
