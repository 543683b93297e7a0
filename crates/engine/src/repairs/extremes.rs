//! `min` and `max` of floats under `GROUP BY`, in the order of `ORDER BY`, as they are without it.
//!
//! DataFusion's own forget all that came before a NaN, and then the NaN too, so the result depends on the order of the rows.
//! They also start from the largest finite number, which is then the `min` of a group of infinities.

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BooleanArray, Float64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::Result;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Documentation, EmitTo, GroupsAccumulator, ReversedUDAF, Signature,
};

/// Leaves other functions as they are.
pub(super) fn repair(function: &mut Arc<AggregateUDF>) {
    let wins = match function.name() {
        "min" => Ordering::Less,
        "max" => Ordering::Greater,
        _ => return,
    };
    *function = Arc::new(Extreme { original: function.clone(), wins }.into());
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Extreme {
    original: Arc<AggregateUDF>,
    wins: Ordering,
}

impl AggregateUDFImpl for Extreme {
    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        match args.return_type() {
            kind if kind.is_floating() => {
                Ok(Box::new(Floats { best: Vec::new(), wins: self.wins, kind: kind.clone() }))
            }
            _ => self.original.create_groups_accumulator(args),
        }
    }

    fn name(&self) -> &str {
        self.original.name()
    }

    fn signature(&self) -> &Signature {
        self.original.signature()
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.original.coerce_types(given)
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.original.return_type(given)
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.original.accumulator(args)
    }

    fn create_sliding_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.original.create_sliding_accumulator(args)
    }

    fn groups_accumulator_supported(&self, args: AccumulatorArgs) -> bool {
        self.original.groups_accumulator_supported(args)
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }

    fn documentation(&self) -> Option<&Documentation> {
        self.original.documentation()
    }
}

/// Each group's extreme so far. A double holds any narrower float exactly.
struct Floats {
    best: Vec<Option<f64>>,
    wins: Ordering,
    kind: DataType,
}

/// `values` as doubles, with NULL in the rows that `filter` does not pass.
fn passing(values: &ArrayRef, filter: Option<&BooleanArray>) -> Result<Float64Array> {
    let values = cast(values, &DataType::Float64)?;
    let values = values.as_primitive::<Float64Type>();
    Ok(match filter {
        Some(filter) => {
            values.iter().zip(filter).map(|(value, passes)| value.filter(|_| passes == Some(true))).collect()
        }
        None => values.clone(),
    })
}

impl GroupsAccumulator for Floats {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.best.resize(group_count, None);
        for (value, &group) in passing(&values[0], filter)?.iter().zip(groups) {
            if value.is_some_and(|value| self.best[group].is_none_or(|best| value.total_cmp(&best) == self.wins)) {
                self.best[group] = value;
            }
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        self.update_batch(states, groups, None, group_count)
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        Ok(cast(&Float64Array::from(emit.take_needed(&mut self.best)), &self.kind)?)
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit)?])
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        Ok(vec![cast(&passing(&values[0], filter)?, &self.kind)?])
    }

    fn size(&self) -> usize {
        self.best.capacity() * size_of::<Option<f64>>()
    }
}
