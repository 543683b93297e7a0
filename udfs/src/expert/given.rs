//! Checks the arguments that the functions on whole placements share, and gathers their rows.

use ascq_algo::expert::placement::{Load, Placement, Routing};
use ascq_algo::expert::{Engine, MAX_GPUS, MAX_SLOTS, Topology};
use datafusion::arrow::array::{Array, AsArray};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::common::{Result, exec_datafusion_err, exec_err};

use crate::Type;
use crate::function::{Args, at};

pub type Arg = (&'static str, Type, &'static str);

pub const ENGINE: Arg = ("engine", Type::Text, "`sglang` or `vllm-ascend`.");
pub const TENSOR_PARALLEL: Arg = ("tensor_parallel", Type::Bigint, "The TP size, on which vllm-ascend's pick depends.");
pub const GPUS: Arg = ("gpus", Type::Bigint, "How many GPUs send and receive.");
pub const GPUS_PER_NODE: Arg = ("gpus_per_node", Type::Bigint, "GPU `g` is on node `g / gpus_per_node`.");
pub const LAYER: Arg = ("layer", Type::Bigint, "The row's layer, from 0.");

/// A call's arguments, by their declared names. A setting is read from the first row.
pub struct Given<'a> {
    pub args: &'a Args<'a>,
    pub declared: &'static [Arg],
}

impl Given<'_> {
    pub fn index(&self, name: &str) -> usize {
        self.declared.iter().position(|arg| arg.0 == name).expect("the argument is declared")
    }

    pub fn count(&self, name: &str, most: usize) -> Result<usize> {
        within(name, at(self.args.bigint(self.index(name)), 0), 1, most)
    }

    pub fn number(&self, name: &str, least: f64) -> Result<f64> {
        match at(self.args.double(self.index(name)), 0).unwrap_or(f64::NAN) {
            value if value >= least && value.is_finite() => Ok(value),
            value => exec_err!("{name} is {value}, but it must be {least} or more"),
        }
    }

    /// A whole column of numbers from 0 to under `limit`.
    pub fn ids(&self, name: &str, limit: usize) -> Result<Vec<usize>> {
        self.args.bigint(self.index(name)).iter().map(|id| within(name, id, 0, limit - 1)).collect()
    }

    pub fn engine(&self) -> Result<Engine> {
        let tensor_parallel = self.count("tensor_parallel", MAX_GPUS)?;
        match at(self.args.text(self.index("engine")), 0).unwrap_or("NULL") {
            "sglang" => Ok(Engine::Sglang),
            "vllm-ascend" => Ok(Engine::VllmAscend { tensor_parallel }),
            name => exec_err!("no engine is named '{name}'; there are sglang, vllm-ascend"),
        }
    }

    pub fn topology(&self) -> Result<Topology> {
        let gpus = self.count("gpus", MAX_GPUS)?;
        let gpus_per_node = self.count("gpus_per_node", MAX_GPUS)?.min(gpus);
        if gpus % gpus_per_node != 0 {
            return exec_err!("{gpus} GPUs do not divide into nodes of {gpus_per_node}");
        }
        Ok(Topology { gpus, gpus_per_node })
    }

    /// `None` if `top_k` is NULL.
    pub fn routing(&self, experts: usize) -> Result<Option<Routing>> {
        if self.args.0[self.index("top_k")].is_null(0) {
            return Ok(None);
        }
        let groups = self.count("groups", experts)?;
        if !experts.is_multiple_of(groups) {
            return exec_err!("{experts} experts do not divide into {groups} groups");
        }
        let top_groups = self.count("top_groups", groups)?;
        Ok(Some(Routing { top_k: self.count("top_k", experts / groups * top_groups)?, groups, top_groups }))
    }

    /// The loads that `load_of_row` numbers. Each must have one row for each expert of each layer.
    pub fn loads(&self, load_of_row: &[usize]) -> Result<Vec<Load>> {
        let (layers, experts) = (self.ids("layer", MAX_SLOTS)?, self.ids("logical_expert", MAX_SLOTS)?);
        let [count, height, width] =
            [load_of_row, &layers, &experts].map(|ids| ids.iter().max().map_or(0, |id| id + 1));
        let incomplete =
            || exec_datafusion_err!("a load needs one row for each of {width} experts in each of {height} layers");
        if count * height * width != self.args.rows() {
            return Err(incomplete());
        }
        let mut loads = vec![vec![vec![f64::NAN; width]; height]; count];
        for (row, tokens) in self.args.double(self.index("tokens")).iter().enumerate() {
            let (layer, expert, tokens) = (layers[row], experts[row], tokens.unwrap_or(f64::NAN));
            if !(0.0..f64::MAX / MAX_SLOTS.pow(3) as f64).contains(&tokens) {
                return exec_err!("expert {expert} of layer {layer} has {tokens} tokens");
            }
            if !std::mem::replace(&mut loads[load_of_row[row]][layer][expert], tokens).is_nan() {
                return Err(incomplete());
            }
        }
        Ok(loads)
    }

    /// From the lists of each expert's slots, on the rows that have one. `None` if no row does.
    pub fn placement(&self, name: &str, load: &Load, slots: usize) -> Result<Option<Placement>> {
        let lists = self.args.list(self.index(name));
        if lists.null_count() == lists.len() {
            return Ok(None);
        }
        let (layers, experts) = (self.ids("layer", MAX_SLOTS)?, self.ids("logical_expert", MAX_SLOTS)?);
        let (mut placement, held) = (vec![vec![None; slots]; load.len()], lists.values().as_primitive::<Int64Type>());
        for (row, ends) in lists.offsets().windows(2).enumerate() {
            let (layer, expert) = (layers[row], experts[row]);
            if lists.is_null(row) || ends[0] == ends[1] {
                return exec_err!("no slot of layer {layer} holds expert {expert}");
            }
            for index in ends[0]..ends[1] {
                let slot = within("a slot", at(held, index as usize), 0, slots - 1)?;
                if placement[layer][slot].replace(expert).is_some_and(|other| other != expert) {
                    return exec_err!("slot {slot} of layer {layer} holds two experts");
                }
            }
        }
        let whole: Option<Placement> = placement.into_iter().map(|layer| layer.into_iter().collect()).collect();
        whole.map(Some).ok_or_else(|| exec_datafusion_err!("some of a layer's {slots} slots hold no expert"))
    }

    /// Slots in a layer, which GPUs share equally.
    pub fn slots(&self, topology: Topology, experts: usize) -> Result<usize> {
        let (slots, gpus) = (self.count("slots", MAX_SLOTS)?, topology.gpus);
        if slots < experts || slots % gpus != 0 {
            return exec_err!("{slots} slots must hold {experts} experts and divide by {gpus} GPUs");
        }
        Ok(slots)
    }
}

fn within(name: &str, value: Option<i64>, least: usize, most: usize) -> Result<usize> {
    match value {
        Some(value) if (least as i64..=most as i64).contains(&value) => Ok(value as usize),
        Some(value) => exec_err!("{name} is {value}, but it must be from {least} to {most}"),
        None => exec_err!("{name} is NULL, but it must be from {least} to {most}"),
    }
}
