//! Communication calls, from `communication.json`, the analysis databases and the cluster summary.

use anyhow::{Context, Result, bail};
use ascq_base::say;
use ascq_base::text::excerpt;

use super::traffic::{self, Flow, Packets, Traffic};
use super::tree;
use crate::format::json::Json;
use crate::format::number::{self, Stamp};
use crate::format::sqlite::Database;
use crate::limits::check_rank;
use crate::profile::names;

#[derive(Debug, Clone, Default)]
pub struct Call {
    /// Only a cluster summary gives it.
    pub rank: Option<i64>,
    pub step: Option<i64>,
    pub name: String,
    pub group: Option<String>,
    /// The file lists it among the sends and receives.
    pub is_p2p: bool,
    pub start_ns: Option<i64>,
    pub duration_us: Option<f64>,
    pub transit_us: Option<f64>,
    pub traffic: Traffic,
    pub payload_bytes: Option<i64>,
    pub retry: Option<bool>,
    /// Its `opId` in the main database.
    pub id: Option<i64>,
    /// What ties it to its launch there.
    pub connection: Option<i64>,
    pub end_ns: Option<i64>,
}

/// `by_rank`: each call holds one object for each rank, as in a cluster summary.
pub fn from_json(json: &mut Json, by_rank: bool) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    let mut unused_transport = String::new();
    tree::entries(json, &mut |json, place, name, group| {
        let mut read = |json: &mut Json, rank| {
            let mut call = Call {
                rank,
                step: place.step,
                name: name.to_owned(),
                group: group.map(Into::into),
                is_p2p: place.is_p2p,
                ..Call::default()
            };
            json.object(|json, key| match key {
                "Communication Time Info" => read_times(json, &mut call),
                "Communication Bandwidth Info" => read_traffic(json, &mut call.traffic, &mut unused_transport),
                _ => json.skip(),
            })?;
            calls.push(call);
            Ok(())
        };
        if by_rank { json.object(|json, rank| read(json, Some(rank_key(rank)?))) } else { read(json, None) }
    })?;
    Ok(calls)
}

pub fn rank_key(key: &str) -> Result<i64> {
    check_rank(key.trim().parse().ok().with_context(|| say!("value.not_rank", value = excerpt(key)))?)
}

fn read_times(json: &mut Json, call: &mut Call) -> Result<()> {
    json.object(|json, key| {
        match key {
            "Start Timestamp(us)" => {
                call.start_ns = match json.scalar()?.map(|text| (number::stamp(text.trim().as_bytes()), text)) {
                    Some((Some(Stamp::Nanoseconds(instant)), _)) => Some(instant),
                    Some((None, text)) if !matches!(&*text, "" | "N/A" | "n/a" | "NaN") => {
                        bail!(say!("value.not_time", value = excerpt(&text)))
                    }
                    _ => None,
                }
            }
            "Elapse Time(ms)" => call.duration_us = duration_us(json)?,
            "Transit Time(ms)" => call.transit_us = duration_us(json)?,
            _ => json.skip()?,
        }
        Ok(())
    })
}

pub fn duration_us(json: &mut Json) -> Result<Option<f64>> {
    Ok(json.number()?.map(traffic::microseconds).filter(|us| us.is_finite()))
}

/// Most of a file is the zeros of transports that a call did not use. `unused` remembers how this file writes them.
fn read_traffic(json: &mut Json, traffic: &mut Traffic, unused: &mut String) -> Result<()> {
    json.object(|json, name| {
        if json.skip_if_written(unused)? {
            return Ok(());
        }
        let packets_before = traffic.packets.len();
        let (flow, text) = json.with_text(|json| read_flow(json, name, traffic))?;
        if unused.is_empty() && flow.bytes == 0 && traffic.packets.len() == packets_before && text.starts_with('{') {
            text.clone_into(unused);
        }
        traffic.set_total(flow);
        Ok(())
    })?;
    traffic.remove_subtotal();
    Ok(())
}

fn read_flow(json: &mut Json, name: &str, traffic: &mut Traffic) -> Result<Flow> {
    let mut flow = Flow { transport: traffic::transport(name), bytes: 0, us: 0.0 };
    json.object(|json, key| {
        match key {
            "Transit Size(MB)" => flow.bytes = traffic::bytes(json.number()?),
            "Transit Time(ms)" => flow.us = duration_us(json)?.unwrap_or(0.0),
            "Size Distribution" => json.object(|json, size| {
                let megabytes =
                    number::double(size.as_bytes()).with_context(|| say!("value.not_size", value = excerpt(size)))?;
                let mut packets = Packets {
                    transport: flow.transport.clone(),
                    bytes: traffic::bytes(Some(megabytes)),
                    count: 0,
                    us: 0.0,
                };
                let mut index = 0;
                json.array(|json| {
                    match index {
                        0 => packets.count = json.number()?.unwrap_or(0.0) as i64,
                        1 => packets.us = duration_us(json)?.unwrap_or(0.0),
                        _ => json.skip()?,
                    }
                    index += 1;
                    Ok(())
                })?;
                traffic.add_packets(packets);
                Ok(())
            })?,
            _ => json.skip()?,
        }
        Ok(())
    })?;
    Ok(flow)
}

