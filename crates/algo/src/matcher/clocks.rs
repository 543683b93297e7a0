//! The offsets between ranks' clocks, as matched calls reveal them.

use foldhash::HashMap;

/// Ranks whose offsets from each other are known share a root. Each entry is a rank's parent and its clock minus the parent's.
#[derive(Default)]
pub(super) struct Clocks(HashMap<i64, (i64, i64)>);

impl Clocks {
    /// The rank's root, and its clock minus the root's.
    pub fn root(&mut self, rank: i64) -> (i64, i64) {
        let (mut root, mut offset) = (rank, 0i64);
        while let Some(&(parent, step)) = self.0.get(&root) {
            (root, offset) = (parent, offset.saturating_add(step));
        }
        if root != rank {
            self.0.insert(rank, (root, offset));
        }
        (root, offset)
    }

    /// Records that the clock of `second` is `offset` ahead of that of `first`, unless their offset is already known.
    pub fn relate(&mut self, first: i64, second: i64, offset: i64) {
        let ((first_root, first_offset), (second_root, second_offset)) = (self.root(first), self.root(second));
        if first_root != second_root {
            self.0.insert(second_root, (first_root, first_offset.saturating_add(offset).saturating_sub(second_offset)));
        }
    }
}
