use std::sync::Arc;

use ascq_algo::peers::faster_half_median;
use datafusion::arrow::array::Float64Array;

use crate::{Body, Function, Type};

pub static FASTER_HALF_MEDIAN: Function = Function {
    name: "faster_half_median",
    about: "The median of the smaller half of the values: a reference that holds while up to half of them are slow. \
        Of two or three values it is the smallest. NULL and NaN are skipped.",
    args: &[("time", Type::Double, "Any figure where less is faster.")],
    returns: Type::Double,
    example: "SELECT faster_half_median(ms) OVER () FROM (VALUES (10), (12), (30), (31)) AS ranks(ms)",
    body: Body::Window(|args| {
        let median = faster_half_median(args.double(0).iter().flatten().collect());
        Ok(Arc::new(Float64Array::from(vec![median; args.rows()])))
    }),
};
