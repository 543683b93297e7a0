//! Fits a placement, a load and a cluster together, and fills the tables from them.
//!
//! A damaged file is reported and fills no table. Input that does not fit together ends the query.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ascq_base::say;
use ascq_base::selection::Selection;
use once_cell::sync::OnceCell;
use serde_json::{Value, json};

use super::choose::{Chooser, Chosen};
use super::find::{Candidate, Found};
use super::load::Counts;
use super::loads::LoadFile;
use super::options::{ExpertOptions, TRIVIAL};
use super::placement::Placement;
use crate::source::Source;
use crate::table::{Part, Table};

/// No file stores it, and Atlas and most GPU servers have this many.
const USUAL_GPUS_PER_NODE: usize = 8;

/// Each step runs when a table first needs it, so that a load that does not fit still leaves the placement readable.
pub(super) struct Setup {
    pub chooser: Chooser,
    pub options: ExpertOptions,
    pub found: Found,
    placement_file: OnceCell<Option<Chosen<Placement>>>,
    pub load_files: OnceCell<Vec<LoadFile>>,
}

/// Works a table's columns out of the chosen files.
pub type Columns = fn(&Setup) -> Result<Value>;

impl Source for Setup {
    fn parts(&self, table: &Table, _: &Selection) -> Result<Vec<Part>> {
        let columns = table.files::<Columns>()?(self)?;
        Ok(vec![Part { format: table.name.to_owned(), options: Arc::new(columns), ..Part::default() }])
    }
}

impl Setup {
    pub fn new(chooser: Chooser, options: ExpertOptions, found: Found) -> Self {
        Setup { chooser, options, found, placement_file: OnceCell::default(), load_files: OnceCell::default() }
    }

    pub fn load_columns(&self) -> Result<Value> {
        Ok(count_columns(&self.tokens()?.unwrap_or_default()))
    }

    pub fn slot_load_columns(&self) -> Result<Value> {
        Ok(self.slot_tokens()?.map_or(Value::Array(Vec::new()), |counts| count_columns(&counts)))
    }

    pub fn load_file_columns(&self) -> Result<Value> {
        let (mut files, mut roles, mut layers, mut experts, mut tokens) = (vec![], vec![], vec![], vec![], vec![]);
        for (file, counts) in self.each_load()? {
            let (rows, columns) = positions(&counts);
            files.extend(std::iter::repeat_n(&file.name, rows.len()));
            roles.extend(std::iter::repeat_n(if file.is_check { "check" } else { "plan" }, rows.len()));
            layers.extend(rows);
            experts.extend(columns);
            tokens.extend(counts.concat());
        }
        Ok(json!([files, roles, layers, experts, tokens]))
    }

    pub fn note(&self, text: impl std::fmt::Display) {
        self.chooser.diagnostics.note(text);
    }

    fn is_trivial(&self) -> bool {
        self.options.placement.as_deref() == Some(TRIVIAL)
    }

    pub fn placement_file(&self) -> Result<Option<&Chosen<Placement>>> {
        let choose = || match self.options.placement.as_deref() {
            Some(TRIVIAL) => Ok(None),
            Some(location) => {
                self.chooser.placement(&self.chooser.named(location, |found| found.placements).context("--placement")?)
            }
            None => Ok(self.announce("placement", self.chooser.placement(&self.found.placements)?)),
        };
        self.placement_file.get_or_try_init(choose).map(Option::as_ref)
    }

    pub fn announce<T>(&self, role: &str, chosen: Option<Chosen<T>>) -> Option<Chosen<T>> {
        chosen.inspect(|chosen| self.note(say!("expert.chosen", role, file = chosen.from)))
    }

    pub fn placement(&self) -> Result<Option<Placement>> {
        let options = &self.options;
        if self.is_trivial() {
            return self.trivial_placement().map(Some);
        }
        let Some(Chosen { from, value: placement }) = self.placement_file()? else { return Ok(None) };
        agree("--slots", options.slots, from, placement.layers[0].len(), "slots in a layer")?;
        agree("--layers", options.layers, from, placement.layers.len(), "layers")?;
        Ok(Some(placement.clone()))
    }

