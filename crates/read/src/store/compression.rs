//! Any input file may be compressed. Its first bytes tell how, and its name counts without the added ending.

use std::io::{self, BufRead, Read};

use anyhow::{Result, bail};
use ascq_base::{Error, ErrorKind, say, size};
use flate2::bufread::MultiGzDecoder;

use crate::limits::max_unpacked_bytes;

/// The last three are known only so that such a file is refused, and not passed over.
const CODECS: [(&str, &[u8]); 5] = [
    (".gz", b"\x1f\x8b"),
    (".zst", b"\x28\xb5\x2f\xfd"),
    (".xz", b"\xfd7zXZ"),
    (".bz2", b"BZh"),
    (".lz4", b"\x04\x22\x4d\x18"),
];

pub fn plain_name(name: &str) -> &str {
    let stem = |(ending, _): &(&str, _)| {
        let (stem, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
        (end.eq_ignore_ascii_case(ending) && !stem.ends_with(".tar")).then_some(stem)
    };
    CODECS.iter().find_map(stem).unwrap_or(name)
}

/// The usual ending of a file that begins with `head`, if it is compressed.
pub fn codec(head: &[u8]) -> Option<&'static str> {
    CODECS.iter().find(|(_, magic)| head.starts_with(magic)).map(|(ending, _)| *ending)
}

/// The content of a file of `stored_bytes`.
pub fn expanded(mut stored: impl BufRead + Send + 'static, stored_bytes: u64) -> Result<Box<dyn Read + Send>> {
    let inner: Box<dyn Read + Send> = match codec(stored.fill_buf()?) {
        None => return Ok(Box::new(stored)),
        Some(".gz") => Box::new(MultiGzDecoder::new(stored)),
        Some(".zst") => Box::new(zstd::Decoder::with_buffer(stored)?),
        Some(ending) => bail!(say!("file.other_codec", ending)),
    };
    Ok(Box::new(Expanding { inner, so_far: 0, limit: max_unpacked_bytes(stored_bytes) }))
}

struct Expanding {
    inner: Box<dyn Read + Send>,
    so_far: u64,
    limit: u64,
}

impl Read for Expanding {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer).map_err(|error| match error.get_ref() {
            Some(cause) if cause.is::<Error>() => error,
            _ => io::Error::new(error.kind(), Error::new(ErrorKind::BadInput, say!("file.bad_compression", error))),
        })?;
        self.so_far += count as u64;
        if self.so_far > self.limit {
            return Err(io::Error::other(Error::limit(say!("limit.unpacked", limit_text = size::format(self.limit)))));
        }
        Ok(count)
    }
}
