use std::sync::Arc;

use ascq_base::names::group_hash;
use datafusion::arrow::array::StringViewArray;

use crate::{Body, Function, Type};

pub static GROUP_HASH: Function = Function {
    name: "group_hash",
    about: "The `group_id` of a communication group, from its name in the metadata. It is text because it can exceed a BIGINT.",
    args: &[("name", Type::Text, "The group's name, such as `group_name_19`.")],
    returns: Type::Text,
    example: "SELECT group_hash('group_name_19')",
    body: Body::Scalar(|args| {
        let hashes = args.text(0).iter().map(|name| name.map(|name| group_hash(name).to_string()));
        Ok(Arc::new(hashes.collect::<StringViewArray>()))
    }),
};
