//! Bytes to UTF-8, whichever way an editor saved them.

use std::borrow::Cow;

use anyhow::{Context, Result};
use bytes::Bytes;
use encoding_rs::{Encoding, GB18030, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// UTF-8 without a byte-order mark. Clean input is not copied.
pub fn decode(bytes: Bytes) -> Result<Bytes> {
    let text = match declared_encoding(&bytes) {
        Some((encoding, mark)) => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
            .with_context(|| format!("it starts as {} text, but is cut or corrupt", encoding.name()))?,
        None => decode_unmarked(&bytes),
    };
    Ok(match text {
        Cow::Borrowed(clean) => bytes.slice_ref(clean.as_bytes()),
        Cow::Owned(converted) => converted.into(),
    })
}

/// The first bytes of a file, which may end inside a character.
pub fn decode_start(start: &[u8]) -> Cow<'_, str> {
    match declared_encoding(start) {
        Some((encoding, mark)) => encoding.decode_without_bom_handling(&start[mark..]).0,
        None => decode_unmarked(&start[..memchr::memrchr2(b'\n', b'\r', start).map_or(start.len(), |last| last + 1)]),
    }
}

/// UTF-8 if it is that, else what Chinese Windows writes, else what Western Windows writes.
pub fn decode_unmarked(bytes: &[u8]) -> Cow<'_, str> {
    let strictly = |encoding: &'static Encoding| encoding.decode_without_bom_handling_and_without_replacement(bytes);
    strictly(UTF_8).or_else(|| strictly(GB18030)).unwrap_or_else(|| WINDOWS_1252.decode_without_bom_handling(bytes).0)
}

/// The encoding that a file's first bytes give away, and the length of its byte-order mark.
pub fn declared_encoding(start: &[u8]) -> Option<(&'static Encoding, usize)> {
    Encoding::for_bom(start).or(match start {
        [1..=127, 0, 1..=127, 0, ..] => Some((UTF_16LE, 0)),
        [0, 1..=127, 0, 1..=127, ..] => Some((UTF_16BE, 0)),
        _ => None,
    })
}

/// The start of a value, fit for a message.
pub fn excerpt(text: &str) -> String {
    const SHOWN: usize = 40;
    let shown: String = text.chars().take(SHOWN).map(|c| if c.is_control() { '?' } else { c }).collect();
    if text.chars().nth(SHOWN).is_some() { format!("'{shown}...'") } else { format!("'{shown}'") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "a,算子\n";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        let saved = [
            [b"\xEF\xBB\xBF", text.as_bytes()].concat(),
            [b"\xFF\xFE", &little[..]].concat(),
            [b"\xFE\xFF", &big[..]].concat(),
            little,
            GB18030.encode(text).0.into_owned(),
        ];
        for bytes in saved {
            assert_eq!(decode(bytes.into()).unwrap(), text);
        }
    }

    #[test]
    fn clean_text_is_not_copied() {
        let clean = Bytes::from(String::from("a,b\n"));
        assert_eq!(decode(clean.clone()).unwrap().as_ptr(), clean.as_ptr());
    }

    #[test]
    fn cut_utf16_is_refused() {
        assert!(decode(Bytes::from_static(b"\xFF\xFEa\0b")).unwrap_err().to_string().contains("UTF-16LE"));
    }
}
