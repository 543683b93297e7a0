//! Bytes to text, whichever way an editor saved them.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use bytes::Bytes;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use crate::say;

/// The detector reads a few megabytes a second, and has made up its mind long before this.
const DETECTED_BYTES: usize = 64 << 10;

/// A whole file as UTF-8 without a byte-order mark. Clean input is not copied.
pub fn decode(bytes: Bytes) -> Result<Bytes> {
    let (text, encoding, is_malformed) = encoding_of(&bytes).decode(&bytes);
    ensure!(!is_malformed, say!("text.malformed", encoding = encoding.name()));
    Ok(match text {
        Cow::Borrowed(clean) => bytes.slice_ref(clean.as_bytes()),
        Cow::Owned(converted) => converted.into(),
    })
}

/// A name, a cell or the start of a file. What is no character becomes U+FFFD.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_of(bytes).decode(bytes).0
}

/// A byte-order mark overrides it. Where a few bytes fit several encodings, our users' Windows is Chinese.
fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    let valid = Encoding::utf8_valid_up_to(bytes);
    if valid == bytes.len() {
        return encoding_rs::UTF_8;
    }
    let (mut detector, end) = (EncodingDetector::new(Iso2022JpDetection::Deny), valid + DETECTED_BYTES);
    detector.feed(&bytes[..bytes.len().min(end)], bytes.len() <= end);
    let [chinese, anywhere] = [Some(&b"cn"[..]), None].map(|region| detector.guess(region, Utf8Detection::Allow));
    // With little to go by, it names a region's encoding even where the bytes rule that out.
    if chinese.decode_without_bom_handling(bytes).1 { anywhere } else { chinese }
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
            encoding_rs::GBK.encode(text).0.into_owned(),
        ];
        for bytes in saved {
            assert_eq!(decode(bytes.into()).unwrap(), text);
        }
    }

    #[test]
    fn a_few_characters_from_chinese_or_western_windows_are_read_right() {
        let chinese =
            ["算子", "卡", "名称,耗时", "第3层_注意力", "Name\n融合算子（新）,1\n", "训练/数据", "步", "通信耗时 µs"];
        let western = ["café ", "Maß: 5 €", "Durée, été ", "Name\ncafé,1\n", "a – b", "20 °, 5 €", "“a” ", "für, é"];
        for (encoding, texts) in [(encoding_rs::GB18030, chinese), (encoding_rs::WINDOWS_1252, western)] {
            assert_eq!(texts.map(|text| decode_lossy(&encoding.encode(text).0).into_owned()), texts);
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
