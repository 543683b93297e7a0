//! Numbers of bytes as people write them.

const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];

/// Reads `1048576`, `512M`, `1.5GB` or `2GiB`. Every unit is a power of 1024.
pub fn parse(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let spells = |name: &&str| {
        [&name[..1], name, &name.replace('i', "")].iter().any(|spelling| spelling.eq_ignore_ascii_case(unit.trim()))
    };
    let power = if unit.is_empty() { Some(0) } else { UNITS.iter().position(spells) };
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number >= 0.0 => Ok((number * 1024f64.powi(power as i32)) as u64),
        _ => Err(format!("'{text}' is not a size; write it like 512M or 2G")),
    }
}

/// Such as `1.5 MiB`.
pub fn format(bytes: u64) -> String {
    match (bytes.max(1).ilog(1024) as usize).min(UNITS.len() - 1) {
        0 => format!("{bytes} B"),
        power => format!("{:.1} {}", bytes as f64 / 1024f64.powi(power as i32), UNITS[power]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_and_written() {
        assert_eq!(["100", "2k", "1.5 MB", "2GiB"].map(|text| parse(text).unwrap()), [100, 2048, 3 << 19, 2 << 30]);
        assert!(["", "G", "-1M", "3 apples"].iter().all(|text| parse(text).is_err()));
        assert_eq!([0, 1023, 3 << 19].map(format), ["0 B", "1023 B", "1.5 MiB"]);
    }
}
