//! Keeps the one row of a group whose second argument wins.

use std::cmp::Ordering;

use datafusion::arrow::array::{Array, ArrayRef, make_comparator};
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::FieldRef;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Accumulator;

#[derive(Debug)]
pub(super) struct Pick {
    wins: Ordering,
    /// The value, and what it won by.
    best: Vec<ScalarValue>,
}

impl Pick {
    pub fn new(wins: Ordering, args: &[FieldRef]) -> Result<Self> {
        Ok(Pick {
            wins,
            best: args.iter().map(|arg| ScalarValue::try_new_null(arg.data_type())).collect::<Result<_>>()?,
        })
    }

    fn first(&self, by: Ordering, value: impl FnOnce() -> Ordering) -> Ordering {
        if self.wins == Ordering::Greater { by.reverse() } else { by }.then_with(value)
    }
}

impl Accumulator for Pick {
    fn update_batch(&mut self, args: &[ArrayRef]) -> Result<()> {
        let comparator = |arg: &ArrayRef| make_comparator(arg, arg, SortOptions::default());
        let (value, by, nulls) =
            (comparator(&args[0])?, comparator(&args[1])?, [0, 1].map(|arg| args[arg].logical_nulls()));
        let rows = (0..args[0].len()).filter(|&row| nulls.iter().flatten().all(|nulls| nulls.is_valid(row)));
        let Some(row) = rows.min_by(|&a, &b| self.first(by(a, b), || value(a, b))) else { return Ok(()) };
        let found = args
            .iter()
            .map(|arg| Ok(ScalarValue::try_from_array(arg, row)?.compacted()))
            .collect::<Result<Vec<_>>>()?;
        let against_best = |arg: usize| found[arg].partial_cmp(&self.best[arg]).unwrap_or(Ordering::Equal);
        if self.best[1].is_null() || self.first(against_best(1), || against_best(0)) == Ordering::Less {
            self.best = found;
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(self.best.clone())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.best[0].clone())
    }

    fn size(&self) -> usize {
        size_of_val(self) + ScalarValue::size_of_vec(&self.best)
    }
}
