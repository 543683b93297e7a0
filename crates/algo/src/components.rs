//! Connected sets of nodes.

use foldhash::HashMap;

#[derive(Debug, Default)]
pub struct Components {
    parents: HashMap<i64, i64>,
}

impl Components {
    pub fn join(&mut self, a: i64, b: i64) {
        let (a, b) = (self.root(a), self.root(b));
        if a != b {
            self.parents.insert(a.max(b), a.min(b));
        }
    }

    /// The smallest node of `node`'s set.
    pub fn root(&mut self, mut node: i64) -> i64 {
        while let Some(&parent) = self.parents.get(&node) {
            if let Some(&grandparent) = self.parents.get(&parent) {
                self.parents.insert(node, grandparent);
            }
            node = parent;
        }
        node
    }
}
