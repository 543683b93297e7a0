//! Chrome's trace events, as a stream: a bare list, or an object with the list under `traceEvents`.

mod blocks;
mod event;
mod scan;
#[cfg(test)]
mod tests;

use std::io::{Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use ascq_base::{Message, say};
use blocks::{Blocks, End};
pub use event::Event;
pub use scan::Raw;
use scan::{Scanner, Stop};

use crate::store::{FileRef, Input};

const BLOCK_BYTES: usize = 1 << 20;
const HEAD_BYTES: usize = 16 << 10;
const EVENTS_KEY: &[u8] = b"traceEvents";

/// The other members of the object around the events, as they are written.
#[derive(Debug, Clone, Default)]
pub struct Keys(pub Vec<(String, Vec<u8>)>);

impl Keys {
    pub fn get(&self, key: &str) -> Raw<'_> {
        self.0.iter().find(|(other, _)| other == key).map_or_else(Raw::default, |(_, value)| Raw(value))
    }

    /// Reads members up to the list of events, or else to the object's end. True in the first case.
    fn read(&mut self, scanner: &mut Scanner) -> Result<bool, Stop> {
        while let Some(key) = scanner.key()? {
            if key == EVENTS_KEY {
                return scanner.expect(b'[').map(|()| true);
            }
            self.0.push((String::from_utf8_lossy(key).into_owned(), scanner.value()?.0.to_vec()));
        }
        Ok(false)
    }
}

/// A file that has been read up to its first event.
pub struct Trace<'a> {
    blocks: Blocks<'a>,
    /// `None` for a bare list.
    pub keys: Option<Keys>,
}

/// What is known once the events have been read.
#[derive(Debug, Default)]
pub struct Ending {
    pub keys: Option<Keys>,
    /// Where the file stops short.
    pub cut: Option<Message>,
}

impl Trace<'_> {
    pub fn open(input: &Input, file: &FileRef) -> Result<Trace<'static>> {
        let mut blocks = Blocks { stream: input.open(file)?, block_bytes: BLOCK_BYTES, rest: Vec::new(), offset: 0 };
        blocks.fill(HEAD_BYTES)?;
        if matches!(blocks.rest[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
            (blocks.stream, blocks.rest) = (Box::new(Cursor::new(crate::format::read_text(input, file)?)), Vec::new());
        }
        Trace::begin(blocks)
    }

    fn begin(mut blocks: Blocks<'_>) -> Result<Trace<'_>> {
        let (keys, has_events) = scan_on(&mut blocks, |scanner| {
            if scanner.peek()? == 0xEF {
                scanner.at += "\u{feff}".len();
            }
            if scanner.expect(b'[').is_ok() {
                return Ok((None, true));
            }
            let mut keys = Keys::default();
            scanner.expect(b'{')?;
            keys.read(scanner).map(|has_events| (Some(keys), has_events))
        })?
        .with_context(|| if blocks.rest.trim_ascii().is_empty() { say!("file.empty") } else { say!("json.cut") })?;
        ensure!(has_events, say!("trace.no_events"));
        Ok(Trace { blocks, keys })
    }

    /// `each` gathers some events into a `T`, on any thread. `merge` gets those in the file's order.
    pub fn read<T: Default + Send>(
        mut self,
        threads: usize,
        each: impl Fn(&Event, &mut T) -> Result<()> + Sync,
        mut merge: impl FnMut(T) -> Result<()>,
    ) -> Result<Ending> {
        let cut = |offset: u64| Some(say!("trace.cut", offset));
        if let End::Cut(offset) = self.blocks.read(threads, &each, &mut merge)? {
            return Ok(Ending { keys: self.keys, cut: cut(offset) });
        }
        if let Some(keys) = &mut self.keys {
            let mut later = Keys::default();
            let is_whole = scan_on(&mut self.blocks, |scanner| {
                later.0.clear();
                later.read(scanner)
            })?;
            keys.0.append(&mut later.0);
            if is_whole.is_none() {
                return Ok(Ending { keys: self.keys, cut: cut(self.blocks.offset) });
            }
        }
        // Two files that were joined would otherwise pass for the first.
        scan_on(&mut self.blocks, |scanner| scanner.peek().and(Err::<(), _>(Stop::Unexpected)))?;
        Ok(Ending { keys: self.keys, cut: None })
    }
}

/// Gives `scan` more and more of the stream, until it has enough. `None` if the stream ends first.
fn scan_on<T>(blocks: &mut Blocks, mut scan: impl FnMut(&mut Scanner) -> Result<T, Stop>) -> Result<Option<T>> {
    loop {
        let mut scanner = Scanner::new(&blocks.rest);
        match (scan(&mut scanner), scanner.at) {
            (Ok(found), used) => {
                blocks.rest.drain(..used);
                blocks.offset += used as u64;
                return Ok(Some(found));
            }
            (Err(Stop::Unexpected), at) => bail!(blocks::unexpected(&blocks.rest, at, blocks.offset)),
            (Err(Stop::Cut), _) => blocks::check_length(blocks.rest.len(), blocks.offset)?,
        }
        if !blocks.fill(blocks.rest.len().max(HEAD_BYTES))? {
            return Ok(None);
        }
    }
}

/// The value of `key`, if it follows the events. A plain file is asked for its end only.
pub fn key_after_events(input: &Input, file: &FileRef, key: &str) -> Result<Option<Vec<u8>>> {
    if file.is_compressed() || file.size <= BLOCK_BYTES as u64 {
        let keys = Trace::open(input, file)?.read(input.threads(), |_, (): &mut ()| Ok(()), Ok)?.keys;
        return Ok(keys.map(|keys| keys.get(key).0.to_vec()).filter(|value| !value.is_empty()));
    }
    let tail = input.range(file, file.size - BLOCK_BYTES as u64..file.size)?;
    let value = memchr::memmem::rfind(&tail, format!("\"{key}\"").as_bytes()).and_then(|at| {
        let mut scanner = Scanner::new(&tail[at..]);
        scanner.key().and_then(|_| scanner.value()).ok()
    });
    Ok(value.map(|value| value.0.to_vec()))
}

/// Whether the file begins like a timeline.
pub fn is_trace(input: &Input, file: &FileRef) -> Result<bool> {
    let mut head = Vec::new();
    // A stream that is cut still shows what it is.
    let _ = input.apart().open(file)?.take(BLOCK_BYTES as u64).read_to_end(&mut head);
    let head = ascq_base::text::decode_lossy(&head);
    let is_list = head.trim_start().starts_with('[');
    Ok(head.contains(if is_list { "\"ph\"" } else { "\"traceEvents\"" }))
}
