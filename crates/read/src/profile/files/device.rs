//! What ran on the card, from the main database, and the step that each piece of work belongs to.

use std::rc::Rc;

use anyhow::{Context, Result};
use ascq_base::say;
use foldhash::{HashMap, HashSet};

use super::by_id::ById;
use super::calls::Call;
use super::partial::{self, KernelCounts};
use crate::format::sqlite::{Database, Names};
use crate::profile::names;

/// The `type` of a launch in `CANN_API`.
pub const NODE_LEVEL: i64 = 10000;

pub fn strings(database: &Database) -> Result<Names> {
    database.names("STRING_IDS", "value")
}

/// Nanoseconds between two instants, as microseconds.
pub fn microseconds(start_ns: i64, end_ns: i64) -> f64 {
    end_ns.saturating_sub(start_ns) as f64 / 1000.0
}

#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub step: i64,
    pub start_ns: i64,
    pub end_ns: i64,
}

/// When the host was in each step, by start.
#[derive(Default)]
pub struct HostSteps(pub Vec<Window>);

impl HostSteps {
    pub fn read(database: &Database) -> Result<Self> {
        let mut windows = Vec::new();
        database.scan("STEP_TIME", &["id", "startNs", "endNs"], "", |row| {
            if let (Some(step), Some(start_ns), Some(end_ns)) = (row.integer(0)?, row.integer(1)?, row.integer(2)?) {
                windows.push(Window { step, start_ns, end_ns });
            }
            Ok(())
        })?;
        windows.sort_by_key(|window| window.start_ns);
        Ok(HostSteps(windows))
    }

    fn index_at(&self, instant_ns: i64) -> Option<usize> {
        let index = self.0.partition_point(|window| window.start_ns <= instant_ns).checked_sub(1)?;
        (instant_ns < self.0[index].end_ns).then_some(index)
    }

    pub fn at(&self, instant_ns: i64) -> Option<i64> {
        self.index_at(instant_ns).map(|index| self.0[index].step)
    }

    /// The card can run behind the host, so work belongs to the step that launched it.
    /// Work with no such launch belongs to the step whose launched work surrounds it.
    pub fn assign<'a>(&self, runs: impl Iterator<Item = &'a mut Run>) {
        let mut on_card: Vec<Option<Window>> = vec![None; self.0.len()];
        let mut unplaced = Vec::new();
        for run in runs {
            let Some(index) = run.launch_ns.and_then(|launch| self.index_at(launch)) else {
                unplaced.push(run);
                continue;
            };
            let window = on_card[index].get_or_insert(Window { start_ns: run.start_ns, ..self.0[index] });
            (window.start_ns, window.end_ns) = (window.start_ns.min(run.start_ns), window.end_ns.max(run.end_ns));
            run.step = Some(window.step);
        }
        let windows: Vec<_> = on_card.iter().zip(&self.0).map(|(on_card, host)| on_card.unwrap_or(*host)).collect();
        for run in unplaced {
            let around = windows.iter().find(|window| (window.start_ns..window.end_ns).contains(&run.start_ns));
            // A launch outside every step was made before the first or after the last.
            run.step =
                around.map(|window| window.step).or_else(|| self.at(run.start_ns).filter(|_| run.launch_ns.is_none()));
        }
    }
}

/// One stretch of work on the card.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    pub start_ns: i64,
    pub end_ns: i64,
    pub launch_ns: Option<i64>,
    pub step: Option<i64>,
}

fn has_connections(database: &Database, table: &str) -> Result<bool> {
    Ok(database.columns(table)?.iter().any(|column| column.eq_ignore_ascii_case("connectionId")))
}

/// When the host began each launch, by `connectionId`.
#[derive(Default)]
struct Launches(ById<i64>);

impl Launches {
    fn read(database: &Database, clause: &str) -> Result<Self> {
        let mut starts = Vec::new();
        if has_connections(database, "CANN_API")? {
            database.scan("CANN_API", &["connectionId", "startNs", "type"], clause, |row| {
                if row.integer(2)? == Some(NODE_LEVEL) {
                    starts.extend(row.integer(0)?.zip(row.integer(1)?));
                }
                Ok(())
            })?;
        }
        Ok(Launches(ById::new(starts)))
    }

    fn of(&self, connection: i64) -> Option<i64> {
        self.0.get(connection).copied()
    }
}

/// A graph's work runs many times under one id. Its launch only recorded it, and says nothing of when it ran.
fn forget_replayed<'a>(runs: impl Iterator<Item = (i64, &'a mut Run)>) {
    let mut launched: Vec<_> = runs.filter(|(_, run)| run.launch_ns.is_some()).collect();
    launched.sort_by_key(|(id, _)| *id);
    for replays in launched.chunk_by_mut(|a, b| a.0 == b.0).filter(|runs| runs.len() > 1) {
        replays.iter_mut().for_each(|(_, run)| run.launch_ns = None);
    }
}

