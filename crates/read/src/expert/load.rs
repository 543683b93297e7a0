//! How many tokens each expert, or each slot, received.

use anyhow::{Context, Result, ensure};
use ascq_base::{Message, say};

use super::file::limits::check_shape;
use super::file::{Content, Tensor};
use super::placement::Placement;

/// Far above any real count, and low enough that sums of them are exact as SQL decimals.
pub(super) const MAX_COUNT: f64 = 1e18;

/// SGLang has a row for each of DeepSeek-V3's layers; Ascend files leave out the dense ones at the start.
const ROWS_WITH_DENSE_LAYERS: usize = 61;
const ROWS_WITHOUT_DENSE_LAYERS: usize = 58;

/// A row for each layer.
pub(super) type Counts = Vec<Vec<f64>>;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Load {
    /// A column for each expert.
    Experts(Counts),
    /// Likewise, but a row ends at its last expert that got a token.
    Keyed(Counts),
    /// A column for each slot of `ranks` ranks, from MindIE. Only a placement says whose tokens they are.
    LocalSlots { counts: Counts, ranks: usize },
    /// A column for each slot, from SGLang, with the placement that was in force.
    Slots { counts: Counts, placement: Placement },
}

impl Load {
    pub fn from_content(content: &Content) -> Result<Option<Self>> {
        if let Some(counts) = content.counts.as_ref().or(content.bare.as_ref()) {
            return Ok(Some(Load::Experts(sum_steps(counts)?)));
        }
        let Some((first, others)) = content.slot_counts.split_first() else { return Ok(None) };
        let mut counts = sum_steps(first)?;
        others.iter().try_for_each(|pass| add(&mut counts, &sum_steps(pass)?))?;
        let placement = Placement::from_content(content)?.with_context(|| say!("expert.slots_without_placement"))?;
        Ok(Some(Load::Slots { counts, placement }))
    }

    /// The tokens of each of `experts` experts, by the layers of the file.
    /// `placement` must have as many layers, if the load needs one.
    pub fn by_expert(&self, placement: Option<&Placement>, experts: Option<usize>) -> Result<Counts> {
        let (counts, placement) = match (self, placement) {
            (Load::Keyed(counts), _) => {
                let known =
                    experts.or(placement.map(|placement| placement.experts.unwrap_or(placement.experts_held())));
                let width = counts.iter().map(Vec::len).chain(known).max().unwrap_or(0);
                check_shape(counts.len(), width)?;
                return Ok(counts.iter().map(|row| [row, &vec![0.0; width - row.len()][..]].concat()).collect());
            }
            (Load::Experts(counts), _) | (Load::LocalSlots { counts, .. }, None) => return Ok(counts.clone()),
            (Load::LocalSlots { counts, .. }, Some(placement)) | (Load::Slots { counts, placement }, _) => {
                (counts, placement)
            }
        };
        let (layers, placed) = (counts.len(), placement.layers.len());
        ensure!(layers == placed, say!("expert.layers_differ", layers, placed));
        let experts = experts.or(placement.experts).unwrap_or_else(|| placement.experts_held());
        let layer = |(layer, (counts, ids)): (usize, (&Vec<f64>, &Vec<i64>))| {
            ensure!(
                counts.len() == ids.len(),
                say!("expert.slots_differ", counted = counts.len(), layer, placed = ids.len())
            );
            let mut tokens = vec![0.0; experts];
            for (count, &id) in counts.iter().zip(ids) {
                // A slot whose id is out of range belongs to no expert. `expert-check` reports it.
                if let Some(total) = usize::try_from(id).ok().and_then(|id| tokens.get_mut(id)) {
                    *total += count;
                }
            }
            Ok(tokens)
        };
        counts.iter().zip(&placement.layers).enumerate().map(layer).collect()
    }
}

/// Counts of the shape [layers, columns], or their sum over a leading dimension of steps.
pub(super) fn sum_steps(tensor: &Tensor) -> Result<Counts> {
    ensure!(!tensor.shape().is_empty(), say!("expert.one_number"));
    let [steps, layers, columns] = tensor.lengths();
    check_shape(layers, columns)?;
    let mut counts = vec![vec![0.0; columns]; layers];
    for step in 0..steps {
        for (layer, totals) in counts.iter_mut().enumerate() {
            for (column, (total, count)) in totals.iter_mut().zip(tensor.row(step, layer)).enumerate() {
                *total += count;
                let in_range = count >= 0.0 && *total <= MAX_COUNT;
                ensure!(in_range, say!("expert.bad_count", layer, column, count, max_count = format!("{MAX_COUNT:e}")));
            }
        }
    }
    Ok(counts)
}

pub(super) fn add(totals: &mut Counts, more: &Counts) -> Result<()> {
    let shape = |counts: &Counts| [counts.len(), counts[0].len()];
    ensure!(
        shape(totals) == shape(more),
        say!("expert.shapes_follow", shape = format!("{:?}", shape(more)), earlier = format!("{:?}", shape(totals)))
    );
    totals.iter_mut().flatten().zip(more.iter().flatten()).for_each(|(total, count)| *total += count);
    Ok(())
}

/// Gives a load the `layers` rows of its placement, and says how, if they differed.
pub(super) fn line_up(counts: &mut Counts, layers: usize) -> Result<Option<Message>> {
    let rows = counts.len();
    let unloaded = counts.iter().take_while(|row| row.iter().all(|&count| count == 0.0)).count();
    let sizes = say!("expert.layer_counts", rows, layers);
    if rows == layers {
        return Ok(None);
    }
    if rows == layers + unloaded {
        counts.drain(..unloaded);
        return Ok(Some(say!("expert.dense_load", sizes, unloaded)));
    }
    ensure!((rows, layers, unloaded) == (ROWS_WITHOUT_DENSE_LAYERS, ROWS_WITH_DENSE_LAYERS, 0), sizes);
    let dense = layers - rows;
    counts.splice(..0, vec![vec![0.0; counts[0].len()]; dense]);
    Ok(Some(say!("expert.dense_placement", sizes, dense)))
}
