//! One node's record in `dump.json`, flattened to its leaves.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use anyhow::{Result, bail};
use ascq_base::say;

use super::name::{Kind, NodeName};
use crate::format::json::{Json, Peek};
use crate::format::number;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Side {
    #[default]
    Argument,
    Keyword,
    Output,
    Parameter,
    Gradient,
}

impl Side {
    pub fn is_input(self) -> bool {
        matches!(self, Side::Argument | Side::Keyword)
    }

    pub fn word(self) -> &'static str {
        match self {
            Side::Argument | Side::Keyword => "input",
            Side::Output => "output",
            Side::Parameter => "parameter",
            Side::Gradient => "gradient",
        }
    }
}

/// Where in its record a leaf stands.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place {
    pub side: Side,
    /// Which argument, keyword or result it is, or is inside.
    pub top: usize,
    /// Its index in the list that `top` is, if that is one.
    pub item: Option<usize>,
    pub inside_object: bool,
}

/// A tensor, another value, or (with no `kind`) None.
#[derive(Debug, Default)]
pub struct Leaf<'a> {
    pub place: Place,
    slot: Range<usize>,
    /// A tensor's shape, or a group's ranks.
    numbers: Option<Range<usize>>,
    pub kind: Option<Cow<'a, str>>,
    pub dtype: Option<Cow<'a, str>>,
    /// Max, Min, Mean and Norm.
    pub statistics: [Option<f64>; 4],
    /// The Max and Min of the finite elements.
    pub finite_range: [Option<f64>; 2],
    pub md5: Option<Cow<'a, str>>,
    pub value: Option<Cow<'a, str>>,
    pub group_id: Option<Cow<'a, str>>,
    pub data_name: Option<Cow<'a, str>>,
    pub requires_grad: Option<bool>,
    /// It is a result of a call whose `is_nan` is set, and has no statistics.
    is_flagged: bool,
}

impl Leaf<'_> {
    pub fn is_tensor(&self) -> bool {
        self.numbers.is_some() && !self.is_group()
    }

    pub fn is_group(&self) -> bool {
        self.kind.as_deref().is_some_and(|kind| kind.ends_with("ProcessGroup"))
    }

    pub fn integer(&self) -> Option<i64> {
        self.value.as_deref()?.parse().ok()
    }

    /// Undoes what other JSON writers do to numbers: an `int` gains a point, and `jq` clamps an infinity to the largest double.
    fn restore_numbers(&mut self) {
        if self.kind.as_deref() == Some("int") && self.integer().is_none() {
            let whole = self.value.as_deref().and_then(|value| number::integer(value.as_bytes()));
            self.value = whole.map(|whole| whole.to_string().into()).or(self.value.take());
        }
        for figure in self.statistics.iter_mut().flatten().filter(|figure| figure.abs() == f64::MAX) {
            if self.dtype.as_deref().is_some_and(|dtype| !dtype.ends_with("64")) {
                *figure *= f64::INFINITY;
            }
        }
    }

    /// A tensor's statistics, or a number four times.
    pub fn figures(&self) -> [Option<f64>; 4] {
        match self.value.as_deref() {
            Some(value) if !self.is_tensor() && self.kind.as_deref() != Some("str") => [figure(value); 4],
            _ => self.statistics,
        }
    }

    /// The worst element that the figures prove. Mean and Norm prove no infinity: they overflow on finite elements.
    pub fn nonfinite(&self) -> Option<&'static str> {
        let [max, min, _, norm] = self.figures().map(Option::unwrap_or_default);
        match () {
            () if max.is_nan() || min.is_nan() || self.is_flagged => Some("nan"),
            () if max == f64::INFINITY => Some("inf"),
            () if min == f64::NEG_INFINITY => Some("-inf"),
            () => norm.is_nan().then_some("nan"),
        }
    }
}

/// One message of a `batch_isend_irecv` call.
#[derive(Debug, Default)]
pub struct BatchEntry<'a> {
    pub index: usize,
    pub op: Option<Cow<'a, str>>,
    pub peer: Option<i64>,
    pub tag: Option<i64>,
    pub group_id: Option<Cow<'a, str>>,
}

/// Reused from node to node, so that reading allocates nothing.
#[derive(Debug, Default)]
pub struct Record<'a> {
    pub leaves: Vec<Leaf<'a>>,
    pub batch: Vec<BatchEntry<'a>>,
    pub has_inputs: bool,
    pub has_output: bool,
    /// In a `nan_check` dump, whether the device raised its overflow flag in this call.
    pub is_nan: Option<bool>,
    /// An input is of a type that the dumper cannot describe.
    has_opaque_input: bool,
    /// The dumper made the key before the call ran.
    pub output_came_first: bool,
    /// Only msprobe 1.x writes it.
    pub is_recompute: Option<bool>,
    slots: String,
    numbers: Vec<i64>,
    path: String,
}

impl<'a> Record<'a> {
    /// The leaf's path on its side, such as `0`, `1.3` or `group`.
    pub fn slot(&self, leaf: &Leaf) -> &str {
        &self.slots[leaf.slot.clone()]
    }

