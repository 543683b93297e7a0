use std::sync::Arc;

use anyhow::{Result, bail};

use crate::source::{Discovery, Source};
use crate::table::Table;

pub static TABLES: &[&Table] = &[];

/// Finds this domain's input. With none, the error holds a [`crate::problem::NotFound`] that says what was looked for.
pub fn discover(discovery: &Discovery) -> Result<Arc<dyn Source>> {
    bail!(crate::problem::NotFound(format!("no profile under {}", discovery.location)))
}

pub fn read_raw(reading: &crate::source::Reading, _rows: &mut crate::rows::Rows) -> Result<()> {
    bail!("no reader for {}", reading.table)
}
