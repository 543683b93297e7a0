//! msprobe precision dumps: `stepN/rankN/{dump,construct,stack}.json`.

mod communication;
mod companion;
mod discovery;
mod document;
mod group;
pub mod name;
mod order;
mod record;
pub mod stack;
mod tables;

use std::sync::Arc;

use anyhow::Result;
pub use tables::tensor_errors::parts as paired_parts;

use crate::source::{Discovery, InputKind, Source};
use crate::store::{FileRef, Folder, Input};
use crate::table::Table;

const TENSOR_FOLDER: &str = "dump_tensor_data";

pub struct Dumps;

impl InputKind for Dumps {
    fn name(&self) -> &'static str {
        "dump"
    }

    fn tables(&self) -> Vec<&'static Table> {
        tables::TABLES.to_vec()
    }

    fn discover(&self, discovery: &Discovery) -> Result<Arc<dyn Source>> {
        discovery::discover(discovery)
    }

    fn may_be_input(&self, _: &Input, file: &FileRef) -> bool {
        [document::DUMP_FILE, companion::CONSTRUCT_FILE, companion::STACK_FILE].contains(&file.name())
    }

    fn is_capture(&self, folder: &Folder) -> bool {
        folder.file(document::DUMP_FILE).is_some()
    }

    /// An archive asks before it knows the folder's files, and must keep the tensors.
    fn skips(&self, folder: &Folder, child: &str) -> bool {
        child == TENSOR_FOLDER && !folder.files.is_empty()
    }
}
