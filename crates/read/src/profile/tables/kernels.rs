//! `kernels` and `core_frequency`: what the card's cores did.

use anyhow::{Result, ensure};
use ascq_base::say;
use foldhash::HashMap;

use super::{DEVICE, END, RANK, START, STEP, end_ns, table};
use crate::format::csv::{Csv, Scanned};
use crate::format::sqlite::{Database, Names};
use crate::profile::files::device::{self, HostSteps};
use crate::profile::files::kernel_csv::{self, Coverage, KernelColumns};
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::role::Role::*;
use crate::profile::task::Task;
use crate::row;
use crate::table::{Column, Reading, Rows, Table, Type, Value};

/// A hardware counter, by its CSV header and its name in the database.
macro_rules! counter {
    ($name:literal, $header:literal, $stored:literal, $about:literal) => {
        Column::double($name, $about).spelled(&[$header, $stored])
    };
    ($name:literal, $about:literal) => {
        Column::double($name, $about).spelled(&[$name])
    };
}

pub static KERNELS: Table<Files> = table(
    "kernels",
    "One row for each run of a compute kernel. Counters are NULL unless they were collected; other sets of them are in `raw.kernel_details`.",
    &[
        RANK,
        STEP.spelled(kernel_csv::STEP),
        Column::text("name", "The kernel's name.").spelled(kernel_csv::NAME),
        Column::text("op_type", "The op type. At Level0 it is guessed from the name.").spelled(kernel_csv::OP_TYPE),
        Column::text("core_type", "The kind of core, such as `AI_CORE`; NULL at Level0.").spelled(kernel_csv::CORE),
        START.spelled(kernel_csv::START),
        END,
        Column::double("duration_us", "Time on the card.").spelled(kernel_csv::DURATION),
        Column::text("input_shapes", "Such as `32,3;64`, with `;` between tensors; NULL at Level0.")
            .spelled(&["Input Shapes"]),
        Column::text("output_shapes", "Likewise.").spelled(&["Output Shapes"]),
        Column::text("input_types", "The inputs' data types, with `;` between them.").spelled(&["Input Data Types"]),
        Column::bigint("stream", "The stream that it ran on.").spelled(&["Stream ID"]),
        Column::bigint("block_dim", "How many cores it used; 0 at Level0.").spelled(&["Block Dim", "Block Num"]),
        Column::bigint("launch_ns", "When the host began to launch it. Databases only."),
        counter!("aicore_time_us", "aicore_time(us)", "aic_total_time", "Time on the cube units."),
        counter!("aic_total_cycles", "Cycles of all cube units."),
        counter!("aic_mac_time_us", "aic_mac_time(us)", "aic_mac_time", "Cube time in matrix instructions."),
        counter!("aic_mac_ratio", "That as a share, 0 to 1. Shares overlap."),
        counter!("aic_scalar_time_us", "aic_scalar_time(us)", "aic_scalar_time", "Cube time in scalar instructions."),
        counter!("aic_scalar_ratio", "That as a share."),
        counter!("aic_mte1_time_us", "aic_mte1_time(us)", "aic_mte1_time", "Cube time moving data from L1 to L0."),
        counter!("aic_mte1_ratio", "That as a share."),
        counter!("aic_mte2_time_us", "aic_mte2_time(us)", "aic_mte2_time", "Cube time loading from memory."),
        counter!("aic_mte2_ratio", "That as a share."),
        counter!("aic_fixpipe_time_us", "aic_fixpipe_time(us)", "aic_fixpipe_time", "Cube time writing results out."),
        counter!("aic_fixpipe_ratio", "That as a share."),
        counter!("aic_icache_miss_rate", "Instruction cache misses of the cube units, 0 to 1."),
        counter!("aiv_time_us", "aiv_time(us)", "aiv_total_time", "Time on the vector units."),
        counter!("aiv_total_cycles", "Cycles of all vector units."),
        counter!("aiv_vec_time_us", "aiv_vec_time(us)", "aiv_vec_time", "Vector time in vector instructions."),
        counter!("aiv_vec_ratio", "That as a share."),
        counter!("aiv_scalar_time_us", "aiv_scalar_time(us)", "aiv_scalar_time", "Vector time in scalar instructions."),
        counter!("aiv_scalar_ratio", "That as a share."),
        counter!("aiv_mte2_time_us", "aiv_mte2_time(us)", "aiv_mte2_time", "Vector time loading from memory."),
        counter!("aiv_mte2_ratio", "That as a share."),
        counter!("aiv_mte3_time_us", "aiv_mte3_time(us)", "aiv_mte3_time", "Vector time storing to memory."),
        counter!("aiv_mte3_ratio", "That as a share."),
        counter!("aiv_icache_miss_rate", "Instruction cache misses of the vector units, 0 to 1."),
        counter!("cube_utilization", "How busy the cube units were, in percent. Text only."),
    ],
    Files::OfEachRank(Ways::new(&[&[Kernels, OpStatistic, StepTrace], &[MainDb]]).in_pieces()),
    read,
);

