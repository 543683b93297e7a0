//! Tells a main database whose export was interrupted. It is a sound SQLite file, but its tables disagree.
//!
//! Whole captures have loose ends too: a graph that was loaded and never run, or a call launched before the capture began.
//! So a table counts as partial only where two others show what it lacks. The joins run only after a cheap sign.

use anyhow::{Result, ensure};
use ascq_base::{Message, say};

use super::device::NODE_LEVEL;
use crate::format::sqlite::Database;

pub const HOST_CALLS: &str = "CANN_API";
pub const CALLS: &str = "COMMUNICATION_OP";
pub const KERNELS: &str = "COMPUTE_TASK_INFO";
const PIECES: &str = "COMMUNICATION_TASK_INFO";
const CONNECTION: &str = "CAST(connectionId AS INTEGER)";
const TASK_ID: &str = "CAST(globalTaskId AS INTEGER)";

/// What reading the kernels came across.
pub struct KernelCounts {
    /// Rows of `COMPUTE_TASK_INFO`.
    pub described: usize,
    /// Rows of `TASK` for them.
    pub run: usize,
    /// Rows of `TASK` whose id is above all of theirs.
    pub later: usize,
    /// `None` if the launches were not read.
    pub launched: Option<usize>,
}

fn partial(evidence: Message) -> Message {
    say!("profile.partial", evidence)
}

pub fn check_kernels(database: &Database, counts: KernelCounts) -> Result<()> {
    let evidence = Evidence(database);
    let described = counts.described as i64;
    ensure!(described == 0 || database.has("STRING_IDS"), partial(say!("profile.no_strings")));
    if counts.run < counts.described {
        let lost = evidence.kernels_without_task();
        ensure!(
            !(is_many(lost, described) && evidence.tasks_stop_early()),
            partial(say!("profile.tasks_lost", lost, described))
        );
    }
    if !is_many(counts.later as i64, described) {
        return Ok(());
    }
    let launched = counts.launched.map_or_else(|| evidence.count_launches(), |count| count as i64);
    if launched > described && launched > described + evidence.count(CALLS) {
        let lost = evidence.kernels_without_description();
        ensure!(!is_many(lost, described), partial(say!("profile.kernels_lost", lost)));
    }
    Ok(())
}

pub fn check_calls(database: &Database) -> Result<()> {
    let evidence = Evidence(database);
    let last_call = evidence.number(&format!("SELECT max(opId) FROM {CALLS}"));
    let last_piece = evidence.number(&format!("SELECT opId FROM {PIECES} ORDER BY rowid DESC LIMIT 1"));
    let tasks = if last_piece > last_call {
        let later = format!("CAST(opId AS INTEGER) > {}", last_call.unwrap_or(i64::MIN + 1));
        format!("{TASK_ID} IN (SELECT {TASK_ID} FROM {PIECES} WHERE {later})")
    } else if last_call.is_none() {
        format!("{} AND {CONNECTION} IN {}", of_type("notify_wait"), evidence.launches())
    } else {
        return Ok(());
    };
    let (listed, lost) = (evidence.count(CALLS), evidence.calls_behind(&tasks));
    ensure!(!is_many(lost, listed), partial(say!("profile.calls_lost", lost, ran = listed + lost)));
    Ok(())
}

/// More than one in a hundred.
fn is_many(lost: i64, of: i64) -> bool {
    lost * 100 > of
}

/// A condition on `TASK`, with a pattern for `LIKE`.
fn of_type(pattern: &str) -> String {
    format!("CAST(taskType AS INTEGER) IN (SELECT CAST(id AS INTEGER) FROM STRING_IDS WHERE value LIKE '{pattern}')")
}

struct Evidence<'a>(&'a Database);

