//! The model of a step. A rank's tasks travel between these functions as one BLOB, its track.

/// An example whose query can use `model(rank, m)`.
macro_rules! with_model {
    ($query:literal) => {
        concat!(
            "WITH tasks(rank, role, name, s, e) AS (VALUES (0, 'kernel', 'MatMul', 0, 1000), (0, 'collective', 'allreduce', 1000, 9000),\n",
            "  (1, 'kernel', 'MatMul', 0, 8000), (1, 'collective', 'allreduce', 8000, 9000)),\n",
            "tracks AS (SELECT rank, track(role, name, 'g', 1, s, e, NULL, NULL, NULL, NULL, CASE WHEN s > 0 THEN 1 END, NULL, NULL) AS t\n",
            "  FROM tasks GROUP BY rank),\n",
            "model AS (SELECT rank, step_model(t, rank, 0, NULL, NULL, NULL, NULL, 0) OVER () AS m FROM tracks)\n",
            $query
        )
    };
}

mod claims;
mod critical;
mod fixes;
mod model;
mod summary;
mod track;

use ascq_algo::step::Track;
pub use claims::CLAIM_TIME;
pub use critical::CRITICAL_CHAIN;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
pub use fixes::PRICE_FIXES;
pub use model::STEP_MODEL;
use rayon::prelude::*;
use serde::Serialize;
pub use summary::{GAPS_OF, MEETINGS_OF, SHARES_OF, WORK_OF};
pub use track::TRACK;

use crate::{Args, Type};

const LINKED: (&str, Type, &str) = ("track", Type::Blob, "The member `track` of `step_model`.");

/// These begin a linked track and the pieces of one, since the bytes of anything else would be taken for indexes.
const MARK: &[u8] = b"ascq track\0";
const PIECES_MARK: &[u8] = b"ascq tasks\0";

fn encode(track: &impl Serialize, after: Vec<u8>) -> Result<Vec<u8>> {
    postcard::to_extend(track, after).map_err(|error| exec_datafusion_err!("cannot write a track: {error}"))
}

fn decode(bytes: &[u8]) -> Result<Track> {
    let track = bytes.strip_prefix(MARK).and_then(|bytes| postcard::from_bytes(bytes).ok());
    track.ok_or_else(no_track)
}

fn no_track() -> DataFusionError {
    exec_datafusion_err!("this BLOB is no track")
}

/// What `read` makes of each row's first argument.
fn each_blob<T: Send>(args: &Args, read: impl Fn(&[u8]) -> Result<T> + Sync) -> Result<Vec<Option<T>>> {
    args.blob(0).iter().collect::<Vec<_>>().into_par_iter().map(|bytes| bytes.map(&read).transpose()).collect()
}

/// The linked tracks of a group's rows, in the order of their ranks.
fn all_tracks(args: &Args) -> Result<Vec<Track>> {
    let mut tracks: Vec<_> = each_blob(args, decode)?.into_iter().flatten().collect();
    tracks.sort_by_key(|track| track.rank);
    Ok(tracks)
}

fn us(ns: i64) -> f64 {
    ns as f64 / 1e3
}
