//! PyTorch's `.pt`: a ZIP archive of one pickle and the raw storages that its tensors view.

use std::io::{Read, Seek};

use anyhow::{Context, Result, ensure};
use ascq_base::text::excerpt;
use ascq_base::{Error, say};
use bytes::Bytes;
use zip::ZipArchive;
use zip::read::ZipFile;

use super::pickle::{Id, Name, Object, Pickle};
use super::{Element, Kind, Layout};

pub const PICKLE_ENTRY: &str = "data.pkl";

pub struct Archive<R> {
    zip: ZipArchive<R>,
    /// The one folder, which may have any name, that holds all entries.
    folder: Vec<u8>,
    big_endian: bool,
}

impl<R: Read + Seek> Archive<R> {
    pub fn open(content: R) -> Result<Self> {
        let zip = ZipArchive::new(content).with_context(|| say!("tensor.zip_cut"))?;
        let folder = zip.file_names_raw().find_map(|name| name.strip_suffix(b"/data.pkl"));
        let folder = folder.with_context(|| say!("tensor.zip_foreign"))?.to_vec();
        let mut archive = Archive { zip, folder, big_endian: false };
        archive.big_endian = archive.index("byteorder").is_some() && archive.read("byteorder", at_most(16))? == "big";
        Ok(archive)
    }

    fn index(&self, name: &str) -> Option<usize> {
        self.zip.index_for_name_raw(&[&self.folder, &b"/"[..], name.as_bytes()].concat())
    }

    pub fn entry(&mut self, name: &str) -> Result<ZipFile<'_, R>> {
        let index = self.index(name).with_context(|| say!("file.missing"))?;
        Ok(self.zip.by_index(index)?)
    }

    /// A whole entry, if `admit` accepts its size.
    pub fn read(&mut self, name: &str, admit: impl FnOnce(u64) -> Result<()>) -> Result<Bytes> {
        let unpack = |entry: ZipFile<R>| {
            let size = entry.size();
            admit(size)?;
            expand(entry, size)
        };
        self.entry(name).and_then(unpack).with_context(|| say!("place.entry", name = excerpt(name)))
    }

    /// The entry of a tensor's storage, and its layout there. A complex number is a last axis of two.
    pub fn describe(&self, pickle: &Pickle, arguments: Id) -> Result<(String, Layout)> {
        let sizes = |id: Id| pickle.list(id)?.iter().map(|&item| pickle.size(item)).collect::<Option<Vec<_>>>();
        let described = || {
            let &[storage, offset, shape, strides, ref rest @ ..] = pickle.list(arguments)? else { return None };
            let Object::Storage(description) = pickle.get(storage) else { return None };
            let &[_, kind, key, ..] = pickle.list(*description)? else { return None };
            let Object::Text(key) = pickle.get(key) else { return None };
            let (mut offset, mut shape, mut strides) = (pickle.size(offset)?, sizes(shape)?, sizes(strides)?);
            let own_type = rest.get(2).map(|&id| pickle.get(id)).filter(|object| matches!(object, Object::Name(_)));
            let (kind, bytes) = match *own_type.unwrap_or(pickle.get(kind)) {
                Object::Name(Name::Elements(kind, bytes)) => (kind, bytes),
                Object::Name(Name::Complex(bytes)) => {
                    strides.iter_mut().chain([&mut offset]).for_each(|count| *count = count.saturating_mul(2));
                    shape.push(2);
                    strides.push(1);
                    (Kind::Float, bytes)
                }
                _ => return None,
            };
            let element = Element::new(kind, bytes, self.big_endian)?;
            Some((format!("data/{key}"), Layout { element, offset, shape, strides }))
        };
        described().with_context(|| say!("tensor.description"))
    }

    pub fn into_inner(self) -> R {
        self.zip.into_inner()
    }
}

pub(super) fn at_most(limit: u64) -> impl Fn(u64) -> Result<()> {
    move |bytes| {
        ensure!(bytes <= limit, Error::limit(say!("limit.expands", limit)));
        Ok(())
    }
}

pub fn expand(packed: impl Read, limit: u64) -> Result<Bytes> {
    let mut content = Vec::new();
    packed.take(limit + 1).read_to_end(&mut content)?;
    at_most(limit)(content.len() as u64)?;
    Ok(content.into())
}
