//! `comm_links`: what moved between each pair of cards.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{GROUP_ID, KIND, PEER_GROUP_RANK, RANK, STEP, comm_ops, table};
use crate::profile::files::calls::Call;
use crate::profile::files::links::{self, Link};
use crate::profile::files::traffic::Flow;
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::names::CallName;
use crate::profile::role::Role::{Timeline, *};
use crate::profile::task::Task;
use crate::row;
use crate::table::{Column, Reading, Rows, Table};

pub static COMM_LINKS: Table<Files> = table(
    "comm_links",
    "One row for each rank, step, group, kind of call, peer and transport. Level1 and above. \
     A transfer is recorded by one end only, which need not be the sender.",
    &[
        RANK,
        STEP,
        GROUP_ID,
        KIND,
        Column::bigint(
            "peer",
            "The global rank at the other end; NULL where nothing shows who that member of the group is.",
        ),
        Column::text("transport", "`HCCS`, `RDMA`, `PCIE` or `SIO`. Copies within the card are left out."),
        Column::bigint("bytes", "Bytes moved."),
        Column::double("transit_us", "Their transfer time. A bandwidth is a sum of bytes over a sum of times."),
        Column::bigint("group_rank", "This rank's number in the group."),
        PEER_GROUP_RANK,
    ],
    Files::OfEachRank(
        Ways::new(&[&[Matrix], &[AnalysisDb, MainDb], &[MainDb], &[ClusterMatrix], &[ClusterDb]])
            .or_else(&[&[Communication], &[ClusterCommunication], &[Timeline]])
            .with_groups(),
    ),
    read,
);

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let links = match task.role()? {
        role @ (Matrix | ClusterMatrix) => off_card(task.json(role, links::from_json)?),
        Communication | ClusterCommunication => from_calls(&task)?,
        MainDb | Timeline => from_pieces(&task)?,
        role => match task.in_database(role, links::from_analysis)? {
            Some(links) => off_card(links),
            None => task.helper(MainDb, || from_pieces(&task))?.unwrap_or_default(),
        },
    };
    let mut totals: BTreeMap<_, (i64, f64)> = BTreeMap::new();
    for link in links.iter().filter(|link| link.flow.bytes > 0) {
        let total = totals
            .entry((link.step, link.group.as_deref(), &link.kind, link.source, link.destination, &*link.flow.transport))
            .or_default();
        *total = (total.0.saturating_add(link.flow.bytes), total.1 + link.flow.us);
    }
    for ((step, group, kind, source, destination, transport), (bytes, us)) in totals {
        let Some(rank) = task.rank_of(source) else { continue };
        let (peer, own_number, peer_number) = match task.rank {
            Some(_) => (task.global_rank(group, destination), source, destination),
            None => (destination, None, None),
        };
        rows.push(row![
            rank,
            step,
            group,
            kind,
            peer,
            transport,
            bytes,
            (us > 0.0).then_some(us),
            own_number,
            peer_number
        ])?;
    }
    Ok(())
}

fn off_card(mut links: Vec<Link>) -> Vec<Link> {
    links.retain(|link| !link.is_sample && link.leaves_card());
    links
}

fn link_of(call: &Call, source: Option<i64>, destination: Option<i64>, flow: Flow) -> Link {
    let kind = CallName::parse(&call.name).kind();
    Link { step: call.step, group: call.group.clone(), kind, call: None, is_sample: false, source, destination, flow }
}

/// Without a matrix, bytes and times are known but not the peers.
fn from_calls(task: &Task) -> Result<Vec<Link>> {
    let calls = comm_ops::read_calls(task)?;
    Ok(calls
        .iter()
        .flat_map(|call| call.traffic.flows.iter().map(|flow| link_of(call, call.rank, None, flow.clone())))
        .collect())
}

fn from_pieces(task: &Task) -> Result<Vec<Link>> {
    let ((calls, pieces), mut links) = (comm_ops::with_pieces(task)?, Vec::new());
    for (index, call) in calls.iter().enumerate() {
        let transfers = pieces.transfers(index, CallName::parse(&call.name).is_send_or_receive());
        links.extend(transfers.into_iter().map(|(piece, flow)| link_of(call, piece.source, piece.peer, flow)));
    }
    Ok(links)
}
