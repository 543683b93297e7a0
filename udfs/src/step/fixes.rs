use ascq_algo::step::{self, Change, Fix};
use datafusion::arrow::array::ArrayRef;
use datafusion::common::{Result, exec_err};
use serde_json::json;

use super::{all_tracks, us};
use crate::{Args, Body, Function, Type, array_of, at};

const PRICE: Type = Type::Struct(&[
    ("fix", Type::Text),
    ("saved_us", Type::Double),
    ("saved_alone_us", Type::Double),
    ("removed_us", Type::Double),
    ("error", Type::Double),
]);

pub static PRICE_FIXES: Function = Function {
    name: "price_fixes",
    about: "What each fix would save of the whole capture, by replaying its kernels, meetings and launches. Each row holds a track or one \
        change to one rank. Faults hide each other, so `saved_us` is with the other fixes of its level, and all of lower levels, already made. \
        `error` is how far the replay with nothing changed is from the capture, as a share.",
    args: &[
        ("track", Type::Blob, "The member `track` of `step_model`; NULL in a row that holds a change."),
        ("fix", Type::Text, "The name of the fix that the change is part of."),
        ("level", Type::Bigint, "See above. With NULL, the fix is priced alone."),
        (
            "change",
            Type::Text,
            "`scale` its kernels; `work like peers`; `host like peers`; `host less`; `even`: each kernel takes its stage's mean; \
            `transfer less`; `no outside wait`; `faster`: some kernels; `launch ahead`.",
        ),
        ("rank", Type::Bigint, "The rank to change."),
        ("round", Type::Bigint, "The round, or for a transfer the step; NULL for all."),
        (
            "amount",
            Type::Double,
            "The factor for `scale` and `faster`; the shortest gap that `launch ahead` leaves, in microseconds; the share that may be left for `even`; else the microseconds to take off, which `like peers` needs only without kernels.",
        ),
        ("group_id", Type::Text, "Of a transfer; for `faster` the shapes, or NULL for all."),
        ("kind", Type::Text, "Of a transfer; for `faster` the op type."),
    ],
    returns: Type::List(&PRICE),
    example: with_model!(
        "SELECT price_fixes(m['track'], 'twice as fast', 0, 'scale', rank, NULL, 0.5, NULL, NULL) FROM model"
    ),
    body: Body::Aggregate(price_fixes),
};

fn price_fixes(args: &Args) -> Result<ArrayRef> {
    let fixes = (0..args.rows()).filter_map(|row| fix(args, row).transpose()).collect::<Result<Vec<_>>>()?;
    let tracks = all_tracks(args)?;
    let (prices, error) = if tracks.is_empty() { Default::default() } else { step::price(&tracks, &fixes) };
    let row = |price: step::Price| json!({"fix": price.fix, "saved_us": us(price.saved), "saved_alone_us": us(price.saved_alone), "removed_us": us(price.removed), "error": error});
    array_of(PRICE, &prices.into_iter().map(row).collect::<Vec<_>>())
}

fn fix(args: &Args, row: usize) -> Result<Option<Fix>> {
    let text = |arg| at(args.text(arg), row).unwrap_or_default().to_owned();
    let (Some(name), Some(rank)) = (at(args.text(1), row), at(args.bigint(4), row)) else { return Ok(None) };
    let amount = at(args.double(6), row).filter(|amount| amount.is_finite()).unwrap_or_default().clamp(0.0, 1e12);
    let ns = 1e3 * amount;
    let change = match text(3).as_str() {
        "scale" => Change::Scale(amount.min(1e3)),
        "work like peers" => Change::WorkLikePeers(ns),
        "host like peers" => Change::HostLikePeers(ns),
        "host less" => Change::HostLess(ns),
        "even" => Change::Even(amount.min(1.0)),
        "transfer less" => Change::TransferLess { group: text(7), kind: text(8), ns },
        "faster" => {
            Change::Faster { op_type: text(8), shapes: at(args.text(7), row).map(Into::into), share: amount.min(1e3) }
        }
        "launch ahead" => Change::LaunchAhead(ns),
        "no outside wait" => Change::NoOutsideWait,
        other => return exec_err!("price_fixes: '{other}' is no change"),
    };
    Ok(Some(Fix {
        name: name.to_owned(),
        level: at(args.bigint(2), row),
        rank,
        round: at(args.bigint(5), row),
        change,
    }))
}