/// The columns that say which call a row is of, in a rank's analysis database and in the cluster's.
const KEY: [&str; 4] = ["hccl_op_name", "?group_name", "?step", "?rank_id"];

/// `None` if the database has no table of calls, as at Level0.
pub fn from_analysis(database: &Database) -> Result<Option<Vec<Call>>> {
    const TABLES: [[&str; 2]; 3] = [
        ["CommAnalyzerTime", "CommAnalyzerBandwidth"],
        ["ClusterCommunicationTime", "ClusterCommunicationBandwidth"],
        ["ClusterCommAnalyzerTime", "ClusterCommAnalyzerBandwidth"],
    ];
    let Some([times, bandwidths]) = TABLES.into_iter().find(|[times, _]| database.has(times)) else { return Ok(None) };
    let mut calls = Vec::new();
    let columns = [&KEY[..], &["start_timestamp", "elapse_time|elapsed_time", "?transit_time", "?type"]].concat();
    database.scan(times, &columns, "", |row| {
        let Some(key) = row.text(0)?.filter(|name| !names::is_subtotal(name)) else { return Ok(()) };
        let (name, group) = names::split_group(&key);
        calls.push(Call {
            rank: row.integer(3)?.map(check_rank).transpose()?,
            step: names::step(row.text(2)?.as_deref())?,
            name: name.to_owned(),
            group: row.text(1)?.as_deref().or(group).map(Into::into),
            start_ns: row.instant_ns(4)?,
            duration_us: row.double(5)?.map(traffic::microseconds),
            transit_us: row.double(6)?.map(traffic::microseconds),
            is_p2p: row.text(7)?.is_some_and(|section| section == "p2p"),
            ..Call::default()
        });
        Ok(())
    })?;
    let traffic = read_bandwidths(database, bandwidths, &calls)?;
    for (call, mut traffic) in calls.iter_mut().zip(traffic) {
        traffic.remove_subtotal();
        call.traffic = traffic;
    }
    Ok(Some(calls))
}

fn read_bandwidths(database: &Database, table: &str, calls: &[Call]) -> Result<Vec<Traffic>> {
    let mut finder = Finder::new(calls);
    let mut all = vec![Traffic::default(); calls.len()];
    let figures =
        ["transport_type|band_type", "transit_size", "transit_time", "?package_size", "?count", "?total_duration"];
    database.scan(table, &[&KEY[..], &figures].concat(), "", |row| {
        let (key, group) = (row.text(0)?.unwrap_or_default(), row.text(1)?);
        let (name, group_in_name) = names::split_group(&key);
        let (step, rank) = (names::step(row.text(2)?.as_deref())?, row.integer(3)?);
        let found =
            finder.find(name, group.as_deref().or(group_in_name), |_, call| (call.step, call.rank) == (step, rank));
        let (Some(index), Some(name)) = (found, row.text(4)?) else { return Ok(()) };
        let us = |column| anyhow::Ok(row.double(column)?.map_or(0.0, traffic::microseconds));
        let transport = traffic::transport(&name);
        all[index].set_total(Flow { transport: transport.clone(), bytes: traffic::bytes(row.double(5)?), us: us(6)? });
        if let Some(count @ 1..) = row.integer(8)? {
            all[index].add_packets(Packets { transport, bytes: traffic::bytes(row.double(7)?), count, us: us(9)? });
        }
        Ok(())
    })?;
    Ok(all)
}

/// Finds calls by name and group. Tables mostly list them in the same order, so it first looks on from its last find.
pub struct Finder<'a> {
    calls: &'a [Call],
    last: usize,
    /// The calls' indexes in order of name, once they are needed.
    sorted: Vec<usize>,
}

impl<'a> Finder<'a> {
    pub fn new(calls: &'a [Call]) -> Self {
        Finder { calls, last: 0, sorted: Vec::new() }
    }

    /// The index of such a call that also `fits`.
    pub fn find(&mut self, name: &str, group: Option<&str>, fits: impl Fn(usize, &Call) -> bool) -> Option<usize> {
        const NEARBY: usize = 8;
        let calls = self.calls;
        let key = |index: usize| (calls[index].name.as_str(), calls[index].group.as_deref());
        let nearby = (self.last..calls.len())
            .take(NEARBY)
            .find(|&index| key(index) == (name, group) && fits(index, &calls[index]));
        let found = nearby.or_else(|| {
            if self.sorted.is_empty() {
                self.sorted.extend(0..calls.len());
                self.sorted.sort_by_key(|&index| key(index));
            }
            let from = self.sorted.partition_point(|&index| key(index) < (name, group));
            let mut alike = self.sorted[from..].iter().copied().take_while(|&index| key(index) == (name, group));
            alike.find(|&index| fits(index, &calls[index]))
        });
        self.last = found.unwrap_or(self.last);
        found
    }
}
