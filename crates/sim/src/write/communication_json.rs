//! `communication.json` and `communication_matrix.json`, spaced and with numbers spelt as Python writes them.

use std::fmt::{self, Display, Write};

use super::communication::{self, CallSummary, SECTIONS, Times, Traffic};
use super::{Rank, megabytes, micros, millis, ratio};
use crate::cluster::Transport;

pub fn calls(rank: &Rank) -> Result<String, fmt::Error> {
    by_step_and_section(rank, |section, calls| {
        for call in calls {
            let start = micros(rank.origin + call.span.start);
            section
                .object(format_args!("{}@{}", call.name, call.group.hash), |op| figures(op, &[call], Some(start)))?;
        }
        if calls.is_empty() { Ok(()) } else { section.object("Total Op Info", |total| figures(total, calls, None)) }
    })
}

pub fn matrix(rank: &Rank) -> Result<String, fmt::Error> {
    by_step_and_section(rank, |section, calls| {
        communication::matrix(rank.rank, calls).iter().try_for_each(|entry| {
            section.object(format_args!("{}@{}", entry.name, entry.group.hash), |links| {
                entry.links.iter().try_for_each(|link| {
                    let (source, peer) = (entry.group.local(rank.rank), entry.group.local(link.peer));
                    links.object(format_args!("{source}-{peer}"), |fields| {
                        fields.text("Transport Type", link.transport)?;
                        fields.number("Transit Size(MB)", megabytes(link.bytes))?;
                        fields.number("Transit Time(ms)", millis(link.ns))?;
                        fields.number("Bandwidth(GB/s)", link.bandwidth())?;
                        link.op_name.map_or(Ok(()), |name| fields.text("Op Name", name))
                    })
                })
            })
        })
    })
}

fn by_step_and_section(
    rank: &Rank,
    fill: impl Fn(&mut Object, &[&CallSummary]) -> fmt::Result,
) -> Result<String, fmt::Error> {
    let mut text = String::new();
    Object::write(&mut text, |steps| {
        rank.trace.steps.iter().enumerate().try_for_each(|(index, step)| {
            steps.object(format_args!("step{}", step.label()), |sections| {
                SECTIONS.iter().try_for_each(|name| {
                    sections.object(name, |section| fill(section, &communication::section(&rank.calls, index, name)))
                })
            })
        })
    })?;
    Ok(text)
}

/// The figures of one call, which has a start, or of a section's total, which has none and no rates either.
fn figures(op: &mut Object, calls: &[&CallSummary], start: Option<f64>) -> fmt::Result {
    let times = calls.iter().fold(Times::default(), |sum, call| Times {
        elapse: sum.elapse + call.times.elapse,
        transit: sum.transit + call.times.transit,
        wait: sum.wait + call.times.wait,
    });
    op.object("Communication Time Info", |fields| {
        start.map_or(Ok(()), |start| fields.number("Start Timestamp(us)", start))?;
        let wait_ratio = ratio(times.wait as f64, (times.wait + times.transit) as f64);
        fields.number("Elapse Time(ms)", millis(times.elapse))?;
        fields.number("Transit Time(ms)", millis(times.transit))?;
        fields.number("Wait Time(ms)", millis(times.wait))?;
        fields.number("Synchronization Time(ms)", millis(times.wait))?;
        fields.number("Idle Time(ms)", millis(times.idle()))?;
        fields.number("Wait Time Ratio", wait_ratio)?;
        fields.number("Synchronization Time Ratio", wait_ratio)
    })?;
    let (rdma, hccs) = (Traffic::of(calls, Transport::Rdma), Traffic::of(calls, Transport::Hccs));
    let unused = Traffic::of(&[], Transport::Hccs);
    op.object("Communication Bandwidth Info", |transports| {
        for (name, traffic) in [("RDMA", &rdma), ("HCCS", &hccs), ("PCIE", &unused), ("SDMA", &hccs), ("SIO", &unused)]
        {
            // SDMA is a subtotal, and lists no packets.
            let packets = if name == "SDMA" { &unused } else { traffic };
            transports.object(name, |fields| {
                fields.number("Transit Size(MB)", megabytes(traffic.bytes()))?;
                fields.number("Transit Time(ms)", millis(traffic.ns()))?;
                if start.is_some() {
                    fields.number("Bandwidth(GB/s)", traffic.bandwidth())?;
                    fields.number("Large Packet Ratio", packets.large_packet_ratio())?;
                }
                fields.object("Size Distribution", |sizes| {
                    packets.packets.iter().try_for_each(|(&bytes, &(count, ns))| {
                        sizes.field(Number(megabytes(bytes)), format_args!("[{count}, {}]", Number(millis(ns))))
                    })
                })
            })?;
        }
        Ok(())
    })
}

/// A JSON object being written. No key or text here needs escaping.
struct Object<'a> {
    text: &'a mut String,
    separator: &'static str,
}

impl Object<'_> {
    fn write(text: &mut String, fill: impl FnOnce(&mut Object) -> fmt::Result) -> fmt::Result {
        text.push('{');
        fill(&mut Object { text, separator: "" })?;
        text.write_char('}')
    }

    fn field(&mut self, key: impl Display, value: impl Display) -> fmt::Result {
        let separator = std::mem::replace(&mut self.separator, ", ");
        write!(self.text, "{separator}\"{key}\": {value}")
    }

    fn object(&mut self, key: impl Display, fill: impl FnOnce(&mut Object) -> fmt::Result) -> fmt::Result {
        self.field(key, "")?;
        Self::write(self.text, fill)
    }

    fn number(&mut self, key: &str, value: f64) -> fmt::Result {
        self.field(key, Number(value))
    }

    fn text(&mut self, key: &str, value: &str) -> fmt::Result {
        self.field(key, format_args!("\"{value}\""))
    }
}

/// Small numbers get an exponent of two digits, as in `4e-06`.
struct Number(f64);

impl Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.0 == 0.0 || self.0 >= 1e-4 {
            self.0.fmt(out)
        } else {
            out.write_str(&format!("{:e}", self.0).replace("e-", "e-0"))
        }
    }
}
