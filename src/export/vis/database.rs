//! The graphs of all steps and ranks as one SQLite file, which is what the viewer of msprobe 26 opens.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;
use ascq_read::format::new_database::NewDatabase;
use foldhash::HashMap;
use rusqlite::params;
use serde_json::{Map, Value, json};

use super::{COLOURS, Place, UNPAIRED};

const SCHEMA: &str = "
    CREATE TABLE tb_config (
        id TEXT PRIMARY KEY, graph_type TEXT, task TEXT, tool_tip TEXT, micro_steps INTEGER, overflow_check INTEGER,
        node_colors TEXT, rank_list TEXT, step_list TEXT
    );
    CREATE TABLE tb_stack (id TEXT PRIMARY KEY, stack_info TEXT);
    CREATE TABLE tb_nodes (
        id TEXT PRIMARY KEY, graph_id TEXT, node_order INTEGER, node_name TEXT, node_type TEXT, up_node TEXT, sub_nodes TEXT,
        precision_index INTEGER, overflow_level TEXT, micro_step_id INTEGER, matched_node_link TEXT, stack_id TEXT,
        parallel_merge_info TEXT, matched_distributed TEXT, modified INTEGER, input_data TEXT, output_data TEXT,
        data_source TEXT, dump_data_dir TEXT, step INTEGER, rank INTEGER, is_distributed INTEGER
    )";
/// The viewer looks nodes up by name and by parent.
const INDEXES: &str = "
    CREATE INDEX by_name ON tb_nodes (step, rank, data_source, node_name);
    CREATE INDEX by_parent ON tb_nodes (step, rank, data_source, up_node, node_order)";
const INSERT_NODE: &str =
    "INSERT INTO tb_nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '', ?, 0, ?, ?, ?, ?, ?, ?, ?)";

/// By node: 0 is shown as pass, 0.5 as warning and 1 as error.
pub type Grades<'a> = HashMap<&'a str, f64>;

pub struct Database {
    file: NewDatabase,
    places: Vec<Place>,
    micro_steps: u64,
}

impl Database {
    pub fn create() -> Result<Self> {
        let file = NewDatabase::create()?;
        file.connection.execute_batch(SCHEMA)?;
        Ok(Database { file, places: Vec::new(), micro_steps: 1 })
    }

    /// `graph` is as in a `.vis` file, and `side` is `NPU` or `Bench`.
    pub fn add(&mut self, place: Place, side: &str, graph: &Map<String, Value>, grades: &Grades) -> Result<()> {
        let ((step, rank), nodes) = (place, &graph["node"]);
        let graph_id = format!("{side}_{step}_{rank}");
        let mut insert_node = self.file.connection.prepare_cached(INSERT_NODE)?;
        let mut insert_stack = self.file.connection.prepare_cached("INSERT INTO tb_stack VALUES (?, ?)")?;
        let (mut stacks, mut worst) = (HashMap::<String, String>::default(), Grades::default());
        let root = graph["root"].as_str().unwrap_or_default();
        for ((name, micro_step), order) in children_first(nodes, root).into_iter().zip(0i64..) {
            let (node, stack) = (&nodes[name], nodes[name]["stack_info"].to_string());
            if !stacks.contains_key(&stack) {
                let id = format!("{graph_id}_{}", stacks.len());
                insert_stack.execute([&id, &stack])?;
                stacks.insert(stack.clone(), id);
            }
            // A module shows the worst that is folded up in it. The viewer's search fails on a paired node with no grade.
            let inside = children(node).filter_map(|child| worst.get(child));
            let is_paired = !grades.is_empty() && node["matched_node_link"] != json!([]);
            let grade = inside.chain(grades.get(name)).copied().chain(is_paired.then_some(0.0)).reduce(f64::max);
            worst.extend(grade.map(|grade| (name, grade)));
            self.micro_steps = self.micro_steps.max(micro_step + 1);
            insert_node.execute(params![
                format!("{graph_id}_{name}"),
                graph_id,
                order,
                name,
                node["node_type"].to_string(),
                node["upnode"].as_str().filter(|_| name != root).unwrap_or_default(),
                children(node).next().map(|_| node["subnodes"].to_string()).unwrap_or_default(),
                grade.filter(|_| is_paired && name != root),
                node["data"]["overflow_level"].as_str(),
                micro_step as i64,
                node["matched_node_link"].to_string(),
                stacks[&stack],
                node.get("matched_distributed").map_or("{}".to_owned(), Value::to_string),
                node["input_data"].to_string(),
                node["output_data"].to_string(),
                side,
                graph["dump_data_dir"].as_str(),
                step,
                rank,
                name.starts_with("Distributed"),
            ])?;
        }
        self.places.push(place);
        Ok(())
    }

    /// `comparison` has the task and the tool tips of one.
    pub fn finish(
        self,
        comparison: Option<(&str, Value)>,
        overflow_check: bool,
        output: &mut impl Write,
    ) -> Result<()> {
        let (steps, ranks): (BTreeSet<_>, BTreeSet<_>) = self.places.into_iter().unzip();
        let (kind, (task, tool_tip)) = (if comparison.is_some() { "compare" } else { "build" }, comparison.unzip());
        self.file.connection.execute(
            "INSERT INTO tb_config VALUES ('1', ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                kind,
                task.unwrap_or_default(),
                tool_tip.unwrap_or(json!({})).to_string(),
                self.micro_steps as i64,
                overflow_check,
                colours().to_string(),
                json!(ranks).to_string(),
                json!(steps).to_string(),
            ],
        )?;
        self.file.connection.execute_batch(INDEXES)?;
        self.file.write_to(output)
    }
}

fn children(node: &Value) -> impl Iterator<Item = &str> {
    node["subnodes"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The tree's names, each with the micro-step of its top-level node.
fn children_first<'a>(nodes: &'a Value, root: &'a str) -> Vec<(&'a str, u64)> {
    let (mut reversed, mut waiting) = (Vec::new(), vec![(root, 0)]);
    while let Some((name, inherited)) = waiting.pop() {
        let micro_step = nodes[name]["micro_step_id"].as_u64().unwrap_or(inherited);
        reversed.push((name, micro_step));
        waiting.extend(children(&nodes[name]).map(|child| (child, micro_step)));
    }
    reversed.reverse();
    reversed
}

fn colours() -> Value {
    let bands = [
        (COLOURS[0], json!([0, 0.3]), "pass", "It agrees with the baseline, but for rounding"),
        (COLOURS[2], json!([0.3, 0.6]), "warning", "It differs from the baseline"),
        (COLOURS[4], json!([0.6, 1]), "error", "A difference began in it"),
        (UNPAIRED, json!([]), "unmatched node", "The other run has no such node"),
    ];
    let band = |(colour, range, level, text)| {
        (colour, json!({ "value": range, "description": text, "accuracy_level": level }))
    };
    bands.into_iter().map(band).collect()
}
