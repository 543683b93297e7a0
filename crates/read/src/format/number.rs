//! Numbers as programs write them, and as spreadsheets save them again.

use ascq_base::{Message, say};
/// A finite number in plain notation.
#[inline]
pub fn double(text: &[u8]) -> Option<f64> {
    fast_float2::parse::<f64, _>(text).ok().filter(|value| value.is_finite())
}

/// A whole number, also written like `3.0` or `1e3`.
#[inline]
pub fn integer(text: &[u8]) -> Option<i64> {
    const EXACT_IN_A_DOUBLE: f64 = (1u64 << 53) as f64;
    let whole = |value: &f64| value.fract() == 0.0 && value.abs() < EXACT_IN_A_DOUBLE;
    let signed = || std::str::from_utf8(text).ok()?.parse().ok();
    digits(text).or_else(signed).or_else(|| double(text).filter(whole).map(|value| value as i64))
}

#[inline]
fn digits(text: &[u8]) -> Option<i64> {
    let push = |sum: i64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0'));
    let push_eight = |sum: i64, eight: &[u8; 8]| Some(sum * 100_000_000 + eight_digits(*eight)?);
    let (eights, rest) = (1..=18).contains(&text.len()).then_some(text.as_chunks())?;
    rest.iter().try_fold(eights.iter().try_fold(0, push_eight)?, push)
}

/// All at once: neighbours are joined into numbers of two digits, then four, then eight.
#[inline]
fn eight_digits(text: [u8; 8]) -> Option<i64> {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let digits = u64::from_le_bytes(text) ^ each(b'0');
    if (digits | digits.wrapping_add(each(6))) & each(0xF0) != 0 {
        return None;
    }
    let twos = (digits * 10 + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (twos * 100 + (twos >> 16)) & 0x0000_FFFF_0000_FFFF;
    Some(((fours & 0xFFFF) * 10_000 + (fours >> 32)) as i64)
}

/// A time stamp in microseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stamp {
    Nanoseconds(i64),
    /// A spreadsheet kept only its first digits, as in `1.69512E+15`.
    Destroyed,
}

/// Reads the digits themselves: at today's epoch, a double has steps of 250 ns.
#[inline]
pub fn stamp(text: &[u8]) -> Option<Stamp> {
    let point = text.iter().rposition(|&byte| byte == b'.');
    let (whole, fraction) = point.map_or((text, &b""[..]), |point| (&text[..point], &text[point + 1..]));
    match digits(whole) {
        Some(whole) if fraction.iter().all(u8::is_ascii_digit) => {
            let digit = |place: usize| fraction.get(place).map_or(0, |byte| i64::from(byte - b'0'));
            let nanoseconds = digit(0) * 100 + digit(1) * 10 + digit(2) + i64::from(digit(3) >= 5);
            whole.checked_mul(1000)?.checked_add(nanoseconds).map(Stamp::Nanoseconds)
        }
        _ => {
            let microseconds = double(text)?;
            let kept =
                text.iter().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e')).filter(|byte| byte.is_ascii_digit());
            // With fewer than 15 digits, an epoch stamp is off by more than a short kernel lasts.
            let destroyed = microseconds >= 1e12 && kept.count() < 15;
            match written_out(text) {
                _ if destroyed => Some(Stamp::Destroyed),
                Some(plain) => stamp(&plain),
                None => nanoseconds(microseconds).map(Stamp::Nanoseconds),
            }
        }
    }
}

/// `1.2345e+2` as `123.45`, if the exponent stays within the digits.
fn written_out(text: &[u8]) -> Option<Vec<u8>> {
    let (mantissa, exponent) = std::str::from_utf8(text).ok()?.split_once(['e', 'E'])?;
    let (whole, fraction) = mantissa.split_once('.')?;
    let (moved, rest) = fraction.split_at_checked(exponent.parse().ok()?)?;
    Some(format!("{whole}{moved}.{rest}").into_bytes())
}

/// Microseconds as nanoseconds, without the rounding that multiplying a large double would add.
#[inline]
pub fn nanoseconds(microseconds: f64) -> Option<i64> {
    let whole = microseconds as i64;
    whole.checked_mul(1000)?.checked_add(((microseconds - whole as f64) * 1000.0).round() as i64)
}

/// What the unambiguous numbers of a column or a file say about those like `1,234` and `1.234`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Style {
    pub decimal_point: bool,
    pub decimal_comma: bool,
    pub grouping_point: bool,
}

impl Style {
    /// Learns from one cell, which need not be a number.
    pub fn observe(&mut self, cell: &str) {
        if !cell.starts_with(|c: char| c.is_ascii_digit()) || is_ambiguous(cell) {
            return;
        }
        let fits = |decimal| plain(cell, decimal).is_some();
        let (as_point, as_comma) = (fits('.'), fits(','));
        self.decimal_point |= as_point && !as_comma;
        self.decimal_comma |= as_comma && !as_point;
        self.grouping_point |= as_comma && !as_point && cell.contains('.');
    }

