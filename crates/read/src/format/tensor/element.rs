//! The number types of a stored tensor.

use std::sync::LazyLock;

use half::f16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    /// IEEE 754. One byte is the upper half of a float16, which PyTorch calls `float8_e5m2`.
    Float,
    /// The upper half of a float32.
    Bfloat,
    /// Four bits of exponent and three of mantissa, with no infinity.
    E4m3,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Element {
    kind: Kind,
    bytes: usize,
    big_endian: bool,
}

/// Looking one up takes a fraction of the time that converting it does.
static HALVES: LazyLock<Vec<f32>> = LazyLock::new(|| (0..=u16::MAX).map(|bits| f16::from_bits(bits).into()).collect());

impl Element {
    pub const DOUBLE: Element = Element { kind: Kind::Float, bytes: 8, big_endian: false };

    pub fn new(kind: Kind, bytes: usize, big_endian: bool) -> Option<Self> {
        [1, 2, 4, 8].contains(&bytes).then_some(Element { kind, bytes, big_endian })
    }

    pub fn bytes(self) -> usize {
        self.bytes
    }

    pub fn is_float(self) -> bool {
        !matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }

    pub fn value(self, raw: &[u8]) -> f64 {
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits = if self.big_endian { raw.iter().fold(0, append) } else { raw.iter().rev().fold(0, append) };
        let unused = 64 - 8 * self.bytes;
        match (self.kind, self.bytes) {
            (Kind::Unsigned, _) => bits as f64,
            (Kind::Signed, _) => ((bits << unused) as i64 >> unused) as f64,
            (Kind::Bfloat, _) => f32::from_bits((bits as u32) << 16).into(),
            (Kind::E4m3, _) if bits & 0x7f == 0x7f => f64::NAN,
            // The same fields in a float16, whose exponent has a bias that is 8 larger.
            (Kind::E4m3, _) => f64::from(f16::from_bits(((bits & 0x80) << 8 | (bits & 0x7f) << 7) as u16)) * 256.0,
            (Kind::Float, 1) => f16::from_bits((bits as u16) << 8).into(),
            (Kind::Float, 2) => f16::from_bits(bits as u16).into(),
            (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
            (Kind::Float, _) => f64::from_bits(bits),
        }
    }

    /// [`Element::value`] of many, with a loop of its own for each type that models mostly use.
    pub fn decode(self, raw: &[u8], values: &mut [f64]) {
        fn each<const N: usize>(raw: &[u8], values: &mut [f64], read: impl Fn([u8; N]) -> f32) {
            values.iter_mut().zip(raw.as_chunks().0).for_each(|(value, bytes)| *value = read(*bytes).into());
        }
        match (self.kind, self.bytes, self.big_endian) {
            (Kind::Float, 4, false) => each(raw, values, f32::from_le_bytes),
            (Kind::Bfloat, 2, false) => {
                each(raw, values, |raw| f32::from_bits(u32::from(u16::from_le_bytes(raw)) << 16))
            }
            (Kind::Float, 2, false) => {
                let halves = HALVES.as_slice();
                each(raw, values, |raw| halves[usize::from(u16::from_le_bytes(raw))])
            }
            (Kind::Unsigned, 1, _) => each(raw, values, |[byte]| byte.into()),
            _ => values.iter_mut().zip(raw.chunks_exact(self.bytes)).for_each(|(value, raw)| *value = self.value(raw)),
        }
    }
}
