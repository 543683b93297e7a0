//! The order of a `dump.json`'s keys is the order of execution. Where a tool has changed it, `construct.json` gives it back.

use anyhow::{Result, ensure};
use ascq_base::say;
use bytes::Bytes;
use foldhash::{HashMap, HashSet};

use super::companion::{CONSTRUCT_FILE, Companion, Construct};
use super::name::NodeName;
use crate::format::json;
use crate::table::Reading;

const TOO_MANY_TO_BE_SORTED_BY_CHANCE: usize = 12;

/// A key, and its value as it is written.
type Member<'a> = (String, &'a str);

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
    if listed.is_err() || !is_task_late && !is_sorted(&names(&records)) {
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
    let written = |members: &[Member]| {
        let each = members.iter().map(|(key, value)| format!("{}:{value}", serde_json::Value::from(key.as_str())));
        format!("{{{}}}", each.collect::<Vec<_>>().join(","))
    };
    let data = written(&records);
    header.push(("data".to_owned(), &data));
    Ok(written(&header).into())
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
