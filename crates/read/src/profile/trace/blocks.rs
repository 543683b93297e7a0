//! Cuts the list of events into blocks, and reads several at once.
//!
//! A block ends where an event seems to. That guess is proved by the block itself: it began at an event, and its last event ends with it.
//! Otherwise the rest is read again together with the next block.

use std::io::{ErrorKind, Read};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow, ensure};
use ascq_base::text::excerpt;
use ascq_base::{Error, Message, say};

use super::event::Event;
use super::scan::{Scanner, Stop};
use crate::limits::MAX_EVENT_BYTES;

/// The files that are being read, which share the cores and the memory for blocks.
static OPEN: AtomicUsize = AtomicUsize::new(0);
const MOST_AT_ONCE: usize = 32;

pub struct Blocks<'a> {
    pub stream: Box<dyn Read + Send + 'a>,
    pub block_bytes: usize,
    /// Read, and not yet in a block.
    pub rest: Vec<u8>,
    /// Where `rest` begins in the file.
    pub offset: u64,
}

pub enum End {
    /// `rest` and the stream have what follows the list.
    Closed,
    /// The place after the last whole event.
    Cut(u64),
}

struct Block {
    offset: u64,
    bytes: Vec<u8>,
}

struct Parsed<T> {
    found: T,
    /// The bytes of its whole events, and of the list's end if that came.
    used: usize,
    is_closed: bool,
}

impl Blocks<'_> {
    /// Adds up to `bytes` to `rest`. False at the end, also of a compressed stream that was cut.
    pub fn fill(&mut self, bytes: usize) -> Result<bool> {
        let before = self.rest.len();
        self.rest.reserve(bytes);
        match (&mut self.stream).take(bytes as u64).read_to_end(&mut self.rest) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => self.stream = Box::new(std::io::empty()),
            read => drop(read?),
        }
        Ok(self.rest.len() > before)
    }

    fn next(&mut self) -> Result<Option<Block>> {
        let has_more = self.fill(self.block_bytes)?;
        let end = likely_start(&self.rest).filter(|_| has_more).unwrap_or(self.rest.len());
        let later = self.rest.split_off(end);
        let block = Block { offset: self.offset, bytes: std::mem::replace(&mut self.rest, later) };
        self.offset += end as u64;
        Ok((end > 0).then_some(block))
    }

    fn batch(&mut self, threads: usize) -> Result<Vec<Block>> {
        let count = (4 * threads / OPEN.load(Ordering::Relaxed).max(1)).clamp(1, MOST_AT_ONCE);
        std::iter::from_fn(|| self.next().transpose()).take(count).collect()
    }

    /// `each` gathers a block's events into a `T`. `merge` gets those in the file's order, on this thread.
    pub fn read<T: Default + Send>(
        &mut self,
        threads: usize,
        each: &(impl Fn(&Event, &mut T) -> Result<()> + Sync),
        merge: &mut impl FnMut(T) -> Result<()>,
    ) -> Result<End> {
        struct Open;
        impl Drop for Open {
            fn drop(&mut self) {
                OPEN.fetch_sub(1, Ordering::Relaxed);
            }
        }
        OPEN.fetch_add(1, Ordering::Relaxed);
        let _open = Open;

        let mut unread = Block { offset: self.offset, bytes: Vec::new() };
        let mut batch = self.batch(threads)?;
        while !batch.is_empty() {
            let mut guesses: Vec<_> = batch.iter().map(|_| None).collect();
            let next = rayon::in_place_scope(|scope| {
                for (block, guess) in batch.iter().zip(&mut guesses).filter(|_| threads > 1) {
                    scope.spawn(move |_| *guess = Some(parse(block, each)));
                }
                self.batch(threads)
            })?;
            let mut blocks = batch.into_iter();
            for (mut block, mut guess) in blocks.by_ref().zip(guesses) {
                if !unread.bytes.is_empty() {
                    check_length(unread.bytes.len(), unread.offset)?;
                    unread.bytes.append(&mut block.bytes);
                    (block, guess) = (unread, None);
                }
                let Parsed { found, used, is_closed } = guess.unwrap_or_else(|| parse(&block, each))?;
                merge(found)?;
                unread = Block { offset: block.offset + used as u64, bytes: block.bytes[used..].to_vec() };
                if is_closed {
                    blocks.chain(next).for_each(|mut later| unread.bytes.append(&mut later.bytes));
                    unread.bytes.append(&mut self.rest);
                    (self.rest, self.offset) = (unread.bytes, unread.offset);
                    return Ok(End::Closed);
                }
            }
            batch = next;
        }
        Ok(End::Cut(unread.offset))
    }
}

pub fn check_length(bytes: usize, offset: u64) -> Result<()> {
    ensure!(bytes <= MAX_EVENT_BYTES, Error::limit(say!("limit.event", offset, mib = MAX_EVENT_BYTES >> 20)));
    Ok(())
}

pub fn unexpected(bytes: &[u8], at: usize, offset: u64) -> Message {
    let found = String::from_utf8_lossy(&bytes[at..bytes.len().min(at + 64)]);
    say!("trace.unexpected", offset = offset + at as u64, found = excerpt(&found))
}

/// The last `{` that follows a `}` and a comma.
fn likely_start(bytes: &[u8]) -> Option<usize> {
    let follows_event = |&at: &usize| {
        bytes[..at].trim_ascii_end().strip_suffix(b",").is_some_and(|before| before.trim_ascii_end().ends_with(b"}"))
    };
    memchr::memrchr_iter(b'{', bytes).find(follows_event)
}

fn parse<T: Default>(block: &Block, each: &impl Fn(&Event, &mut T) -> Result<()>) -> Result<Parsed<T>> {
    let (mut scanner, mut event, mut found) = (Scanner::new(&block.bytes), Event::default(), T::default());
    loop {
        let (next, start) = (scanner.peek(), scanner.at);
        match next {
            Ok(b',') => scanner.at += 1,
            Ok(b']') => return Ok(Parsed { found, used: start + 1, is_closed: true }),
            _ => match event.fill(&mut scanner, &block.bytes) {
                Ok(()) => each(&event, &mut found)
                    .map_err(|error| error.context(say!("place.byte", offset = block.offset + start as u64)))?,
                Err(Stop::Cut) => return Ok(Parsed { found, used: start, is_closed: false }),
                Err(Stop::Unexpected) => return Err(anyhow!(unexpected(&block.bytes, scanner.at, block.offset))),
            },
        }
    }
}
