//! `arg_max` and `arg_min`: the value in the row where another column is at its extreme.

use std::cmp::Ordering;

use ascq_base::Type;

use crate::{Body, Function};

const ARGS: &[(&str, Type, &str)] = &[("value", Type::Any, "What to give."), ("by", Type::Any, "What to compare.")];

pub static ARG_MAX: Function = Function {
    name: "arg_max",
    about: "The value in the row where `by` is largest. Rows in which either is NULL are passed over, and of equal rows the \
            smallest value wins.",
    args: ARGS,
    returns: Type::Any,
    example: "SELECT arg_max(rank, us) FROM (VALUES (0, 10), (1, 30)) AS t(rank, us)",
    body: Body::Pick(Ordering::Greater),
};

pub static ARG_MIN: Function = Function {
    name: "arg_min",
    about: "The value in the row where `by` is smallest.",
    example: "SELECT arg_min(rank, us) FROM (VALUES (0, 10), (1, 30)) AS t(rank, us)",
    body: Body::Pick(Ordering::Less),
    ..ARG_MAX
};

pub static MAX_BY: Function = Function {
    name: "max_by",
    about: "Another name for `arg_max`.",
    example: "SELECT max_by(rank, us) FROM (VALUES (0, 10), (1, 30)) AS t(rank, us)",
    ..ARG_MAX
};

pub static MIN_BY: Function = Function {
    name: "min_by",
    about: "Another name for `arg_min`.",
    example: "SELECT min_by(rank, us) FROM (VALUES (0, 10), (1, 30)) AS t(rank, us)",
    ..ARG_MIN
};
