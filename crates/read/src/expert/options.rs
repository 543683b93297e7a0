use clap::builder::RangedU64ValueParser;

use super::file::limits::{MAX_GPUS, MAX_LAYERS, MAX_SLOTS};

pub(super) const TRIVIAL: &str = "trivial";
pub(super) const EVEN: &str = "even";
const HEADING: &str = "Expert input";

/// Which placement and load the expert tables hold, and on how many GPUs.
#[derive(Debug, Clone, Default, PartialEq, Eq, clap::Args, serde::Serialize)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct ExpertOptions {
    /// Which expert each slot holds: a file, or `trivial` for slot p holding expert p mod the expert count [default: the one under DATA]
    #[arg(long, help_heading = HEADING, value_name = "FILE", visible_alias = "from")]
    pub placement: Option<String>,

    /// The tokens of each expert: a file, a folder of per-rank files, or `even`; may be repeated [default: the one under DATA, else even]
    #[arg(long, help_heading = HEADING, value_name = "FILE")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub load: Vec<String>,

    /// A load that a planned placement is scored on, but not made for; may be repeated
    #[arg(long, help_heading = HEADING, value_name = "FILE")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub check_load: Vec<String>,

    /// How many GPUs share the slots (the EP size); needed unless the placement lists its devices
    #[arg(long, help_heading = HEADING, value_name = "N", value_parser = up_to(MAX_GPUS))]
    pub gpus: Option<usize>,

    /// How many GPUs each node has [default: 8]
    #[arg(long, help_heading = HEADING, value_name = "N", value_parser = up_to(MAX_GPUS))]
    pub gpus_per_node: Option<usize>,

    /// Slots in each layer of a planned or the trivial placement [default: one for each expert]
    #[arg(long, help_heading = HEADING, value_name = "N", value_parser = up_to(MAX_SLOTS))]
    pub slots: Option<usize>,

    /// Logical experts in each layer [default: as in the load, else the placement]
    #[arg(long, help_heading = HEADING, value_name = "N", value_parser = up_to(MAX_SLOTS))]
    pub experts: Option<usize>,

    /// Layers of the trivial placement [default: as in the load, else 1]
    #[arg(long, help_heading = HEADING, value_name = "N", value_parser = up_to(MAX_LAYERS))]
    pub layers: Option<usize>,
}

fn up_to(limit: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=limit as u64)
}
