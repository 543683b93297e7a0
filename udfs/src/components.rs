use std::sync::Arc;

use ascq_algo::components::Components;
use datafusion::arrow::array::Int64Array;

use crate::{Body, Function, Type};

pub static COMPONENT: Function = Function {
    name: "component",
    about: "The smallest node that a row's first node is connected to, where each row is an edge.",
    args: &[("node", Type::Bigint, "One end."), ("other", Type::Bigint, "The other end, or NULL.")],
    returns: Type::Bigint,
    example: "SELECT a, component(a, b) OVER () FROM (VALUES (4, 2), (2, 0), (3, 1)) AS edges(a, b)",
    body: Body::Window(|args| {
        let mut components = Components::default();
        args.bigint(0)
            .iter()
            .zip(args.bigint(1))
            .filter_map(|(a, b)| a.zip(b))
            .for_each(|(a, b)| components.join(a, b));
        Ok(Arc::new(args.bigint(0).iter().map(|node| node.map(|node| components.root(node))).collect::<Int64Array>()))
    }),
};
