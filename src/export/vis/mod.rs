//! `ascq export vis`: the graph files of msprobe 1.2.2 and of 26, for their TensorBoard viewers. The queries decide; this lays out their rows.

mod database;
mod graph;
mod leaf;
mod rows;

use std::collections::HashMap;
use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};

use anyhow::{Context, Result, ensure};
use ascq_read::store::OutputFile;
use database::{Database, Grades};
use graph::Graph;
use rows::{Rows, fetch};
use serde_json::{Map, Value, json};
use tokio::task::block_in_place;

use crate::{Params, Session};

/// From the best to the worst; `UNPAIRED` is grey.
const COLOURS: [&str; 5] = ["#FFFCF3", "#FFEDBE", "#FFDC7F", "#FFC62E", "#FF704D"];
const UNPAIRED: &str = "#C7C7C7";
/// The viewer refuses files and folders with these permissions.
const OTHERS_MAY_WRITE: u32 = 0o022;
const NO_DUMP: &str = "there is no readable dump to write a graph of";

#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct VisOptions {
    /// Mark each node with its overflow level
    #[arg(long, alias = "overflow_check")]
    pub overflow_check: bool,

    /// With --baseline: pair a module's APIs by name and order in it, whatever their call numbers are
    #[arg(long, alias = "fuzzy_match", requires = "baseline")]
    pub fuzzy_match: bool,

    /// With --baseline: a YAML file that gives the baseline's names for this run's modules
    #[arg(long, alias = "layer_mapping", value_name = "FILE", requires = "baseline")]
    pub layer_mapping: Option<String>,

    /// Keep each node's whole Python stack, not just the frame that made the call
    #[arg(long, alias = "complete_stack")]
    pub complete_stack: bool,
}

/// A step and a rank.
type Place = (i64, i64);

/// What the queries say about all ranks of one run.
struct Run<'a> {
    session: &'a Session,
    options: &'a VisOptions,
    /// Empty, or `baseline.`.
    schema: &'static str,
    files: Rows,
    pairs: Rows,
    levels: Rows,
}

/// Writes a `.vis` for each step and rank and one `.vis.db` into `folder`, and returns their paths.
pub async fn export(session: &Session, options: &VisOptions, folder: &str) -> Result<Vec<String>> {
    let run = Run::load(session, options, "").await?;
    let files = Files { session, folder, time: chrono::Local::now().format("%Y%m%d%H%M%S").to_string() };
    if session.options().baseline.is_some() { compare(&run, &files).await } else { build(&run, &files).await }
}

async fn build(run: &Run<'_>, files: &Files<'_>) -> Result<Vec<String>> {
    let peers = run.overflow_levels();
    let (mut written, mut database) = (Vec::new(), Database::create()?);
    for place in run.files.all().map(|file| file.place()) {
        let mut graph = run.graph(place, &peers).await?;
        let micro_steps = graph.number_micro_steps();
        let mut content = graph.into_json();
        block_in_place(|| database.add(place, "NPU", &content, &Grades::default()))?;
        content.extend([
            ("MicroSteps".into(), micro_steps.into()),
            ("OverflowCheck".into(), run.options.overflow_check.into()),
        ]);
        written.push(files.write("build", place, &content)?);
    }
    ensure!(!written.is_empty(), NO_DUMP);
    written.push(files.write_database("build", |file| database.finish(None, run.options.overflow_check, file))?);
    Ok(written)
}

async fn compare(run: &Run<'_>, files: &Files<'_>) -> Result<Vec<String>> {
    let (session, options) = (run.session, run.options);
    let mut params = Params::new().with("fuzzy_match", options.fuzzy_match);
    if let Some(file) = &options.layer_mapping {
        params = params.with("layer_mapping", file);
    }
    let answers = session.run_all(&[("_vis_comparison", &params)]).await?;
    let verdicts = Rows::new(&answers[0].rows)?;
    let baseline = Run::load(session, options, "baseline.").await?;
    let peers = match options.overflow_check {
        true => run.overflow_levels(),
        false => verdicts
            .all()
            .filter_map(|row| Some((row.node_key(), graph::index(row.double("precision_index")?).to_string())))
            .collect(),
    };
    let baseline_peers = baseline.overflow_levels();
    let by_checksum = verdicts.all().next().is_some_and(|first| first.text("mode") == Some("md5"));
    let task = if by_checksum { "md5" } else { "summary" };
    let (mut written, mut database) = (Vec::new(), Database::create()?);
    for place in run.files.all().map(|file| file.place()) {
        let Some(first) = verdicts.at(place).next() else { continue };
        let baseline_place =
            (first.bigint("baseline_step").unwrap_or_default(), first.bigint("baseline_rank").unwrap_or_default());
        let (mut here, mut there) =
            (run.graph(place, &peers).await?, baseline.graph(baseline_place, &baseline_peers).await?);
        here.compare(&mut there, verdicts.at(place), by_checksum);
        let micro_steps = here.number_micro_steps();
        there.number_micro_steps();
        let (here, there) = (here.into_json(), there.into_json());
        let grades = verdicts.at(place).filter_map(|row| Some((row.node(), row.double("grade")?))).collect();
        block_in_place(|| {
            database.add(place, "NPU", &here, &grades)?;
            database.add(place, "Bench", &there, &Grades::default())
        })?;
        let content = [
            ("NPU", here.into()),
            ("Bench", there.into()),
            ("ToolTip", tool_tip(by_checksum).to_string().into()),
            ("Colors", colours(by_checksum)),
            ("MicroSteps", micro_steps.into()),
            ("task", task.into()),
            ("OverflowCheck", options.overflow_check.into()),
        ];
        written.push(files.write(
            "compare",
            place,
            &content.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
        )?);
    }
    ensure!(!written.is_empty(), NO_DUMP);
    let comparison = Some((task, tool_tip(by_checksum)));
    written.push(files.write_database("compare", |file| database.finish(comparison, options.overflow_check, file))?);
    Ok(written)
}

