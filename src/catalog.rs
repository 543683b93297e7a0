//! What `ascq list`, `ascq describe` and the reference pages say, all from the declarations.

use anyhow::Result;
use ascq_base::message::template;
use ascq_base::suggest;
use ascq_read::registry;
use ascq_read::table::{self, Table};
use ascq_udfs::{Function, functions};

use crate::library::{Layout, Library, Query, sql_name};
use crate::{Answer, RowSet, Section, Session, output};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    Queries,
    Tables,
    Functions,
}

enum Entry<'a> {
    Query(&'a Query),
    Table(&'static Table),
    Function(&'static Function),
}

fn entries(library: &Library, kind: Option<Kind>) -> impl Iterator<Item = Entry<'_>> {
    let wanted = move |this| kind.is_none_or(|kind| kind == this);
    let queries = library.public().filter(move |_| wanted(Kind::Queries)).map(|query| Entry::Query(query));
    let tables = registry::tables().filter(move |_| wanted(Kind::Tables)).map(|(_, table)| Entry::Table(table));
    queries.chain(tables).chain(functions().filter(move |_| wanted(Kind::Functions)).map(Entry::Function))
}

/// `kind`, `name` and `summary` of each public query, table and function.
pub fn list(library: &Library, kind: Option<Kind>) -> Result<RowSet> {
    let row = |entry: Entry| {
        [entry.kind().to_owned(), entry.name(), summary(library.help(entry.about())).to_owned()].map(Some)
    };
    RowSet::of_text(["kind", "name", "summary"], entries(library, kind).map(row))
}

/// One of them in full. A report's section, such as `slow_card_findings`, and an internal query can be described too.
pub fn describe(library: &Library, name: &str) -> Result<Answer> {
    let entry = library.find(name).map(|query| Entry::Query(query));
    let entry = entry.or_else(|| entries(library, None).find(|entry| entry.name() == sql_name(name)));
    let names = entries(library, None).map(|entry| entry.name());
    entry.ok_or_else(|| suggest::unknown("query, table or function", name, names))?.describe(library, true)
}

/// Like [`describe`], but also knows the `raw.*` tables of a session's data, and the tables defined in it.
pub async fn describe_in(session: &Session, name: &str) -> Result<Answer> {
    let (schema, table) = match name.strip_prefix(table::RAW_PREFIX) {
        Some(table) => (table::RAW_PREFIX, table),
        None if session.defined().iter().any(|(defined, _)| defined == name) => ("", name),
        None => return describe(session.library(), name),
    };
    Ok(session.sql(&format!("DESCRIBE {schema}\"{}\"", table.replace('"', "\"\""))).await?.into())
}

/// A Markdown page on all entries of one kind.
pub fn reference_page(library: &Library, kind: Kind) -> Result<String> {
    let mut page =
        format!("# {kind:?}\n\nGenerated from the declarations; `ascq describe NAME` prints the same.\n").into_bytes();
    for entry in entries(library, Some(kind)) {
        let mut answer = entry.describe(library, false)?;
        answer.sections.iter_mut().skip(1).for_each(|section| section.heading.clear());
        page.push(b'\n');
        output::write_markdown(&mut page, &answer, 2)?;
    }
    Ok(String::from_utf8(page)?)
}

/// The first sentence.
pub fn summary(about: &str) -> &str {
    let ends = [". ", ".\n", "。"].into_iter().filter_map(|end| Some(about.find(end)? + end.trim_end().len()));
    ends.min().map_or(about, |end| &about[..end])
}

impl Entry<'_> {
    fn kind(&self) -> &'static str {
        match self {
            Entry::Query(query) if query.is_report() => "report",
            Entry::Query(_) => "query",
            Entry::Table(_) => "table",
            Entry::Function(_) => "function",
        }
    }

    fn name(&self) -> String {
        match self {
            Entry::Query(query) => query.command_name(),
            Entry::Table(table) => table.name.to_owned(),
            Entry::Function(function) => function.name.to_owned(),
        }
    }

    fn about(&self) -> &str {
        match self {
            Entry::Query(query) => &query.header.about,
            Entry::Table(table) => table.about,
            Entry::Function(function) => function.about,
        }
    }

    fn describe(&self, library: &Library, with_sql: bool) -> Result<Answer> {
        let text = |name: &str, heading: &str, layout, items: Vec<String>| {
            anyhow::Ok(Section::new(
                name,
                heading,
                layout,
                RowSet::of_text(["text"], items.into_iter().map(|item| [Some(item)]))?,
            ))
        };
        let typed = |name: &str, heading: &str, items: Vec<[String; 3]>| {
            let rows = RowSet::of_text(
                [name.trim_end_matches('s'), "type", "description"],
                items.into_iter().map(|item| item.map(Some)),
            )?;
            anyhow::Ok(Section::new(name, heading, Layout::Table, rows))
        };
        let heading = |key| template(library.language(), key).unwrap_or_default();
        let paragraphs = library
            .help(self.about())
            .split("\n\n")
            .map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" "));
        let mut sections = vec![text("about", &self.name(), Layout::Text, paragraphs.collect())?];
        match self {
            Entry::Table(table) => {
                let columns = table.columns.iter().map(|column| {
                    [column.name.to_owned(), column.kind.to_string(), library.help(column.about).to_owned()]
                });
                sections.push(typed("columns", heading("describe.columns"), columns.collect())?);
            }
            Entry::Function(function) => {
                let args = function
                    .args
                    .iter()
                    .map(|(name, kind, about)| [(*name).to_owned(), kind.to_string(), (*about).to_owned()]);
                sections.push(text(
                    "syntax",
                    "",
                    Layout::Code,
                    vec![format!("{} -> {}", function.syntax(), function.returns)],
                )?);
                sections.push(typed("arguments", heading("describe.arguments"), args.collect())?);
                sections.push(text(
                    "example",
                    heading("describe.example"),
                    Layout::Code,
                    vec![function.example.to_owned()],
                )?);
            }
            Entry::Query(query) => {
                let params = library.params(query)?.iter().map(|param| {
                    let default = param
                        .default
                        .as_ref()
                        .map_or("required".to_owned(), |value| value.text().unwrap_or("NULL".to_owned()));
                    [param.name.clone(), param.kind.to_string(), default, library.help(&param.about).to_owned()]
                        .map(Some)
                });
                let params = RowSet::of_text(["parameter", "type", "default", "description"], params)?;
                sections.push(Section::new("parameters", heading("describe.parameters"), Layout::Table, params));
                let parts = query.header.sections.iter().map(|section| {
                    let part = library.get(&query.section_query(&section.name))?;
                    Ok([section.name.clone(), part.name.clone(), summary(library.help(&part.header.about)).to_owned()]
                        .map(Some))
                });
                let parts = RowSet::of_text(["section", "query", "description"], parts.collect::<Result<Vec<_>>>()?)?;
                sections.push(Section::new("sections", heading("describe.sections"), Layout::Table, parts));
                let columns =
                    query.header.columns.iter().map(|column| {
                        [column.name.clone(), column.kind.clone(), library.help(&column.about).to_owned()]
                    });
                sections.push(typed("columns", heading("describe.columns"), columns.collect())?);
                if with_sql {
                    sections.push(text("sql", &query.origin, Layout::Code, vec![query.text.clone()])?);
                }
            }
        }
        let main = sections
            .iter()
            .rfind(|section| section.layout == Layout::Table && !section.rows.is_empty())
            .unwrap_or(&sections[0]);
        Ok(Answer::of_sections(main.rows.clone(), sections))
    }
}
