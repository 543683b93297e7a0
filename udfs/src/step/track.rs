use ascq_algo::step::{self, Kind, PieceBuilder, Recorded, Track};
use datafusion::arrow::array::ArrayRef;
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::logical_expr::Accumulator;

use super::{PIECES_MARK, encode, no_track};
use crate::{Args, Body, Function, Type, at};

pub static TRACK: Function = Function {
    name: "track",
    about: "One rank's kernels and calls in a compact form, for `step_model`. Group by rank. A task without a start or an end is left out.",
    args: &[
        ("role", Type::Text, "`kernel`, or a call's role as for `match_calls`."),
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
    returns: Type::Blob,
    example: "SELECT track('kernel', 'MatMul', NULL, 1, s, s + 900, NULL, NULL, NULL, NULL, NULL, NULL, NULL) IS NOT NULL AS is_made\n\
        FROM (VALUES (0), (1000)) AS kernels(s)",
    body: Body::Fold(|| Box::new(Tasks::default())),
};

/// The track that the pieces in `bytes` make.
pub(super) fn joined(bytes: &[u8]) -> Result<Track> {
    let (mut rest, mut pieces) = (bytes.strip_prefix(PIECES_MARK).ok_or_else(no_track)?, Vec::new());
    while !rest.is_empty() {
        let (piece, after) = postcard::take_from_bytes(rest).map_err(|_| no_track())?;
        pieces.push(piece);
        rest = after;
    }
    Ok(step::join(pieces))
}

#[derive(Debug, Default)]
struct Tasks {
    own: PieceBuilder,
    /// The pieces that others have packed, one after another.
    merged: Vec<u8>,
}

impl Accumulator for Tasks {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let args = Args(values);
        let [roles, names, details, dtypes] = [0, 1, 2, 6].map(|arg| args.text(arg));
        let [steps, starts, ends, streams, launches, matches] = [3, 4, 5, 8, 9, 10].map(|arg| args.bigint(arg));
        let (cubes, bytes, outside) = (args.boolean(7), args.double(11), args.double(12));
        for row in 0..args.rows() {
            let Some((start, end)) = at(starts, row).zip(at(ends, row)) else { continue };
            let kind = match at(roles, row).unwrap_or_default() {
                "kernel" => Kind::Kernel,
                "collective" => Kind::Collective,
                "send" | "receive" => Kind::Transfer,
                "exchange" => Kind::Exchange,
                other => {
                    return exec_err!("track: the role '{other}' is not kernel, collective, send, receive or exchange");
                }
            };
            self.own.push(Recorded {
                kind,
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
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        for pieces in Args(states).blob(0).iter().flatten() {
            self.merged.extend_from_slice(pieces.strip_prefix(PIECES_MARK).ok_or_else(no_track)?);
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let Tasks { own, merged } = std::mem::take(self);
        let bytes = [PIECES_MARK, &merged].concat();
        Ok(ScalarValue::LargeBinary(Some(if own.is_empty() { bytes } else { encode(&own, bytes)? })))
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.own.size() + self.merged.capacity()
    }
}
