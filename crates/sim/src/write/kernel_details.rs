//! `kernel_details.csv`. It is most of a capture's bytes, so its numbers are formatted without floating point.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;

use super::{COMPUTE_STREAM, NO_ID, Rank, tensor_columns};
use crate::kernels::{Core, KERNELS};
use crate::trace::{Task, Work};

const LEVEL0_HEADER: &str = "Name,Type,Accelerator Core,Start Time(us),Duration(us),Wait Time(us),Block Dim";
const HEADER: &str = "Device_id,Model ID,Task ID,Stream ID,Name,Type,OP State,Accelerator Core,Start Time(us),\
    Duration(us),Wait Time(us),Block Dim,Mix Block Dim,HF32 Eligible,Input Shapes,Input Data Types,Input Formats,\
    Output Shapes,Output Data Types,Output Formats,Context ID,aicore_time(us),aic_total_cycles,aic_mac_time(us),\
    aic_mac_ratio,aic_scalar_time(us),aic_scalar_ratio,aic_mte1_time(us),aic_mte1_ratio,aic_mte2_time(us),\
    aic_mte2_ratio,aic_fixpipe_time(us),aic_fixpipe_ratio,aic_icache_miss_rate,aiv_time(us),aiv_total_cycles,\
    aiv_vec_time(us),aiv_vec_ratio,aiv_scalar_time(us),aiv_scalar_ratio,aiv_mte2_time(us),aiv_mte2_ratio,\
    aiv_mte3_time(us),aiv_mte3_ratio,aiv_icache_miss_rate,cube_utilization(%)";
/// The columns after Block Dim, none of which a communication row fills.
const KERNEL_ONLY_COLUMNS: usize = 34;

/// How busy each pipe of a unit is, in thousandths, in the header's order.
const CUBE_PIPES: [i64; 5] = [783, 374, 667, 864, 365];
const VECTOR_PIPES: [i64; 4] = [396, 126, 601, 471];

pub fn write(rank: &Rank, path: &Path) -> Result<()> {
    let detailed = rank.capture.is_detailed();
    let mut file = BufWriter::with_capacity(1 << 18, File::create(path)?);
    let step = if rank.cluster.job.workload.marks_steps() { "Step Id," } else { "" };
    writeln!(file, "{step}{}", if detailed { HEADER } else { LEVEL0_HEADER })?;
    let mut tensors: HashMap<(usize, usize), String> = HashMap::default();
    let mut calls = rank.calls.iter();
    let mut row = Row(Vec::new());
    let mut previous_end = i64::MAX;
    for (number, task) in rank.trace.tasks.iter().enumerate() {
        let wait = (task.device.start - previous_end).max(0);
        previous_end = task.device.end;
        if let Some(step) = rank.trace.steps[task.step].number {
            row.whole(step as i64);
        }
        if detailed {
            row.whole(rank.device()).whole(NO_ID);
        }
        match task.work {
            Work::Kernel { index, .. } if !detailed => {
                row.text(KERNELS[index].operator.kernel_name).text("N/A,N/A").times(rank, task, wait).text("0");
            }
            Work::Kernel { index, tokens } => {
                let operator = &KERNELS[index].operator;
                let (blocks, mixed_blocks) = operator.core.blocks();
                row.whole(number as i64 % 65536)
                    .whole(COMPUTE_STREAM)
                    .text(operator.kernel_name)
                    .text(operator.op_type);
                row.text("dynamic").text(operator.core.name()).times(rank, task, wait);
                row.whole(blocks).whole(mixed_blocks).text("NO");
                row.text(tensors.entry((index, tokens)).or_insert_with(|| tensor_cells(index, tokens)));
                row.text(if operator.core == Core::Mixed { "0" } else { "N/A" });
                row.counters(operator.core, task.device.ns(), rank.trace.steps[task.step].core_mhz);
            }
            Work::Call(ref record) => {
                let name = calls.next().map_or("", |call| &call.name);
                if detailed {
                    row.text("N/A,N/A").text(name).text(record.call.kind.names().op_type).text("N/A,COMMUNICATION");
                    row.times(rank, task, wait).text("0");
                    for _ in 0..KERNEL_ONLY_COLUMNS {
                        row.text("N/A");
                    }
                } else {
                    row.text(name).text("N/A,HCCL").times(rank, task, wait).text("0");
                }
            }
        }
        row.end(&mut file)?;
    }
    Ok(file.flush()?)
}

fn tensor_cells(index: usize, tokens: usize) -> String {
    let quoted = |cell: String| if cell.contains('"') { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell };
    tensor_columns(&KERNELS[index], tokens).map(quoted).join(",")
}

/// A line under construction; each cell is followed by a comma.
struct Row(Vec<u8>);

impl Row {
    fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self.0.push(b',');
        self
    }

    fn digits(&mut self, mut value: i64, at_least: usize) {
        let mut digits = [b'0'; 20];
        let mut first = digits.len();
        while value > 0 {
            first -= 1;
            digits[first] += (value % 10) as u8;
            value /= 10;
        }
        self.0.extend_from_slice(&digits[first.min(digits.len() - at_least)..]);
    }

    fn whole(&mut self, value: i64) -> &mut Self {
        self.digits(value, 1);
        self.text("")
    }

    fn thousandths(&mut self, value: i64, suffix: &str) -> &mut Self {
        self.digits(value / 1000, 1);
        self.0.push(b'.');
        self.digits(value % 1000, 3);
        self.text(suffix)
    }

    fn times(&mut self, rank: &Rank, task: &Task, wait: i64) -> &mut Self {
        self.thousandths(rank.origin + task.device.start, "\t").thousandths(task.device.ns(), "");
        if wait == 0 { self.text("0") } else { self.thousandths(wait, "000") }
    }

    fn counters(&mut self, core: Core, ns: i64, mhz: i64) {
        let busy_ns = ns * 968 / 1000;
        let units = [(core != Core::Vector, &CUBE_PIPES[..], 20), (core != Core::Cube, &VECTOR_PIPES[..], 40)];
        for (is_used, pipes, cores) in units {
            if is_used {
                self.thousandths(busy_ns, "").whole(busy_ns * mhz * cores / 1000);
                for (pipe, share) in pipes.iter().enumerate() {
                    let share = share + (ns >> pipe) % 23;
                    self.thousandths(busy_ns * share / 1000, "").thousandths(share, "");
                }
                self.thousandths(1 + ns % 9, "");
            } else {
                self.text("0.0,0");
                for _ in 0..=2 * pipes.len() {
                    self.text("0.0");
                }
            }
        }
        self.thousandths(if core == Core::Vector { 0 } else { 96_000 + ns % 997 }, "");
    }

    fn end(&mut self, file: &mut impl Write) -> std::io::Result<()> {
        self.0.pop();
        self.0.push(b'\n');
        file.write_all(&self.0)?;
        self.0.clear();
        Ok(())
    }
}
