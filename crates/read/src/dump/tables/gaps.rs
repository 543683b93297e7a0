use anyhow::Result;

use super::*;
use crate::dump::name::Kind;

pub static GAPS: Table<Files> = Table {
    name: "dump_gaps",
    about: "What a `dump.json` lacks, so that an answer from it proves less. A complete one has no row.",
    files: Files::Dumps,
    columns: &[
        RANK,
        STEP,
        Column::text(
            "gap",
            "`no statistics`; `flags only`: it has `is_nan` in their place; `null statistics`: it was saved again by a tool that \
             writes a NaN as null; `lost calls`: a call never returned, and the dumper recorded no API's forward after it.",
        ),
        Column::bigint("position", "The place of the node where the gap begins; NULL if it is the whole file's."),
        Column::text("node", "That node's name."),
        Column::text("path", "The file."),
    ],
    read,
    whole_job: false,
};

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let (mut has_tensors, mut has_statistics, mut has_flags) = (false, false, false);
    // The last API's forward, if it has no output, and whether the program went on after it.
    let mut unreturned: Option<((i64, String), bool)> = None;
    let header = document::each_node(reading, Records::Unusual, |node| {
        let is_call = node.name.kind == Kind::Api && !node.name.is_backward();
        if is_call {
            // An asynchronous call gets its output only if the program waits for it.
            let lacks_output = node.record.is_some_and(|record| !record.has_output) && !node.name.is_communication();
            unreturned = lacks_output.then(|| ((node.position, node.name.full.to_owned()), false));
        } else if let Some((_, went_on)) = &mut unreturned {
            *went_on |= node.name.is_backward();
        }
        if let Some(record) = node.record {
            has_flags |= record.is_nan.is_some();
            for leaf in record.leaves.iter().filter(|leaf| leaf.is_tensor()) {
                has_tensors = true;
                has_statistics |= leaf.statistics[0].is_some();
            }
        }
        Ok(())
    })?;
    let is_blind = !has_statistics && !header.was_skimmed && (has_tensors || header.nodes == 0);
    let gaps = [
        is_blind.then_some((if has_flags { "flags only" } else { "no statistics" }, None)),
        header.first_blank.map(|place| ("null statistics", Some(place))),
        unreturned.filter(|(_, went_on)| *went_on).map(|(place, _)| ("lost calls", Some(place))),
    ];
    let (part, path) = (reading.part, reading.part.place());
    gaps.into_iter().flatten().try_for_each(|(gap, place)| {
        let (position, node) = place.unzip();
        rows.push(row![part.rank, part.step, gap, position, node.as_ref(), &path])
    })
}
