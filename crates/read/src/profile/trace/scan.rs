//! Finds where JSON values begin and end. Most of a timeline is never asked for, so nothing is decoded or checked inside them.

use std::borrow::Cow;

use crate::format::number;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The bytes end inside a value.
    Cut,
    /// The scanner stands at a byte that cannot be there.
    Unexpected,
}

pub struct Scanner<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Scanner { bytes, at: 0 }
    }

    /// The next byte that is no space.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<u8, Stop> {
        loop {
            match *self.bytes.get(self.at).ok_or(Stop::Cut)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Ok(byte),
            }
        }
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<(), Stop> {
        if self.peek()? != byte {
            return Err(Stop::Unexpected);
        }
        self.at += 1;
        Ok(())
    }

    /// Moves past the string whose quote has been read, eight bytes at a time.
    #[inline(always)]
    fn end_string(&mut self) -> Result<(), Stop> {
        const ONES: u64 = u64::MAX / 0xFF;
        let equal = |word: u64, byte: u8| {
            let differing = word ^ (ONES * u64::from(byte));
            differing.wrapping_sub(ONES) & !differing & (ONES << 7)
        };
        loop {
            while let Some(word) = self.bytes.get(self.at..).and_then(<[u8]>::first_chunk) {
                let word = u64::from_le_bytes(*word);
                let found = equal(word, b'"') | equal(word, b'\\');
                self.at += found.trailing_zeros() as usize / 8;
                if found != 0 {
                    break;
                }
            }
            let byte = *self.bytes.get(self.at).ok_or(Stop::Cut)?;
            self.at += 1 + usize::from(byte == b'\\');
            if byte == b'"' {
                return Ok(());
            }
        }
    }

    fn end_nested(&mut self) -> Result<(), Stop> {
        let mut depth = 1usize;
        while depth > 0 {
            let byte = *self.bytes.get(self.at).ok_or(Stop::Cut)?;
            self.at += usize::from(byte != 0);
            match byte {
                b'"' => self.end_string()?,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                0 => return Err(Stop::Unexpected),
                _ => {}
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<Raw<'a>, Stop> {
        let first = self.peek()?;
        let start = self.at;
        self.at += 1;
        match first {
            b'"' => self.end_string()?,
            b'[' | b'{' => self.end_nested()?,
            b'0'..=b'9' | b'-' | b't' | b'f' | b'n' | b'i' | b'N' | b'I' => {
                let is_end = |byte: &u8| matches!(byte, 0..=b'"' | b',' | b':' | b']' | b'}');
                self.at += self.bytes[self.at..].iter().position(is_end).ok_or(Stop::Cut)?;
            }
            _ => {
                self.at = start;
                return Err(Stop::Unexpected);
            }
        }
        Ok(Raw(&self.bytes[start..self.at]))
    }

    /// The next key of the object that is open, with its colon read; `None` once the object has closed.
    #[inline(always)]
    pub fn key(&mut self) -> Result<Option<&'a [u8]>, Stop> {
        if self.peek()? == b',' {
            self.at += 1;
        }
        if self.peek()? == b'}' {
            self.at += 1;
            return Ok(None);
        }
        self.expect(b'"')?;
        let start = self.at;
        self.end_string()?;
        let key = &self.bytes[start..self.at - 1];
        self.expect(b':').map(|()| Some(key))
    }
}

/// A value as it is written. An absent one is empty.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Raw<'a>(pub &'a [u8]);

impl<'a> Raw<'a> {
    pub fn is_absent(self) -> bool {
        matches!(self.0, b"" | b"null")
    }

    /// Without its quotes, but with any escapes.
    #[inline]
    pub fn bare(self) -> &'a [u8] {
        match self.0 {
            [b'"', inside @ .., b'"'] => inside,
            other => other,
        }
    }

    /// A string's content, or any other value as it is written. What is no character becomes U+FFFD.
    pub fn text(self) -> Option<Cow<'a, str>> {
        let unescaped = || serde_json::from_str::<String>(&String::from_utf8_lossy(self.0)).ok();
        let escaped = self.bare().contains(&b'\\').then(unescaped).flatten();
        (!self.is_absent()).then(|| escaped.map_or_else(|| String::from_utf8_lossy(self.bare()), Cow::Owned))
    }

    #[inline]
    pub fn integer(self) -> Option<i64> {
        number::integer(self.bare())
    }

    pub fn double(self) -> Option<f64> {
        number::double(self.bare())
    }
}
