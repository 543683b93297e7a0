//! PyTorch's `.pt`: a ZIP archive of one pickle and the raw storages that its tensors view.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::{Context, Result, bail};
use ascq_base::say;
use bytes::Bytes;
use zip::ZipArchive;

use super::limits::{check_bytes, check_elements};
use super::pickle::{Id, Name, Object, Pickle};
use super::tensor::{Element, Nested, Tensor};
use super::{COUNT_KEY, Content, MAP_KEY, SLOT_COUNT_KEY, expand};

const RECORDED_MAP_KEY: &str = "last_physical_to_logical_map";

pub(super) fn parse(bytes: Bytes) -> Result<Content> {
    let mut archive = Archive::open(bytes)?;
    let source = archive.entry("data.pkl")?;
    let pickle = Pickle::parse(&source).context("data.pkl")?;
    let mut reader = Reader { pickle: &pickle, archive, elements: 0 };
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

struct Archive {
    zip: ZipArchive<Cursor<Bytes>>,
    /// The one folder, which may have any name, that holds all entries.
    folder: Vec<u8>,
    big_endian: bool,
    entries: HashMap<String, Bytes>,
    expanded: u64,
}

impl Archive {
    fn open(bytes: Bytes) -> Result<Self> {
        let zip = ZipArchive::new(Cursor::new(bytes)).with_context(|| say!("tensor.zip_cut"))?;
        let folder = zip.file_names_raw().find_map(|name| name.strip_suffix(b"/data.pkl"));
        let folder = folder.with_context(|| say!("tensor.zip_foreign"))?.to_vec();
        let mut archive = Archive { zip, folder, big_endian: false, entries: HashMap::new(), expanded: 0 };
        archive.big_endian = archive.index("byteorder").is_some() && archive.entry("byteorder")? == "big";
        Ok(archive)
    }

    fn index(&self, name: &str) -> Option<usize> {
        self.zip.index_for_name_raw(&[&self.folder, &b"/"[..], name.as_bytes()].concat())
    }

    fn entry(&mut self, name: &str) -> Result<Bytes> {
        if let Some(content) = self.entries.get(name) {
            return Ok(content.clone());
        }
        let mut unpack = || -> Result<Bytes> {
            let index = self.index(name).with_context(|| say!("file.missing"))?;
            let entry = self.zip.by_index(index)?;
            let size = entry.size();
            self.expanded = self.expanded.saturating_add(size);
            check_bytes(say!("archive.expanded"), self.expanded)?;
            expand(entry, size)
        };
        let content = unpack().with_context(|| say!("place.entry", name = ascq_base::text::excerpt(name)))?;
        self.entries.insert(name.to_owned(), content.clone());
        Ok(content)
    }
}

struct Reader<'a> {
    pickle: &'a Pickle<'a>,
    archive: Archive,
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
        let pickle = self.pickle;
        let sizes = |id: Id| pickle.list(id)?.iter().map(|&item| pickle.size(item)).collect::<Option<Vec<_>>>();
        let described = || {
            let &[storage, offset, shape, strides, ..] = pickle.list(arguments)? else { return None };
            let Object::Storage(description) = pickle.get(storage) else { return None };
            let &[_, kind, key, ..] = pickle.list(*description)? else { return None };
            let (Object::Name(Name::StorageType(kind)), Object::Text(key)) = (pickle.get(kind), pickle.get(key)) else {
                return None;
            };
            Some((*kind, *key, pickle.size(offset)?, sizes(shape)?, sizes(strides)?))
        };
        let (kind, key, offset, shape, strides) = described().with_context(|| say!("tensor.description"))?;
        let element = kind.and_then(|(kind, bytes)| Element::new(kind, bytes, self.archive.big_endian));
        let element = element.with_context(|| say!("tensor.half"))?;
        Tensor::view(self.archive.entry(&format!("data/{key}"))?, element, offset, shape, strides)
    }
}
