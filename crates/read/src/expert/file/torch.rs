//! Placements and loads that `torch.save` wrote.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::{Context, Result, bail};
use ascq_base::say;
use bytes::Bytes;

use super::limits::{check_bytes, check_elements};
use super::tensor::{Nested, Tensor};
use super::{COUNT_KEY, Content, MAP_KEY, SLOT_COUNT_KEY};
use crate::format::tensor::pickle::{Id, Object, Pickle};
use crate::format::tensor::torch::{Archive, PICKLE_ENTRY};

const RECORDED_MAP_KEY: &str = "last_physical_to_logical_map";

pub(super) fn parse(bytes: Bytes) -> Result<Content> {
    let mut entries = Entries { archive: Archive::open(Cursor::new(bytes))?, read: HashMap::new(), expanded: 0 };
    let source = entries.get(PICKLE_ENTRY)?;
    let pickle = Pickle::parse(&source).context(PICKLE_ENTRY)?;
    let mut reader = Reader { pickle: &pickle, entries, elements: 0 };
    if !matches!(pickle.get(pickle.root), Object::Dict(_)) {
        return reader.tensor(pickle.root).map(Content::bare);
    }
    let mut member =
        |owner: Id, key: &'static str| pickle.member(owner, key).map(|id| reader.tensor(id).context(key)).transpose();
    let map = member(pickle.root, MAP_KEY)?.or(member(pickle.root, RECORDED_MAP_KEY)?);
    let counts = member(pickle.root, COUNT_KEY)?;
    let records = pickle.member(pickle.root, "records").and_then(|id| pickle.list(id)).unwrap_or_default();
    let slot_counts = records.iter().map(|&record| {
        member(record, SLOT_COUNT_KEY)?.with_context(|| say!("expert.record_key", slot_count_key = SLOT_COUNT_KEY))
    });
    Ok(Content { map, counts, slot_counts: slot_counts.collect::<Result<_>>()?, ..Content::default() })
}

struct Entries {
    archive: Archive<Cursor<Bytes>>,
    read: HashMap<String, Bytes>,
    expanded: u64,
}

impl Entries {
    fn get(&mut self, name: &str) -> Result<Bytes> {
        if let Some(content) = self.read.get(name) {
            return Ok(content.clone());
        }
        let content = self.archive.read(name, |size| {
            self.expanded = self.expanded.saturating_add(size);
            check_bytes(say!("archive.expanded"), self.expanded)
        })?;
        self.read.insert(name.to_owned(), content.clone());
        Ok(content)
    }
}

struct Reader<'a> {
    pickle: &'a Pickle<'a>,
    entries: Entries,
    /// Counted over the whole file, since a pickle can mention one tensor any number of times.
    elements: usize,
}

impl Reader<'_> {
    fn tensor(&mut self, id: Id) -> Result<Tensor> {
        let tensor = match self.pickle.get(id) {
            Object::Tensor(arguments) => self.rebuild(*arguments)?,
            Object::List(_) => {
                let mut nested = Nested::default();
                self.flatten(id, &mut nested)?;
                nested.finish()?
            }
            _ => bail!(say!("tensor.neither")),
        };
        self.elements += tensor.elements();
        check_elements(self.elements)?;
        Ok(tensor)
    }

    fn flatten(&self, id: Id, nested: &mut Nested) -> Result<()> {
        match self.pickle.get(id) {
            Object::Integer(value) => nested.number(*value as f64),
            Object::Float(value) => nested.number(*value),
            Object::List(items) => {
                nested.open()?;
                items.iter().try_for_each(|&item| self.flatten(item, nested))?;
                nested.close()
            }
            _ => bail!(say!("tensor.not_number")),
        }
    }

    fn rebuild(&mut self, arguments: Id) -> Result<Tensor> {
        let (storage, layout) = self.entries.archive.describe(self.pickle, arguments)?;
        Tensor::view(self.entries.get(&storage)?, layout)
    }
}