impl Evidence<'_> {
    /// A query that fails, as for a column that this version lacks, shows nothing. Corruption is the readers' to report.
    fn number(&self, sql: &str) -> Option<i64> {
        let mut number = None;
        self.0.query("", sql, |row| row.integer(0).map(|value| number = value)).ok()?;
        number
    }

    fn count(&self, rows: &str) -> i64 {
        self.number(&format!("SELECT count(*) FROM {rows}")).unwrap_or(0)
    }

    /// A subquery of the `id` of each row that meets `condition`. An absent table has none.
    fn ids(&self, id: &str, table: &str, condition: &str) -> String {
        match self.0.has(table) {
            true => format!("(SELECT {id} AS id FROM {table} WHERE {condition} AND {id} IS NOT NULL)"),
            false => "(SELECT 0 AS id WHERE 0)".to_owned(),
        }
    }

    fn launches(&self) -> String {
        self.ids(CONNECTION, "CANN_API", &format!("CAST(type AS INTEGER) = {NODE_LEVEL}"))
    }

    /// Whole captures may be asked this too, so it reads the pages.
    fn count_launches(&self) -> i64 {
        let mut count = 0;
        let scanned = self.0.scan(HOST_CALLS, &["type", "connectionId"], "", |row| {
            count += i64::from(row.integer(0)? == Some(NODE_LEVEL) && row.integer(1)?.is_some());
            Ok(())
        });
        scanned.map_or(0, |()| count)
    }

    fn kernels_without_task(&self) -> i64 {
        self.count(&format!("{KERNELS} WHERE {TASK_ID} NOT IN {}", self.ids(TASK_ID, "TASK", "1")))
    }

    /// There is no task, or none for a call that the card ran later, or none for many launches of finished steps.
    fn tasks_stop_early(&self) -> bool {
        let Some(last_task) = self.number("SELECT max(CAST(endNs AS INTEGER)) FROM TASK") else { return true };
        let in_steps = "CAST(startNs AS INTEGER) < (SELECT max(CAST(endNs AS INTEGER)) FROM STEP_TIME)";
        let launches =
            self.ids(CONNECTION, "CANN_API", &format!("CAST(type AS INTEGER) = {NODE_LEVEL} AND {in_steps}"));
        let never_run = format!("{launches} WHERE id NOT IN {}", self.ids(CONNECTION, "TASK", "1"));
        self.count(&format!("{CALLS} WHERE CAST(startNs AS INTEGER) > {last_task}")) > 0
            || is_many(self.count(&never_run), self.count(&launches))
    }

    /// Kernels that were launched and run after the last one that is described.
    fn kernels_without_description(&self) -> i64 {
        let last = self.number(&format!("SELECT max({TASK_ID}) FROM {KERNELS}")).unwrap_or(-1);
        let is_launched = format!("{CONNECTION} IN {}", self.launches());
        self.unexplained_launches(&format!("{TASK_ID} > {last} AND {} AND {is_launched}", of_type("kernel%")))
    }

    /// How many unlisted calls the `tasks` belong to. One with no launch, where launches are recorded, began before the capture.
    fn calls_behind(&self, tasks: &str) -> i64 {
        match self.number("SELECT 1 FROM CANN_API LIMIT 1") {
            Some(_) => self.unexplained_launches(&format!("{tasks} AND {CONNECTION} IN {}", self.launches())),
            None => self.unexplained_launches(tasks),
        }
    }

    /// How many launches, of those that the `tasks` came from, gave neither a listed call nor a described kernel.
    fn unexplained_launches(&self, tasks: &str) -> i64 {
        let of_calls = self.ids(CONNECTION, CALLS, "1");
        let of_kernels = self.ids(CONNECTION, "TASK", &format!("{TASK_ID} IN {}", self.ids(TASK_ID, KERNELS, "1")));
        let launches = format!("SELECT DISTINCT {CONNECTION} AS id FROM TASK WHERE {tasks}");
        self.count(&format!("({launches}) WHERE id NOT IN {of_calls} AND id NOT IN {of_kernels}"))
    }
}
