use std::sync::Arc;

use datafusion::arrow::array::BooleanArray;
use datafusion::common::exec_err;

use crate::{Body, Function, Type};

pub static FAIL_WITH: Function = Function {
    name: "fail_with",
    about: "Ends the query with an error, unless the message is NULL; then it is true. \
        It lets a rule refuse input on which its answer would be wrong.",
    args: &[("message", Type::Text, "What is wrong, usually from a `CASE` with no `ELSE`.")],
    returns: Type::Boolean,
    example: "SELECT n FROM (VALUES (1), (2)) AS t(n) WHERE fail_with(CASE WHEN n < 0 THEN 'n is negative' END)",
    body: Body::Scalar(|args| match args.text(0).iter().flatten().min() {
        Some(message) => exec_err!("{message}"),
        None => Ok(Arc::new(BooleanArray::from(vec![true; args.rows()]))),
    }),
};
