use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{PartitionEvaluator, Signature, WindowUDFImpl};

use super::gather::AtOnce;
use super::{Args, Body, Compute, Declared};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Window(pub Declared);

impl WindowUDFImpl for Window {
    fn name(&self) -> &str {
        self.0.function.name
    }

    fn signature(&self) -> &Signature {
        &self.0.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.0.function.arg_types(given)
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        Ok(Field::new(args.name(), self.0.function.returns.arrow(), true).into())
    }

    fn partition_evaluator(&self, _: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        if let Body::LongWindow(new) = self.0.function.body {
            return Ok(Box::new(AtOnce(new)));
        }
        Ok(Box::new(WholePartition(self.0.compute()?)))
    }
}

#[derive(Debug)]
struct WholePartition(Compute);

impl PartitionEvaluator for WholePartition {
    fn evaluate_all(&mut self, values: &[ArrayRef], _: usize) -> Result<ArrayRef> {
        (self.0)(&Args(values))
    }
}
