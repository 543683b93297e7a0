//! The order of a `dump.json`'s keys is the order of execution, with a module after its children.
//!
//! Where a tool has changed it, `construct.json` gives it back. The dumper of graph mode files a module before its children.

use anyhow::{Result, ensure};
use ascq_base::say;
use bytes::Bytes;
use foldhash::{HashMap, HashSet};

use super::companion::{CONSTRUCT_FILE, Companion, Construct};
use super::name::{Kind, NodeName};
use crate::format::json;
use crate::table::Reading;

const TOO_MANY_TO_BE_SORTED_BY_CHANCE: usize = 12;

/// Enough of a file's start to hold a tensor.
pub const TELLING_BYTES: u64 = 4096;
/// The path that the dumper of graph mode gives the model itself.
const GRAPH_ROOT: &str = "__root__";

/// A key, and its value as it is written.
type Member<'a> = (String, &'a str);

/// Only the dumper of graph mode leaves `requires_grad` out.
pub fn may_be_of_a_graph(start: &[u8]) -> bool {
    let holds = |text: &str| memchr::memmem::find(start, text.as_bytes()).is_some();
    holds(GRAPH_ROOT) || holds("\"Module.") && holds("\"Norm\"") && !holds("requires_grad")
}

/// The same document, with its records in the order of execution.
pub fn restored(reading: &Reading, document: Bytes) -> Result<Bytes> {
    let (mut header, mut records, mut is_task_late) = (Vec::<Member>::new(), Vec::<Member>::new(), false);
    let listed = json::parse(&document, |json| {
        json.object(|json, key| {
            is_task_late |= key == "task" && !records.is_empty();
            match key {
                "data" => json.object(|json, node| json.raw().map(|record| records.push((node.to_owned(), record)))),
                _ => json.raw().map(|value| header.push((key.to_owned(), value))),
            }
        })
    });
    let names = |records: &[Member]| records.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>();
    // Damage is for the walk over the records to place.
    if listed.is_err() {
        return Ok(document.clone());
    }
    // A small model's modules can be in alphabetical order by chance.
    let is_of_a_graph = !is_task_late && reading.part.files.len() == 1 && has_parents_first(&names(&records));
    if is_of_a_graph && (records[0].0.contains(GRAPH_ROOT) || !is_sorted(&names(&records))) {
        return Ok(written(header, &children_first(records)));
    }
    if !is_task_late && !is_sorted(&names(&records)) {
        return Ok(document.clone());
    }
    let file = Companion::open(reading, CONSTRUCT_FILE, true)?;
    let places = places_in(&file.parse(Construct::read));
    let place = |name: &str| match places.get(name) {
        Some(&place) => Some((place, true)),
        // Parameters' gradients are recorded just before their module's backward.
        None => Some((*places.get(&NodeName::parse(&NodeName::parse(name).forward_twin()?).backward_twin()?)?, false)),
    };
    // Of an order and its reverse, only the true one mostly agrees with the tree, or else with the calls' numbers.
    let rises = records.windows(2).filter_map(|pair| Some(place(&pair[0].0)? < place(&pair[1].0)?));
    let (rising, falling): (Vec<bool>, Vec<bool>) = rises.partition(|&rises| rises);
    let is_plausible = could_be_execution_order(&names(&records));
    if is_plausible && rising.len() >= falling.len() {
        return Ok(document.clone());
    }
    records.reverse();
    let is_reversed =
        falling.len() > rising.len() || places.is_empty() && records.len() >= TOO_MANY_TO_BE_SORTED_BY_CHANCE;
    if !is_reversed || !could_be_execution_order(&names(&records)) {
        let is_listed = |(name, _): &Member| place(name).is_some() || name.contains(".parameters_grad");
        ensure!(!places.is_empty() && records.iter().all(is_listed), say!("dump.reordered"));
        records.sort_by_cached_key(|(name, _)| (place(name).is_none(), place(name)));
        reading.diagnostics.note(say!("dump.order_restored", file = reading.file()?));
    }
    Ok(written(header, &records))
}

fn written(header: Vec<Member>, records: &[Member]) -> Bytes {
    let object = |members: &[Member]| {
        let each = members.iter().map(|(key, value)| format!("{}:{value}", serde_json::Value::from(key.as_str())));
        format!("{{{}}}", each.collect::<Vec<_>>().join(","))
    };
    let data = object(records);
    object(&[header, vec![("data".to_owned(), &data)]].concat()).into()
}

fn encloses(outer: &NodeName, inner: &NodeName) -> bool {
    let is_below = inner.name.strip_prefix(outer.name).is_some_and(|rest| rest.starts_with('.'));
    is_below || outer.name == GRAPH_ROOT && inner.name != GRAPH_ROOT
}

/// Whether a module's first call stands just before that of one inside it, and never just after.
fn has_parents_first(names: &[String]) -> bool {
    let parsed = || names.iter().map(|name| NodeName::parse(name));
    let firsts: Vec<_> = parsed().filter(|name| name.kind == Kind::Module && name.call_index == Some(0)).collect();
    let neighbours = || firsts.windows(2).map(|pair| (&pair[0], &pair[1]));
    let starts_at_root = parsed().next().is_some_and(|first| first.name == GRAPH_ROOT);
    (starts_at_root || neighbours().any(|(a, b)| encloses(a, b)))
        && !neighbours().any(|(a, b)| encloses(b, a))
        && !parsed().any(|name| name.is_backward())
}

/// Nothing records when a module returned. It is taken to have run until a module outside it began.
fn children_first(records: Vec<Member>) -> Vec<Member> {
    let (mut ordered, mut running) = (Vec::new(), Vec::<Member>::new());
    for record in records {
        let name = NodeName::parse(&record.0);
        if name.kind == Kind::Api {
            ordered.push(record);
            continue;
        }
        while let Some(done) = running.pop_if(|outer| !encloses(&NodeName::parse(&outer.0), &name)) {
            ordered.push(done);
        }
        running.push(record);
    }
    ordered.extend(running.into_iter().rev());
    ordered
}

/// An API has its place in the file. A module is recorded when it returns, so after the last call inside it.
fn places_in(construct: &Construct) -> HashMap<String, (usize, usize)> {
    const DEEPEST: usize = 200;
    let names: Vec<_> = construct.entries.iter().map(|(name, _)| name.clone()).collect();
    let mut places: HashMap<String, (usize, usize)> = HashMap::default();
    let apis: Vec<_> = names.iter().filter(|name| NodeName::parse(name).class.is_none()).cloned().collect();
    if is_sorted(&names) || !could_be_execution_order(&apis) {
        return places;
    }
    for (index, name) in names.iter().enumerate() {
        let enclosing = std::iter::successors(Some(name.as_str()), |node| construct.recorded_parent(node));
        enclosing
            .take(DEEPEST)
            .enumerate()
            .for_each(|(height, node)| _ = places.insert(node.to_owned(), (index, height)));
    }
    places
}

fn is_sorted(names: &[String]) -> bool {
    names.len() >= TOO_MANY_TO_BE_SORTED_BY_CHANCE && (names.is_sorted() || names.iter().rev().is_sorted())
}

fn could_be_execution_order(names: &[String]) -> bool {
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
    !is_sorted(names) && names.iter().all(follows_its_forward) && !names.windows(2).any(counts_down)
}
