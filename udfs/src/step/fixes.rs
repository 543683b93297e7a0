use ascq_algo::step::{self, Change, Fix};
use ascq_base::shelf::{Shelf, Shelved};
use datafusion::common::{Result, exec_err};
use foldhash::HashMap;
use serde_json::json;

use super::{plain, us};
use crate::{Answers, Args, Body, Function, Gather, Type, array_of, at};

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
        change to one rank. A price stands in the first row of its fix, and other rows get NULL. \
        Faults hide each other, so `saved_us` is with the other fixes of its level, and all of lower levels, already made. \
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
    returns: PRICE,
    example: with_model!(
        "SELECT price_fixes(m['track'], 'twice as fast', 0, 'scale', rank, NULL, 0.5, NULL, NULL) OVER () AS price FROM model"
    ),
    body: Body::LongWindow(|| Box::<Pricing>::default()),
};

#[derive(Default)]
struct Pricing {
    tracks: Vec<Shelved>,
    fixes: Vec<Fix>,
    first_rows: HashMap<String, usize>,
    rows: usize,
    shelf: Shelf,
}

impl Gather for Pricing {
    fn push(&mut self, args: &Args) -> Result<()> {
        self.tracks.extend(args.blob(0).iter().flatten().map(|track| self.shelf.put(track)));
        for row in 0..args.rows() {
            if let Some(fix) = fix(args, row)? {
                self.first_rows.entry(fix.name.clone()).or_insert(self.rows + row);
                self.fixes.push(fix);
            }
        }
        self.rows += args.rows();
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Answers> {
        let is_idle = self.tracks.is_empty() || self.fixes.is_empty();
        let (prices, error) =
            if is_idle { Default::default() } else { step::price(&self.tracks, &self.fixes).map_err(plain)? };
        let row = |step::Price { fix, saved, saved_alone, removed }| {
            let price = json!({"fix": fix, "saved_us": us(saved), "saved_alone_us": us(saved_alone), "removed_us": us(removed), "error": error});
            (self.first_rows[&fix], price)
        };
        let prices: HashMap<_, _> = prices.into_iter().map(row).collect();
        Ok(Box::new(move |rows| array_of(PRICE, &rows.map(|row| prices.get(&row)).collect::<Vec<_>>())))
    }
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
