//! `comm_ops` and `comm_packets`: communication calls, and what each moved.

use anyhow::Result;
use foldhash::HashMap;

use super::{CALL_NAME, END, GROUP_ID, KIND, RANK, START, STEP, end_ns, table};
use crate::format::sqlite::Database;
use crate::profile::files::calls::{self, Call};
use crate::profile::files::links::{self, Link};
use crate::profile::files::pieces::Pieces;
use crate::profile::files::{device, kernel_csv, timeline};
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::names::{self, CallName};
use crate::profile::role::Role::{Timeline, *};
use crate::profile::task::Task;
use crate::row;
use crate::table::{Column, Reading, Rows, Table};

pub static COMM_OPS: Table<Files> = table(
    "comm_ops",
    "One row for each communication call of each rank. The members of one collective share its step, name and group.",
    &[
        RANK,
        STEP,
        CALL_NAME,
        KIND,
        Column::text("group_id", "The group's hash; only its last three digits where no file has more."),
        START,
        END,
        Column::double("duration_us", "From start to end on this rank, waiting for peers included."),
        Column::bigint("bytes", "`link_bytes`, or `payload_bytes` where no link was recorded."),
        Column::bigint("sequence", "The call's number in its group, as this rank counted."),
        Column::bigint("peer", "The global rank at the other end of a send or receive, where the files show it."),
        Column::text(
            "transport",
            "The transport that took longest: `HCCS`, `RDMA`, `PCIE`, `SIO`, or `SDMA` for an unnamed link in the host.",
        ),
        Column::bigint("link_bytes", "Bytes moved off the card. NULL if none were recorded, as at Level0."),
        Column::double("link_us", "Their transfer time, summed over links that may work in parallel."),
        Column::double(
            "transit_us",
            "The time that the call's main plane moved data; NULL where the profiler left it empty.",
        ),
        Column::bigint("packets", "How many packets carried `link_bytes`."),
        Column::bigint(
            "unaligned_bytes",
            "Bytes in non-RDMA packets over 512 B that are no multiple of 512; NULL if sizes are too coarse to tell.",
        ),
        Column::boolean("retry", "The call was retransmitted. Databases only."),
        Column::bigint(
            "payload_bytes",
            "The call's element count times the element size. Databases and timelines only.",
        ),
        Column::boolean(
            "is_p2p",
            "It is a send, a receive or a batch of them, by its name or by where the file lists it.",
        ),
    ],
    Files::OfEachRank(
        Ways::new(&[
            &[Communication, Matrix],
            &[MainDb, AnalysisDb],
            &[AnalysisDb, Kernels, StepTrace],
            &[ClusterCommunication, ClusterMatrix],
            &[ClusterDb],
        ])
        .or_else(&[&[Kernels, StepTrace], &[Timeline]])
        .with_groups(),
    ),
    read_ops,
);

pub static COMM_PACKETS: Table<Files> = table(
    "comm_packets",
    "One row for each communication call, transport and packet size. Level1 and above.",
    &[
        RANK,
        STEP,
        CALL_NAME,
        KIND,
        GROUP_ID,
        Column::text("transport", "`HCCS`, `RDMA`, `PCIE` or `SIO`."),
        Column::bigint("packet_bytes", "The size of one packet."),
        Column::bigint("count", "How many there were."),
        Column::bigint("bytes", "Their total size."),
        Column::double("transit_us", "Their total transfer time."),
    ],
    Files::OfEachRank(
        Ways::new(&[&[Communication], &[AnalysisDb, MainDb], &[MainDb], &[ClusterCommunication], &[ClusterDb]])
            .or_else(&[&[Timeline]]),
    ),
    read_packets,
);

fn read_ops(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let calls = read_calls(&task)?;
    let peers = if rows.wanted("peer").is_some() { peers(&task, &calls)? } else { vec![None; calls.len()] };
    let sizes_are_exact = calls.iter().any(|call| call.traffic.has_exact_size());
    for (call, peer) in calls.iter().zip(peers) {
        let Some(rank) = task.rank_of(call.rank) else { continue };
        let (name, traffic) = (CallName::parse(&call.name), &call.traffic);
        rows.push(row![
            rank,
            call.step,
            &call.name,
            &name.kind(),
            call.group.as_ref(),
            call.start_ns,
            call.end_ns.or_else(|| end_ns(call.start_ns, call.duration_us)),
            call.duration_us,
            traffic.bytes().or(call.payload_bytes),
            name.sequence,
            peer,
            traffic.slowest().map(|flow| &*flow.transport),
            traffic.bytes(),
            traffic.us().filter(|&us| us > 0.0),
            call.transit_us.filter(|&us| us > 0.0),
            traffic.packet_count(),
            traffic.unaligned_bytes().filter(|&bytes| sizes_are_exact || bytes == 0),
            call.retry,
            call.payload_bytes,
            call.is_p2p || name.is_p2p(),
        ])?;
    }
    Ok(())
}