    /// A column's own evidence comes before its file's: a spreadsheet converts only the columns that it takes for numbers.
    pub fn within(self, file: Style) -> Style {
        match self {
            Style { decimal_point: true, .. } => self,
            Style { decimal_comma: true, .. } => Style { grouping_point: file.grouping_point, ..self },
            _ => file,
        }
    }

    /// The cell without grouping marks and with a decimal point, or why that cannot be had.
    pub fn plain(self, cell: &str) -> Result<String, Message> {
        let found = match (is_ambiguous(cell), cell.contains(',')) {
            (false, _) => plain(cell, '.').or_else(|| plain(cell, ',')),
            (true, false) if !self.grouping_point => plain(cell, '.'),
            (true, _) if self.decimal_comma && !self.decimal_point => plain(cell, ','),
            (true, _) if self.decimal_point && !self.decimal_comma => plain(cell, '.'),
            (true, _) => {
                return Err(say!("cell.ambiguous_mark"));
            }
        };
        found.ok_or_else(|| say!("cell.not_number"))
    }
}

/// One mark, which may as well be decimal as grouping.
fn is_ambiguous(cell: &str) -> bool {
    let Some((before, after)) = cell.trim_start_matches(['-', '+']).split_once([',', '.']) else { return false };
    is_leading_group(before) && after.len() == 3 && digits(after.as_bytes()).is_some()
}

fn is_leading_group(text: &str) -> bool {
    text.len() <= 3 && !text.starts_with('0') && digits(text.as_bytes()).is_some()
}

/// The cell in plain notation, if it is a number with this decimal mark and well-placed grouping marks.
fn plain(cell: &str, decimal: char) -> Option<String> {
    let unsigned = cell.strip_prefix(['-', '\u{2212}']);
    let sign = if unsigned.is_some() { "-" } else { "" };
    let cell = unsigned.unwrap_or(cell);
    let (whole, fraction) = cell.split_once(decimal).map_or((cell, None), |(whole, fraction)| (whole, Some(fraction)));
    let mark = whole.chars().find(|c| [',', '.', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}', '\u{2009}'].contains(c));
    let groups: Vec<_> = whole.split(|c| Some(c) == mark).collect();
    let grouped = is_leading_group(groups[0])
        && groups[1..].iter().all(|group| group.len() == 3 && digits(group.as_bytes()).is_some());
    let text = format!("{sign}{}{}{}", groups.concat(), fraction.map_or("", |_| "."), fraction.unwrap_or_default());
    ((groups.len() == 1 || grouped) && double(text.as_bytes()).is_some()).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_of_any_length_are_read_and_no_other_byte_passes_for_one() {
        for text in (1..=18).map(|length| &"908172635445362718"[..length]) {
            assert_eq!(digits(text.as_bytes()), text.parse().ok());
            for (place, byte) in (0..text.len()).flat_map(|place| (0..=255u8).map(move |byte| (place, byte))) {
                let mut changed = text.as_bytes().to_vec();
                changed[place] = byte;
                assert_eq!(digits(&changed).is_some(), byte.is_ascii_digit(), "{changed:?}");
            }
        }
    }

    #[test]
    fn stamps_keep_every_nanosecond() {
        let read = |text: &str| stamp(text.as_bytes());
        assert_eq!(read("1736408883704643.212"), Some(Stamp::Nanoseconds(1_736_408_883_704_643_212)));
        assert_eq!(read("1695115378715400.2"), Some(Stamp::Nanoseconds(1_695_115_378_715_400_200)));
        assert_eq!(read("1.6951153787154e+15"), Some(Stamp::Destroyed));
        assert_eq!(read("1.6951153787154002e+15"), Some(Stamp::Nanoseconds(1_695_115_378_715_400_200)));
        assert_eq!(read("1.69512E+15"), Some(Stamp::Destroyed));
        assert_eq!(read("99999999999999999.5"), None);
    }

    #[test]
    fn an_ambiguous_number_follows_its_file() {
        let read = |seen: &str, cell: &str| {
            let mut style = Style::default();
            style.observe(seen);
            style.plain(cell)
        };
        assert_eq!(read("0,5", "1,234").unwrap(), "1.234");
        assert_eq!(read("0.5", "1,234").unwrap(), "1234");
        assert_eq!(read("0,5", "1.234").unwrap(), "1.234");
        assert_eq!(read("9.876,5", "1.234").unwrap(), "1234");
        assert_eq!(read("", "1\u{a0}234,5").unwrap(), "1234.5");
        assert_eq!(read("", "1 899,980").unwrap(), "1899.980");
        assert_eq!(read("", "-1,234,567.5").unwrap(), "-1234567.5");
        assert!(read("7", "1,234").unwrap_err().to_string().contains("thousands separator"));
        assert!(read("0.5", "1,23,4").is_err());
    }
}
