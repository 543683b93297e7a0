//! Reading part of a file by position.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Result, ensure};

/// A range of a file that many threads read, each at its own position.
#[derive(Clone)]
pub struct Window {
    file: Arc<File>,
    range: Range<u64>,
    position: u64,
}

impl Window {
    pub(super) fn new(file: Arc<File>, range: Range<u64>) -> Self {
        Window { file, range, position: 0 }
    }

    pub fn slice(&self, range: Range<u64>) -> Result<bytes::Bytes> {
        ensure!(range.end <= self.range.end - self.range.start, "the archive changed after it was listed");
        let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
        self.file.read_exact_at(&mut bytes, self.range.start.saturating_add(range.start))?;
        Ok(bytes.into())
    }
}

impl Read for Window {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let at = self.range.start.saturating_add(self.position).min(self.range.end);
        let wanted = (self.range.end - at).min(buffer.len() as u64) as usize;
        let count = self.file.read_at(&mut buffer[..wanted], at)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Window {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => (self.range.end - self.range.start).checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
