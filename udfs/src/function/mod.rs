//! A SQL function as one declaration: its manual, its types and a plain Rust body.

mod aggregate;
mod gather;
mod pick;
mod scalar;
mod window;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use ascq_base::{Type, arrow_fields};
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, LargeBinaryArray, ListArray, StringViewArray,
    StructArray,
};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{DataFusionError, Result, plan_err};
use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::{Signature, Volatility};
pub use gather::{Answers, Gather, gatherer_of};

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    /// The first sentence is the summary in lists.
    pub about: &'static str,
    /// Name, type and meaning. A last name that ends in `...` may be given any number of times.
    pub args: &'static [(&'static str, Type, &'static str)],
    pub returns: Type,
    /// A statement that runs without data.
    pub example: &'static str,
    pub body: Body,
}

type Compute = fn(&Args) -> Result<ArrayRef>;

#[derive(Debug, Clone, Copy)]
pub enum Body {
    /// One value for each row, from that row alone.
    Scalar(Compute),
    /// One value for each row of a whole `OVER (...)` partition.
    Window(Compute),
    /// The same, for a function that may be given every call or kernel of a job, and so takes its rows as they come.
    LongWindow(fn() -> Box<dyn Gather>),
    /// Any number of items from all rows of a group, in no set order. `returns` is the list that holds them.
    Aggregate(Compute),
    /// The first argument, from the row of a group whose second compares so with all others.
    Pick(std::cmp::Ordering),
}

impl Function {
    /// How it is called, for manuals.
    pub fn syntax(&self) -> String {
        let names: Vec<_> = self.args.iter().map(|(name, ..)| *name).collect();
        let over = if matches!(self.body, Body::Window(_) | Body::LongWindow(_)) { " OVER (...)" } else { "" };
        format!("{}({}){over}", self.name, names.join(", "))
    }

    pub(crate) fn register(&'static self, registry: &mut dyn FunctionRegistry) -> Result<()> {
        let declared = Declared { function: self, signature: Signature::user_defined(Volatility::Immutable) };
        match self.body {
            Body::Scalar(_) => registry.register_udf(Arc::new(scalar::Scalar(declared).into())).map(drop),
            Body::Window(_) | Body::LongWindow(_) => {
                registry.register_udwf(Arc::new(window::Window(declared).into())).map(drop)
            }
            Body::Aggregate(_) | Body::Pick(_) => {
                registry.register_udaf(Arc::new(aggregate::Aggregate(declared).into())).map(drop)
            }
        }
    }

    /// A struct stays as it was given, so that a caller may leave members out, and so does a value of any type.
    fn arg_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        let (given, declared) = (types.len(), self.args.len());
        let repeats = self.args.last().is_some_and(|(name, ..)| name.ends_with("..."));
        if given != declared && !(repeats && given + 1 >= declared) {
            return plan_err!("{} was given {given} arguments", self.syntax());
        }
        let wanted = |index: usize| match self.args[index.min(declared - 1)].1 {
            Type::Struct(_) | Type::Any => types[index].clone(),
            kind => kind.arrow(),
        };
        Ok((0..given).map(wanted).collect())
    }
}

/// What the three DataFusion adapters share.
#[derive(Debug)]
struct Declared {
    function: &'static Function,
    signature: Signature,
}

impl Declared {
    fn compute(&self) -> Result<Compute> {
        match self.function.body {
            Body::Scalar(compute) | Body::Window(compute) | Body::Aggregate(compute) => Ok(compute),
            Body::LongWindow(_) | Body::Pick(_) => plan_err!("{} takes its rows as they come", self.function.name),
        }
    }
}

impl PartialEq for Declared {
    fn eq(&self, other: &Self) -> bool {
        self.function.name == other.function.name
    }
}

impl Eq for Declared {}

impl Hash for Declared {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.function.name.hash(state);
    }
}

/// A call's arguments: arrays of one length, already cast to the declared types.
pub struct Args<'a>(pub &'a [ArrayRef]);

impl Args<'_> {
    pub fn rows(&self) -> usize {
        self.0.first().map_or(0, |array| array.len())
    }

    pub fn bigint(&self, index: usize) -> &Int64Array {
        self.0[index].as_primitive()
    }

    pub fn double(&self, index: usize) -> &Float64Array {
        self.0[index].as_primitive()
    }

    pub fn text(&self, index: usize) -> &StringViewArray {
        self.0[index].as_string_view()
    }

    pub fn boolean(&self, index: usize) -> &BooleanArray {
        self.0[index].as_boolean()
    }

    pub fn blob(&self, index: usize) -> &LargeBinaryArray {
        self.0[index].as_binary()
    }

    pub fn list(&self, index: usize) -> &ListArray {
        self.0[index].as_list()
    }
}

/// The value at `row`, or `None` where it is NULL.
pub fn at<A: datafusion::arrow::array::ArrayAccessor>(array: A, row: usize) -> Option<A::Item> {
    array.is_valid(row).then(|| array.value(row))
}

/// A struct result from one array for each member.
pub fn struct_of(members: &[(&str, Type)], columns: Vec<ArrayRef>) -> Result<ArrayRef> {
    Ok(Arc::new(StructArray::try_new(arrow_fields(members), columns, None)?))
}

/// A result of type `kind` from values that serialise like it.
pub fn array_of(kind: Type, values: &[impl serde::Serialize]) -> Result<ArrayRef> {
    let fields = [Arc::new(Field::new("item", kind.arrow(), true))];
    let columns = serde_arrow::to_arrow(&fields, serde_arrow::utils::Items(values));
    Ok(columns.map_err(|error| DataFusionError::External(error.into()))?.remove(0))
}
