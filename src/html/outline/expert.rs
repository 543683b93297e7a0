//! What the page shows of experts.

use super::{Part, figure, heat, listing, table};
use crate::html::chart::{Chart, Scale, Series};

const TIERS: &[Series] =
    &[("same_gpu_percent", "blue"), ("same_node_percent", "sky"), ("cross_node_percent", "orange")];

pub const PART: Part = Part {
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
        figure(
            "plan",
            "_page_plan_layers",
            Chart::Points { scales: [Scale::Even("layer"), Scale::Even("imbalance")] },
            Some(listing("expert-plan-figures")),
        ),
        figure(
            "moves",
            "_page_plan_moves",
            Chart::Points { scales: [Scale::Even("moves"), Scale::Even("imbalance_mean")] },
            Some(listing("expert-plan-tradeoff")),
        ),
        table("hotspots", listing("expert-hotspots")),
        table("placement", listing("expert-check")),
    ],
};
