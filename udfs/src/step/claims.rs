use std::sync::Arc;

use datafusion::arrow::array::Int64Array;

use crate::function::at;
use crate::{Body, Function, Type};

pub static CLAIM_TIME: Function = Function {
    name: "claim_time",
    about: "How many nanoseconds of some stretches of time, such as a card's gaps, belong to each event. The rows of layer 0 are those stretches. \
        Each instant goes to one event: of the lowest layer, and there to the innermost. What no event covers stays with its stretch.",
    args: &[
        ("layer", Type::Bigint, "0 for a stretch; else the event's precedence."),
        ("start_ns", Type::Bigint, "Its start."),
        ("end_ns", Type::Bigint, "Its end."),
    ],
    returns: Type::Bigint,
    example: "SELECT name, claim_time(layer, s, e) OVER () AS ns\n\
        FROM (VALUES ('gap', 0, 0, 100), ('loader', 1, 10, 90), ('read', 1, 20, 70)) AS spans(name, layer, s, e)",
    body: Body::Window(|args| {
        let span = |row| Some((at(args.bigint(0), row)?, at(args.bigint(1), row)?, at(args.bigint(2), row)?));
        let spans: Vec<_> = (0..args.rows()).map(|row| span(row).unwrap_or_default()).collect();
        Ok(Arc::new(Int64Array::from(ascq_algo::step::claim_time(&spans))))
    }),
};
