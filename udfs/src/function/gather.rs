//! Window functions that keep only what they need of each batch, and give their values a batch at a time.

use std::ops::Range;

use datafusion::arrow::array::ArrayRef;
use datafusion::common::Result;
use datafusion::logical_expr::{PartitionEvaluator, WindowUDF};

use super::window::Window;
use super::{Args, Body};

/// The function's values for some of the rows, which are counted over all batches.
pub type Answers = Box<dyn Fn(Range<usize>) -> Result<ArrayRef> + Send + Sync>;

pub trait Gather: Send {
    fn push(&mut self, args: &Args) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<Answers>;
}

/// `None` unless it is such a function.
pub fn gatherer_of(function: &WindowUDF) -> Option<fn() -> Box<dyn Gather>> {
    match function.inner().downcast_ref::<Window>()?.0.function.body {
        Body::LongWindow(new) => Some(new),
        _ => None,
    }
}

/// As DataFusion runs it, with a whole partition as one batch.
#[derive(Debug)]
pub(super) struct AtOnce(pub fn() -> Box<dyn Gather>);

impl PartitionEvaluator for AtOnce {
    fn evaluate_all(&mut self, values: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let mut gather = (self.0)();
        gather.push(&Args(values))?;
        gather.finish()?(0..rows)
    }
}
