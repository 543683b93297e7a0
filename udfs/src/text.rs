//! Functions that put figures into sentences.

use std::sync::Arc;

use ascq_base::message;
use ascq_base::selection::folded;
use datafusion::arrow::array::{ArrayRef, AsArray, StringViewArray};
use datafusion::arrow::datatypes::Int64Type;

use crate::{Args, Body, Function, Type, at};

pub static FILL: Function = Function {
    name: "fill",
    about: "A sentence from a template: `{1}` stands for the first value, `{2}` for the second. \
        `{1s}` is an `s` if the first value is a `rank_list` of several. A NULL value gives `?`.",
    args: &[
        ("template", Type::Text, "The sentence."),
        ("value...", Type::Text, "Any values; numbers are turned into text."),
    ],
    returns: Type::Text,
    example: "SELECT fill('Rank {1} loses {2} ms.', 7, round(12.34, 1))",
    body: Body::Scalar(|args| Ok(Arc::new((0..args.rows()).map(|row| fill(args, row)).collect::<StringViewArray>()))),
};

pub static LOCALIZED: Function = Function {
    name: "localized",
    about: "The English or the Chinese text, as `$lang` asks.",
    args: &[
        ("lang", Type::Text, "`en` or `zh`."),
        ("english", Type::Text, "The default."),
        ("chinese", Type::Text, "For `zh`."),
    ],
    returns: Type::Text,
    example: "SELECT localized('zh', 'slow card', '慢卡')",
    body: Body::Scalar(|args| {
        let text = |row| at(args.text(if at(args.text(0), row) == Some("zh") { 2 } else { 1 }), row);
        Ok(Arc::new((0..args.rows()).map(text).collect::<StringViewArray>()))
    }),
};

pub static MS: Function = Function {
    name: "ms",
    about: "Microseconds as milliseconds in text, to about three digits.",
    args: &[("us", Type::Double, "A duration.")],
    returns: Type::Text,
    example: "SELECT ms(84612.3), ms(1234.5)",
    body: Body::Scalar(|args| {
        Ok(Arc::new(
            args.double(0).iter().map(|us| us.map(|us| about_three_digits(us / 1e3))).collect::<StringViewArray>(),
        ))
    }),
};

pub static RANK_LIST: Function = Function {
    name: "rank_list",
    about: "Ranks or steps as text, with runs folded as `--ranks` takes them. Past 12 items it ends in `...`.",
    args: &[("ranks", Type::BIGINT_LIST, "In any order.")],
    returns: Type::Text,
    example: "SELECT rank_list([12, 0, 1, 2, 3])",
    body: Body::Scalar(|args| {
        Ok(Arc::new(args.list(0).iter().map(|ranks| ranks.map(rank_list)).collect::<StringViewArray>()))
    }),
};

const MAX_ITEMS: usize = 12;

fn fill(args: &Args, row: usize) -> Option<String> {
    let value = |slot: &str| {
        let number = slot.trim_end_matches('s').parse().ok().filter(|number| (1..args.0.len()).contains(number))?;
        let value = at(args.text(number), row).unwrap_or("?");
        Some(if slot.ends_with('s') { if value.contains([',', '-']) { "s" } else { "" } } else { value }.to_owned())
    };
    Some(message::fill(at(args.text(0), row)?, value))
}

/// To about three digits, for the figures from 1 up.
pub fn about_three_digits(value: f64) -> String {
    format!("{value:.*}", [100.0, 10.0].iter().filter(|&&limit| value.abs() < limit).count())
}

pub fn rank_list(ranks: ArrayRef) -> String {
    let mut ranks: Vec<i64> = ranks.as_primitive::<Int64Type>().iter().flatten().collect();
    ranks.sort_unstable();
    ranks.dedup();
    let mut items = folded(&ranks);
    if items.len() > MAX_ITEMS {
        items.splice(MAX_ITEMS.., ["...".to_owned()]);
    }
    items.join(",")
}
