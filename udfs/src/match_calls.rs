use std::sync::Arc;

use ascq_algo::matcher::{Calls, Recorded, Role};
use datafusion::arrow::array::Int64Array;
use datafusion::common::{Result, exec_err};

use crate::{Answers, Args, Body, Function, Gather, Type, at};

pub static MATCH_CALLS: Function = Function {
    name: "match_calls",
    about: "Gives the same id to the calls that are one collective, or one send and its receive. \
        A call with no partner gets an id of its own.\n\n\
        Without times, calls pair in order: the n-th collective of each member, and the n-th send from A to B with the \
        n-th receive at B from A. With times, it uses that the members of a call end together. It then copes with \
        calls that a rank missed, with unknown peers, and with host clocks up to half a second apart.",
    args: &[
        ("rank", Type::Bigint, "The global rank that made the call."),
        ("step", Type::Bigint, "Only calls of one step match; it may be NULL."),
        ("channel", Type::Text, "Only calls of one channel match: the group, and the tag if there is one."),
        ("role", Type::Text, "`collective`, `send`, `receive`, or `exchange` for a batch of sends and receives."),
        ("peer", Type::Bigint, "The global rank at the other end; NULL if unknown."),
        ("position", Type::Bigint, "Orders a rank's calls."),
        ("label", Type::Text, "A hint: calls with equal labels are preferred."),
        ("start_ns", Type::Bigint, "Start on the rank's own clock; NULL if not recorded."),
        ("end_ns", Type::Bigint, "End on the rank's own clock; NULL if not recorded."),
    ],
    returns: Type::Bigint,
    example: "SELECT rank, role, match_calls(rank, 1, 'pp', role, peer, n, NULL, NULL, NULL) OVER () AS id\n\
        FROM (VALUES (0, 'send', 1, 1), (0, 'send', 1, 2), (1, 'receive', 0, 1)) AS calls(rank, role, peer, n)",
    body: Body::LongWindow(|| Box::<Calls>::default()),
};

impl Gather for Calls {
    fn push(&mut self, args: &Args) -> Result<()> {
        let [ranks, steps, peers, positions, starts, ends] = [0, 1, 4, 5, 7, 8].map(|arg| args.bigint(arg));
        let [channels, roles, labels] = [2, 3, 6].map(|arg| args.text(arg));
        for row in 0..args.rows() {
            let recorded = |(rank, role)| Recorded {
                rank,
                step: at(steps, row),
                channel: at(channels, row),
                role,
                peer: at(peers, row),
                position: at(positions, row).or(at(starts, row)).unwrap_or_default(),
                label: at(labels, row),
                end: at(ends, row),
            };
            Calls::push(self, at(ranks, row).zip(at(roles, row).map(role_named).transpose()?).map(recorded));
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Answers> {
        let ids = self.match_ids();
        Ok(Box::new(move |rows| Ok(Arc::new(ids[rows].iter().map(|id| id.map(i64::from)).collect::<Int64Array>()))))
    }
}

fn role_named(name: &str) -> Result<Role> {
    Ok(match name {
        "collective" => Role::Collective,
        "send" => Role::Send,
        "receive" => Role::Receive,
        "exchange" => Role::Exchange,
        _ => return exec_err!("match_calls: the role '{name}' is not collective, send, receive or exchange"),
    })
}
