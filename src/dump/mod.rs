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