    /// The position or keyword of the argument or result that holds the leaf.
    pub fn top_slot(&self, leaf: &Leaf) -> &str {
        self.slot(leaf).split('.').next().unwrap_or_default()
    }

    /// A tensor's shape, or a group's ranks.
    pub fn numbers(&self, leaf: &Leaf) -> Option<&[i64]> {
        leaf.numbers.clone().map(|range| &self.numbers[range])
    }

    /// How much of what the node took is on record: `all`, `some` or `none`.
    pub fn recorded_inputs(&self) -> &'static str {
        let lacks_figures = |leaf: &Leaf| {
            let has_elements = self.numbers(leaf).is_some_and(|shape| !shape.contains(&0));
            leaf.place.side.is_input()
                && leaf.is_tensor()
                && has_elements
                && leaf.statistics[0].is_none()
                && leaf.md5.is_none()
        };
        match () {
            () if !self.has_inputs => "none",
            () if self.has_opaque_input || self.leaves.iter().any(lacks_figures) => "some",
            () => "all",
        }
    }

    /// Whether a floating-point tensor has elements but lacks its Max or Min, as msprobe writes only on the meta device.
    pub fn has_blank_float(&self) -> bool {
        self.leaves.iter().any(|leaf| {
            leaf.statistics[..2].contains(&None)
                && self.numbers(leaf).is_some_and(|shape| !shape.contains(&0))
                && leaf.dtype.as_deref().is_some_and(|dtype| dtype.contains("float") || dtype.contains("Float"))
        })
    }

    pub fn read(&mut self, json: &mut Json<'a>, name: &NodeName) -> Result<()> {
        self.leaves.clear();
        self.batch.clear();
        self.slots.clear();
        self.numbers.clear();
        (self.has_inputs, self.has_opaque_input, self.output_came_first) = (false, false, false);
        (self.has_output, self.is_nan, self.is_recompute) = (false, None, None);
        if name.kind == Kind::ParameterGradients {
            return self.side(json, Side::Gradient);
        }
        json.object(|json, key| match key {
            "input_args" | "input" | "input_kwargs" => {
                self.has_inputs = true;
                self.side(json, if key == "input_kwargs" { Side::Keyword } else { Side::Argument })
            }
            "output" => {
                (self.has_output, self.output_came_first) = (true, !self.has_inputs);
                self.side(json, Side::Output)
            }
            "parameters" => self.side(json, Side::Parameter),
            "is_recompute" => boolean(json).map(|flag| self.is_recompute = flag),
            "is_nan" => statistic(json).map(|flag| self.is_nan = flag.map(|flag| flag != 0.0)),
            _ => json.skip(),
        })?;
        if self.is_nan == Some(true) {
            self.flag_results();
        }
        Ok(())
    }

    /// The flag does not say which result is bad. A call with no tensor among them gets a None to bear it.
    fn flag_results(&mut self) {
        let is_result = |leaf: &Leaf| leaf.place.side == Side::Output && leaf.is_tensor();
        if !self.leaves.iter().any(is_result) {
            let place = Place { side: Side::Output, ..Place::default() };
            self.leaves.push(Leaf { place, is_flagged: true, ..Leaf::default() });
        }
        for leaf in self.leaves.iter_mut().filter(|leaf| is_result(leaf)) {
            leaf.is_flagged = leaf.statistics[0].is_none();
        }
    }

    fn side(&mut self, json: &mut Json<'a>, side: Side) -> Result<()> {
        let mut place = Place { side, ..Place::default() };
        let is_list = json.peek()? == Peek::Array;
        let mut top = |json: &mut Json<'a>, key: Option<&str>| {
            self.path.clear();
            match key {
                Some(key) => self.path.push_str(key),
                None => push_number(&mut self.path, place.top as i64),
            }
            self.value(json, place)?;
            place.top += 1;
            Ok(())
        };
        match side {
            _ if is_list => json.array(|json| top(json, None)),
            // A lone result, with no list around it.
            Side::Argument | Side::Output => top(json, None),
            _ => json.object(|json, key| top(json, Some(key))),
        }
    }

    fn value(&mut self, json: &mut Json<'a>, place: Place) -> Result<()> {
        match json.peek()? {
            Peek::Null => json.null().map(|_| self.push(Leaf { place, ..Leaf::default() })),
            Peek::Object => self.object(json, place),
            Peek::Array => {
                let mut index = 0;
                json.array(|json| {
                    let end = self.path.len();
                    self.path.push('.');
                    push_number(&mut self.path, index as i64);
                    self.value(json, Place { item: place.item.or(Some(index)), ..place })?;
                    self.path.truncate(end);
                    index += 1;
                    Ok(())
                })
            }
            _ => json.skip(),
        }
    }

    /// A leaf, a batch entry or a dictionary of values: which one is certain only after its last key.
    fn object(&mut self, json: &mut Json<'a>, place: Place) -> Result<()> {
        let mut leaf = Leaf { place, ..Leaf::default() };
        let mut entry = BatchEntry { index: place.item.unwrap_or_default(), ..BatchEntry::default() };
        let first_child = self.leaves.len();
        json.object(|json, key| {
            let peek = json.peek()?;
            let nests = peek == Peek::Object || peek == Peek::Array;
            match key {
                "shape" | "group_ranks" if peek == Peek::Array => {
                    leaf.numbers = Some(self.whole_numbers(json, key, place)?)
                }
                "value" if nests && leaf.kind.is_some() => leaf.value = Some(on_one_line(json.raw()?).into()),
                _ if nests && leaf.kind.is_some() => json.skip()?,
                _ if nests => self.member(json, key, place)?,
                "type" => leaf.kind = json.scalar()?,
                "dtype" => leaf.dtype = json.scalar()?,
                "Max" => leaf.statistics[0] = statistic(json)?,
                "Min" => leaf.statistics[1] = statistic(json)?,
                "Mean" => leaf.statistics[2] = statistic(json)?,
                "Norm" => leaf.statistics[3] = statistic(json)?,
                "requires_grad" => leaf.requires_grad = boolean(json)?,
                "value" | "format" => leaf.value = json.scalar()?,
                "md5" => leaf.md5 = json.scalar()?.filter(|sum| !sum.is_empty()),
                "group_id" => leaf.group_id = json.scalar()?,
                "data_name" => leaf.data_name = json.scalar()?,
                "Max_except_inf_nan" => leaf.finite_range[0] = statistic(json)?,
                "Min_except_inf_nan" => leaf.finite_range[1] = statistic(json)?,
                "op" => entry.op = json.scalar()?,
                "peer" => entry.peer = json.integer()?,
                "tag" => entry.tag = json.integer()?,
                _ => self.member(json, key, place)?,
            }
            Ok(())
        })?;
        if leaf.kind.is_some() {
            self.leaves.truncate(first_child);
            leaf.restore_numbers();
            self.push(leaf);
        } else if entry.op.is_some() && place.side.is_input() {
            self.batch.push(BatchEntry { group_id: leaf.group_id, ..entry });
        } else if self.leaves.len() == first_child && place.side.is_input() {
            self.has_opaque_input = true;
        }
        Ok(())
    }

    fn member(&mut self, json: &mut Json<'a>, key: &str, place: Place) -> Result<()> {
        let end = self.path.len();
        self.path.push('.');
        self.path.push_str(key);
        self.value(json, Place { inside_object: true, ..place })?;
        self.path.truncate(end);
        Ok(())
    }

    /// A list of bare numbers. A dictionary of the program's own may have a list of leaves under the same key.
    fn whole_numbers(&mut self, json: &mut Json<'a>, key: &str, place: Place) -> Result<Range<usize>> {
        let start = self.numbers.len();
        json.array(|json| match json.peek()? {
            Peek::Object | Peek::Array => self.member(json, key, place),
            // A symbolic size.
            Peek::String | Peek::Null => {
                json.scalar().map(|size| self.numbers.push(size.and_then(|size| size.parse().ok()).unwrap_or(-1)))
            }
            _ => json.integer().map(|number| self.numbers.extend(number)),
        })?;
        Ok(start..self.numbers.len())
    }

    fn push(&mut self, mut leaf: Leaf<'a>) {
        leaf.slot = self.slots.len()..self.slots.len() + self.path.len();
        self.slots.push_str(&self.path);
        self.leaves.push(leaf);
    }
}

