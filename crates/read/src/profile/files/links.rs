//! The communication matrix: what moved between two members of a group.

use anyhow::{Context, Result};
use ascq_base::say;
use ascq_base::text::excerpt;
use foldhash::HashMap;

use super::calls::duration_us;
use super::traffic::{self, Flow};
use super::tree;
use crate::format::json::Json;
use crate::format::sqlite::Database;
use crate::profile::names::{self, CallName};

#[derive(Debug, Clone)]
pub struct Link {
    pub step: Option<i64>,
    pub group: Option<String>,
    pub kind: String,
    /// The one call that the entry is of.
    pub call: Option<String>,
    /// The entry repeats a call that a total already holds.
    pub is_sample: bool,
    /// Numbers in the group; global ranks in a cluster summary.
    pub source: Option<i64>,
    pub destination: Option<i64>,
    pub flow: Flow,
}

impl Link {
    /// Old matrices have an entry for each call. New ones have `allreduce-total`, and samples such as `allreduce-top1`.
    fn new(step: Option<i64>, name: &str, group: Option<&str>) -> Link {
        let is_statistic = |(_, statistic): &(&str, &str)| {
            ["total", "top", "middle", "bottom"].iter().any(|word| statistic.starts_with(word))
        };
        let family = name.rsplit_once('-').filter(is_statistic);
        Link {
            step,
            group: group.map(Into::into),
            kind: CallName::parse(family.map_or(name, |(family, _)| family)).kind(),
            call: family.is_none().then(|| name.to_owned()),
            is_sample: family.is_some_and(|(_, statistic)| statistic != "total"),
            source: None,
            destination: None,
            flow: Flow { transport: "".into(), bytes: 0, us: 0.0 },
        }
    }

    pub fn leaves_card(&self) -> bool {
        self.source != self.destination && self.destination.is_some() && self.flow.transport != traffic::LOCAL
    }

    fn name_call(&mut self, name: Option<&str>) {
        if let Some(name) = name.filter(|name| self.is_sample && !name.is_empty()) {
            self.call = Some(names::split_group(name).0.to_owned());
        }
    }
}

pub fn from_json(json: &mut Json) -> Result<Vec<Link>> {
    let mut links = Vec::new();
    tree::entries(json, &mut |json, place, name, group| {
        let entry = Link::new(place.step, name, group);
        json.object(|json, pair| {
            let (source, destination) = ends(pair)?;
            let mut link = Link { source, destination, ..entry.clone() };
            json.object(|json, key| {
                match key {
                    "Transport Type" => link.flow.transport = traffic::transport(&json.scalar()?.unwrap_or_default()),
                    "Transit Size(MB)" => link.flow.bytes = traffic::bytes(json.number()?),
                    "Transit Time(ms)" => link.flow.us = duration_us(json)?.unwrap_or(0.0),
                    "Op Name" | "op_name" => link.name_call(json.scalar()?.as_deref()),
                    _ => json.skip()?,
                }
                Ok(())
            })?;
            links.push(link);
            Ok(())
        })
    })?;
    Ok(restore_kinds(links))
}

/// The two ends of a key like `0-1`.
pub fn ends(pair: &str) -> Result<(Option<i64>, Option<i64>)> {
    let dash = pair.bytes().skip(1).position(|byte| byte == b'-').map(|before| before + 1);
    let numbers = dash.and_then(|dash| Some((pair[..dash].parse().ok()?, pair[dash + 1..].parse().ok()?)));
    let (source, destination) = numbers.with_context(|| say!("value.not_pair", value = excerpt(pair)))?;
    Ok((names::valid_id(source), names::valid_id(destination)))
}

/// `None` if the database has no matrix, as at Level0.
pub fn from_analysis(database: &Database) -> Result<Option<Vec<Link>>> {
    let Some(table) = ["CommAnalyzerMatrix", "ClusterCommunicationMatrix", "ClusterCommAnalyzerMatrix"]
        .into_iter()
        .find(|table| database.has(table))
    else {
        return Ok(None);
    };
    let columns = [
        "hccl_op_name",
        "?group_name",
        "?step",
        "src_rank",
        "dst_rank",
        "transport_type",
        "transit_size",
        "transit_time",
        "?op_name",
    ];
    let mut links = Vec::new();
    database.scan(table, &columns, "", |row| {
        let Some(key) = row.text(0)?.filter(|name| !names::is_subtotal(name)) else { return Ok(()) };
        let (name, group) = names::split_group(&key);
        let mut link = Link {
            source: row.integer(3)?.and_then(names::valid_id),
            destination: row.integer(4)?.and_then(names::valid_id),
            flow: Flow {
                transport: traffic::transport(&row.text(5)?.unwrap_or_default()),
                bytes: traffic::bytes(row.double(6)?),
                us: row.double(7)?.map_or(0.0, traffic::microseconds),
            },
            ..Link::new(names::step(row.text(2)?.as_deref())?, name, row.text(1)?.as_deref().or(group))
        };
        link.name_call(row.text(8)?.as_deref());
        links.push(link);
        Ok(())
    })?;
    Ok(Some(restore_kinds(links)))
}

/// The matrix files `reduceScatter` under `reduce`, and `alltoallv` under `alltoall`. The calls that it samples show which it was.
fn restore_kinds(mut links: Vec<Link>) -> Vec<Link> {
    let family = |link: &Link| (link.step, link.group.clone(), link.kind.clone());
    let mut sampled: HashMap<_, Option<String>> = HashMap::default();
    for (link, call) in links.iter().filter(|link| link.is_sample).filter_map(|link| Some((link, link.call.as_ref()?)))
    {
        let kind = Some(CallName::parse(call).kind());
        let agreed = sampled.entry(family(link)).or_insert_with(|| kind.clone());
        if *agreed != kind {
            *agreed = None;
        }
    }
    for link in links.iter_mut().filter(|_| !sampled.is_empty()) {
        if let Some(Some(kind)) = sampled.get(&family(link)) {
            link.kind.clone_from(kind);
        }
    }
    links
}
