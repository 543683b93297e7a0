//! Opens a part's databases. One that was copied without its write-ahead log is sound, and only ends too early.
//!
//! So it is held against the capture's other files, and against the same file of other ranks.

use std::fmt::Display;

use anyhow::Result;
use ascq_base::{Message, say};

use super::partial::{CALLS, HOST_CALLS, KERNELS};
use super::step_times::{self, StepTime, StepTimes};
use crate::format::csv::Csv;
use crate::format::sqlite::Database;
use crate::profile::role::Role;
use crate::profile::task::{Task, Witness, survive};

/// How much a file holds.
#[derive(Default)]
struct Extent {
    steps: f64,
    calls: f64,
    /// Of a main database, only whether there are any kernels.
    computing_us: f64,
    host_calls: f64,
}

impl Task<'_> {
    pub fn database(&self, role: Role) -> Result<Database> {
        let mut database = Database::open(self.reading.input, self.file(role)?, &self.reading.part.files)?;
        if database.may_lack_log() {
            database.floors = self.floors(role, &database)?;
        }
        if role == Role::AnalysisDb && !database.floors.is_empty() {
            database.check_floor(CALLS, Extent::of_database(role, &database).calls)?;
        }
        Ok(database)
    }

    /// What `read` gets from a database, which is closed again before the part opens another.
    pub fn in_database<T>(&self, role: Role, read: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        read(&self.database(role)?)
    }

    /// Ranks may do different work, but for as many steps, and with the same kinds of record.
    fn floors(&self, role: Role, database: &Database) -> Result<Vec<(&'static str, f64, Message)>> {
        let (mut summaries, mut peers) = (Vec::new(), Vec::new());
        for witness in
            self.plan.witnesses.iter().filter(|witness| (witness.rank == self.rank) != (witness.role == role))
        {
            // Its damage is reported by the tables that it fills.
            match survive(Extent::of(self, witness))? {
                Ok(extent) if witness.role == role => peers.push(extent),
                Ok(extent) => summaries.push((witness, extent)),
                Err(_) => {}
            }
        }
        let (own, mut floors) = (Extent::of_database(role, database), Vec::new());
        let mut require = |tables: &[&'static str], floor: f64, what: Message, other: &dyn Display| {
            floors.extend(tables.iter().map(|&table| (table, floor, say!("profile.log_lost", what, other))));
        };
        let least = |amount: fn(&Extent) -> f64| peers.iter().map(amount).reduce(f64::min).unwrap_or(0.0);
        let (all, others) = ([KERNELS, CALLS, HOST_CALLS], say!("profile.other_ranks"));
        for (witness, extent) in &summaries {
            let name = witness.file.name();
            // A main database also lists steps in which the card did nothing, and calls outside all steps.
            let is_summary = witness.role != Role::MainDb;
            if own.steps < extent.steps && (is_summary || own.steps > 0.0 && own.calls < extent.calls) {
                require(&all, f64::INFINITY, say!("profile.fewer_steps"), &name);
            }
            if is_summary || database.has("CommAnalyzerTime") {
                require(
                    &[CALLS],
                    extent.calls * if is_summary { 0.99 } else { 0.7 },
                    say!("profile.fewer_calls"),
                    &name,
                );
            }
            require(&[KERNELS], 0.98 * extent.computing_us, say!("profile.fewer_kernels"), &name);
        }
        if own.steps < least(|peer| peer.steps)
            && summaries.iter().all(|(_, extent)| extent.steps != own.steps || own.steps == 0.0)
        {
            require(&all, f64::INFINITY, say!("profile.fewer_steps"), &others);
        }
        let any = |amount: f64| amount.min(f64::EPSILON);
        require(&[KERNELS], any(least(|peer| peer.computing_us)), say!("profile.fewer_kernels"), &others);
        require(&[CALLS], any(least(|peer| peer.calls)), say!("profile.fewer_calls"), &others);
        require(&[HOST_CALLS], any(least(|peer| peer.host_calls)), say!("profile.fewer_calls"), &others);
        Ok(floors)
    }
}

impl Extent {
    fn of(task: &Task, witness: &Witness) -> Result<Extent> {
        let input = task.reading.input;
        if witness.role.is_database() {
            return Ok(Extent::of_database(witness.role, &Database::open(input, &witness.file, &[])?));
        }
        let mut times = StepTimes::default();
        times.add_csv(Csv::open(input, &witness.file, step_times::HEADER)?)?;
        let steps =
            times.rows.iter().filter_map(|row| row.step).collect::<std::collections::BTreeSet<_>>().len() as f64;
        Ok(Extent { steps, computing_us: times.rows.iter().filter_map(StepTime::computing).sum(), ..Extent::default() })
    }

    /// It reads no large table, since databases that were closed in WAL mode are common.
    fn of_database(role: Role, database: &Database) -> Extent {
        let number = |sql: &str| {
            let mut number = None;
            database.query("", sql, |row| row.double(0).map(|value| number = value)).ok().and(number).unwrap_or(0.0)
        };
        if role == Role::AnalysisDb {
            return Extent {
                steps: number("SELECT count(DISTINCT nullif(step, '')) FROM StepTraceTime"),
                calls: number("SELECT count(*) FROM CommAnalyzerTime WHERE hccl_op_name NOT LIKE 'Total%'"),
                computing_us: number("SELECT sum(computing) FROM StepTraceTime"),
                host_calls: 0.0,
            };
        }
        let [computing_us, host_calls] =
            [KERNELS, HOST_CALLS].map(|table| number(&format!("SELECT 1 FROM {table} LIMIT 1")));
        let [steps, calls] = ["STEP_TIME", CALLS].map(|table| number(&format!("SELECT count(*) FROM {table}")));
        Extent { steps, calls, computing_us, host_calls }
    }
}
