//! What the page shows of profiles.

use super::{Figure, Listing, Part, figure, heat, listing, pairs};
use crate::html::chart::{Chart, Scale, Series};

const STEP_PARTS: &[Series] =
    &[("computing_ms", "blue"), ("preparing_ms", "pink"), ("free_ms", "orange"), ("communication_ms", "grey")];

const ACTIVITIES: &[Series] = &[("compute", "blue"), ("transfer", "sky"), ("wait", "grey"), ("host", "orange")];
const CHANGES: &[Series] = &[("step", "grey"), ("worse", "red"), ("better", "blue")];

/// Each with whether it needs a baseline.
pub const REPORTS: &[(&str, bool)] = &[("regression", true), ("why-slow", false)];

pub const PART: Part = Part {
    verdict: "slow-card",
    words: "_page_profile_words",
    figures: &[
        Figure {
            needs_baseline: true,
            ..figure("waterfall", "_page_waterfall", Chart::Spans { axis: "step_ms", series: CHANGES }, None)
        },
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
        figure("pipeline", "_page_pipeline", Chart::Spans { axis: "start_ms", series: ACTIVITIES }, None),
        figure(
            "roofline",
            "_page_roofline",
            Chart::Points { scales: [Scale::Log("flops_per_byte"), Scale::Log("tflops")] },
            None,
        ),
        figure("memory", "_page_memory", Chart::Points { scales: [Scale::Even("time_ms"), Scale::Even("mib")] }, None),
        Figure { needs_baseline: true, ..pairs("baseline", "run-diff", "name", ["ms", "baseline_ms"]) },
    ],
};
