//! Which query stands behind each part of the page, and how it is drawn. The words are in the queries too.

mod dump;
mod expert;
mod profile;

use super::chart::Chart;
use crate::Domain;

/// What the page shows of one kind of input.
pub struct Part {
    /// A report, whose sections come first.
    pub verdict: &'static str,
    /// A query with a row of `figure`, `title`, `caption` and `why_empty` for each figure.
    /// The row `verdict` has its headline as the title.
    pub words: &'static str,
    pub figures: &'static [Figure],
}

pub struct Figure {
    pub id: &'static str,
    pub chart: Option<(&'static str, Chart)>,
    pub table: Option<Listing>,
    pub needs_baseline: bool,
}

pub struct Listing {
    pub query: &'static str,
    /// All, if empty.
    pub columns: &'static [&'static str],
    /// A `name=value` that the query always gets.
    pub fixed: Option<(&'static str, &'static str)>,
    pub max_rows: usize,
}

const fn listing(query: &'static str) -> Listing {
    Listing { query, columns: &[], fixed: None, max_rows: 200 }
}

const fn figure(id: &'static str, query: &'static str, chart: Chart, table: Option<Listing>) -> Figure {
    Figure { id, chart: Some((query, chart)), table, needs_baseline: false }
}

const fn table(id: &'static str, table: Listing) -> Figure {
    Figure { id, chart: None, table: Some(table), needs_baseline: false }
}

const fn heat(axes: [&'static str; 2], value: &'static str) -> Chart {
    Chart::Heat { axes, value, text: value }
}

const fn pairs(id: &'static str, query: &'static str, name: &'static str, sides: [&'static str; 2]) -> Figure {
    figure(id, query, Chart::Pairs { name, sides }, Some(listing(query)))
}

/// The reports that follow a part's verdict.
pub fn further_reports(part: &Part, has_baseline: bool) -> impl Iterator<Item = &'static str> {
    let all = if part.verdict == profile::PART.verdict { profile::REPORTS } else { &[] };
    all.iter().filter(move |(_, needs_baseline)| has_baseline || !needs_baseline).map(|(name, _)| *name)
}

pub fn part(domain: Domain) -> &'static Part {
    match domain {
        Domain::Profile => &profile::PART,
        Domain::Dump => &dump::PART,
        Domain::Expert => &expert::PART,
    }
}
