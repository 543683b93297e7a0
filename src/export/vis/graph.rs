//! One rank's step as the viewer's tree of nodes.

use ascq_read::dump::name::{Kind, NodeName};
use foldhash::HashMap;
use serde_json::{Map, Value, json};

use super::Peers;
use super::leaf::{self, Leaf};
use super::rows::{Row, Rows};

const ROOT: usize = 0;
const ROOT_NAME: &str = "DefaultModel";
/// Stops the walk up a damaged file's circle of parents.
const MAX_ANCESTORS: usize = 1000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum NodeType {
    #[default]
    Module = 0,
    Api = 1,
    ApiCollection = 9,
}

#[derive(Default)]
struct Node {
    name: String,
    node_type: NodeType,
    parent: Option<usize>,
    children: Vec<usize>,
    leaves: Vec<Leaf>,
    stack: Vec<String>,
    /// Names from the other graph's root down to the counterpart.
    counterpart: Vec<String>,
    micro_step: Option<usize>,
    data: Map<String, Value>,
    /// One for each message.
    partners: Vec<Value>,
}

pub struct Graph {
    nodes: Vec<Node>,
    by_name: HashMap<String, usize>,
    data_dir: Option<String>,
}

/// A precision index, with 0 and 1 as whole numbers.
pub fn index(value: f64) -> Value {
    if value.fract() == 0.0 { json!(value as i64) } else { json!(value) }
}

impl Graph {
    /// `tree` has the columns `node` and `parent`, with each module's children in order.
    pub fn new(tree: &Rows, data_dir: Option<&str>) -> Self {
        let mut graph = Graph { nodes: Vec::new(), by_name: HashMap::default(), data_dir: data_dir.map(str::to_owned) };
        graph.find_or_add(ROOT_NAME);
        for row in tree.all().filter(|row| NodeName::parse(row.node()).kind != Kind::ParameterGradients) {
            let parent = graph.find_or_add(row.text("parent").unwrap_or(ROOT_NAME));
            let node = graph.find_or_add(row.node());
            graph.attach(node, parent);
        }
        // A module that had not returned when the job died is named only as a parent.
        (1..graph.nodes.len()).for_each(|node| graph.attach(node, ROOT));
        graph.collect_apis_between_modules();
        graph
    }

    fn find_or_add(&mut self, name: &str) -> usize {
        *self.by_name.entry(name.to_owned()).or_insert_with(|| {
            let node_type = if NodeName::parse(name).kind == Kind::Api { NodeType::Api } else { NodeType::Module };
            self.nodes.push(Node { name: name.to_owned(), node_type, ..Node::default() });
            self.nodes.len() - 1
        })
    }

    fn attach(&mut self, node: usize, parent: usize) {
        if node != ROOT && self.nodes[node].parent.is_none() {
            self.nodes[node].parent = Some(parent);
            self.nodes[parent].children.push(node);
        }
    }

    fn collect_apis_between_modules(&mut self) {
        let top = std::mem::take(&mut self.nodes[ROOT].children);
        let is_api = |node: &usize| self.nodes[*node].node_type == NodeType::Api;
        let runs: Vec<_> = top.chunk_by(|a, b| is_api(a) && is_api(b)).collect();
        let mut collections = 0..;
        for run in runs {
            if let [single] = run {
                self.nodes[ROOT].children.push(*single);
                continue;
            }
            let collection = self.find_or_add(&format!("Apis_Between_Modules.{}", collections.next().unwrap_or(0)));
            self.attach(collection, ROOT);
            self.nodes[collection].node_type = NodeType::ApiCollection;
            self.nodes[collection].children = run.to_vec();
            run.iter().for_each(|&api| self.nodes[api].parent = Some(collection));
        }
    }

    fn named(&mut self, name: &str) -> Option<&mut Node> {
        self.by_name.get(name).map(|&node| &mut self.nodes[node])
    }

    pub fn add_stacks(&mut self, nodes: &Rows, complete: bool) {
        for row in nodes.all() {
            let mut stack = row.texts("stack");
            if !complete && let Some(frame) = ascq_read::dump::stack::own_frame(&stack).cloned() {
                stack = vec![frame];
            }
            self.named(row.node()).into_iter().for_each(|node| node.stack = std::mem::take(&mut stack));
        }
    }

    pub fn add_values(&mut self, values: &Rows) {
        for row in values.all() {
            self.named(row.node()).into_iter().for_each(|node| node.leaves.push(Leaf::new(row)));
        }
    }

