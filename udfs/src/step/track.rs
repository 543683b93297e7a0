use std::sync::Arc;

use ascq_algo::step::{Kind, PieceBuilder, Recorded};
use datafusion::arrow::array::{ArrayRef, LargeBinaryBuilder, ListBuilder};
use datafusion::common::{Result, exec_err};
use foldhash::HashMap;

use crate::{Args, Body, Function, Type, at};

pub static TRACK_PIECES: Function = Function {
    name: "track_pieces",
    about: "Packs kernels and calls for `step_model`, where they are read. Of the rows that come together, each rank's first gets \
        a piece with all of that rank's, and the others get none; so `unnest` it. A task without a start or an end is left out.",
    args: &[
        ("rank", Type::Bigint, "Global rank."),
        ("role", Type::Text, "`kernel`, or a call's role as for `match_calls`. With NULL, the row is left out."),
        ("name", Type::Text, "A kernel's op type, or the kind of a call."),
        ("detail", Type::Text, "A kernel's input shapes, or a call's group."),
        ("step", Type::Bigint, "It may be NULL."),
        ("start_ns", Type::Bigint, "Start on the rank's own clock."),
        ("end_ns", Type::Bigint, "End on the rank's own clock."),
        ("input_types", Type::Text, "Of a kernel; it may be NULL."),
        ("is_cube", Type::Boolean, "Whether a kernel ran on the matrix units; it may be NULL."),
        ("stream", Type::Bigint, "Of a kernel; it may be NULL."),
        ("launch_ns", Type::Bigint, "When the host launched a kernel; it may be NULL."),
        ("match_id", Type::Bigint, "Of a call, from `match_calls`."),
        ("bytes", Type::Double, "What a call moved; it may be NULL."),
        ("outside_us", Type::Double, "How long a call waited for a rank that was not captured; it may be NULL."),
    ],
    returns: Type::List(&Type::Blob),
    example: "SELECT count(*) AS pieces FROM (\n  \
        SELECT unnest(track_pieces(0, 'kernel', 'MatMul', NULL, 1, s, s + 900, NULL, NULL, NULL, NULL, NULL, NULL, NULL))\n  \
        FROM (VALUES (0), (1000)) AS kernels(s))",
    body: Body::Scalar(track_pieces),
};

fn track_pieces(args: &Args) -> Result<ArrayRef> {
    let [roles, names, details, dtypes] = [1, 2, 3, 7].map(|arg| args.text(arg));
    let [ranks, steps, starts, ends, streams, launches, matches] = [0, 4, 5, 6, 9, 10, 11].map(|arg| args.bigint(arg));
    let (cubes, bytes, outside) = (args.boolean(8), args.double(12), args.double(13));
    let mut by_rank: HashMap<i64, (usize, PieceBuilder)> = HashMap::default();
    for row in 0..args.rows() {
        let (Some(rank), Some(role), Some(start), Some(end)) =
            (at(ranks, row), at(roles, row), at(starts, row), at(ends, row))
        else {
            continue;
        };
        by_rank.entry(rank).or_insert_with(|| (row, PieceBuilder::default())).1.push(Recorded {
            kind: kind_of(role)?,
            name: at(names, row).unwrap_or_default(),
            detail: at(details, row).unwrap_or_default(),
            dtypes: at(dtypes, row).unwrap_or_default(),
            is_cube: at(cubes, row).unwrap_or_default(),
            step: at(steps, row),
            start,
            end,
            launch: at(launches, row),
            stream: at(streams, row),
            meeting: at(matches, row),
            bytes: at(bytes, row).unwrap_or_default(),
            outside: (1e3 * at(outside, row).unwrap_or_default()) as i64,
        });
    }
    let mut pieces: Vec<_> = by_rank.into_values().filter_map(|(row, piece)| Some((row, piece.to_bytes()?))).collect();
    pieces.sort_unstable_by_key(|(row, _)| *row);
    let (mut pieces, mut lists) = (pieces.into_iter().peekable(), ListBuilder::new(LargeBinaryBuilder::new()));
    for row in 0..args.rows() {
        lists.append_value(pieces.next_if(|(first, _)| *first == row).map(|(_, piece)| Some(piece)));
    }
    Ok(Arc::new(lists.finish()))
}

fn kind_of(role: &str) -> Result<Kind> {
    Ok(match role {
        "kernel" => Kind::Kernel,
        "collective" => Kind::Collective,
        "send" | "receive" => Kind::Transfer,
        "exchange" => Kind::Exchange,
        _ => return exec_err!("track_pieces: the role '{role}' is not kernel, collective, send, receive or exchange"),
    })
}
