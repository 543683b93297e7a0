use std::sync::Arc;

use datafusion::arrow::array::Int64Array;
use foldhash::HashMap;

use crate::{Body, Function, Type};

pub static COMPONENT: Function = Function {
    name: "component",
    about: "The smallest node that a row's first node is connected to, where each row is an edge.",
    args: &[("node", Type::Bigint, "One end."), ("other", Type::Bigint, "The other end, or NULL.")],
    returns: Type::Bigint,
    example: "SELECT a, component(a, b) OVER () FROM (VALUES (4, 2), (2, 0), (3, 1)) AS edges(a, b)",
    body: Body::Window(|args| {
        let mut parents = HashMap::default();
        for (a, b) in args.bigint(0).iter().zip(args.bigint(1)).filter_map(|(a, b)| a.zip(b)) {
            let (a, b) = (root(&mut parents, a), root(&mut parents, b));
            if a != b {
                parents.insert(a.max(b), a.min(b));
            }
        }
        Ok(Arc::new(
            args.bigint(0).iter().map(|node| node.map(|node| root(&mut parents, node))).collect::<Int64Array>(),
        ))
    }),
};

fn root(parents: &mut HashMap<i64, i64>, mut node: i64) -> i64 {
    while let Some(&parent) = parents.get(&node) {
        if let Some(&grandparent) = parents.get(&parent) {
            parents.insert(node, grandparent);
        }
        node = parent;
    }
    node
}