    pub fn add_overflow_levels<'a>(&mut self, levels: impl Iterator<Item = Row<'a>>) {
        for row in levels {
            self.named(row.node())
                .into_iter()
                .for_each(|node| drop(node.data.insert("overflow_level".into(), row.text("overflow_level").into())));
        }
    }

    /// `pairs` are sorted by node and message.
    pub fn add_partners<'a>(&mut self, pairs: impl Iterator<Item = Row<'a>>, peers: &Peers) {
        let pairs: Vec<_> = pairs.collect();
        for message in pairs.chunk_by(|a, b| (a.node(), a.bigint("entry")) == (b.node(), b.bigint("entry"))) {
            let partner = |pair: &Row| {
                let (rank, name) =
                    (pair.bigint("peer_rank").unwrap_or_default(), pair.text("peer_node").unwrap_or_default());
                (
                    rank.to_string(),
                    json!([peers.get(&((pair.place().0, rank), name)).map_or("Nan", String::as_str), name]),
                )
            };
            let partners: Value = message.iter().map(partner).collect();
            if let Some(node) = self.named(message[0].node()) {
                node.partners.push(
                    json!({ "communications_type": message[0].text("communications_type"), "nodes_info": partners }),
                );
            }
        }
    }

    pub fn compare<'a>(&mut self, baseline: &mut Graph, verdicts: impl Iterator<Item = Row<'a>>, by_checksum: bool) {
        let mut is_recorded = vec![false; self.nodes.len()];
        for verdict in verdicts {
            let Some(&here) = self.by_name.get(verdict.node()) else { continue };
            is_recorded[here] = true;
            if let Some(&there) = verdict.text("baseline_node").and_then(|name| baseline.by_name.get(name)) {
                self.link(here, baseline, there);
                self.nodes[here].compare(&baseline.nodes[there], verdict.double("precision_index"), by_checksum);
            }
        }
        // The root, collections and calls without a record have nothing to compare but their names.
        for here in (0..self.nodes.len()).filter(|&here| !is_recorded[here]) {
            if let Some(&there) = baseline
                .by_name
                .get(&self.nodes[here].name)
                .filter(|&&there| baseline.nodes[there].counterpart.is_empty())
            {
                self.link(here, baseline, there);
            }
            if self.nodes[here].node_type == NodeType::ApiCollection {
                let members = self.nodes[here]
                    .children
                    .iter()
                    .filter_map(|&api| self.nodes[api].data.get("precision_index")?.as_f64());
                let worst = if by_checksum { members.fold(1.0, f64::min) } else { members.fold(0.0, f64::max) };
                self.nodes[here].data.insert("precision_index".into(), index(worst));
            }
        }
    }

    fn link(&mut self, here: usize, baseline: &mut Graph, there: usize) {
        self.nodes[here].counterpart = baseline.lineage(there);
        baseline.nodes[there].counterpart = self.lineage(here);
    }

    fn lineage(&self, node: usize) -> Vec<String> {
        let upwards = std::iter::successors(Some(node), |&node| self.nodes[node].parent).take(MAX_ANCESTORS);
        let mut names: Vec<_> = upwards.map(|node| self.nodes[node].name.clone()).collect();
        names.reverse();
        names
    }

    /// A micro-step begins at each top-level module's forward that follows a module's backward. Returns how many there are.
    pub fn number_micro_steps(&mut self) -> usize {
        let (mut micro_step, mut after_backward) = (0, false);
        for child in self.nodes[ROOT].children.clone() {
            let node = &mut self.nodes[child];
            if node.node_type == NodeType::Module {
                let is_forward = NodeName::parse(&node.name).direction == Some("forward");
                micro_step += usize::from(is_forward && after_backward);
                after_backward = !is_forward;
            }
            node.micro_step = Some(micro_step);
        }
        micro_step + 1
    }

    pub fn into_json(self) -> Map<String, Value> {
        let names: Vec<_> = self.nodes.iter().map(|node| node.name.clone()).collect();
        let nodes = self.nodes.into_iter().map(|node| (node.name.clone(), node.into_json(&names))).collect();
        Map::from_iter([
            ("root".into(), ROOT_NAME.into()),
            ("dump_data_dir".into(), self.data_dir.into()),
            ("node".into(), nodes),
        ])
    }
}

impl Node {
    fn compare(&mut self, baseline: &Node, precision_index: Option<f64>, by_checksum: bool) {
        // Both are sorted by key.
        for leaf in &mut self.leaves {
            if let Ok(other) = baseline.leaves.binary_search_by(|other| other.key.cmp(&leaf.key)) {
                leaf.compare(&baseline.leaves[other], by_checksum);
            }
        }
        self.data.extend(precision_index.map(|value| ("precision_index".into(), index(value))));
        if by_checksum {
            self.data.insert("Result".into(), leaf::verdict(precision_index == Some(1.0)));
        }
    }

    fn into_json(mut self, names: &[String]) -> Value {
        let is_batch = self.name.contains(".batch_isend_irecv.");
        let (outputs, inputs): (Vec<_>, Vec<_>) = self.leaves.into_iter().partition(|leaf| leaf.key.0 == "output");
        let has_several_messages = is_batch && inputs.len() > 1;
        let by_name = |leaves: Vec<Leaf>| leaves.into_iter().map(Leaf::into_entry).collect::<Value>();
        let mut fields: Vec<(&str, Value)> = vec![
            ("id", self.name.into()),
            ("node_type", (self.node_type as u8).into()),
            ("output_data", by_name(outputs)),
            ("input_data", by_name(inputs)),
            ("upnode", self.parent.map_or("None", |parent| &names[parent]).into()),
            ("subnodes", self.children.iter().map(|&child| names[child].as_str()).collect()),
            ("matched_node_link", self.counterpart.into()),
            ("suggestions", json!({})),
            ("stack_info", self.stack.into()),
        ];
        fields.extend(self.micro_step.map(|micro_step| ("micro_step_id", micro_step.into())));
        fields.push(("data", self.data.into()));
        let partners = if has_several_messages && !self.partners.is_empty() {
            Some(self.partners.into())
        } else {
            self.partners.pop()
        };
        fields.extend(partners.map(|partners| ("matched_distributed", partners)));
        fields.into_iter().collect()
    }
}
