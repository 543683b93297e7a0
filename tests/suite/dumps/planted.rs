//! Small dumps written in a test.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Outcome, ascq, copy_tree, project};

pub const NAN: f64 = f64::NAN;
pub const INF: f64 = f64::INFINITY;

/// JSON has no such numbers, so they travel as marked text until the file is written.
fn number(value: f64) -> Value {
    match value {
        _ if value.is_nan() => json!("<NaN>"),
        INF => json!("<Infinity>"),
        f64::NEG_INFINITY => json!("<-Infinity>"),
        _ => json!(value),
    }
}

/// A tensor whose largest element is `max`.
pub fn t(max: f64) -> Value {
    ranging(if max.is_nan() { NAN } else { 0.0 }, max)
}

/// Scores with a `-inf` mask.
pub fn masked(max: f64) -> Value {
    ranging(-INF, max)
}

fn ranging(min: f64, max: f64) -> Value {
    json!({
        "type": "torch.Tensor", "dtype": "torch.float32", "shape": [4],
        "Max": number(max), "Min": number(min), "Mean": number((min + max) / 2.0), "Norm": number(min.hypot(max)),
    })
}

/// A matrix of signed values whose Max and Norm are off by these factors.
pub fn matrix(dtype: &str, max: f64, norm: f64) -> Value {
    json!({ "type": "torch.Tensor", "dtype": dtype, "shape": [64, 64], "Max": 4.0 * max, "Min": -3.0, "Mean": 0.01, "Norm": 64.0 * norm })
}

/// `tensor` with other values for some fields.
pub fn with(mut tensor: Value, fields: Value) -> Value {
    tensor.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    tensor
}

pub fn int(value: i64) -> Value {
    json!({ "type": "int", "value": value })
}

pub fn float(value: f64) -> Value {
    json!({ "type": "float", "value": number(value) })
}

pub fn group_id(ranks: &[i64]) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(format!("{ranks:?}").as_bytes());
    format!("{:08x}", crc.sum())
}

pub fn group(ranks: &[i64]) -> Value {
    json!({ "type": "torch.ProcessGroup", "group_ranks": ranks, "group_id": group_id(ranks) })
}

pub struct Node {
    pub name: String,
    pub parent: Option<String>,
    pub record: Value,
}

impl Node {
    pub fn inside(self, module: &str) -> Self {
        Node { parent: Some(module.to_owned()), ..self }
    }
}

pub fn node(name: &str, inputs: &[Value], outputs: &[Value]) -> Node {
    let inputs_key = if name.contains("backward") { "input" } else { "input_args" };
    Node { name: name.to_owned(), parent: None, record: json!({ inputs_key: inputs, "output": outputs }) }
}

/// `call` is such as `send.0`. The output repeats the arguments, with `received` in place of the first.
pub fn dist(call: &str, args: &[Value], keywords: Value, received: Option<Value>) -> Node {
    let mut output: Vec<_> = args.iter().chain(keywords.as_object().unwrap().values()).cloned().collect();
    output.splice(..usize::from(received.is_some()), received);
    let record = json!({ "input_args": args, "input_kwargs": keywords, "output": output });
    Node { name: format!("Distributed.{call}.forward"), parent: None, record }
}

pub fn send(index: usize, data: f64, to: i64) -> Node {
    dist(&format!("send.{index}"), &[t(data), int(to)], json!({}), None)
}

pub fn recv(index: usize, data: f64, from: i64) -> Node {
    dist(&format!("recv.{index}"), &[Value::Null, int(from)], json!({}), Some(t(data)))
}

pub fn all_reduce(index: usize, sent: f64, received: f64) -> Node {
    dist(&format!("all_reduce.{index}"), &[t(sent)], json!({}), Some(t(received)))
}

/// Each message is an op, its tensor and its peer.
pub fn batch(index: usize, ranks: &[i64], messages: &[(&str, f64, i64)]) -> Node {
    let entry = |&(op, data, peer): &(&str, f64, i64)| json!({ "class_type": "torch.distributed.P2POp", "tensor": t(data), "op": op, "peer": peer, "tag": 0, "group_id": group_id(ranks) });
    dist(&format!("batch_isend_irecv.{index}"), &[messages.iter().map(entry).collect()], json!({}), None)
}

pub struct Dump(TempDir);

impl Dump {
    pub fn empty() -> Self {
        Dump(TempDir::new().unwrap())
    }

    /// Step 0, with one list of nodes for each rank.
    pub fn of<const RANKS: usize>(ranks: [Vec<Node>; RANKS]) -> Self {
        Self::empty().with_step(0, ranks)
    }

    /// A copy of `testdata/dumps/NAME`.
    pub fn sample(name: &str) -> Self {
        let dump = Self::empty();
        copy_tree(&project("testdata/dumps").join(name), dump.0.path());
        dump
    }

    pub fn with_step<const RANKS: usize>(self, step: usize, ranks: [Vec<Node>; RANKS]) -> Self {
        for (rank, nodes) in ranks.iter().enumerate() {
            let data: Value = nodes.iter().map(|node| (&node.name, node.record.clone())).collect();
            let text = json!({ "task": "statistics", "level": "mix", "data": data }).to_string();
            self.write(&format!("step{step}/rank{rank}/dump.json"), text.replace("\"<", "").replace(">\"", ""));
            let construct: Value = nodes.iter().map(|node| (&node.name, node.parent.clone())).collect();
            self.write(&format!("step{step}/rank{rank}/construct.json"), construct.to_string());
        }
        self
    }

    pub fn path(&self, below: &str) -> String {
        self.0.path().join(below).to_str().unwrap().to_owned()
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn sql(&self, sql: &str, flags: &[&str]) -> Outcome {
        ascq(&[&["sql", sql, &self.path(""), "--json"], flags].concat())
    }

    pub fn run(&self, query: &str, flags: &[&str]) -> Outcome {
        ascq(&[&["run", query, &self.path(""), "--json"], flags].concat())
    }

    pub fn against(&self, baseline: &Dump, query: &str) -> Outcome {
        self.run(query, &["--baseline", &baseline.path("")])
    }
}

/// Each row as its values of `columns`, with the ends of API names that every row shares left out.
#[track_caller]
pub fn lines(outcome: &Outcome, columns: &str) -> Vec<String> {
    let cell = |value: &Value| {
        value.as_str().map_or_else(
            || value.to_string(),
            |text| text.replace("Distributed.", "").trim_end_matches(".forward").to_owned(),
        )
    };
    let line = |row: &Value| {
        columns.split(' ').map(|column| cell(row.get(column).expect(column))).collect::<Vec<_>>().join(" ")
    };
    outcome.json().as_array().unwrap().iter().map(line).collect()
}
