//! Process groups. A record names one by a hash of its rank list's text: CRC-32, or MD5 in msprobe 1.x.

use std::sync::LazyLock;

use foldhash::HashMap;
use md5::{Digest, Md5};

use super::record::push_list;

/// The largest default group that is recognised from its hash alone.
const MAX_HASHED_WORLD: i64 = 1 << 16;

/// The members of the groups that one file names.
#[derive(Debug, Default)]
pub struct Groups(HashMap<String, Option<Vec<i64>>>);

impl Groups {
    pub fn learn(&mut self, id: &str, ranks: &[i64]) {
        if !self.0.contains_key(id) {
            self.0.insert(id.to_owned(), Some(ranks.to_vec()));
        }
    }

    /// A batch entry has only the hash. If no other record spells the group out, it may still be ranks 0 to N.
    pub fn members(&mut self, id: &str) -> Option<&[i64]> {
        if !self.0.contains_key(id) {
            self.0.insert(id.to_owned(), leading_ranks(id).map(|count| (0..count).collect()));
        }
        self.0[id].as_deref()
    }
}

pub fn hash(ranks: &[i64]) -> String {
    let mut text = String::new();
    push_list(&mut text, ranks);
    format!("{:08x}", crc32fast::hash(text.as_bytes()))
}

/// N, if `id` is the hash of `[0, 1, ..., N-1]`. Every file of a job may ask, so the hashes are worked out once.
fn leading_ranks(id: &str) -> Option<i64> {
    static BY_CRC: LazyLock<HashMap<u128, i64>> = LazyLock::new(|| {
        counts_by_hash(crc32fast::Hasher::new(), |crc, text| crc.update(text), |crc| crc.finalize().into())
    });
    static BY_MD5: LazyLock<HashMap<u128, i64>> = LazyLock::new(|| {
        counts_by_hash(Md5::new(), |md5, text| md5.update(text), |md5| u128::from_be_bytes(md5.finalize().into()))
    });
    let wanted = u128::from_str_radix(id, 16).ok()?;
    let counts = if id.len() <= 8 { &BY_CRC } else { &BY_MD5 };
    counts.get(&wanted).copied()
}

/// Each list's text begins with the one before it, so the hasher goes on from there.
fn counts_by_hash<H: Clone>(mut open: H, update: fn(&mut H, &[u8]), finish: fn(H) -> u128) -> HashMap<u128, i64> {
    let mut counts = HashMap::default();
    for count in 1..=MAX_HASHED_WORLD {
        let piece = if count == 1 { "[0".to_owned() } else { format!(", {}", count - 1) };
        update(&mut open, piece.as_bytes());
        let mut closed = open.clone();
        update(&mut closed, b"]");
        counts.entry(finish(closed)).or_insert(count);
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_hashes_of_leading_ranks_are_recognised() {
        assert_eq!(hash(&[0, 1]), "77849d8c");
        assert_eq!(leading_ranks("264884439b70ab09a86bc848421c6de6"), Some(2));
        assert_eq!(leading_ranks(&hash(&(0..1000).collect::<Vec<_>>())), Some(1000));
        assert_eq!(leading_ranks(&hash(&[0, 2])), None);
    }
}
