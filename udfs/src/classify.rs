use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Float64Array, StringViewArray};
use datafusion::arrow::compute::{cast, is_null, nullif};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, exec_err};

use crate::{Args, Body, Function, Type, at, struct_of};

/// In the order of their pairs of arguments. Each has three reasons, in the order of `REASONS`.
const CAUSES: [&str; 3] = ["host_dispatch", "compute", "slow_link"];
const REASONS: &[(&str, Type)] = &[
    ("slow_launch", Type::Double),
    ("extra_sync", Type::Double),
    ("host_gaps", Type::Double),
    ("uneven_load", Type::Double),
    ("dynamic_shape", Type::Double),
    ("degraded_hardware", Type::Double),
    ("small_packets", Type::Double),
    ("unaligned", Type::Double),
    ("degraded_link", Type::Double),
];
const VERDICT: &[(&str, Type)] = &[("cause", Type::Text), ("reason", Type::Text)];
const MIN_EXCESS: usize = 6;
const EXPLAINED: usize = 7;

pub static CLASSIFY_BOTTLENECK: Function = Function {
    name: "classify_bottleneck",
    about: "The cause and reason of a rank's slowness, from its figures against its peers'. \
        The cause is the figure with the largest excess: `host_dispatch`, `compute` or `slow_link`. The reason is the one \
        of that cause which explains the most time, or `undetermined`. Both are NULL for a rank that is not slow.",
    args: &[
        ("host_us", Type::Double, "The rank's Free plus Preparing time."),
        ("peer_host_us", Type::Double, "That of its peers."),
        ("computing_us", Type::Double, "The rank's compute time."),
        ("peer_computing_us", Type::Double, "That of its peers."),
        ("transfer_us", Type::Double, "The time that its links took, without waiting; NULL if unknown."),
        ("peer_transfer_us", Type::Double, "The time that the same bytes take on its peers' links."),
        ("min_excess_us", Type::Double, "A smaller excess is not slow."),
        (
            "explained...",
            Type::Struct(REASONS),
            "Optional: the time that each reason explains. Leave out those that you do not know.",
        ),
    ],
    returns: Type::Struct(VERDICT),
    example: "SELECT classify_bottleneck(180, 40, 130, 130, NULL, NULL, 10, {slow_launch: 120, host_gaps: 20})",
    body: Body::Scalar(classify_bottleneck),
};

fn classify_bottleneck(args: &Args) -> Result<ArrayRef> {
    let explained = explained(args)?;
    let classify = |row| {
        let figure = |arg: usize| at(args.double(arg), row);
        let excess = |cause: usize| {
            Some(figure(2 * cause)? - figure(2 * cause + 1)?).filter(|excess| Some(*excess) >= figure(MIN_EXCESS))
        };
        let cause = largest(0..CAUSES.len(), excess)?;
        let reason = largest(3 * cause..3 * cause + 3, |reason| at(explained[reason].as_ref()?, row));
        Some((CAUSES[cause], reason.map_or("undetermined", |reason| REASONS[reason].0)))
    };
    let (causes, reasons): (Vec<_>, Vec<_>) = (0..args.rows()).map(|row| classify(row).unzip()).unzip();
    struct_of(VERDICT, vec![Arc::new(StringViewArray::from(causes)), Arc::new(StringViewArray::from(reasons))])
}

/// For each of `REASONS`, its times if they were given.
fn explained(args: &Args) -> Result<Vec<Option<Float64Array>>> {
    let mut explained = vec![None; REASONS.len()];
    for given in args.0[EXPLAINED..].iter().filter(|given| !given.data_type().is_null()) {
        let Some(given) = given.as_struct_opt() else {
            return exec_err!("classify_bottleneck: write what is explained as {{reason: time}}");
        };
        for (field, times) in given.fields().iter().zip(given.columns()) {
            let Some(reason) = REASONS.iter().position(|(name, _)| name == field.name()) else {
                return exec_err!("classify_bottleneck: '{}' is not a reason", field.name());
            };
            // The members of a NULL struct may hold anything.
            let times = nullif(&cast(times, &DataType::Float64)?, &is_null(given)?)?;
            explained[reason] = Some(times.as_primitive().clone());
        }
    }
    Ok(explained)
}

/// The first index with the largest positive amount.
fn largest(indexes: std::ops::Range<usize>, amount: impl Fn(usize) -> Option<f64>) -> Option<usize> {
    let positive = indexes.rev().filter_map(|index| Some((index, amount(index).filter(|amount| *amount > 0.0)?)));
    positive.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
}
