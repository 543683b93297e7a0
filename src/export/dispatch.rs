//! The rows of `expert-dispatch` as nested arrays.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use arrow::array::AsArray;
use arrow::datatypes::{Float64Type, Int64Type};
use ascq_algo::expert::Policy;
use ascq_base::{Message, say};
use clap::builder::PossibleValuesParser;
use serde::Serialize;
use serde_json::{Value, json};

use super::destination;
use crate::{Answer, Params, RowSet, Session};

#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct DispatchOptions {
    /// How tokens are split over an expert's replicas
    #[arg(long, default_value = Policy::BalancedLocal.name(), value_parser = PossibleValuesParser::new(Policy::ALL.map(Policy::name)))]
    pub policy: String,

    /// How far balanced-local may exceed the uniform split's largest load; 0.01 is 1%
    #[arg(long, value_name = "FRACTION", default_value_t = 0.0, allow_negative_numbers = true)]
    pub slack: f64,

    /// Write one slot for each source and expert instead of weights, and say what that rounding costs
    #[arg(long = "static")]
    pub one_slot: bool,
}

/// The slots of each expert of each layer.
type Replicas = Vec<Vec<Vec<i64>>>;

#[derive(Serialize)]
struct Document {
    #[serde(flatten)]
    head: Value,
    replicas: Replicas,
}

/// Writes the JSON file `place`.
pub async fn export(session: &Session, options: &DispatchOptions, place: &str) -> Result<()> {
    let is_table = [".csv", ".parquet"].iter().any(|extension| place.ends_with(extension));
    ensure!(!is_table, "this export is JSON; for a table, use `ascq run expert-dispatch -o {place}`");
    let exact = Params::new().with("policy", &options.policy).with("slack", options.slack);
    let chosen = exact.clone().with("static", options.one_slot);

    let none = Params::new();
    let calls = [
        ("expert-dispatch", &chosen),
        ("expert-policies", &chosen),
        ("expert-policies", &exact),
        ("expert-replicas", &none),
    ];
    let answers: [Answer; 4] = session.run_all(&calls).await?.try_into().ok().context("an answer is missing")?;
    let [routes, figures, exact_figures, replicas] = answers.map(|answer| answer.rows);
    let (figures, exact_figures) = (only_row(&figures)?, only_row(&exact_figures)?);

    let mut head = only_row(
        &session.sql("SELECT placement, load, layers, experts, gpus, gpus_per_node FROM expert_setup").await?,
    )?;
    head["policy"] = json!(options.policy);
    head["slack"] = json!(options.slack);
    head["static"] = json!(options.one_slot);
    if options.one_slot {
        session.diagnostics().note(rounding_cost(&exact_figures, &figures));
        head["figures_before_rounding"] = exact_figures;
    }
    head["figures"] = figures;
    let document = Document { head, replicas: nest_replicas(&replicas)? };
    write(session, place, &document, &routes, options.one_slot)
}

fn only_row(rows: &RowSet) -> Result<Value> {
    rows.to_json()?.pop().context("a query that gives one row gave none")
}

fn rounding_cost(exact: &Value, rounded: &Value) -> Message {
    let change = |key: &str| [exact, rounded].map(|figures| figures[key].as_f64().unwrap_or(f64::NAN));
    let [mean, worst, cross] = ["imbalance_mean", "imbalance_worst", "cross_node"].map(change);
    let growth = format!("{:+.2}", 100.0 * (mean[1] / mean[0] - 1.0));
    let [[mean, new_mean], [worst, new_worst]] = [mean, worst].map(|pair| pair.map(|value| format!("{value:.4}")));
    let [cross, new_cross] = cross.map(|share| format!("{:.2}", 100.0 * share));
    say!("expert.rounding_cost", mean, new_mean, growth, worst, new_worst, cross, new_cross)
}

fn nest_replicas(rows: &RowSet) -> Result<Replicas> {
    let rows = rows.to_json()?;
    let layer =
        |experts: &[Value]| experts.iter().map(|row| Ok(serde_json::from_value(row["slots"].clone())?)).collect();
    rows.chunk_by(|a, b| a["layer"] == b["layer"]).map(layer).collect()
}

/// The table can have tens of millions of numbers, so it is written a layer at a time.
fn write(session: &Session, place: &str, document: &Document, routes: &RowSet, one_slot: bool) -> Result<()> {
    let mut file = destination::create(session, place)?;
    let mut fill = || -> Result<()> {
        let head = serde_json::to_string(document)?;
        write!(file, "{},\"{}\":[", &head[..head.len() - 1], if one_slot { "slots" } else { "weights" })?;
        let mut routes = route_rows(routes)?.peekable();
        for (layer, experts) in (0..).zip(&document.replicas) {
            let sources = 0..document.head["gpus"].as_i64().unwrap_or(0);
            let mut weight = |key: [i64; 4]| routes.next_if(|route| route.0 == key).map_or(0.0, |route| route.1);
            file.write_all(if layer == 0 { b"\n[" } else { b",\n[" })?;
            for source in sources {
                file.write_all(if source == 0 { b"[" } else { b",[" })?;
                for (expert, slots) in (0..).zip(experts) {
                    let weights: Vec<f64> = slots.iter().map(|&slot| weight([layer, source, expert, slot])).collect();
                    file.write_all(if expert == 0 { b"" } else { b"," })?;
                    match one_slot {
                        true => serde_json::to_writer(
                            &mut file,
                            &weights.iter().position(|&w| w > 0.0).map(|index| slots[index]),
                        )?,
                        false => serde_json::to_writer(&mut file, &weights)?,
                    }
                }
                file.write_all(b"]")?;
            }
            file.write_all(b"]")?;
        }
        ensure!(routes.next().is_none(), "expert-dispatch gave a row that is out of order, or not for a replica");
        Ok(file.write_all(b"\n]}\n")?)
    };
    fill().with_context(|| format!("{place} was not written"))?;
    file.commit()
}

/// Layer, source, expert and slot, with the weight.
fn route_rows(routes: &RowSet) -> Result<impl Iterator<Item = ([i64; 4], f64)>> {
    let columns = ["layer", "source_gpu", "logical_expert", "physical_expert", "weight"].map(String::from);
    let typed = |batch: &arrow::array::RecordBatch| {
        let id = |index: usize| batch.column(index).as_primitive_opt::<Int64Type>().cloned();
        Some(([id(0)?, id(1)?, id(2)?, id(3)?], batch.column(4).as_primitive_opt::<Float64Type>()?.clone()))
    };
    let batches = routes.select(&columns)?.batches.iter().map(typed).collect::<Option<Vec<_>>>();
    let batches = batches.context("expert-dispatch gave a column of another type than it declares")?;
    Ok(batches.into_iter().flat_map(|(ids, weights)| {
        (0..weights.len()).map(move |row| (ids.each_ref().map(|column| column.value(row)), weights.value(row)))
    }))
}
