//! NumPy's `.npy`. Only the three entries of a plain array's header are looked at, so no Python literal is parsed.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use ascq_base::say;
use ascq_base::text::excerpt;
use regex::Regex;

use super::{Element, Kind, Layout};

static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"['"](descr|fortran_order|shape)['"] *: *(\([^)]*\)|[^,}]*)"#).expect("the pattern is valid")
});

/// The layout, and where the elements start. `bytes` begin the file.
pub fn header(bytes: &[u8]) -> Result<(Layout, usize)> {
    let (start, length) = match bytes.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, low, high, ..]) => (10, usize::from(u16::from_le_bytes([low, high]))),
        Some(&[2 | 3, _, a, b, c, d, ..]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => bail!(say!("tensor.npy_version")),
    };
    let header = String::from_utf8_lossy(bytes.get(start..start + length).with_context(|| say!("tensor.npy_cut"))?);
    let entry = |key: &str| {
        let found = ENTRY.captures_iter(&header).map(|found| found.extract().1).find(|[name, _]| *name == key);
        found.map(|[_, value]| value.trim().trim_matches(['\'', '"'])).with_context(|| say!("tensor.npy_key", key))
    };
    let descr = entry("descr")?;
    let element = element(descr).with_context(|| say!("tensor.element_type", kind = excerpt(descr)))?;
    let first_fastest = match entry("fortran_order")? {
        "True" => true,
        "False" => false,
        other => bail!(say!("tensor.npy_order", order = excerpt(other))),
    };
    let written = entry("shape")?;
    let lengths = written.trim_matches(['(', ')']).split(',').map(str::trim).filter(|length| !length.is_empty());
    let shape = lengths.take(64).map(|length| length.trim_end_matches('L').parse()).collect::<Result<_, _>>();
    let shape = shape.ok().with_context(|| say!("tensor.npy_shape", shape = excerpt(written)))?;
    Ok((Layout::dense(element, shape, first_fastest), start + length))
}

/// Fails unless the `stored` bytes after the header are exactly the elements.
pub fn check_length(layout: &Layout, stored: u64) -> Result<()> {
    layout.check(stored)?;
    let needed = layout.elements() as u64 * layout.element.bytes() as u64;
    ensure!(needed == stored, say!("tensor.npy_bytes", shape = format!("{:?}", layout.shape), needed, stored));
    Ok(())
}

fn element(descr: &str) -> Option<Element> {
    let &[order @ (b'<' | b'>' | b'|' | b'='), kind, size @ b'1'..=b'8'] = descr.as_bytes() else { return None };
    let kind = match kind {
        b'i' => Kind::Signed,
        b'u' | b'b' => Kind::Unsigned,
        b'f' if size != b'1' => Kind::Float,
        _ => return None,
    };
    Element::new(kind, usize::from(size - b'0'), order == b'>')
}
