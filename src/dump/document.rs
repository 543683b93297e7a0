//! The walk over one `dump.json`, and the files beside it.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use foldhash::{HashMap, HashSet};

use super::name::NodeName;
use super::record::Record;
use crate::format::json::{self, Json, Peek};
use crate::format::{limits, text};
use crate::problem::{Fatal, Problem};
use crate::source::Reading;
use crate::store::FileRef;

pub const DUMP_FILE: &str = "dump.json";
pub const CONSTRUCT_FILE: &str = "construct.json";
pub const STACK_FILE: &str = "stack.json";

#[derive(Debug, Default)]
pub struct Header {
    pub task: Option<String>,
    pub level: Option<String>,
    pub framework: Option<String>,
    pub dump_data_dir: Option<String>,
    pub nodes: i64,
}

pub struct Node<'n, 'a> {
    pub position: i64,
    pub name: NodeName<'n>,
    /// `None` where the caller did not ask for it.
    pub record: Option<&'n Record<'a>>,
}

pub fn load(reading: &Reading, file: &FileRef) -> Result<Bytes> {
    limits::check_document_size(file.size)?;
    text::decode(reading.input.bytes(file)?)
}

/// Visits the nodes of the part's `dump.json` in its order. Records that `wants_record` turns down are skipped, which is faster.
pub fn each_node(
    reading: &Reading,
    wants_record: impl Fn(&NodeName) -> bool,
    mut visit: impl FnMut(Node) -> Result<()>,
) -> Result<Header> {
    let bytes = load(reading, reading.file()?)?;
    let mut header = Header::default();
    let mut record = Record::default();
    let mut has_data = false;
    // msprobe writes `task` first. Where something else rewrote the file, the names show whether it kept their order.
    let mut names_if_rewritten = Vec::new();
    json::parse(&bytes, |json| {
        json.object(|json, key| {
            let field = match key {
                "task" => &mut header.task,
                "level" => &mut header.level,
                "framework" => &mut header.framework,
                "dump_data_dir" => &mut header.dump_data_dir,
                "data" => {
                    has_data = true;
                    return json.object(|json, full| {
                        if header.task.is_none() {
                            names_if_rewritten.push(full.to_owned());
                        }
                        let name = NodeName::parse(full);
                        let wanted = wants_record(&name);
                        let outcome = if wanted { record.read(json, &name) } else { json.skip() };
                        outcome.with_context(|| format!("node {full}"))?;
                        header.nodes += 1;
                        visit(Node { position: header.nodes - 1, name, record: wanted.then_some(&record) })
                    });
                }
                _ => return json.skip(),
            };
            *field = json.scalar()?.map(Cow::into_owned);
            Ok(())
        })
    })?;
    ensure!(has_data, "it has no \"data\": the job was killed before writing any, or this is no msprobe dump");
    ensure!(
        header.task.is_none() || could_be_execution_order(&names_if_rewritten),
        "it was saved with its keys sorted or reordered, which destroyed the order of execution; use the file as msprobe wrote it"
    );
    ensure!(
        header.nodes > 0 || header.task.as_deref() == Some("structure"),
        "it holds no records: the job was killed before writing any, or the dump's scope matched nothing"
    );
    Ok(header)
}

fn could_be_execution_order(names: &[String]) -> bool {
    const TOO_MANY_TO_BE_SORTED_BY_CHANCE: usize = 12;
    let mut seen = HashSet::default();
    let follows_its_forward = |name: &String| {
        let is_late_forward = NodeName::parse(name).backward_twin().is_some_and(|backward| seen.contains(&backward));
        seen.insert(name.clone());
        !is_late_forward
    };
    let counts_down = |pair: &[String]| {
        let (a, b) = (NodeName::parse(&pair[0]), NodeName::parse(&pair[1]));
        let may_be_early = matches!(a.name, "isend" | "irecv");
        (a.prefix, a.name, a.direction) == (b.prefix, b.name, b.direction)
            && !a.is_backward()
            && !may_be_early
            && a.call_index > b.call_index
    };
    let is_sorted = names.len() >= TOO_MANY_TO_BE_SORTED_BY_CHANCE && names.is_sorted();
    !is_sorted && names.iter().all(follows_its_forward) && !names.windows(2).any(counts_down)
}

/// A file beside `dump.json`. Damage to it is reported, and costs only the columns that it fills.
pub struct Companion<'r> {
    reading: &'r Reading<'r>,
    loaded: Option<(&'r FileRef, Bytes)>,
}

impl<'r> Companion<'r> {
    /// It is read only if `needed`.
    pub fn open(reading: &'r Reading<'r>, name: &str, needed: bool) -> Result<Self> {
        let mut companion = Companion { reading, loaded: None };
        if let Some(file) = reading.part.files.iter().find(|file| needed && file.name() == name) {
            match load(reading, file) {
                Ok(bytes) => companion.loaded = Some((file, bytes)),
                Err(error) if Fatal::within(&error) => return Err(error),
                Err(error) => companion.report(file, &error),
            }
        }
        Ok(companion)
    }

    /// What `read` makes of it; the default if it is missing or damaged.
    pub fn parse<'a, T: Default>(&'a self, read: impl FnOnce(&mut Json<'a>) -> Result<T>) -> T {
        let Some((file, bytes)) = &self.loaded else { return T::default() };
        json::parse(bytes, read).inspect_err(|error| self.report(file, error)).unwrap_or_default()
    }

    fn report(&self, file: &FileRef, error: &anyhow::Error) {
        let problem =
            Problem { rank: self.reading.part.rank, file: file.to_string(), table: None, cause: format!("{error:#}") };
        self.reading.diagnostics.problem(problem);
    }
}

/// `construct.json`: which module each node ran in.
#[derive(Debug, Default)]
pub struct Construct<'a> {
    pub entries: Vec<(String, Option<Cow<'a, str>>)>,
    index: HashMap<String, usize>,
}

impl<'a> Construct<'a> {
    pub fn read(json: &mut Json<'a>) -> Result<Self> {
        let mut construct = Construct::default();
        json.object(|json, node| {
            let mut parent = None;
            match json.peek()? {
                _ if node == "megatron_micro_step_number" => return json.skip(),
                // Under Megatron: the parent, then the micro-step.
                Peek::Array => json.array(|json| json.scalar().map(|value| parent = parent.take().or(Some(value))))?,
                _ => parent = Some(json.scalar()?),
            }
            construct.index.insert(node.to_owned(), construct.entries.len());
            construct
                .entries
                .push((node.to_owned(), parent.flatten().filter(|parent| !parent.is_empty() && parent != node)));
            Ok(())
        })?;
        Ok(construct)
    }

    /// A backward node often has no parent on record, and then takes the backward twin of its forward's parent.
    pub fn parent(&self, name: &NodeName) -> Option<&str> {
        self.recorded_parent(name.full).or_else(|| {
            let twin = NodeName::parse(self.recorded_parent(&name.forward_twin()?)?).backward_twin()?;
            self.index.get(&twin).map(|&entry| self.entries[entry].0.as_str())
        })
    }

    fn recorded_parent(&self, node: &str) -> Option<&str> {
        self.entries[*self.index.get(node)?].1.as_deref()
    }
}
