use std::sync::Arc;

use ascq_algo::layers::translate;
use datafusion::arrow::array::StringViewArray;

use crate::function::at;
use crate::{Body, Function, Type};

pub static MAP_LAYERS: Function = Function {
    name: "map_layers",
    about: "A module path with its attributes renamed, from the root down. Each row of the partition may hold a path, a rule, or both; \
            at each level the rule with the longest attribute wins.",
    args: &[
        ("path", Type::Text, "A dotted attribute path to translate."),
        ("parent", Type::Text, "The path of the module that a rule is for; empty for the top level."),
        ("attribute", Type::Text, "The child, or dotted path below it, that the rule renames."),
        ("replacement", Type::Text, "Its new name."),
    ],
    returns: Type::Text,
    example: "SELECT map_layers(path, parent, attribute, replacement) OVER () \
              FROM (VALUES ('layers.0.attn.qkv', 'layers.0', 'attn', 'self_attention')) AS t(path, parent, attribute, replacement)",
    body: Body::Window(|args| {
        let rule = |row| Some(((at(args.text(1), row)?, at(args.text(2), row)?), at(args.text(3), row)?));
        let mut rules: Vec<_> = (0..args.rows()).filter_map(rule).collect();
        // Of two rules for one attribute, the same one wins in any row order.
        rules.sort_unstable();
        let rules = rules.into_iter().collect();
        Ok(Arc::new(
            args.text(0).iter().map(|path| path.map(|path| translate(path, &rules))).collect::<StringViewArray>(),
        ))
    }),
};
