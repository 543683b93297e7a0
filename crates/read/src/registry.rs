//! The one list of the kinds of input.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use arrow::array::RecordBatch;
use ascq_base::Error;

use crate::dump::Dumps;
use crate::expert::ExpertOptions;
use crate::pack;
use crate::profile::ProfileOptions;
use crate::source::{Discovery, InputKind, Source};
use crate::store::Folder;
use crate::table::{Part, RAW_PREFIX, Reading, Rows, Table};

/// The kind of input that fills a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Domain {
    Profile,
    Dump,
    Expert,
}

/// The flags of every kind of input.
#[derive(Debug, Clone, Default, clap::Args, serde::Serialize)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct InputOptions {
    #[command(flatten)]
    #[serde(flatten)]
    pub profile: ProfileOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub expert: ExpertOptions,
}

impl InputOptions {
    #[doc(hidden)]
    pub fn kind(&self, domain: Domain) -> &dyn InputKind {
        match domain {
            Domain::Profile => &self.profile,
            Domain::Dump => &Dumps,
            Domain::Expert => &self.expert,
        }
    }

    #[doc(hidden)]
    pub fn kinds(&self) -> impl Iterator<Item = &dyn InputKind> {
        Domain::ALL.into_iter().map(|domain| self.kind(domain))
    }
}

/// For what no flag changes.
static WITHOUT_FLAGS: LazyLock<InputOptions> = LazyLock::new(InputOptions::default);

impl Domain {
    pub const ALL: [Domain; 3] = [Domain::Profile, Domain::Dump, Domain::Expert];

    pub fn name(self) -> &'static str {
        WITHOUT_FLAGS.kind(self).name()
    }
}

/// Every declared table, with the kind of input that fills it.
pub fn tables() -> impl Iterator<Item = (Domain, &'static Table)> {
    static TABLES: LazyLock<Vec<(Domain, &Table)>> = LazyLock::new(|| {
        let of = |domain| WITHOUT_FLAGS.kind(domain).tables().into_iter().map(move |table| (domain, table));
        Domain::ALL.into_iter().flat_map(of).collect()
    });
    TABLES.iter().copied()
}

pub fn table(name: &str) -> Option<(Domain, &'static Table)> {
    tables().find(|(_, table)| table.name == name)
}

/// Makes the parts of a table that compares two runs, from the rows of its query `_NAME_pairs`.
pub type PairFn = fn(&[RecordBatch], [&dyn Source; 2], &Discovery) -> Result<Vec<Part>>;

pub fn pairing(table: &str) -> Option<PairFn> {
    (table == "dump_tensor_errors").then_some(crate::dump::paired_parts as PairFn)
}

/// The kind of input whose files are the `raw.NAME` tables.
pub fn raw_domain() -> Option<Domain> {
    Domain::ALL.into_iter().find(|&domain| WITHOUT_FLAGS.kind(domain).raw_reader().is_some())
}

/// Puts all of a part's rows into `rows`.
pub fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let read = match reading.table {
        _ if reading.part.format == pack::FORMAT => Some(pack::read as _),
        name if name.starts_with(RAW_PREFIX) => WITHOUT_FLAGS.kinds().find_map(InputKind::raw_reader),
        name => table(name).map(|(_, table)| table.read),
    };
    read.ok_or_else(|| Error::fatal(anyhow!("no reader for the table {}", reading.table)))?(reading, rows)?;
    rows.flush()
}

/// Whether a listing leaves the folder `child` unwalked.
pub fn skips(folder: &Folder, child: &str) -> bool {
    pack::skips(folder, child) || WITHOUT_FLAGS.kinds().any(|kind| kind.skips(folder, child))
}
