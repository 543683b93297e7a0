//! One event, with its fields found and not yet decoded.

use anyhow::{Context, Result};
use ascq_base::say;
use ascq_base::text::excerpt;

use super::scan::{Raw, Scanner, Stop};
use crate::format::number::{self, Stamp};

#[derive(Debug, Default)]
pub struct Event<'a> {
    pub phase: Raw<'a>,
    pub category: Raw<'a>,
    pub name: Raw<'a>,
    pub pid: Raw<'a>,
    pub tid: Raw<'a>,
    pub id: Raw<'a>,
    pub all_args: Raw<'a>,
    ts: Raw<'a>,
    dur: Raw<'a>,
    pub args: Vec<(&'a [u8], Raw<'a>)>,
}

impl<'a> Event<'a> {
    /// Becomes the event at which `scanner` stands in `bytes`.
    #[inline]
    pub(super) fn fill(&mut self, scanner: &mut Scanner<'a>, bytes: &'a [u8]) -> Result<(), Stop> {
        self.args.clear();
        *self = Event { args: std::mem::take(&mut self.args), ..Event::default() };
        scanner.expect(b'{')?;
        while let Some(key) = scanner.key()? {
            if key == b"args" && scanner.peek()? == b'{' {
                let start = scanner.at;
                scanner.at += 1;
                while let Some(key) = scanner.key()? {
                    self.args.push((key, scanner.value()?));
                }
                self.all_args = Raw(&bytes[start..scanner.at]);
                continue;
            }
            let value = scanner.value()?;
            match key {
                b"ph" => self.phase = value,
                b"cat" => self.category = value,
                b"name" => self.name = value,
                b"pid" => self.pid = value,
                b"tid" => self.tid = value,
                b"id" => self.id = value,
                b"ts" => self.ts = value,
                b"dur" => self.dur = value,
                _ => {}
            }
        }
        Ok(())
    }

    #[inline]
    pub fn arg(&self, key: &str) -> Raw<'a> {
        self.args.iter().find(|(other, _)| *other == key.as_bytes()).map_or_else(Raw::default, |(_, value)| *value)
    }

    pub fn has(&self, key: &str) -> bool {
        !self.arg(key).is_absent()
    }

    pub fn is_timed(&self) -> bool {
        !self.ts.is_absent()
    }

    pub fn start_ns(&self) -> Result<i64> {
        nanoseconds(self.ts)
    }

    /// 0 for an event with no length.
    pub fn length_ns(&self) -> Result<i64> {
        // Half a nanosecond goes the way that its double leans, as in the profiler's own kernel list.
        match self.dur.bare() {
            b"" | b"null" => Ok(0),
            [.., b'.', _, _, _, b'5'] => {
                nanoseconds(Raw(format!("{:.3}", self.dur.double().unwrap_or(f64::NAN)).as_bytes()))
            }
            _ => nanoseconds(self.dur),
        }
        .map(|length| length.max(0))
    }

    pub fn span(&self) -> Result<(i64, i64)> {
        let start = self.start_ns()?;
        Ok((start, start.saturating_add(self.length_ns()?)))
    }

    /// Some writers give it as `stream 7`.
    pub fn thread(&self) -> i64 {
        self.tid.bare().rsplit(|byte| *byte == b' ').next().and_then(number::integer).unwrap_or(-1)
    }
}

fn nanoseconds(microseconds: Raw) -> Result<i64> {
    let exact = match number::stamp(microseconds.bare()) {
        Some(Stamp::Nanoseconds(instant)) => Some(instant),
        _ => None,
    };
    exact.with_context(|| say!("value.not_time", value = excerpt(&String::from_utf8_lossy(microseconds.bare()))))
}
