use std::sync::Arc;

use ascq_algo::peers::persistent_ranks;
use datafusion::arrow::array::{ArrayRef, BooleanArray};
use datafusion::common::Result;

use crate::{Args, Body, Function, Type, at};

pub static IS_PERSISTENT: Function = Function {
    name: "is_persistent",
    about: "Whether slowness stays with this rank instead of moving between ranks. \
        Give it the rows in which a rank is slow. A rank passes if it is near the worst in most of their steps; \
        the test is then repeated without the ranks that passed.",
    args: &[
        ("rank", Type::Bigint, "The slow rank."),
        ("step", Type::Bigint, "The step in which it is slow; it may be NULL."),
        ("excess", Type::Double, "By how much."),
        ("share_of_worst", Type::Double, "Near the worst means at least this share of the step's largest excess."),
        ("share_of_steps", Type::Double, "The share of steps in which a rank must be near the worst."),
    ],
    returns: Type::Boolean,
    example: "SELECT rank, is_persistent(rank, step, ms, 0.5, 0.8) OVER ()\n\
        FROM (VALUES (0, 1, 50), (0, 2, 50), (1, 1, 20), (2, 2, 20)) AS slow(rank, step, ms)",
    body: Body::Window(is_persistent),
};

fn is_persistent(args: &Args) -> Result<ArrayRef> {
    let slow = |row| Some((at(args.bigint(0), row)?, at(args.bigint(1), row), at(args.double(2), row)?));
    let left: Vec<_> = (0..args.rows()).filter_map(slow).collect();
    let [share_of_worst, share_of_steps] = [3, 4].map(|arg| args.double(arg).iter().flatten().next().unwrap_or(1.0));
    let blamed = persistent_ranks(left, share_of_worst, share_of_steps);
    Ok(Arc::new(args.bigint(0).iter().map(|rank| rank.map(|rank| blamed.contains(&rank))).collect::<BooleanArray>()))
}