    fn trivial_placement(&self) -> Result<Placement> {
        let first = self.load_files()?.iter().find_map(|file| file.chosen.as_ref());
        let counts = first.map(|load| load.value.by_expert(None, self.options.experts)).transpose()?;
        let experts = self.options.experts.or(counts.as_ref().map(|counts| counts[0].len()));
        let experts = experts.with_context(|| say!("expert.trivial_needs"))?;
        let layers = self.options.layers.or(counts.as_ref().map(Vec::len)).unwrap_or(1);
        Placement::trivial(layers, self.options.slots.unwrap_or(experts), experts)
    }

    /// The GPUs, and those of each node.
    fn cluster(&self, placement: Option<&Placement>) -> Result<Option<(usize, usize)>> {
        let devices = placement.and_then(Placement::devices);
        let Some(gpus) = self.options.gpus.or(devices) else { return Ok(None) };
        match (devices, placement.map(|placement| placement.layers[0].len())) {
            (Some(devices), _) => {
                ensure!(gpus == devices, say!("expert.gpus_differ", gpus, devices))
            }
            (None, Some(slots)) => {
                ensure!(slots % gpus == 0, say!("expert.slots_indivisible", slots, gpus))
            }
            (None, None) => {}
        }
        let per_node = self.options.gpus_per_node.unwrap_or(USUAL_GPUS_PER_NODE);
        ensure!(gpus < per_node || gpus % per_node == 0, say!("expert.gpus_indivisible", gpus, per_node));
        if self.options.gpus_per_node.is_none() {
            self.note(say!("expert.node_assumed", per_node));
        }
        Ok(Some((gpus, per_node.min(gpus))))
    }

    pub fn setup_columns(&self) -> Result<Value> {
        let (placement, tokens) = (self.placement()?, self.tokens()?);
        let (gpus, per_node) = self.cluster(placement.as_ref())?.unzip();
        let placement_name =
            self.placement_file()?.map(|chosen| chosen.from.name()).or(self.is_trivial().then_some(TRIVIAL));
        let names: Vec<_> = self.load_files()?.iter().filter(|file| !file.is_check).map(|file| &*file.name).collect();
        let load_name = (!names.is_empty()).then(|| names.join(" + "));
        let slots = placement.as_ref().map(|placement| placement.layers[0].len()).or(self.options.slots);
        let layers = placement.as_ref().map(|placement| placement.layers.len()).or(tokens.as_ref().map(Vec::len));
        let placed = placement.map(|placement| placement.experts.unwrap_or_else(|| placement.experts_held()));
        let experts = self.options.experts.or(tokens.map(|counts| counts[0].len())).or(placed);
        Ok(json!([[placement_name], [load_name], [layers], [experts], [gpus], [per_node], [slots]]))
    }

    pub fn placement_columns(&self) -> Result<Value> {
        let Some(placement) = self.placement()? else { return Ok(Value::Array(Vec::new())) };
        let (layers, slots) = positions(&placement.layers);
        let (mut gpus, mut nodes) = (Vec::new(), Vec::new());
        if let Some((count, per_node)) = self.cluster(Some(&placement))? {
            gpus.extend((0..placement.layers.len()).flat_map(|layer| placement.gpus_of_slots(layer, count)));
            nodes.extend(gpus.iter().map(|gpu| gpu / per_node));
        }
        Ok(json!([layers, slots, placement.layers.concat(), gpus, nodes]))
    }
}

pub fn agree(flag: &str, given: Option<usize>, file: &Candidate, found: usize, what: &str) -> Result<()> {
    let given = given.unwrap_or(found);
    ensure!(given == found, say!("expert.flag_differs", flag, given, file, found, what));
    Ok(())
}

/// The row and the column of each cell.
fn positions<T>(rows: &[Vec<T>]) -> (Vec<usize>, Vec<usize>) {
    rows.iter().enumerate().flat_map(|(row, cells)| (0..cells.len()).map(move |column| (row, column))).unzip()
}

fn count_columns(counts: &Counts) -> Value {
    let (layers, columns) = positions(counts);
    json!([layers, columns, counts.concat()])
}
