//! Plans and runs SQL and named queries over a location.

mod executor;
pub(crate) mod memory;
mod planner;
mod rank_lists;
mod repairs;
mod run;
mod scope;
mod session;

use anyhow::anyhow;
use datafusion::common::DataFusionError;

pub(crate) use executor::{build_runtime, build_state, run_here};
pub use session::Session;

/// DataFusion's error without its wrappers and its advice to file a bug.
pub(crate) fn plain_error(error: DataFusionError) -> anyhow::Error {
    match error.find_root() {
        DataFusionError::Plan(text) | DataFusionError::Execution(text) => anyhow!("{text}"),
        DataFusionError::External(cause) => {
            let chain = std::iter::successors(Some(cause.as_ref() as &dyn std::error::Error), |cause| cause.source());
            anyhow!("{}", chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
        }
        // Operators add their own advice, on settings that users do not have, above the pool's.
        DataFusionError::ResourcesExhausted(text) => anyhow!("{}", text.lines().last().unwrap_or_default()),
        DataFusionError::SQL(cause, _) => anyhow!("{cause}"),
        other => anyhow!("{}", other.strip_backtrace()),
    }
}
