//! What an event is. Its own fields must tell, since its process may be named much later in the file.

use std::sync::Arc;

use foldhash::HashMap;

use crate::profile::files::host::{Kind, Name};
use crate::profile::trace::{Event, Raw};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum What {
    Step(i64),
    Host(Kind),
    /// A call into CANN, or into a GPU's runtime or driver.
    Api,
    Kernel,
    Call,
    Copy,
    /// One of the tasks that make up a call.
    Piece,
    FlowStart,
    FlowEnd,
    Counter,
    Memory,
    Label,
    Other,
}

pub fn of(event: &Event) -> What {
    let name = event.name.bare();
    match (event.phase.bare(), event.category.bare()) {
        (b"X", b"cpu_op" | b"user_annotation" | b"Operator") => match name.strip_prefix(b"ProfilerStep#") {
            Some(number) => Raw(number).integer().map_or(What::Other, What::Step),
            None if name.starts_with(b"gloo:") => What::Call,
            None => What::Host(Kind::Op),
        },
        (b"X", b"python_function") => What::Host(Kind::Trace),
        (b"X", b"enqueue" | b"dequeue") => What::Host(Kind::Queue),
        (b"X", b"GC") => What::Host(Kind::Gc),
        (b"X", b"kernel" | b"Kernel") if is_gpu_call(event) => What::Call,
        (b"X", b"kernel" | b"Kernel") => What::Kernel,
        (b"X", b"gpu_memcpy" | b"gpu_memset" | b"Memcpy" | b"Memset") => What::Copy,
        (b"X", b"") => of_ascend(event),
        (b"X", category) if category.ends_with(b"untime") || category.ends_with(b"_driver") => What::Api,
        (b"s", _) => What::FlowStart,
        (b"f", _) => What::FlowEnd,
        (b"C", _) => What::Counter,
        (b"M", _) => What::Label,
        (b"i" | b"I", _) if name == b"[memory]" => What::Memory,
        _ => What::Other,
    }
}

fn is_gpu_call(event: &Event) -> bool {
    let name = event.name.bare();
    matches!(name.strip_prefix(b"void ").unwrap_or(name), [b'n' | b'r', b'c', b'c', b'l', ..])
        || event.has("Collective name")
}

fn of_ascend(event: &Event) -> What {
    let name = event.name.bare();
    for (key, value) in &event.args {
        return match *key {
            // The card's own record of a call only repeats it.
            b"Task Type" if runs_on_cores(value.bare()) && !name.starts_with(b"hcom_") => What::Kernel,
            b"Task Type" if name.starts_with(b"MEMCPY") => What::Copy,
            b"Task Type" => What::Other,
            b"task type" => What::Piece,
            b"level" => What::Api,
            b"alg_type" => What::Call,
            _ => continue,
        };
    }
    if name.starts_with(b"hcom_") { What::Call } else { What::Other }
}

fn runs_on_cores(task_type: &[u8]) -> bool {
    [&b"KERNEL_"[..], b"AI_", b"MIX_", b"DSA", b"FFTS_PLUS", b"AIV", b"DVPP"]
        .iter()
        .any(|start| task_type.starts_with(start))
}

/// As a kernel list names it. Older releases write `AI_CORE` for vector kernels too, so that says nothing.
pub fn core_type(event: &Event) -> Option<&'static str> {
    let task_type = event.arg("Task Type").bare();
    Some(match task_type.strip_prefix(b"KERNEL_").unwrap_or(task_type) {
        b"AICORE" => "AI_CORE",
        b"AIVEC" | b"AI_VECTOR_CORE" => "AI_VECTOR_CORE",
        b"AICPU" | b"AI_CPU" => "AI_CPU",
        b"MIX_AIC" => "MIX_AIC",
        b"MIX_AIV" => "MIX_AIV",
        b"DSA_SQE" => "DSA_SQE",
        _ => return None,
    })
}

/// Decodes each distinct text once.
#[derive(Default)]
pub struct Texts(HashMap<Box<[u8]>, Name>);

impl Texts {
    pub fn get(&mut self, raw: Raw) -> Option<Name> {
        self.made(raw, |text| text.to_owned())
    }

    /// What `make` gives for the text. Equal texts must be made alike.
    pub fn made(&mut self, raw: Raw, make: impl FnOnce(&str) -> String) -> Option<Name> {
        if let Some(known) = self.0.get(raw.0) {
            return Some(known.clone());
        }
        let name = Arc::new(make(&raw.text()?));
        self.0.insert(raw.0.into(), name.clone());
        Some(name)
    }
}
