//! A file that holds one tensor, read a few elements at a time.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek, SeekFrom};

use anyhow::{Context, Result, bail, ensure};
use ascq_base::{Error, say};
use bytes::Bytes;
use zip::CompressionMethod;

use super::pickle::{Object, Pickle};
use super::torch::{Archive, PICKLE_ENTRY, at_most, expand};
use super::{Layout, npy};
use crate::store::{FileRef, Input};

/// A file up to this size is fetched in one piece.
const SMALL_FILE_BYTES: u64 = 256 << 10;
/// The description of one tensor: a `.npy` header, or a pickle.
const MAX_HEADER_BYTES: u64 = 1 << 16;
const MAX_DIMENSIONS: usize = 32;
/// A storage that must be in memory whole, as it is deflated or its elements are not in order. msprobe writes neither.
const MAX_HELD_BYTES: u64 = 1 << 30;

pub(super) trait Content: Read + Seek {}
impl<T: Read + Seek> Content for T {}

pub struct SavedTensor {
    layout: Layout,
    storage: Storage,
}

enum Storage {
    InOrder {
        content: Box<dyn Content>,
        raw: Vec<u8>,
        /// The bytes still to come, their CRC-32 so far, and the one that the archive states.
        check: Option<(u64, crc32fast::Hasher, u32)>,
    },
    Held {
        bytes: Bytes,
        /// That of the next element.
        index: Vec<usize>,
    },
}

impl SavedTensor {
    pub fn open(input: &Input, file: &FileRef) -> Result<Self> {
        if file.size <= SMALL_FILE_BYTES && !file.is_compressed() {
            return Self::of(Box::new(Cursor::new(input.bytes(file)?)));
        }
        // An open file outlives its copy in the cache.
        Self::of(Box::new(BufReader::new(File::open(input.local_file(file)?.path())?)))
    }

    pub(super) fn of(mut content: Box<dyn Content>) -> Result<Self> {
        let mut start = Vec::new();
        content.by_ref().take(2).read_to_end(&mut start)?;
        match start[..] {
            [b'P', b'K'] => Self::torch(Archive::open(content)?),
            [0x93, _] => {
                content.by_ref().take(MAX_HEADER_BYTES).read_to_end(&mut start)?;
                let (layout, first) = npy::header(&start)?;
                let stored = content.seek(SeekFrom::End(0))?.saturating_sub(first as u64);
                npy::check_length(&layout, stored)?;
                Self::at(content, first as u64, stored, layout, None)
            }
            [0x80, _] => bail!(say!("tensor.plain_pickle")),
            [] => bail!(say!("file.empty")),
            _ => bail!(say!("tensor.foreign")),
        }
    }

    fn torch(mut archive: Archive<Box<dyn Content>>) -> Result<Self> {
        let source = archive.read(PICKLE_ENTRY, at_most(MAX_HEADER_BYTES))?;
        let pickle = Pickle::parse(&source).context(PICKLE_ENTRY)?;
        let Object::Tensor(arguments) = pickle.get(pickle.root) else { bail!(say!("tensor.not_one")) };
        let (name, layout) = archive.describe(&pickle, *arguments)?;
        let entry =
            archive.entry(&name).with_context(|| say!("place.entry", name = ascq_base::text::excerpt(&name)))?;
        let (stored, crc) = (entry.size(), entry.crc32());
        let first = entry.data_start().filter(|_| entry.compression() == CompressionMethod::Stored);
        drop(entry);
        layout.check(stored)?;
        match first {
            // `torch.save` can be told to write no checksums.
            Some(first) => Self::at(archive.into_inner(), first, stored, layout, Some(crc).filter(|&crc| crc != 0)),
            None => Self::held(archive.read(&name, at_most(MAX_HELD_BYTES))?, layout),
        }
    }

    /// The storage is the `stored` bytes from `first` on.
    fn at(mut content: Box<dyn Content>, first: u64, stored: u64, layout: Layout, crc: Option<u32>) -> Result<Self> {
        ensure!(first.saturating_add(stored) <= content.seek(SeekFrom::End(0))?, say!("file.cut"));
        content.seek(SeekFrom::Start(first))?;
        if !layout.is_contiguous() && layout.elements() > 0 {
            at_most(MAX_HELD_BYTES)(stored).with_context(|| say!("tensor.out_of_order"))?;
            let bytes = expand(content.take(stored), stored)?;
            ensure!(crc.is_none_or(|crc| crc == crc32fast::hash(&bytes)), say!("tensor.checksum"));
            return Self::held(bytes, layout);
        }
        let [skipped, used] =
            [layout.offset, layout.elements()].map(|count| count.saturating_mul(layout.element.bytes()));
        content.seek(SeekFrom::Start(first + stored.min(skipped as u64)))?;
        let check = crc.filter(|_| used as u64 == stored).map(|crc| (stored, crc32fast::Hasher::new(), crc));
        Self::new(layout, Storage::InOrder { content, raw: Vec::new(), check })
    }

    fn held(bytes: Bytes, layout: Layout) -> Result<Self> {
        layout.check(bytes.len() as u64)?;
        // A stride of 0 lets a few bytes stand for any number of elements.
        let spelled_out = layout.elements().saturating_mul(layout.element.bytes());
        at_most(MAX_HELD_BYTES)(spelled_out as u64).with_context(|| say!("tensor.out_of_order"))?;
        let index = vec![0; layout.shape.len()];
        Self::new(layout, Storage::Held { bytes, index })
    }

    fn new(layout: Layout, storage: Storage) -> Result<Self> {
        let count = layout.shape.len();
        ensure!(count <= MAX_DIMENSIONS, Error::limit(say!("tensor.axes", count, most = MAX_DIMENSIONS)));
        Ok(SavedTensor { layout, storage })
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Fills `values` with the next elements, in the order of their indices. There must be that many left.
    pub fn read(&mut self, values: &mut [f64]) -> Result<()> {
        let Layout { element, offset, shape, strides } = &self.layout;
        match &mut self.storage {
            Storage::InOrder { content, raw, check } => {
                raw.resize(values.len() * element.bytes(), 0);
                content.read_exact(raw)?;
                if let Some((left, sum, stated)) = check {
                    sum.update(raw);
                    *left = left.saturating_sub(raw.len() as u64);
                    ensure!(*left > 0 || sum.clone().finalize() == *stated, say!("tensor.checksum"));
                }
                element.decode(raw, values);
            }
            Storage::Held { bytes, index } => {
                for value in values {
                    let place =
                        index.iter().zip(strides).fold(*offset, |place, (index, stride)| place + index * stride);
                    *value = element.value(&bytes[place * element.bytes()..][..element.bytes()]);
                    for (index, &length) in index.iter_mut().zip(shape).rev() {
                        *index = (*index + 1) % length;
                        if *index > 0 {
                            break;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
