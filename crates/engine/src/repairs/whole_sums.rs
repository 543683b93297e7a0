//! `sum` of whole numbers, which DataFusion lets wrap around. Six instants in nanoseconds are enough for that.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array};
use datafusion::arrow::datatypes::{DataType, FieldRef, Int64Type};
use datafusion::common::{Result, ScalarValue, exec_datafusion_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Documentation, EmitTo, GroupsAccumulator, ReversedUDAF, Signature,
};
use foldhash::HashMap;

/// Leaves other functions as they are.
pub(super) fn repair(function: &mut Arc<AggregateUDF>) {
    if function.name() == "sum" {
        *function = Arc::new(Sum(function.clone()).into());
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Sum(Arc<AggregateUDF>);

fn is_whole(args: &AccumulatorArgs) -> bool {
    args.return_type() == &DataType::Int64
}

impl AggregateUDFImpl for Sum {
    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if is_whole(&args) { self.create_sliding_accumulator(args) } else { self.0.accumulator(args) }
    }

    fn create_sliding_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if !is_whole(&args) {
            return self.0.create_sliding_accumulator(args);
        }
        Ok(Box::new(Total { sum: 0, count: 0, repeats: args.is_distinct.then(HashMap::default) }))
    }

    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        if is_whole(&args) { Ok(Box::new(Totals(Vec::new()))) } else { self.0.create_groups_accumulator(args) }
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.0.return_type(given)
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        self.0.state_fields(args)
    }

    fn groups_accumulator_supported(&self, args: AccumulatorArgs) -> bool {
        self.0.groups_accumulator_supported(args)
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }

    fn documentation(&self) -> Option<&Documentation> {
        self.0.documentation()
    }
}

fn narrowed(sum: Option<i128>) -> Result<Option<i64>> {
    let too_large =
        |_| exec_datafusion_err!("a sum is too large for a whole number; write sum(CAST(x AS DECIMAL(38,0)))");
    sum.map(i64::try_from).transpose().map_err(too_large)
}

#[derive(Debug)]
struct Total {
    sum: i128,
    count: i64,
    /// Under `DISTINCT`, how often each value is there.
    repeats: Option<HashMap<i64, i64>>,
}

impl Total {
    fn add(&mut self, values: &ArrayRef, sign: i64) {
        for value in values.as_primitive::<Int64Type>().iter().flatten() {
            let repeats =
                self.repeats.as_mut().map(|repeats| *repeats.entry(value).and_modify(|n| *n += sign).or_insert(1));
            if repeats.is_none_or(|repeats| repeats == sign.max(0)) {
                (self.sum, self.count) = (self.sum + i128::from(sign) * i128::from(value), self.count + sign);
            }
        }
    }
}

impl Accumulator for Total {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.add(&values[0], 1);
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.add(&values[0], -1);
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        match states[0].as_list_opt::<i32>() {
            Some(lists) => lists.iter().flatten().for_each(|values| self.add(&values, 1)),
            None => self.add(&states[0], 1),
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let Some(repeats) = &self.repeats else { return Ok(vec![self.evaluate()?]) };
        let values: Vec<_> = repeats.keys().map(|&value| value.into()).collect();
        Ok(vec![ScalarValue::List(ScalarValue::new_list_nullable(&values, &DataType::Int64))])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        narrowed((self.count > 0).then_some(self.sum)).map(ScalarValue::Int64)
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.repeats.as_ref().map_or(0, |repeats| repeats.capacity() * 2 * size_of::<i64>())
    }
}

struct Totals(Vec<Option<i128>>);

fn passing(values: &ArrayRef, filter: Option<&BooleanArray>) -> Int64Array {
    let values = values.as_primitive::<Int64Type>();
    let kept = |filter: &BooleanArray| {
        values.iter().zip(filter).map(|(value, passes)| value.filter(|_| passes == Some(true))).collect()
    };
    filter.map_or_else(|| values.clone(), kept)
}

impl GroupsAccumulator for Totals {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.0.resize(group_count, None);
        for (value, &group) in passing(&values[0], filter).iter().zip(groups) {
            if let Some(value) = value {
                *self.0[group].get_or_insert(0) += i128::from(value);
            }
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        self.update_batch(states, groups, None, group_count)
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        Ok(Arc::new(emit.take_needed(&mut self.0).into_iter().map(narrowed).collect::<Result<Int64Array>>()?))
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit)?])
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(passing(&values[0], filter))])
    }

    fn size(&self) -> usize {
        self.0.capacity() * size_of::<Option<i128>>()
    }
}
