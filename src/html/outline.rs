//! Which query stands behind each part of the page, and how it is drawn. The words are in the queries too.

use super::chart::{Chart, Series};
use crate::Domain;

/// What the page shows of one kind of input.
pub struct Part {
    /// A report, whose sections come first.
    pub verdict: &'static str,
    /// A query with a row of `figure`, `title`, `caption` and `why_empty` for each figure.
    /// The row `verdict` has its headline as the title.
    pub words: &'static str,
    pub figures: &'static [Figure],
}

pub struct Figure {
    pub id: &'static str,
    pub chart: Option<(&'static str, Chart)>,
    pub table: Option<Listing>,
    pub needs_baseline: bool,
}

pub struct Listing {
    pub query: &'static str,
    /// All, if empty.
    pub columns: &'static [&'static str],
    /// A `name=value` that the query always gets.
    pub fixed: Option<(&'static str, &'static str)>,
    pub max_rows: usize,
}

const fn listing(query: &'static str) -> Listing {
    Listing { query, columns: &[], fixed: None, max_rows: 200 }
}

const fn figure(id: &'static str, query: &'static str, chart: Chart, table: Option<Listing>) -> Figure {
    Figure { id, chart: Some((query, chart)), table, needs_baseline: false }
}

const fn table(id: &'static str, table: Listing) -> Figure {
    Figure { id, chart: None, table: Some(table), needs_baseline: false }
}

const fn heat(axes: [&'static str; 2], value: &'static str) -> Chart {
    Chart::Heat { axes, value, text: value }
}

const fn pairs(id: &'static str, query: &'static str, name: &'static str, sides: [&'static str; 2]) -> Figure {
    figure(id, query, Chart::Pairs { name, sides }, Some(listing(query)))
}

const STEP_PARTS: &[Series] =
    &[("computing_ms", "blue"), ("preparing_ms", "pink"), ("free_ms", "orange"), ("communication_ms", "grey")];
const TIERS: &[Series] =
    &[("same_gpu_percent", "blue"), ("same_node_percent", "sky"), ("cross_node_percent", "orange")];

const PROFILE: Part = Part {
    verdict: "slow-card",
    words: "_page_profile_words",
    figures: &[
        figure(
            "step-parts",
            "_page_step_parts",
            Chart::Stack { axis: "rank", series: STEP_PARTS },
            Some(Listing { max_rows: 4096, ..listing("_page_worst_ranks") }),
        ),
        figure("step-excess", "_page_step_excess", heat(["rank", "step"], "excess_percent"), None),
        figure(
            "waits",
            "_page_waits",
            heat(["waiting_rank", "origin_rank"], "wait_ms_per_step"),
            Some(listing("late-arrivals")),
        ),
        figure(
            "links",
            "_page_links",
            Chart::Heat { axes: ["peer", "rank"], value: "slower_percent", text: "gb_s" },
            Some(Listing { fixed: Some(("all", "true")), ..listing("slow-links") }),
        ),
        pairs("ops", "_page_ops", "op_type", ["ms", "compared_ms"]),
        pairs("apis", "_page_apis", "api_name", ["ms", "compared_ms"]),
        Figure { needs_baseline: true, ..pairs("baseline", "run-diff", "name", ["ms", "baseline_ms"]) },
    ],
};

const SPREAD_COLUMNS: &[&str] = &["step", "rank", "node", "via", "hop", "from_rank", "from_node", "origin_rank"];
const DRIFT_COLUMNS: &[&str] =
    &["step", "rank", "node", "module", "cause", "input_error", "output_error", "source", "ranks_reached"];
const UNMATCHED_COLUMNS: &[&str] =
    &["step", "rank", "node", "reason", "missing_ranks", "calls", "peer_calls", "source"];

const DUMP: Part = Part {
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
        table("unmatched", Listing { columns: UNMATCHED_COLUMNS, ..listing("dump-unmatched") }),
    ],
};

const EXPERT: Part = Part {
    verdict: "_page_expert",
    words: "_page_expert_words",
    figures: &[
        figure("policies", "_page_policies", Chart::Stack { axis: "policy", series: TIERS }, None),
        figure(
            "imbalance",
            "_page_imbalance",
            Chart::Pairs { name: "policy", sides: ["mean_layer_percent", "worst_layer_percent"] },
            None,
        ),
        figure("traffic", "_page_traffic", heat(["target_gpu", "source_gpu"], "token_percent"), None),
        table("hotspots", listing("expert-hotspots")),
        table("placement", listing("expert-check")),
    ],
};

pub fn part(domain: Domain) -> &'static Part {
    match domain {
        Domain::Profile => &PROFILE,
        Domain::Dump => &DUMP,
        Domain::Expert => &EXPERT,
    }
}
