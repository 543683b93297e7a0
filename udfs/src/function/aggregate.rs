use datafusion::arrow::array::{Array, ArrayRef, AsArray, new_empty_array};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, Signature};

use super::{Args, Body, Compute, Declared};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Aggregate(pub Declared);

impl AggregateUDFImpl for Aggregate {
    fn name(&self) -> &str {
        self.0.function.name
    }

    fn signature(&self) -> &Signature {
        &self.0.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.0.function.arg_types(given)
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        Ok(if let Body::Pick(_) = self.0.function.body { given[0].clone() } else { self.0.function.returns.arrow() })
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        if let Body::Pick(_) = self.0.function.body {
            let state = |(index, arg): (usize, &FieldRef)| {
                Field::new(format!("{}[{index}]", args.name), arg.data_type().clone(), true).into()
            };
            return Ok(args.input_fields.iter().enumerate().map(state).collect());
        }
        let state = self.0.function.args.iter().map(|(name, kind, _)| {
            Field::new(format!("{}[{name}]", args.name), DataType::new_list(kind.arrow(), true), true).into()
        });
        Ok(state.collect())
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if args.is_distinct {
            return plan_err!("{} does not take DISTINCT; remove repeated rows in a subquery", self.name());
        }
        if let Body::Pick(wins) = self.0.function.body {
            return Ok(Box::new(super::pick::Pick::new(wins, args.expr_fields)?));
        }
        let empty = self.0.function.args.iter().map(|(_, kind, _)| vec![new_empty_array(&kind.arrow())]);
        Ok(Box::new(AllRows { compute: self.0.compute()?, pieces: empty.collect(), bytes: 0 }))
    }
}

/// Keeps every row of the group, as pieces of each argument.
#[derive(Debug)]
struct AllRows {
    compute: Compute,
    pieces: Vec<Vec<ArrayRef>>,
    bytes: usize,
}

impl AllRows {
    fn keep(&mut self, arg: usize, piece: ArrayRef) -> Result<()> {
        self.bytes += piece.to_data().get_slice_memory_size()?;
        self.pieces[arg].push(piece);
        Ok(())
    }

    fn columns(&self) -> Result<Vec<ArrayRef>> {
        let join = |pieces: &Vec<ArrayRef>| Ok(concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?);
        self.pieces.iter().map(join).collect()
    }
}

fn one_list(items: ArrayRef) -> ScalarValue {
    SingleRowListArrayBuilder::new(items).build_list_scalar()
}

impl Accumulator for AllRows {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        values.iter().enumerate().try_for_each(|(arg, piece)| self.keep(arg, piece.clone()))
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        for (arg, state) in states.iter().enumerate() {
            state.as_list::<i32>().iter().flatten().try_for_each(|piece| self.keep(arg, piece))?;
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(self.columns()?.into_iter().map(one_list).collect())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(one_list((self.compute)(&Args(&self.columns()?))?))
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.bytes
    }
}
