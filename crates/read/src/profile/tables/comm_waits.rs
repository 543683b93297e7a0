//! `comm_waits`: whom each call waited for.

use anyhow::Result;

use super::{CALL_NAME, END, GROUP_ID, PEER_GROUP_RANK, RANK, START, STEP, table};
use crate::profile::files::device;
use crate::profile::files::pieces::Action;
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::role::Role::{Timeline, *};
use crate::profile::task::Task;
use crate::row;
use crate::table::{Column, Reading, Rows, Table};

pub static COMM_WAITS: Table<Files> = table(
    "comm_waits",
    "One row for each `Notify_Wait` of a communication call. Databases and timelines of Level1 and above. A call waits for several peers at once.",
    &[
        RANK,
        STEP,
        CALL_NAME,
        GROUP_ID,
        Column::bigint(
            "peer",
            "The global rank waited for; NULL for a wait within the card, or a member that cannot be named.",
        ),
        START,
        END,
        Column::double("duration_us", "How long the wait lasted."),
        PEER_GROUP_RANK,
    ],
    Files::OfEachRank(Ways::new(&[&[MainDb]]).or_else(&[&[Timeline]]).with_groups()),
    read,
);

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let (calls, pieces) = super::comm_ops::with_pieces(&task)?;
    for (index, call) in calls.iter().enumerate().filter(|(_, call)| task.has_step(call.step)) {
        let group = call.group.as_deref();
        for wait in pieces.of(index).iter().filter(|piece| piece.action == Action::Wait) {
            let (peer, us) = (task.global_rank(group, wait.peer), device::microseconds(wait.start_ns, wait.end_ns));
            rows.push(row![task.rank, call.step, &call.name, group, peer, wait.start_ns, wait.end_ns, us, wait.peer])?;
        }
    }
    Ok(())
}
