//! Files for the engines that serve experts.

use anyhow::Result;
use serde::Serialize;

use crate::Params;
use crate::app::cli::common::DataArgs;
use crate::app::console::{StandardOutput, Status, is_closed_pipe, with_progress};
use crate::export::dispatch::{self, DispatchOptions};
use crate::export::placement::{self, Engine};
use crate::output::{Format, write_rows};

#[derive(Debug, clap::Subcommand)]
pub enum Kind {
    /// Each GPU's weights on each expert's replicas, as JSON for a patched engine
    Dispatch {
        /// The JSON file to write
        #[arg(short, long, value_name = "FILE")]
        output: String,

        #[command(flatten)]
        options: DispatchOptions,

        #[command(flatten)]
        data: DataArgs,
    },

    /// A new placement of experts, which SGLang or vllm-ascend loads unpatched
    Placement {
        /// The engine that will load it
        #[arg(long = "for", value_enum)]
        engine: Engine,

        /// The JSON file to write
        #[arg(short, long, value_name = "FILE")]
        output: String,

        #[command(flatten)]
        plan: PlanArgs,

        #[command(flatten)]
        data: DataArgs,
    },
}

/// The parameters of `expert-plan`, which has their defaults.
#[derive(Debug, clap::Args, Serialize)]
#[command(about = None, long_about = None)]
pub struct PlanArgs {
    /// The bound on each layer's largest GPU load over its mean [default: 1.01]
    #[arg(long, value_name = "RATIO")]
    max_imbalance: Option<String>,

    /// Change at most this many slots of the placement in --from, over all layers, and list them [default: plan afresh]
    #[arg(long, value_name = "N")]
    max_moves: Option<String>,

    /// The traffic to minimise; remote-nodes needs --top-k [default: cross-node]
    #[arg(long, value_parser = ["cross-node", "remote-nodes"])]
    objective: Option<String>,

    /// The experts that a token chooses; with it, the remote nodes that a token reaches are reported
    #[arg(long, value_name = "N")]
    top_k: Option<String>,

    /// The groups of experts in group-limited routing [default: 1]
    #[arg(long, value_name = "N")]
    groups: Option<String>,

    /// The groups that a token chooses [default: half of them]
    #[arg(long, value_name = "N")]
    top_groups: Option<String>,

    /// vllm-ascend's tensor parallel size, on which its pick depends [default: 1]
    #[arg(long, value_name = "N")]
    tensor_parallel: Option<String>,

    /// The model's first layers that have no experts [default: the load's leading empty rows; 3 for 58 layers of 256 experts]
    #[arg(long, value_name = "N")]
    dense_layers: Option<String>,
}

impl PlanArgs {
    fn params(&self) -> Result<Params> {
        let flags = serde_json::to_value(self)?;
        let given = flags.as_object().into_iter().flatten().filter_map(|(name, value)| Some((name, value.as_str()?)));
        Ok(given.fold(Params::new(), |params, (name, value)| params.with(name, value)))
    }
}

pub fn main(kind: Kind) -> Result<Status> {
    match kind {
        Kind::Dispatch { output, options, data } => data.with_session(async |session| {
            with_progress(session, dispatch::export(session, &options, &output)).await?;
            Ok(Status::Answered)
        }),
        Kind::Placement { engine, output, plan, data } => data.with_session(async |session| {
            let moves = with_progress(session, placement::export(session, engine, &plan.params()?, &output)).await?;
            if plan.max_moves.is_some() && output != "-" {
                let listed = write_rows(&mut StandardOutput, &moves, Format::Table.on_stdout());
                listed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
            }
            Ok(Status::Answered)
        }),
    }
}
