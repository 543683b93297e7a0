//! Placements of experts, as serving engines load them.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use ascq_base::say;
use serde_json::json;

use super::destination;
use crate::{Answer, Params, RowSet, Session};

/// The engine that loads the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Engine {
    Sglang,
    VllmAscend,
}

impl Engine {
    fn name(self) -> &'static str {
        match self {
            Engine::Sglang => "sglang",
            Engine::VllmAscend => "vllm-ascend",
        }
    }
}

/// Writes the rows of `expert-plan`, which gets `params`, to the JSON file `place`. Gives the rows of `expert-moves`.
pub async fn export(session: &Session, engine: Engine, params: &Params, place: &str) -> Result<RowSet> {
    ensure!(std::path::Path::new(place).extension().is_none_or(|end| end == "json"), say!("plan.not_json", place));
    let params = params.clone().with("for", engine.name());
    let calls = ["expert-plan", "expert-moves", "_expert_plan_usage"].map(|query| (query, &params));
    let answers: [Answer; 3] = session.run_all(&calls).await?.try_into().ok().context("an answer is missing")?;
    let [plan, moves, usage] = answers.map(|answer| answer.rows);

    let mut file = destination::create(session, place)?;
    write(&mut file, engine, &slots(&plan)?).with_context(|| format!("{place} was not written"))?;
    file.commit()?;
    usage.to_json()?.iter().filter_map(|row| row["note"].as_str()).for_each(|note| session.diagnostics().note(note));
    Ok(moves)
}

/// The layer, GPU and expert of each slot.
fn slots(plan: &RowSet) -> Result<Vec<[i64; 3]>> {
    let mut slots = Vec::with_capacity(plan.len());
    for batch in &plan.select(&["layer", "gpu", "logical_expert"].map(String::from))?.batches {
        let columns: Option<Vec<_>> = batch.columns().iter().map(AsArray::as_primitive_opt::<Int64Type>).collect();
        let columns = columns.context("expert-plan gave a column of another type than it declares")?;
        slots.extend((0..batch.num_rows()).map(|row| [0, 1, 2].map(|index| columns[index].value(row))));
    }
    Ok(slots)
}

/// With a line for each layer. SGLang refuses any key beside its own.
fn write(file: &mut impl Write, engine: Engine, slots: &[[i64; 3]]) -> Result<()> {
    let experts = |slots: &[[i64; 3]]| slots.iter().map(|slot| slot[2]).collect::<Vec<_>>();
    let line = |layer: &[[i64; 3]]| match engine {
        Engine::Sglang => serde_json::to_string(&experts(layer)),
        Engine::VllmAscend => {
            let device = |held: &[[i64; 3]]| json!({"device_id": held[0][1], "device_expert": experts(held)});
            let devices: Vec<_> = layer.chunk_by(|a, b| a[1] == b[1]).map(device).collect();
            serde_json::to_string(
                &json!({"layer_id": layer[0][0], "device_count": devices.len(), "device_list": devices}),
            )
        }
    };
    let lines = slots.chunk_by(|a, b| a[0] == b[0]).map(line).collect::<Result<Vec<_>, _>>()?;
    match engine {
        Engine::Sglang => write!(file, "{{\"physical_to_logical_map\": ")?,
        Engine::VllmAscend => write!(file, "{{\"moe_layer_count\": {}, \"layer_list\": ", lines.len())?,
    }
    Ok(writeln!(file, "[\n{}\n]}}", lines.join(",\n"))?)
}
