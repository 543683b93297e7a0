//! What the template is given. It escapes every field but a figure's two pictures.

use anyhow::Result;
use serde::Serialize;

use super::data::{self, Data};
use crate::library::{ColumnDoc, Layout};
use crate::output::{Glossary, printable};
use crate::{RowSet, Section};

const MAX_VERDICT_ROWS: usize = 200;

#[derive(Default, Serialize)]
pub struct Page {
    pub version: &'static str,
    pub location: String,
    pub baseline: Option<String>,
    /// The flags that narrowed the input.
    pub selection: String,
    pub verdicts: Vec<Verdict>,
    /// Why a kind of input has no verdict.
    pub failures: Vec<String>,
    pub figures: Vec<Figure>,
    pub problems: Messages,
    pub notes: Messages,
    pub sql: Vec<Sql>,
}

#[derive(Default, Serialize)]
pub struct Messages {
    pub first: Vec<String>,
    pub count: usize,
}

#[derive(Serialize)]
pub struct Verdict {
    pub has_finding: bool,
    /// The sections under each heading.
    pub groups: Vec<Group>,
    pub caption: String,
    pub sources: Vec<Source>,
}

#[derive(Serialize)]
pub struct Group {
    heading: String,
    blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Block {
    Text(Vec<Prose>),
    List(Vec<Prose>),
    Table(Table),
}

/// Pieces of a sentence; every second one is a `command`.
pub type Prose = Vec<String>;

#[derive(Default, Serialize)]
pub struct Figure {
    pub id: &'static str,
    pub title: String,
    pub caption: Prose,
    pub svg: Option<String>,
    /// The same chart, for a phone.
    pub narrow_svg: Option<String>,
    /// How many rows the chart shows, if there are more.
    pub chart_rows: Option<usize>,
    pub table: Option<Table>,
    pub why_empty: Option<String>,
    pub sources: Vec<Source>,
}

#[derive(Serialize)]
pub struct Table {
    columns: Vec<Heading>,
    rows: Vec<Vec<Cell>>,
    total: usize,
}

#[derive(Serialize)]
struct Heading {
    title: String,
    about: String,
    is_numeric: bool,
}

#[derive(Serialize)]
struct Cell {
    text: String,
    /// In percent.
    bar: Option<u8>,
}

/// A query behind a figure, and the command that runs it.
#[derive(Serialize)]
pub struct Source {
    pub command: String,
    pub sql: Sql,
}

#[derive(Serialize)]
pub struct Sql {
    pub name: String,
    pub text: String,
    pub uses: Vec<String>,
}

pub fn prose(text: &str) -> Prose {
    let text = printable(text);
    if text.matches('`').count().is_multiple_of(2) { text.split('`').map(str::to_owned).collect() } else { vec![text] }
}

/// The paragraph that begins with `headline` comes first in its section.
pub fn groups(sections: &[Section], headline: &str, docs: impl Fn(&Section) -> Vec<ColumnDoc>) -> Result<Vec<Group>> {
    let mut groups: Vec<Group> = Vec::new();
    for section in sections {
        if !section.heading.is_empty() || groups.is_empty() {
            groups.push(Group { heading: printable(&section.heading), blocks: Vec::new() });
        }
        let Some(group) = groups.last_mut().filter(|_| !section.rows.is_empty()) else { continue };
        let rows = section.shown_rows()?;
        let mut texts = if section.layout == Layout::Table { Vec::new() } else { section.items()? };
        texts.sort_by_key(|text| !printable(text).starts_with(headline));
        let items = || texts.iter().map(|item| prose(item)).collect();
        group.blocks.push(match section.layout {
            Layout::Text | Layout::Code => Block::Text(items()),
            Layout::List => Block::List(items()),
            Layout::Table => {
                Block::Table(Table::new(&rows, &section.glossary, &docs(section), &section.bars, MAX_VERDICT_ROWS)?)
            }
        });
    }
    groups.retain(|group| !group.blocks.is_empty());
    Ok(groups)
}

impl Table {
    pub fn new(
        rows: &RowSet,
        glossary: &Glossary,
        docs: &[ColumnDoc],
        bars: &[Vec<String>],
        max_rows: usize,
    ) -> Result<Self> {
        let mut data = Data::new(&rows.first(max_rows), glossary)?;
        data.columns.retain(|column| !data::PLACING.contains(&&*column.name));
        let scale = |name: &String| {
            let group = bars.iter().find(|group| group.contains(name))?;
            Some(data::largest(group.iter().filter_map(|name| data.find(name))))
        };
        let scales: Vec<_> = data.columns.iter().map(|column| scale(&column.name)).collect();
        let row = |row: usize| {
            let cells = data.columns.iter().zip(&scales).map(|(column, scale)| Cell {
                text: column.texts[row].clone(),
                bar: scale.map(|largest| (100.0 * data::number(column, row) / largest).ceil() as u8),
            });
            cells.collect()
        };
        let columns = data.columns.iter().map(|column| {
            let doc = docs.iter().find(|doc| doc.name == column.name);
            let about = doc.map_or(column.name.clone(), |doc| format!("{}: {}", doc.name, doc.about));
            Heading { title: column.title.clone(), about, is_numeric: column.is_numeric }
        });
        Ok(Table { columns: columns.collect(), rows: (0..data.len).map(row).collect(), total: rows.len() })
    }
}

impl Messages {
    pub fn new(mut messages: Vec<String>) -> Self {
        const MAX_SHOWN: usize = 100;
        messages.dedup();
        Messages { first: messages.iter().take(MAX_SHOWN).map(|text| printable(text)).collect(), count: messages.len() }
    }
}
