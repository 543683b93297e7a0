//! What the page shows of precision dumps.

use super::{Figure, Listing, Part, figure, listing, table};
use crate::html::chart::{Chart, Scale};

const SPREAD_COLUMNS: &[&str] = &["step", "rank", "node", "via", "hop", "from_rank", "from_node", "origin_rank"];
const DRIFT_COLUMNS: &[&str] =
    &["step", "rank", "node", "module", "cause", "input_error", "output_error", "source", "ranks_reached"];
const SUSPECT_COLUMNS: &[&str] = &["step", "rank", "node", "module", "score", "input_error", "output_error", "source"];
const UNMATCHED_COLUMNS: &[&str] =
    &["step", "rank", "node", "reason", "missing_ranks", "calls", "peer_calls", "source"];

pub const PART: Part = Part {
    verdict: "_page_dump",
    words: "_page_dump_words",
    figures: &[
        figure(
            "nan-spread",
            "_page_nan_spread",
            Chart::Flow { axis: "rank" },
            Some(Listing { columns: SPREAD_COLUMNS, ..listing("nan-spread") }),
        ),
        Figure {
            needs_baseline: true,
            ..table("drift", Listing { columns: DRIFT_COLUMNS, ..listing("drift-origin") })
        },
        Figure {
            needs_baseline: true,
            ..figure(
                "drift-path",
                "_page_drift_path",
                Chart::Points { scales: [Scale::Even("call"), Scale::Log("error")] },
                Some(Listing { columns: SUSPECT_COLUMNS, max_rows: 10, ..listing("drift-suspects") }),
            )
        },
        table("unmatched", Listing { columns: UNMATCHED_COLUMNS, ..listing("dump-unmatched") }),
    ],
};
