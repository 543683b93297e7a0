use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature};

use super::{Args, Declared};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Scalar(pub Declared);

impl ScalarUDFImpl for Scalar {
    fn name(&self) -> &str {
        self.0.function.name
    }

    fn signature(&self) -> &Signature {
        &self.0.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.0.function.arg_types(given)
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.0.function.returns.arrow())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let result = self.0.compute()?(&Args(&ColumnarValue::values_to_arrays(&call.args)?))?;
        if call.args.iter().all(|arg| matches!(arg, ColumnarValue::Scalar(_))) {
            return Ok(ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?));
        }
        Ok(ColumnarValue::Array(result))
    }
}
