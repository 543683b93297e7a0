//! `kernels`: what the card's cores did.

pub mod timeline;

use anyhow::{Result, ensure};
use ascq_algo::step::demand::{Demand, Tensor, demand};
use ascq_base::names::element_bits;
use ascq_base::say;
use foldhash::HashMap;

use super::{END, RANK, START, STEP, end_ns, table};
use crate::format::csv::{Csv, Scanned};
use crate::format::sqlite::{Database, Names};
use crate::profile::files::device::{self, HostSteps};
use crate::profile::files::kernel_csv::{self, Coverage, KernelColumns};
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::role::Role::{Timeline, *};
use crate::profile::task::Task;
use crate::table::{Column, Reading, Rows, Table, Type};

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
        Column::text(
            "op_type",
            "The op type. At Level0 it is guessed from the name; in a PyTorch trace it is the framework op.",
        )
        .spelled(kernel_csv::OP_TYPE),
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
        Column::bigint("launch_ns", "When the host began to launch it. Databases and timelines only."),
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
        Column::text("output_types", "The outputs' data types.").spelled(&["Output Data Types"]),
        Column::text("input_formats", "How the inputs lie in memory, such as `ND` or `FRACTAL_NZ`.")
            .spelled(&["Input Formats"]),
        Column::text("output_formats", "Likewise.").spelled(&["Output Formats"]),
        Column::double("flops", "The arithmetic that the shapes imply; NULL where they do not show it."),
        Column::double("bytes", "The size of its inputs and outputs; NULL where it uses only part of them."),
    ],
    Files::OfEachRank(Ways::new(&[&[Kernels, OpStatistic, StepTrace], &[MainDb]]).or_else(&[&[Timeline]]).in_pieces()),
    read,
);

/// The columns that are hardware counters.
const COUNTERS: std::ops::Range<usize> = 14..39;
/// What `flops` and `bytes` follow from, in the order that [`Demands::of`] takes.
const DESCRIBING: [&str; 6] =
    ["input_shapes", "input_types", "input_formats", "output_shapes", "output_types", "output_formats"];

/// Works each distinct kernel out once.
#[derive(Default)]
struct Demands {
    key: String,
    known: HashMap<String, Demand>,
}

impl Demands {
    fn if_wanted(rows: &Rows) -> Option<Self> {
        rows.wanted("flops").or(rows.wanted("bytes")).map(|_| Demands::default())
    }