/// Ids into `STRING_IDS`, but for the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct KernelInfo {
    pub name: Option<i64>,
    pub op_type: Option<i64>,
    pub core: Option<i64>,
    pub input_shapes: Option<i64>,
    pub output_shapes: Option<i64>,
    pub input_types: Option<i64>,
    pub output_types: Option<i64>,
    pub input_formats: Option<i64>,
    pub output_formats: Option<i64>,
    pub block_dim: Option<i64>,
}

#[derive(Debug)]
pub struct Kernel {
    pub run: Run,
    pub task: i64,
    pub connection: Option<i64>,
    pub stream: Option<i64>,
    /// Shared, since a model runs the same few kernels again and again.
    pub info: Rc<KernelInfo>,
}

impl Kernel {
    pub fn op_type<'a>(&self, strings: &'a Names) -> Option<&'a str> {
        strings.get(self.info.op_type).or_else(|| strings.get(self.info.name).map(names::guess_op_type))
    }
}

/// Compute kernels in the order of their tasks, with no step yet. `TASK` also holds waits, copies and pieces of calls.
pub fn kernels(database: &Database, device: Option<i64>, with_launches: bool) -> Result<Vec<Kernel>> {
    let (mut distinct, mut infos) = (HashSet::<Rc<KernelInfo>>::default(), Vec::new());
    let columns = [
        "globalTaskId",
        "name",
        "?opType",
        "?taskType",
        "?inputShapes",
        "?outputShapes",
        "?inputDataTypes",
        // Where both are there, `blockDim` is the id of a string.
        "?blockNum|blockDim|block_dim",
        "?outputDataTypes",
        "?inputFormats",
        "?outputFormats",
    ];
    database.scan("COMPUTE_TASK_INFO", &columns, "", |row| {
        let info = KernelInfo {
            name: row.integer(1)?,
            op_type: row.integer(2)?,
            core: row.integer(3)?,
            input_shapes: row.integer(4)?,
            output_shapes: row.integer(5)?,
            input_types: row.integer(6)?,
            block_dim: row.integer(7)?,
            output_types: row.integer(8)?,
            input_formats: row.integer(9)?,
            output_formats: row.integer(10)?,
        };
        let info = distinct.get(&info).cloned().unwrap_or_else(|| {
            let info = Rc::new(info);
            distinct.insert(info.clone());
            info
        });
        infos.extend(row.integer(0)?.map(|task| (task, info)));
        Ok(())
    })?;
    let infos = ById::new(infos);
    let launches = if with_launches { Launches::read(database, "")? } else { Launches::default() };
    let (mut kernels, last_described, mut later) = (Vec::with_capacity(infos.len()), infos.highest_id(), 0);
    database.scan(
        "TASK",
        &["globalTaskId", "startNs", "endNs", "?connectionId", "?streamId", device.map_or("?", |_| "deviceId")],
        "",
        |row| {
            let task = row.integer(0)?;
            later += usize::from(task > last_described);
            if device.is_some() && row.integer(5)? != device {
                return Ok(());
            }
            let Some((task, info)) = task.and_then(|task| Some((task, infos.get(task)?))) else {
                return Ok(());
            };
            let (start_ns, end_ns) =
                row.integer(1)?.zip(row.integer(2)?).with_context(|| say!("profile.kernel_untimed"))?;
            let connection = row.integer(3)?;
            let launch_ns = connection.and_then(|connection| launches.of(connection));
            kernels.push(Kernel {
                run: Run { start_ns, end_ns, launch_ns, step: None },
                task,
                connection,
                stream: row.integer(4)?,
                info: info.clone(),
            });
            Ok(())
        },
    )?;
    let launched = with_launches.then_some(launches.0.len());
    forget_replayed(kernels.iter_mut().map(|kernel| (kernel.task, &mut kernel.run)));
    partial::check_kernels(database, KernelCounts { described: infos.len(), run: kernels.len(), later, launched })?;
    database.check_floor(
        partial::KERNELS,
        kernels.iter().map(|kernel| microseconds(kernel.run.start_ns, kernel.run.end_ns)).sum(),
    )?;
    Ok(kernels)
}

pub fn of_device(device: Option<i64>) -> String {
    device.map(|device| format!("WHERE CAST(deviceId AS INTEGER) = {device}")).unwrap_or_default()
}

