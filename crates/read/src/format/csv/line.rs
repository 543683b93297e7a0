//! Splits one line, 64 bytes at a time.

use wide::u8x16;

/// How many bytes past a line's end [`split`] may look at.
pub const BLOCK: usize = 64;

#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    /// Without its `\n`.
    pub length: usize,
    pub cells: usize,
    /// The line ends inside quotes, or has a stray one.
    pub open_quote: bool,
}

/// Puts where each of the first `wanted` cells ends into `ends`. Later cells are only counted.
///
/// `text` must hold a `\n`, and [`BLOCK`] more bytes after it.
#[inline]
pub fn split(text: &[u8], delimiter: u8, wanted: usize, ends: &mut Vec<usize>) -> Line {
    ends.clear();
    let (mut cells, mut carried_quote) = (1, 0u64);
    for (index, block) in text.as_chunks::<BLOCK>().0.iter().enumerate() {
        let line_ends = positions(block, b'\n');
        let within_line = line_ends.wrapping_sub(1) & !line_ends;
        let quoted = prefix_parity(positions(block, b'"') & within_line) ^ carried_quote;
        carried_quote = ((quoted as i64) >> 63) as u64;
        let mut delimiters = positions(block, delimiter) & within_line & !quoted;
        cells += delimiters.count_ones() as usize;
        while delimiters != 0 && ends.len() < wanted {
            ends.push(index * BLOCK + delimiters.trailing_zeros() as usize);
            delimiters &= delimiters - 1;
        }
        if line_ends != 0 {
            let length = index * BLOCK + line_ends.trailing_zeros() as usize;
            if ends.len() < wanted {
                ends.push(length);
            }
            return Line { length, cells, open_quote: carried_quote != 0 };
        }
    }
    Line { length: text.len(), cells, open_quote: true }
}

/// One bit for each byte that equals `byte`.
#[inline(always)]
fn positions(block: &[u8; BLOCK], byte: u8) -> u64 {
    let lanes = block.as_chunks::<16>().0;
    let lane = |index: usize| {
        u64::from(u8x16::from_array(lanes[index]).simd_eq(u8x16::splat(byte)).to_bitmask()) << (16 * index)
    };
    lane(0) | lane(1) | lane(2) | lane(3)
}

/// Each bit becomes the parity of the bits up to it, which turns quotes into the spans between them.
#[inline(always)]
fn prefix_parity(mut bits: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_hide_delimiters_at_every_offset_in_a_block() {
        for padding in 0..3 * BLOCK {
            let line = format!("{},\"\"\"1,2\"\"\",c,d", "x".repeat(padding));
            let text = format!("{line}\n\",{}", " ".repeat(BLOCK));
            let mut ends = Vec::new();
            assert_eq!(
                split(text.as_bytes(), b',', 2, &mut ends),
                Line { length: line.len(), cells: 4, open_quote: false }
            );
            assert_eq!(ends, [padding, padding + 10]);
        }
    }

    #[test]
    fn a_stray_quote_is_reported() {
        let text = format!("5\" disk,b\n{}", " ".repeat(BLOCK));
        assert!(split(text.as_bytes(), b',', 2, &mut Vec::new()).open_quote);
    }
}
