//! A checked view of raw numbers, as `.npy` and `.pt` files store them.

use anyhow::{Context, Result, bail, ensure};
use ascq_base::{Error, say};
use bytes::Bytes;

use super::limits::check_elements;
use crate::format::tensor::{Element, Layout, npy};

/// Steps, layers and experts.
const MAX_DIMENSIONS: usize = 3;

#[derive(Debug, Clone)]
pub struct Tensor {
    data: Bytes,
    element: Element,
    offset: usize,
    shape: Vec<usize>,
    /// In elements, like `offset`.
    strides: Vec<usize>,
}

impl Tensor {
    pub fn view(data: Bytes, layout: Layout) -> Result<Self> {
        let shape = &layout.shape;
        ensure!(!layout.element.is_float() || layout.element.bytes() >= 4, say!("tensor.half"));
        ensure!(
            shape.len() <= MAX_DIMENSIONS,
            say!("tensor.dimensions", count = shape.len(), max_dimensions = MAX_DIMENSIONS)
        );
        ensure!(!shape.contains(&0), say!("tensor.empty", shape = format!("{shape:?}")));
        check_elements(layout.elements())?;
        layout.check(data.len() as u64)?;
        let Layout { element, offset, shape, strides } = layout;
        Ok(Tensor { data, element, offset, shape, strides })
    }

    pub fn from_npy(bytes: Bytes) -> Result<Self> {
        let (layout, start) = npy::header(&bytes)?;
        let tensor = Self::view(bytes.slice(start..), layout.clone())?;
        npy::check_length(&layout, tensor.data.len() as u64).map(|()| tensor)
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// The shape as three dimensions, with leading ones added.
    pub fn lengths(&self) -> [usize; MAX_DIMENSIONS] {
        padded(&self.shape, 1)
    }

    /// The last `count` rows of a table, which must have that many.
    pub fn last_rows(&self, count: usize) -> Tensor {
        let mut rest = self.clone();
        if let ([rows, _], [stride, _]) = (&mut rest.shape[..], &self.strides[..]) {
            rest.offset += (*rows - count) * stride;
            *rows = count;
        }
        rest
    }

    /// The numbers along the last of [`Tensor::lengths`].
    pub fn row(&self, outer: usize, inner: usize) -> impl Iterator<Item = f64> {
        let strides = padded(&self.strides, 0);
        let start = self.offset + outer * strides[0] + inner * strides[1];
        let size = self.element.bytes();
        (0..self.lengths()[2])
            .map(move |index| self.element.value(&self.data[(start + index * strides[2]) * size..][..size]))
    }
}

fn padded(values: &[usize], filler: usize) -> [usize; MAX_DIMENSIONS] {
    let mut all = [filler; MAX_DIMENSIONS];
    all[MAX_DIMENSIONS - values.len()..].copy_from_slice(values);
    all
}

/// Builds a tensor from nested lists, which must all be equally long at each depth.
#[derive(Debug, Default)]
pub struct Nested {
    data: Vec<u8>,
    /// The items so far of each open list.
    open: Vec<usize>,
    lengths: [Option<usize>; MAX_DIMENSIONS],
    depth_of_numbers: Option<usize>,
}

impl Nested {
    pub fn open(&mut self) -> Result<()> {
        ensure!(self.open.len() < MAX_DIMENSIONS, Error::limit(say!("limit.nesting", max_dimensions = MAX_DIMENSIONS)));
        ensure!(self.depth_of_numbers != Some(self.open.len()), say!("tensor.list_for_number"));
        self.open.push(0);
        Ok(())
    }

    pub fn number(&mut self, value: f64) -> Result<()> {
        ensure!(
            *self.depth_of_numbers.get_or_insert(self.open.len()) == self.open.len(),
            say!("tensor.number_for_list")
        );
        check_elements(self.data.len() / 8 + 1)?;
        self.data.extend(value.to_le_bytes());
        *self.open.last_mut().with_context(|| say!("tensor.number_for_list"))? += 1;
        Ok(())
    }

    pub fn close(&mut self) -> Result<()> {
        let length = self.open.pop().unwrap_or(0);
        ensure!(length > 0, say!("tensor.empty_list"));
        let first = *self.lengths[self.open.len()].get_or_insert(length);
        if let Some(before) = self.open.last_mut() {
            if length != first {
                bail!(say!("tensor.ragged", before, length, first));
            }
            *before += 1;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Tensor> {
        let layout = Layout::dense(Element::DOUBLE, self.lengths.into_iter().flatten().collect(), false);
        Tensor::view(self.data.into(), layout)
    }
}
