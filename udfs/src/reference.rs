use std::sync::Arc;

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
        let mut times: Vec<f64> = args.double(0).iter().flatten().filter(|time| !time.is_nan()).collect();
        times.sort_unstable_by(f64::total_cmp);
        let half = (times.len() / 2).max(1);
        let median = (!times.is_empty()).then(|| (times[(half - 1) / 2] + times[half / 2]) / 2.0);
        Ok(Arc::new(Float64Array::from(vec![median; args.rows()])))
    }),
};
