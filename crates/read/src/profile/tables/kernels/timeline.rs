//! Kernels from a timeline. A query that needs no join with the host is answered as the file goes by.

use anyhow::Result;
use foldhash::HashMap;

use super::{COUNTERS, Demands, KERNELS};
use crate::profile::files::device::microseconds;
use crate::profile::files::host::{Host, Slice};
use crate::profile::files::timeline::kinds::{self, Texts, What};
use crate::profile::files::timeline::work::{Card, Work};
use crate::profile::files::timeline::{Timeline, header, host};
use crate::profile::names;
use crate::profile::task::Task;
use crate::profile::trace::Event;
use crate::row;
use crate::table::{Rows, Value};

const NONE: Option<i64> = None;
/// A GPU kernel has these from its op.
const OF_OP: [&str; 5] = ["op_type", "input_shapes", "input_types", "flops", "bytes"];

pub fn read(task: &Task, rows: &mut Rows) -> Result<()> {
    let timeline = task.timeline();
    let is_kineto = header::leading_keys(timeline.input, task.reading.file()?)?.is_some();
    let wants = |columns: &[&str]| columns.iter().any(|column| rows.wanted(column).is_some());
    let needs_ops = is_kineto && wants(&OF_OP);
    let needs_all = needs_ops
        || wants(&["step", "launch_ns"])
        || is_kineto && wants(&["start_ns", "end_ns"])
        || task.reading.selection.steps.is_some();
    if !needs_all && (streamed(task, &timeline, rows)? > 0 || !is_kineto) {
        return Ok(());
    }
    let card = Card::read(&timeline, false)?;
    let needs = host::Needs { inputs: true, ..Default::default() };
    let host = needs_ops.then(|| host::read(&timeline, needs)).transpose()?.map(|(host, _)| host);
    let (mut cells, mut demands) = (vec![Value::Null; KERNELS.columns.len()], Demands::if_wanted(rows));
    for (work, op, is_main) in with_ops(&card, host.as_ref()).filter(|(work, ..)| task.has_step(work.run.step)) {
        let op_type = op.map_or_else(|| op_type(&work.name, is_kineto), |op| op.name.as_str());
        let inputs = op.filter(|_| is_main).map_or([None; 2], |op| [&op.shapes, &op.types].map(Option::as_deref));
        let [shapes, types] = inputs.map(|text| text.map(String::as_str).filter(|text| !text.is_empty()));
        let demand = demands.as_mut().map(|demands| demands.of(Some(op_type), [shapes, types, None, None, None, None]));
        let (run, demand) = (work.run, demand.unwrap_or_default());
        let us = microseconds(run.start_ns, run.end_ns);
        cells[..COUNTERS.start].copy_from_slice(row![
            task.rank,
            run.step,
            &*work.name,
            op_type,
            work.core,
            run.start_ns,
            run.end_ns,
            us,
            shapes,
            NONE,
            types,
            work.stream,
            NONE,
            run.launch_ns
        ]);
        cells[COUNTERS.end..].copy_from_slice(row![NONE, NONE, NONE, demand.flops, demand.bytes]);
        rows.push(&cells)?;
    }
    Ok(())
}

/// Gives the number of rows.
fn streamed(task: &Task, timeline: &Timeline, rows: &mut Rows) -> Result<usize> {
    let (mut count, wants_type) = (0, rows.wanted("op_type").is_some());
    let kernel = |what, event: &Event, texts: &mut Texts| {
        let kernel =
            || Ok((texts.get(event.name).unwrap_or_default(), kinds::core_type(event), event.span()?, event.thread()));
        (what == What::Kernel).then(kernel).transpose()
    };
    timeline.each(kernel, |(name, core, (start_ns, end_ns), stream)| {
        count += 1;
        let (op_type, us) = (wants_type.then(|| names::guess_op_type(&name)), microseconds(start_ns, end_ns));
        rows.push(row![task.rank, NONE, &*name, op_type, core, start_ns, end_ns, us, NONE, NONE, NONE, stream])
    })?;
    Ok(count)
}

/// Of a GPU kernel, its name without templates and arguments.
fn op_type(name: &str, is_kineto: bool) -> &str {
    if !is_kineto {
        return names::guess_op_type(name);
    }
    let stem = name.strip_prefix("void ").unwrap_or(name).split(['<', '(']).next();
    stem.filter(|stem| !stem.is_empty() && !stem.ends_with(':')).unwrap_or(name)
}

/// Each kernel with its op, and whether it is that op's longest. Only that one gets the shapes, so that no work counts twice.
fn with_ops<'a>(card: &'a Card, host: Option<&'a Host>) -> impl Iterator<Item = (&'a Work, Option<&'a Slice>, bool)> {
    let op = move |work: &Work| {
        host?.context_at(work.origin?).ops.map(|[inner, outer]| if card.is_hosted { outer } else { inner })
    };
    let length = |work: &Work| (work.run.end_ns.saturating_sub(work.run.start_ns), work.run.start_ns);
    let mut longest: HashMap<*const Slice, (i64, i64)> = HashMap::default();
    for (work, op) in card.of(What::Kernel).filter_map(|work| Some((work, op(work)?))) {
        longest.entry(op).and_modify(|known| *known = length(work).max(*known)).or_insert(length(work));
    }
    card.of(What::Kernel).map(move |work| {
        let op = op(work);
        (work, op, op.is_some_and(|op| longest.get(&std::ptr::from_ref(op)) == Some(&length(work))))
    })
}

/// Calls `each` with the op type, core and microseconds of every kernel.
pub fn each_by_type(task: &Task, mut each: impl FnMut(&str, Option<&str>, f64)) -> Result<()> {
    let timeline = task.timeline();
    let card = Card::read(&timeline, false)?;
    let host = card.passed.is_kineto.then(|| host::read(&timeline, host::Needs::default())).transpose()?;
    for (work, op, _) in with_ops(&card, host.as_ref().map(|(host, _)| host)) {
        let op_type = op.map_or_else(|| op_type(&work.name, card.passed.is_kineto), |op| op.name.as_str());
        each(op_type, work.core, microseconds(work.run.start_ns, work.run.end_ns));
    }
    Ok(())
}