    fn of(&mut self, op: Option<&str>, tensors: [Option<&str>; 6]) -> Demand {
        let (op, tensors) = (op.unwrap_or_default(), tensors.map(Option::unwrap_or_default));
        op.clone_into(&mut self.key);
        self.key.extend(tensors.into_iter().flat_map(|text| ["\n", text]));
        if let Some(known) = self.known.get(&self.key) {
            return *known;
        }
        let [inputs, outputs] =
            [0, 3].map(|at| Tensor::list(tensors[at], tensors[at + 1], tensors[at + 2], element_bits));
        *self.known.entry(self.key.clone()).or_insert(demand(op, &inputs, &outputs))
    }
}

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    match task.role()? {
        MainDb => return from_database(&task, rows),
        Timeline => return timeline::read(&task, rows),
        _ => {}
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
    Duration,
    Shapes,
    Flops,
    Bytes,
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
            "duration_us" => Decode::Duration,
            "input_shapes" | "output_shapes" => Decode::Shapes,
            "flops" => Decode::Flops,
            "bytes" => Decode::Bytes,
            _ => Decode::As(column.kind),
        };
        (index, decode, csv.header().find(column.spellings))
    };
    let recipes: Vec<_> = rows.projection().iter().map(recipe).collect();
    let mut demands = Demands::if_wanted(rows);
    let spellings = |name| KERNELS.columns.iter().find(|column| column.name == name).map(|column| column.spellings);
    let describing = DESCRIBING.map(|name| csv.header().find(spellings(name)?).filter(|_| demands.is_some()));
    let needed: Vec<_> = recipes.iter().map(|(_, _, cell)| *cell).chain(columns.all()).chain(describing).collect();
    let filters_steps = task.reading.selection.steps.is_some();
    csv.scan(&needed, |record| {
        if columns.is_communication(record) || !columns.is_of(task, record)? {
            return Ok(());
        }
        coverage.kernels += 1;
        // A bad cell is for the query that reads its column to report.
        let known = record.double(columns.duration).ok();
        let duration = || known.map_or_else(|| record.double(columns.duration), Ok);
        coverage.us += known.flatten().unwrap_or(0.0);
        if filters_steps && !task.has_step(record.integer(columns.step)?) {
            return Ok(());
        }
        let demand = demands.as_mut().map_or_else(Demand::default, |demands| {
            let tensors = describing.map(|cell| record.unquoted(cell));
            demands.of(columns.op_type(record).as_deref(), tensors.each_ref().map(Option::as_deref))
        });
        for &(index, decode, cell) in &recipes {
            match decode {
                Decode::Rank => rows.set(index, task.rank),
                Decode::OpType => rows.set(index, columns.op_type(record).as_deref()),
                Decode::Start => rows.set(index, record.instant_ns(cell)?),
                Decode::End => rows.set(index, end_ns(record.instant_ns(columns.start)?, duration()?)),
                Decode::Duration => rows.set(index, duration()?),
                Decode::Shapes => rows.set(index, record.unquoted(cell).as_deref()),
                Decode::Flops => rows.set(index, demand.flops),
                Decode::Bytes => rows.set(index, demand.bytes),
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
    let wanted_counters: Vec<_> = rows.projection().iter().copied().filter(|index| COUNTERS.contains(index)).collect();
    let counters = counters(&database, &strings, &wanted_counters)?;
    let shapes = |id| strings.get(id).map(|shapes| shapes.trim_matches('"')).filter(|shapes| !shapes.is_empty());
    // A replayed graph's kernel runs many times under one id, and its counters are listed run by run.
    let mut runs_so_far: HashMap<i64, usize> = HashMap::default();
    let mut demands = Demands::if_wanted(rows);
    let wanted = rows.projection().to_vec();
    for kernel in &kernels {
        let nth = if counters.is_empty() {
            0
        } else {
            *runs_so_far.entry(kernel.task).and_modify(|runs| *runs += 1).or_default()
        };
        if !task.has_step(kernel.run.step) {
            continue;
        }
        let (run, info) = (&kernel.run, &*kernel.info);
        let demand = demands.as_mut().map_or_else(Demand::default, |demands| {
            let inputs = [info.input_shapes, info.input_types, info.input_formats];
            let outputs = [info.output_shapes, info.output_types, info.output_formats];
            let tensors = std::array::from_fn(|nth| shapes([inputs, outputs].as_flattened()[nth]));
            demands.of(kernel.op_type(&strings), tensors)
        });
        // By the columns' places in the table.
        for &index in &wanted {
            match index {
                0 => rows.set(index, task.rank),
                1 => rows.set(index, run.step),
                2 => rows.set(index, strings.get(info.name)),
                3 => rows.set(index, kernel.op_type(&strings)),
                4 => rows.set(index, strings.get(info.core)),
                5 => rows.set(index, run.start_ns),
                6 => rows.set(index, run.end_ns),
                7 => rows.set(index, device::microseconds(run.start_ns, run.end_ns)),
                8 => rows.set(index, shapes(info.input_shapes)),
                9 => rows.set(index, shapes(info.output_shapes)),
                10 => rows.set(index, strings.get(info.input_types)),
                11 => rows.set(index, kernel.stream.filter(|&id| id != NO_ID)),
                12 => rows.set(index, info.block_dim),
                13 => rows.set(index, run.launch_ns),
                _ => match index.checked_sub(COUNTERS.end) {
                    None => rows.set(index, counters.get(&(kernel.task, index, nth)).copied()),
                    Some(0) => rows.set(index, shapes(info.output_types)),
                    Some(1) => rows.set(index, shapes(info.input_formats)),
                    Some(2) => rows.set(index, shapes(info.output_formats)),
                    Some(3) => rows.set(index, demand.flops),
                    Some(_) => rows.set(index, demand.bytes),
                },
            }?;
        }
        rows.end_row()?;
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
