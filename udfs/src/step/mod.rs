//! The model of a step. A rank's tasks travel between these functions as one BLOB, its track.

/// An example whose query can use `model(rank, m)`.
macro_rules! with_model {
    ($query:literal) => {
        concat!(
            "WITH tasks(rank, role, name, s, e) AS (VALUES (0, 'kernel', 'MatMul', 0, 1000), (0, 'collective', 'allreduce', 1000, 9000),\n",
            "  (1, 'kernel', 'MatMul', 0, 8000), (1, 'collective', 'allreduce', 8000, 9000)),\n",
            "pieces AS (SELECT rank, unnest(track_pieces(rank, role, name, 'g', 1, s, e, NULL, NULL, NULL, NULL, CASE WHEN s > 0 THEN 1 END, NULL, NULL)) AS p\n",
            "  FROM tasks),\n",
            "model AS (SELECT rank, step_model(p, rank, 0, NULL, NULL, NULL, NULL, 0) OVER () AS m FROM pieces)\n",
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

use std::io;

use ascq_algo::step::Track;
pub use claims::CLAIM_TIME;
pub use critical::CRITICAL_CHAIN;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
pub use fixes::PRICE_FIXES;
pub use model::STEP_MODEL;
use rayon::prelude::*;
pub use summary::{GAPS_OF, MEETINGS_OF, SHARES_OF, WORK_OF};
pub use track::TRACK_PIECES;

use crate::{Args, Type};

const LINKED: (&str, Type, &str) = ("track", Type::Blob, "The member `track` of `step_model`.");

/// A BLOB that is no track is the caller's mistake, and no failure of the disk.
fn plain(error: io::Error) -> DataFusionError {
    if error.kind() == io::ErrorKind::InvalidData { exec_datafusion_err!("{error}") } else { error.into() }
}

fn decode(bytes: &[u8]) -> Result<Track> {
    Track::from_bytes(bytes).map_err(plain)
}

/// What `read` makes of each row's first argument.
fn each_blob<T: Send>(args: &Args, read: impl Fn(&[u8]) -> Result<T> + Sync) -> Result<Vec<Option<T>>> {
    args.blob(0).iter().collect::<Vec<_>>().into_par_iter().map(|bytes| bytes.map(&read).transpose()).collect()
}

fn us(ns: i64) -> f64 {
    ns as f64 / 1e3
}