/// The columns before this one are not counters.
const FIRST_COUNTER: usize = 14;

pub static CORE_FREQUENCY: Table<Files> = table(
    "core_frequency",
    "One row for each sample of a card's core clock. Databases only.",
    &[
        RANK,
        DEVICE,
        Column::bigint("timestamp_ns", "When it was sampled."),
        Column::double("mhz", "The clock rate. A drop suggests throttling."),
    ],
    Files::OfEachRank(Ways::new(&[&[MainDb]])),
    read_frequency,
);

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    if task.role()? == MainDb {
        return from_database(&task, rows);
    }
    let mut coverage = Coverage::default();
    let scanned = task.csv(Kernels, kernel_csv::HEADER, |csv| from_csv(&task, csv, rows, &mut coverage))?;
    ensure!(scanned.rows > 0 || task.plan.piece.is_some(), say!("csv.no_rows"));
    kernel_csv::check_whole(&task, coverage)
}

/// How a column follows from a CSV row.
#[derive(Clone, Copy)]
enum Decode {
    Rank,
    OpType,
    Start,
    End,
    Shapes,
    As(Type),
}

fn from_csv(task: &Task, csv: Csv, rows: &mut Rows, coverage: &mut Coverage) -> Result<Scanned> {
    let columns = KernelColumns::find(csv.header());
    let recipe = |&index: &usize| {
        let column = &KERNELS.columns[index];
        let decode = match column.name {
            "rank" => Decode::Rank,
            "op_type" => Decode::OpType,
            "start_ns" => Decode::Start,
            "end_ns" => Decode::End,
            "input_shapes" | "output_shapes" => Decode::Shapes,
            _ => Decode::As(column.kind),
        };
        (index, decode, csv.header().find(column.spellings))
    };
    let recipes: Vec<_> = rows.projection().iter().map(recipe).collect();
    let needed: Vec<_> = recipes.iter().map(|(_, _, cell)| *cell).chain(columns.all()).collect();
    let filters_steps = task.reading.selection.steps.is_some();
    csv.scan(&needed, |record| {
        if columns.is_communication(record) || !columns.is_of(task, record)? {
            return Ok(());
        }
        coverage.kernels += 1;
        // A bad cell is for the query that reads its column to report.
        coverage.us += record.double(columns.duration).ok().flatten().unwrap_or(0.0);
        if filters_steps && !task.has_step(record.integer(columns.step)?) {
            return Ok(());
        }
        for &(index, decode, cell) in &recipes {
            match decode {
                Decode::Rank => rows.set(index, task.rank),
                Decode::OpType => rows.set(index, columns.op_type(record).as_deref()),
                Decode::Start => rows.set(index, record.instant_ns(cell)?),
                Decode::End => {
                    rows.set(index, end_ns(record.instant_ns(columns.start)?, record.double(columns.duration)?))
                }
                Decode::Shapes => rows.set(index, record.unquoted(cell).as_deref()),
                Decode::As(Type::Bigint) => rows.set(index, record.integer(cell)?.filter(|&id| id != NO_ID)),
                Decode::As(Type::Double) => rows.set(index, record.double(cell)?),
                Decode::As(_) => rows.set(index, record.text(cell).as_deref()),
            }?;
        }
        rows.end_row()
    })
}

