//! `analysis.db`: the step and communication summaries of a database export.

use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, params};

use super::communication::{self, SECTIONS, Traffic};
use super::{Rank, create_database, inserter, megabytes, micros, millis, statistics};
use crate::cluster::Transport;

const STEP_SCHEMA: &str = "
    CREATE TABLE StepTraceTime (deviceId INTEGER, step TEXT, computing NUMERIC, communication_not_overlapped NUMERIC,
        overlapped NUMERIC, communication NUMERIC, free NUMERIC, stage NUMERIC, bubble NUMERIC,
        communication_not_overlapped_and_exclude_receive NUMERIC, preparing NUMERIC);";

const COMMUNICATION_SCHEMA: &str = "
    CREATE TABLE CommAnalyzerTime (hccl_op_name TEXT, group_name TEXT, start_timestamp NUMERIC, elapse_time NUMERIC,
        transit_time NUMERIC, wait_time NUMERIC, synchronization_time NUMERIC, idle_time NUMERIC, step TEXT, type TEXT);
    CREATE TABLE CommAnalyzerBandwidth (hccl_op_name TEXT, group_name TEXT, transport_type TEXT, transit_size NUMERIC,
        transit_time NUMERIC, bandwidth NUMERIC, large_packet_ratio NUMERIC, package_size NUMERIC, count NUMERIC,
        total_duration NUMERIC, step TEXT, type TEXT);
    CREATE TABLE CommAnalyzerMatrix (hccl_op_name TEXT, group_name TEXT, src_rank TEXT, dst_rank TEXT,
        transport_type TEXT, transit_size NUMERIC, transit_time NUMERIC, bandwidth NUMERIC, step TEXT, type TEXT,
        op_name TEXT);";

pub fn write(rank: &Rank, path: &Path) -> Result<()> {
    let database = create_database(path, STEP_SCHEMA)?;
    let mut steps = inserter(&database, "StepTraceTime")?;
    for (index, step) in rank.trace.steps.iter().enumerate() {
        let [a, b, c, d, e, f, g, h, i] = statistics::step_figures(rank.trace, index);
        steps.execute(params![
            rank.device(),
            step.number.map(|number| number.to_string()),
            a,
            b,
            c,
            d,
            e,
            f,
            g,
            h,
            i
        ])?;
    }
    if rank.capture.is_detailed() {
        database.execute_batch(COMMUNICATION_SCHEMA)?;
        insert_calls(&database, rank)?;
        insert_matrix(&database, rank)?;
    }
    Ok(database.execute_batch("COMMIT")?)
}

fn insert_calls(database: &Connection, rank: &Rank) -> Result<()> {
    let mut times = inserter(database, "CommAnalyzerTime")?;
    let mut bandwidths = inserter(database, "CommAnalyzerBandwidth")?;
    for call in &rank.calls {
        let (name, hash, section) = (&call.name, call.group.hash.to_string(), call.section());
        let step = format!("step{}", rank.trace.steps[call.step].label());
        let start = micros(rank.origin + call.span.start);
        let [elapse, transit, wait, idle] =
            [call.times.elapse, call.times.transit, call.times.wait, call.times.idle()].map(millis);
        times.execute(params![name, hash, start, elapse, transit, wait, wait, idle, step, section])?;
        for transport in [Transport::Rdma, Transport::Hccs] {
            let traffic = Traffic::of(&[call], transport);
            let (size, time, rate) = (megabytes(traffic.bytes()), millis(traffic.ns()), traffic.bandwidth());
            let mut insert = |label: &str, large: f64, bytes: u64, count: u64, ns: i64| {
                let (packet, count, total) = (megabytes(bytes), count as i64, millis(ns));
                bandwidths
                    .execute(params![name, hash, label, size, time, rate, large, packet, count, total, step, section])
            };
            for (&bytes, &(count, ns)) in &traffic.packets {
                insert(transport.name(), traffic.large_packet_ratio(), bytes, count, ns)?;
            }
            if transport == Transport::Hccs && !traffic.packets.is_empty() {
                insert("SDMA", 0.0, 0, 0, 0)?;
            }
        }
    }
    Ok(())
}

fn insert_matrix(database: &Connection, rank: &Rank) -> Result<()> {
    let mut rows = inserter(database, "CommAnalyzerMatrix")?;
    for (index, step) in rank.trace.steps.iter().enumerate() {
        for section in SECTIONS {
            for entry in communication::matrix(rank.rank, &communication::section(&rank.calls, index, section)) {
                for link in &entry.links {
                    rows.execute(params![
                        entry.name,
                        entry.group.hash.to_string(),
                        entry.group.local(rank.rank).to_string(),
                        entry.group.local(link.peer).to_string(),
                        link.transport,
                        megabytes(link.bytes),
                        millis(link.ns),
                        link.bandwidth(),
                        format!("step{}", step.label()),
                        section,
                        link.op_name.unwrap_or(""),
                    ])?;
                }
            }
        }
    }
    Ok(())
}