fn read_packets(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    for call in read_calls(&task)? {
        let (Some(rank), kind) = (task.rank_of(call.rank), CallName::parse(&call.name).kind()) else { continue };
        for packets in &call.traffic.packets {
            let (size, count, group) = (packets.bytes, packets.count, call.group.as_ref());
            rows.push(row![
                rank,
                call.step,
                &call.name,
                &kind,
                group,
                &*packets.transport,
                size,
                count,
                size.checked_mul(count),
                packets.us
            ])?;
        }
    }
    Ok(())
}

/// The calls of the selected steps.
pub fn read_calls(task: &Task) -> Result<Vec<Call>> {
    let mut calls = match task.role()? {
        role @ (Communication | ClusterCommunication) => {
            task.json(role, |json| calls::from_json(json, role.is_cluster()))?
        }
        Kernels => from_kernel_csv(task)?,
        Timeline => with_pieces(task)?.0,
        MainDb => {
            let analysed = task.helper(AnalysisDb, || task.in_database(AnalysisDb, calls::from_analysis))?;
            from_main_database(task, analysed.flatten())?
        }
        role => match task.in_database(role, calls::from_analysis)? {
            Some(calls) => calls,
            None if task.has(MainDb) => task.helper(MainDb, || from_main_database(task, None))?.unwrap_or_default(),
            None => task.helper(Kernels, || from_kernel_csv(task))?.unwrap_or_default(),
        },
    };
    calls.retain(|call| task.has_step(call.step));
    Ok(calls)
}

/// All calls and their pieces, from the task's timeline, or else from its main database.
pub fn with_pieces(task: &Task) -> Result<(Vec<Call>, Pieces)> {
    if task.role()? == Timeline {
        let known: Vec<_> = task.plan.groups.iter().map(|group| group.id.as_str()).collect();
        return timeline::calls::read(&task.timeline(), &known);
    }
    let database = task.database(MainDb)?;
    let strings = device::strings(&database)?;
    let calls = device::calls_in_steps(&database, &strings, task.plan.device)?;
    Pieces::read(&database, &strings, &calls).map(|pieces| (calls, pieces))
}

fn from_kernel_csv(task: &Task) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    let coverage = kernel_csv::scan(task, |columns, record, is_call| {
        let key = record.text(columns.name.filter(|_| is_call)).unwrap_or_default();
        if key.is_empty() || names::is_carrier(&key) {
            return Ok(());
        }
        let (name, hash) = names::split_group(&key);

        let digits = CallName::parse(name).group_digits;
        let completed =
            digits.and_then(|digits| names::complete(digits, task.plan.groups.iter().map(|group| group.id.as_str())));
        calls.push(Call {
            step: record.integer(columns.step)?,
            name: name.to_owned(),
            group: hash.or(completed).or(digits).map(Into::into),
            start_ns: record.instant_ns(columns.start)?,
            duration_us: record.double(columns.duration)?,
            ..Call::default()
        });
        Ok(())
    })?;
    kernel_csv::check_whole(task, coverage)?;
    Ok(calls)
}

/// The main database has exact instants. The link figures come from the `analysed` calls, else from its own tasks.
fn from_main_database(task: &Task, analysed: Option<Vec<Call>>) -> Result<Vec<Call>> {
    let database = task.database(MainDb)?;
    let strings = device::strings(&database)?;
    let mut calls = device::calls(&database, &strings, task.plan.device)?;
    match analysed.filter(|analysed| !analysed.is_empty()) {
        Some(analysed) if calls.is_empty() => return Ok(analysed),
        Some(analysed) => join(&mut calls, analysed),
        None if calls.is_empty() => {}
        None => Pieces::read(&database, &strings, &calls)?.add_traffic(&mut calls),
    }
    device::place_in_steps(&database, &mut calls, task.plan.device)?;
    Ok(calls)
}

/// By name and group, and in order where those repeat. The two databases' clocks differ, so never by time.
fn join(calls: &mut [Call], analysed: Vec<Call>) {
    let (mut finder, mut partners) = (calls::Finder::new(&analysed), vec![None; analysed.len()]);
    for (index, call) in calls.iter().enumerate() {
        if let Some(found) = finder.find(&call.name, call.group.as_deref(), |other, _| partners[other].is_none()) {
            partners[found] = Some(index);
        }
    }
    for (partner, index) in analysed.into_iter().zip(partners).filter_map(|(partner, index)| Some((partner, index?))) {
        let call = &mut calls[index];
        (call.step, call.transit_us, call.traffic) = (partner.step, partner.transit_us, partner.traffic);
        call.is_p2p = partner.is_p2p;
    }
}

