//! Errors on their way through DataFusion.

use anyhow::anyhow;
use ascq_base::{Error, ErrorKind, say};
use datafusion::arrow::error::ArrowError;
use datafusion::common::DataFusionError;

/// Between workers an error is only text, so a typed one travels as JSON after this mark.
const MARK: &str = "ascq-error:";

pub(crate) fn as_text(error: &Error) -> String {
    format!("{MARK}{}", serde_json::json!(error))
}

/// A failure to find or read input.
pub(crate) fn of_input(error: &anyhow::Error) -> DataFusionError {
    DataFusionError::Execution(as_text(&Error::of(error, ErrorKind::BadInput)))
}

fn carried_in(text: &str) -> Option<Error> {
    serde_json::Deserializer::from_str(text.split_once(MARK)?.1).into_iter().next()?.ok()
}

/// DataFusion's error without its wrappers and its advice to file a bug.
pub fn plain_error(error: DataFusionError) -> anyhow::Error {
    match error.find_root() {
        // Operators add their own advice, on settings that users do not have, around the pool's.
        DataFusionError::ResourcesExhausted(text) => carried_in(text).unwrap_or_else(|| Error::limit(text)).into(),
        DataFusionError::Plan(text) | DataFusionError::Execution(text) => {
            carried_in(text).map_or_else(|| anyhow!("{text}"), Into::into)
        }
        DataFusionError::External(cause) => match cause.downcast_ref::<Error>() {
            Some(typed) => typed.clone().into(),
            None => {
                let chain =
                    std::iter::successors(Some(cause.as_ref() as &dyn std::error::Error), |cause| cause.source());
                anyhow!("{}", chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
            }
        },
        // These two go on with a dump of the plan.
        DataFusionError::NotImplemented(text) if text.starts_with("Physical plan does not support") => {
            anyhow!(say!("query.subquery_place"))
        }
        DataFusionError::Internal(text) => {
            anyhow!(say!("query.engine_fault", cause = text.split([':', '{']).take(3).collect::<Vec<_>>().join(":")))
        }
        DataFusionError::SQL(cause, _) => anyhow!("{cause}"),
        // Input has errors of its own, so this is of a file that holds what does not fit in memory.
        DataFusionError::IoError(error) => spill_failure(error),
        DataFusionError::ArrowError(cause, _) if matches!(**cause, ArrowError::IoError(..)) => spill_failure(cause),
        other => anyhow!("{}", other.strip_backtrace()),
    }
}

fn spill_failure(error: &dyn std::fmt::Display) -> anyhow::Error {
    Error::store(say!("memory.no_spill", folder = std::env::temp_dir().display(), error)).into()
}