/// What a node shows of its partners: by step, rank and name, their overflow level or precision index.
type Peers<'a> = HashMap<(Place, &'a str), String>;

impl<'a> Run<'a> {
    async fn load(session: &'a Session, options: &'a VisOptions, schema: &'static str) -> Result<Self> {
        let select = |columns: &str, query: &str, order: &str| {
            format!("SELECT {columns} FROM {schema}{query} ORDER BY step, rank{order}")
        };
        let files = fetch(session, &select("step, rank, dump_data_dir", "dump_files", "")).await?;
        let pairs = select(
            "step, rank, node, entry, communications_type, peer_rank, peer_node",
            "_dump_pairs",
            ", position, entry, peer_rank",
        );
        let levels = match options.overflow_check {
            true => fetch(session, &select("step, rank, node, overflow_level", "_dump_overflow_levels", "")).await?,
            false => Rows::default(),
        };
        Ok(Run { session, options, schema, files, pairs: fetch(session, &pairs).await?, levels })
    }

    fn overflow_levels(&self) -> Peers<'_> {
        self.levels
            .all()
            .map(|row| (row.node_key(), row.text("overflow_level").unwrap_or_default().to_owned()))
            .collect()
    }

    async fn graph(&self, place: Place, peers: &Peers<'_>) -> Result<Graph> {
        let one_file = async |columns: &str, table: &str, order: &str| {
            let ((step, rank), schema) = (place, self.schema);
            fetch(
                self.session,
                &format!(
                    "SELECT {columns} FROM {schema}{table} WHERE step = {step} AND rank = {rank} ORDER BY {order}"
                ),
            )
            .await
        };
        let structure = one_file("node, parent", "dump_structure", "place").await?;
        let nodes = one_file("node, parent, source, stack", "dump_nodes", "position").await?;
        let data_dir = self.files.at(place).next().and_then(|file| file.text("dump_data_dir"));
        let mut graph = Graph::new(if structure.is_empty() { &nodes } else { &structure }, data_dir);
        graph.add_stacks(&nodes, self.options.complete_stack);
        graph.add_values(&one_file("*", "dump_tensors", "position, side, ordinal").await?);
        graph.add_overflow_levels(self.levels.at(place));
        graph.add_partners(self.pairs.at(place), peers);
        Ok(graph)
    }
}

struct Files<'a> {
    session: &'a Session,
    folder: &'a str,
    time: String,
}

impl Files<'_> {
    fn write(&self, kind: &str, (step, rank): Place, content: &Map<String, Value>) -> Result<String> {
        let name = format!("{kind}_step{step}_rank{rank}_{}.vis", self.time);
        self.create(&name, |file| Ok(serde_json::to_writer(file, content)?))
    }

    fn write_database(&self, kind: &str, fill: impl FnOnce(&mut OutputFile) -> Result<()>) -> Result<String> {
        self.create(&format!("{kind}_{}.vis.db", self.time), fill)
    }

    fn create(&self, name: &str, fill: impl FnOnce(&mut OutputFile) -> Result<()>) -> Result<String> {
        let path = format!("{}/{name}", self.folder.trim_end_matches('/'));
        let is_local = !self.folder.contains("://");
        let write = || {
            if is_local {
                DirBuilder::new().recursive(true).mode(0o777 & !OTHERS_MAY_WRITE).create(self.folder)?;
            }
            let mut file = OutputFile::create(self.session.input(), &path)?;
            fill(&mut file)?;
            file.flush()?;
            file.commit()?;
            // Some file systems have no permissions to set, and the file is whole in any case.
            if is_local && let Ok(written) = fs::metadata(&path) {
                _ = fs::set_permissions(
                    &path,
                    Permissions::from_mode(written.permissions().mode() & !OTHERS_MAY_WRITE),
                );
            }
            anyhow::Ok(())
        };
        block_in_place(write).with_context(|| format!("{path} was not written"))?;
        Ok(path)
    }
}

fn tool_tip(by_checksum: bool) -> Value {
    if by_checksum {
        return json!({ "md5": "A checksum of the tensor's bytes" });
    }
    let tips = leaf::DIFFERENCES
        .iter()
        .zip(leaf::STATISTICS)
        .map(|(key, statistic)| (*key, format!("This run's {statistic} minus the baseline's")));
    tips.collect()
}

fn colours(by_checksum: bool) -> Value {
    let band = |range: Value, description: &str| json!({ "value": range, "description": description });
    let mut bands = Map::new();
    if by_checksum {
        bands.insert(COLOURS[0].into(), band(json!([1, 1]), "Every input and output has the baseline's checksum"));
        bands.insert(COLOURS[4].into(), band(json!([0, 0]), "An input or output has another checksum"));
    } else {
        for (colour, fifth) in COLOURS.into_iter().zip(0..) {
            let range = [fifth, fifth + 1].map(|fifths| graph::index(f64::from(fifths) / 5.0));
            bands.insert(
                colour.into(),
                band(json!(range), "The largest relative error of an output's Max, Min, Mean or Norm"),
            );
        }
    }
    bands.insert(UNPAIRED.into(), band(json!([]), "The other run has no such node"));
    bands.into()
}
