//! msprobe precision dumps: `stepN/rankN/{dump,construct,stack}.json`.

mod communication;
mod companion;
mod discovery;
mod document;
mod group;
mod name;
mod record;
mod stack;
mod tables;
pub mod vis;

pub use discovery::discover;
pub use tables::TABLES;

/// Whether a file of this name is read as part of a dump.
pub fn is_input_name(name: &str) -> bool {
    [document::DUMP_FILE, companion::CONSTRUCT_FILE, companion::STACK_FILE].contains(&name)
}