const NO_ID: i64 = 0xFFFF_FFFF;

fn from_database(task: &Task, rows: &mut Rows) -> Result<()> {
    let database = task.database(MainDb)?;
    let (strings, steps) = (device::strings(&database)?, HostSteps::read(&database)?);
    let needs_steps = rows.wanted("step").is_some() || task.reading.selection.steps.is_some();
    let mut kernels = device::kernels(&database, task.plan.device, needs_steps || rows.wanted("launch_ns").is_some())?;
    if needs_steps {
        steps.assign(kernels.iter_mut().map(|kernel| &mut kernel.run));
    }
    kernels.sort_by_key(|kernel| kernel.run.start_ns);
    let wanted_counters: Vec<_> = rows.projection().iter().copied().filter(|&index| index >= FIRST_COUNTER).collect();
    let counters = counters(&database, &strings, &wanted_counters)?;
    let shapes = |id| strings.get(id).map(|shapes| shapes.trim_matches('"')).filter(|shapes| !shapes.is_empty());
    let mut cells = vec![Value::Null; KERNELS.columns.len()];
    // A replayed graph's kernel runs many times under one id, and its counters are listed run by run.
    let mut runs_so_far: HashMap<i64, usize> = HashMap::default();
    for kernel in &kernels {
        let nth = if counters.is_empty() {
            0
        } else {
            *runs_so_far.entry(kernel.task).and_modify(|runs| *runs += 1).or_default()
        };
        if !task.has_step(kernel.run.step) {
            continue;
        }
        let (run, info) = (kernel.run, kernel.info);
        cells[..FIRST_COUNTER].copy_from_slice(row![
            task.rank,
            run.step,
            strings.get(info.name),
            kernel.op_type(&strings),
            strings.get(info.core),
            run.start_ns,
            run.end_ns,
            device::microseconds(run.start_ns, run.end_ns),
            shapes(info.input_shapes),
            shapes(info.output_shapes),
            strings.get(info.input_types),
            kernel.stream.filter(|&id| id != NO_ID),
            info.block_dim,
            run.launch_ns,
        ]);
        for &index in &wanted_counters {
            cells[index] = counters.get(&(kernel.task, index, nth)).copied().into();
        }
        rows.push(&cells)?;
    }
    Ok(())
}

/// The values of the `wanted` columns, by task, column and run.
fn counters(database: &Database, strings: &Names, wanted: &[usize]) -> Result<HashMap<(i64, usize, usize), f64>> {
    let mut values = HashMap::default();
    if wanted.is_empty() {
        return Ok(values);
    }
    let (mut column_of, mut seen) = (HashMap::default(), HashMap::<_, usize>::default());
    database.scan("TASK_PMU_INFO", &["globalTaskId", "name", "value"], "", |row| {
        let id = row.integer(1)?;
        let find = || {
            wanted.iter().copied().find(|&index| KERNELS.columns[index].spellings.last().copied() == strings.get(id))
        };
        if let Some(index) = *column_of.entry(id).or_insert_with(find)
            && let Some((task, value)) = row.integer(0)?.zip(row.double(2)?)
        {
            let is_nanoseconds = KERNELS.columns[index].name.ends_with("_us");
            let nth = *seen.entry((task, index)).and_modify(|runs| *runs += 1).or_default();
            values.insert((task, index, nth), if is_nanoseconds { value / 1000.0 } else { value });
        }
        Ok(())
    })?;
    Ok(values)
}

fn read_frequency(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let clause = format!("{} ORDER BY CAST(timestampNs AS INTEGER)", device::of_device(task.plan.device));
    task.database(MainDb)?.scan("AICORE_FREQ", &["?deviceId", "timestampNs", "freq"], &clause, |row| {
        rows.push(row![task.rank, row.integer(0)?, row.integer(1)?, row.double(2)?])
    })
}