/// Appends a list as Python prints it: `[4, 8]`.
pub fn push_list(text: &mut String, numbers: &[i64]) {
    text.push('[');
    for (index, &number) in numbers.iter().enumerate() {
        if index > 0 {
            text.push_str(", ");
        }
        push_number(text, number);
    }
    text.push(']');
}

fn push_number(text: &mut String, number: i64) {
    match u8::try_from(number) {
        Ok(digit @ 0..10) => text.push(char::from(b'0' + digit)),
        _ => drop(write!(text, "{number}")),
    }
}

fn on_one_line(written: &str) -> String {
    written.split_whitespace().collect::<String>().replace(',', ", ")
}

fn figure(text: &str) -> Option<f64> {
    match text {
        "true" | "True" => Some(1.0),
        "false" | "False" => Some(0.0),
        _ => text.parse().ok(),
    }
}

/// The dumper writes words such as `unsupported` where it has no figure.
fn statistic(json: &mut Json) -> Result<Option<f64>> {
    match json.peek()? {
        Peek::True | Peek::False | Peek::String | Peek::Null => Ok(json.scalar()?.as_deref().and_then(figure)),
        _ => json.number(),
    }
}

fn boolean(json: &mut Json) -> Result<Option<bool>> {
    match json.scalar()?.as_deref() {
        None => Ok(None),
        Some("true" | "True") => Ok(Some(true)),
        Some("false" | "False") => Ok(Some(false)),
        Some(_) => bail!(say!("json.boolean")),
    }
}