/// Communication calls with no step or traffic yet.
pub fn calls(database: &Database, strings: &Names, device: Option<i64>) -> Result<Vec<Call>> {
    let is_tied_to_tasks = has_connections(database, "COMMUNICATION_OP")? && has_connections(database, "TASK")?;
    let clause = device
        .filter(|_| is_tied_to_tasks)
        .map(|_| format!("WHERE connectionId IN (SELECT connectionId FROM TASK {})", of_device(device)))
        .unwrap_or_default();
    let columns =
        ["opName", "startNs", "endNs", "?connectionId", "?groupName", "?opId", "?retry", "?dataType", "?count"];
    let mut group_ids: HashMap<Option<i64>, Option<String>> = HashMap::default();
    let (mut calls, types) = (Vec::new(), database.names("ENUM_HCCL_DATA_TYPE", "name")?);
    database.scan("COMMUNICATION_OP", &columns, &clause, |row| {
        let (start_ns, end_ns) = row.integer(1)?.zip(row.integer(2)?).with_context(|| say!("profile.call_untimed"))?;
        let group = row.integer(4)?;
        let elements = row.double(8)?.filter(|&count| count > 0.0).map(|count| count as i64);
        let data_type = row.integer(7)?;
        let bits = data_type
            .and_then(element_bytes)
            .map(|bytes| 8 * bytes)
            .or_else(|| ascq_base::names::element_bits(types.get(data_type)?));
        let call = Call {
            name: names::split_group(strings.of(row, 0)?.with_context(|| say!("profile.call_unnamed"))?).0.to_owned(),
            group: group_ids.entry(group).or_insert_with(|| strings.get(group).map(names::group_id)).clone(),
            start_ns: Some(start_ns),
            duration_us: Some(microseconds(start_ns, end_ns)),
            payload_bytes: bits.zip(elements).and_then(|(bits, count)| Some(bits.checked_mul(count)? / 8)),
            retry: row.integer(6)?.map(|retry| retry != 0),
            id: row.integer(5)?,
            connection: row.integer(3)?,
            end_ns: Some(end_ns),
            ..Call::default()
        };
        calls.push(call);
        Ok(())
    })?;
    partial::check_calls(database)?;
    database.check_floor(partial::CALLS, calls.len() as f64)?;
    Ok(calls)
}

/// The run of each of [`calls`].
pub fn runs(database: &Database, calls: &[Call]) -> Result<Vec<Run>> {
    let launches = if calls.iter().any(|call| call.connection.is_some()) {
        Launches::read(database, "WHERE connectionId IN (SELECT connectionId FROM COMMUNICATION_OP)")?
    } else {
        Launches::default()
    };
    let run = |call: &Call| Run {
        start_ns: call.start_ns.unwrap_or_default(),
        end_ns: call.end_ns.unwrap_or_default(),
        launch_ns: call.connection.and_then(|connection| launches.of(connection)),
        step: None,
    };
    let mut runs: Vec<_> = calls.iter().map(run).collect();
    forget_replayed(calls.iter().map(|call| call.connection.unwrap_or_default()).zip(&mut runs));
    Ok(runs)
}

/// Gives a step to those of [`calls`] that have none.
pub fn place_in_steps(database: &Database, calls: &mut [Call], device: Option<i64>) -> Result<()> {
    let steps = HostSteps::read(database)?;
    if steps.0.is_empty() || calls.iter().all(|call| call.step.is_some()) {
        return Ok(());
    }
    let mut runs = runs(database, calls)?;
    // Calls alone mark the steps too sparsely to place one that has no launch.
    let needs_kernels = runs.iter().any(|run| run.launch_ns.is_none());
    let mut kernels = if needs_kernels { kernels(database, device, true)? } else { Vec::new() };
    steps.assign(runs.iter_mut().chain(kernels.iter_mut().map(|kernel| &mut kernel.run)));
    calls.iter_mut().zip(runs).for_each(|(call, run)| call.step = call.step.or(run.step));
    Ok(())
}

pub fn calls_in_steps(database: &Database, strings: &Names, device: Option<i64>) -> Result<Vec<Call>> {
    let mut calls = calls(database, strings, device)?;
    place_in_steps(database, &mut calls, device)?;
    Ok(calls)
}

/// The size of each `ENUM_HCCL_DATA_TYPE`. From 14 on they are 8-bit floats.
fn element_bytes(data_type: i64) -> Option<i64> {
    const SIZES: [i64; 18] = [1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2, 16, 0, 1, 1, 1, 1];
    SIZES.get(usize::try_from(data_type).ok()?).copied().filter(|&size| size > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_runs_behind_the_host_stays_in_its_step() {
        let steps = HostSteps(vec![
            Window { step: 1, start_ns: 0, end_ns: 100 },
            Window { step: 2, start_ns: 100, end_ns: 200 },
        ]);
        let run = |start_ns, launch_ns| Run { start_ns, end_ns: start_ns + 10, launch_ns, step: None };
        let mut runs =
            [run(20, Some(10)), run(120, None), run(140, Some(90)), run(160, Some(110)), run(300, Some(250))];
        steps.assign(runs.iter_mut());
        assert_eq!(runs.map(|run| run.step), [Some(1), Some(1), Some(1), Some(2), None]);
    }
}
