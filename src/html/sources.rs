//! The SQL behind the page.

use std::collections::BTreeMap;

use anyhow::Result;

use super::view::{Source, Sql};
use crate::library::{Library, Query};
use crate::output::printable;
use crate::{Params, Session};

pub fn source(session: &Session, name: &str, params: Option<&Params>) -> Result<Source> {
    let query = session.library().get(name)?;
    let command = super::command::of(session, &query.command_name(), params)?;
    Ok(Source { command: printable(&command), sql: sql(session.library(), query)? })
}

/// Every query that `sources` use, directly or not.
pub fn all_used<'a>(library: &Library, sources: impl Iterator<Item = &'a Source>) -> Result<Vec<Sql>> {
    let mut wanted: Vec<_> = sources.flat_map(|source| source.sql.uses.clone()).collect();
    let mut found = BTreeMap::new();
    while let Some(name) = wanted.pop() {
        if let std::collections::btree_map::Entry::Vacant(entry) = found.entry(name) {
            let sql = sql(library, library.get(entry.key())?)?;
            wanted.extend(entry.insert(sql).uses.clone());
        }
    }
    Ok(found.into_values().collect())
}

fn sql(library: &Library, query: &Query) -> Result<Sql> {
    let mut uses: Vec<_> = library.uses(query)?.into_iter().map(|(used, _)| used.name.clone()).collect();
    uses.sort();
    uses.dedup();
    Ok(Sql { name: query.name.clone(), text: query.text.clone(), uses })
}