/// The other end of each send and receive, from the cheapest evidence that settles it.
fn peers(task: &Task, calls: &[Call]) -> Result<Vec<Option<i64>>> {
    let (mut peers, mut open) = (vec![None; calls.len()], Vec::new());
    for (index, call) in calls.iter().enumerate() {
        let name = CallName::parse(&call.name);
        if call.is_p2p || name.is_p2p() {
            let pair = task.group(call.group.as_deref()).filter(|group| group.listed && group.members.count() == 2);
            peers[index] =
                pair.and_then(|pair| pair.members.iter().map(|(_, rank)| rank).find(|&rank| Some(rank) != task.rank));
            open.extend((peers[index].is_none() && name.is_send_or_receive()).then_some(index));
        }
    }
    let global =
        |call: &Call, peer| if task.rank.is_some() { task.global_rank(call.group.as_deref(), peer) } else { peer };
    if open.iter().any(|&index| calls[index].id.is_some()) {
        let of_call = task.helper(MainDb, || task.in_database(MainDb, peers_in_pieces))?.unwrap_or_default();
        open.iter().for_each(|&index| {
            peers[index] = global(&calls[index], calls[index].id.and_then(|id| of_call.get(&id).copied()?))
        });
        open.retain(|&index| peers[index].is_none());
    }
    if !open.is_empty() {
        let matrix = read_matrix(task)?;
        let ends = Ends::new(&matrix, task.rank.is_none());
        open.iter().for_each(|&index| peers[index] = global(&calls[index], ends.of(&calls[index])));
    }
    Ok(peers)
}

/// The one peer that each call's tasks name, by `opId`.
fn peers_in_pieces(database: &Database) -> Result<HashMap<i64, Option<i64>>> {
    let mut of_call = HashMap::default();
    database.scan("COMMUNICATION_TASK_INFO", &["opId", "?srcRank", "?dstRank"], "", |row| {
        let source = row.integer(1)?;
        if let Some((call, peer)) =
            row.integer(0)?.zip(row.integer(2)?.and_then(names::valid_id).filter(|&peer| Some(peer) != source))
        {
            agree(of_call.entry(call).or_insert(Some(peer)), Some(peer));
        }
        Ok(())
    })?;
    Ok(of_call)
}

fn agree(known: &mut Option<i64>, new: Option<i64>) {
    *known = known.filter(|_| *known == new);
}

fn read_matrix(task: &Task) -> Result<Vec<Link>> {
    let roles = [Matrix, ClusterMatrix, AnalysisDb, ClusterDb];
    let Some(role) = roles.into_iter().find(|&role| task.has(role)) else { return Ok(Vec::new()) };
    let read = || {
        if role.is_database() {
            task.in_database(role, links::from_analysis)
        } else {
            task.json(role, links::from_json).map(Some)
        }
    };
    Ok(task.helper(role, read)?.flatten().unwrap_or_default())
}

/// The only destination that a matrix has for a call, or for a kind of call over one transport.
struct Ends<'a>(HashMap<EndKey<'a>, Option<i64>>);

/// Rank (in a summary), step and group; then a call's name and nothing, or a kind and a transport.
type EndKey<'a> = (Option<i64>, Option<i64>, Option<&'a str>, &'a str, &'a str);

impl<'a> Ends<'a> {
    fn new(matrix: &'a [Link], is_summary: bool) -> Self {
        let mut ends = HashMap::default();
        for link in matrix.iter().filter(|link| link.leaves_card()) {
            let by_call = link.call.as_deref().map(|call| (call, ""));
            for (what, transport) in by_call.into_iter().chain([(link.kind.as_str(), &*link.flow.transport)]) {
                let key = (link.source.filter(|_| is_summary), link.step, link.group.as_deref(), what, transport);
                agree(ends.entry(key).or_insert(link.destination), link.destination);
            }
        }
        Ends(ends)
    }

    /// Only one end records a transfer, so the matrix says nothing of a call that has no traffic of its own.
    fn of(&self, call: &Call) -> Option<i64> {
        let find = |what: &str, transport: &str| {
            self.0.get(&(call.rank, call.step, call.group.as_deref(), what, transport)).copied().flatten()
        };
        find(&call.name, "").or_else(|| find(&CallName::parse(&call.name).kind(), &call.traffic.slowest()?.transport))
    }
}
