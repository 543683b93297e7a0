//! The files beside a `dump.json`.

use std::borrow::Cow;

use anyhow::Result;
use ascq_base::Error;
use bytes::Bytes;
use foldhash::HashMap;

use super::name::NodeName;
use crate::format::json::{self, Json, Peek};
use crate::format::read_text;
use crate::store::FileRef;
use crate::table::Reading;

pub const CONSTRUCT_FILE: &str = "construct.json";
pub const STACK_FILE: &str = "stack.json";

/// Damage to one is reported, and costs only the columns that it fills.
pub struct Companion<'r> {
    reading: &'r Reading<'r>,
    loaded: Option<(&'r FileRef, Bytes)>,
}

impl<'r> Companion<'r> {
    /// It is read only if `needed`.
    pub fn open(reading: &'r Reading<'r>, name: &str, needed: bool) -> Result<Self> {
        let is_it = |file: &FileRef| file.name().contains(name.trim_end_matches(".json"));
        let mut companion = Companion { reading, loaded: None };
        if let Some(file) = reading.part.files.iter().skip(1).find(|file| needed && is_it(file)) {
            match read_text(reading.input, file) {
                Ok(bytes) => companion.loaded = Some((file, bytes)),
                Err(error) if Error::ends_query(&error) => return Err(error),
                Err(error) => companion.report(file, &error),
            }
        }
        Ok(companion)
    }

    /// What `read` makes of it; the default if it is missing or damaged.
    pub fn parse<'a, T: Default>(&'a self, read: impl FnOnce(&mut Json<'a>) -> Result<T>) -> T {
        let Some((file, bytes)) = &self.loaded else { return T::default() };
        json::parse(bytes, read).inspect_err(|error| self.report(file, error)).unwrap_or_default()
    }

    fn report(&self, file: &FileRef, error: &anyhow::Error) {
        self.reading.diagnostics.unreadable(self.reading.part.rank, file, None, error);
    }
}

/// `construct.json`: which module each node ran in.
#[derive(Debug, Default)]
pub struct Construct<'a> {
    pub entries: Vec<(String, Option<Cow<'a, str>>)>,
    index: HashMap<String, usize>,
}

impl<'a> Construct<'a> {
    pub fn read(json: &mut Json<'a>) -> Result<Self> {
        let mut construct = Construct::default();
        json.object(|json, node| {
            let mut parent = None;
            match json.peek()? {
                _ if node == "megatron_micro_step_number" => return json.skip(),
                // Under Megatron: the parent, then the micro-step.
                Peek::Array => json.array(|json| json.scalar().map(|value| parent = parent.take().or(Some(value))))?,
                _ => parent = Some(json.scalar()?),
            }
            construct.index.insert(node.to_owned(), construct.entries.len());
            construct
                .entries
                .push((node.to_owned(), parent.flatten().filter(|parent| !parent.is_empty() && parent != node)));
            Ok(())
        })?;
        Ok(construct)
    }

    /// A backward node often has no parent on record, and then takes the backward twin of its forward's parent.
    pub fn parent(&self, name: &NodeName) -> Option<&str> {
        self.recorded_parent(name.full).or_else(|| {
            let twin = NodeName::parse(self.recorded_parent(&name.forward_twin()?)?).backward_twin()?;
            self.index.get(&twin).map(|&entry| self.entries[entry].0.as_str())
        })
    }

    pub fn recorded_parent(&self, node: &str) -> Option<&str> {
        self.entries[*self.index.get(node)?].1.as_deref()
    }
}
