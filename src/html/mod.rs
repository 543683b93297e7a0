//! `ascq report`: one page that needs no network. It draws what queries give, and decides nothing.

mod answers;
mod chart;
mod command;
mod data;
mod outline;
mod sources;
mod view;

use answers::{Answers, Calls};
use anyhow::Result;
use ascq_base::message::{fill, template};
use ascq_base::{say, suggest};
use data::Data;
use minijinja::Environment;
use minijinja::value::{Kwargs, Serde, Value};
use outline::Part;
use view::{Messages, Page};

use crate::library::{ColumnDoc, Query};
use crate::output::{Glossary, printable};
use crate::{Language, Params, Session};

const TEMPLATES: [(&str, &str); 4] = [
    ("page.html", include_str!("assets/page.html")),
    ("parts.html", include_str!("assets/parts.html")),
    ("page.css", include_str!("assets/page.css")),
    ("page.js", include_str!("assets/page.js")),
];

/// The page on all that the session's location holds. Each of `params` goes to the queries that have it.
pub async fn page(session: &Session, params: &Params) -> Result<String> {
    let mut parts = Vec::new();
    for domain in session.domains().await? {
        let part = outline::part(domain);
        parts.push((domain, part, answers::calls(session, part, params)?));
    }
    check_names(session, params, parts.iter().map(|(_, _, calls)| calls))?;

    let mut page = Page::default();
    let mut failures = Vec::new();
    for (domain, part, calls) in parts {
        match Answers::of(session, part, calls).await {
            Ok(answers) => add_part(&mut page, session, part, &answers)?,
            Err(error) => failures.push((domain, error)),
        }
    }
    if page.verdicts.is_empty() && !failures.is_empty() {
        return Err(failures.remove(0).1);
    }
    for (domain, error) in failures {
        let message = session.options().lang.write(&say!("page.part_left_out", kind = domain.name(), error));
        page.failures.push(printable(&message));
        session.diagnostics().note(message);
    }
    render(with_context(page, session)?, session.options().lang)
}

fn check_names<'a>(session: &Session, params: &Params, calls: impl Iterator<Item = &'a Calls>) -> Result<()> {
    let mut known = std::collections::BTreeSet::new();
    for name in calls.flat_map(Calls::keys) {
        known.extend(session.library().params(session.library().get(name)?)?.iter().map(|param| &param.name));
    }
    match params.0.keys().find(|name| !known.contains(name)) {
        Some(name) => Err(suggest::unknown("parameter of this report", name, known)),
        None => Ok(()),
    }
}

fn add_part(page: &mut Page, session: &Session, part: &Part, answers: &Answers) -> Result<()> {
    let answer = answers.get(part.verdict)?;
    let glossary = answer.sections.first().map(|section| section.glossary.clone()).unwrap_or_default();
    let words = answers.get(part.words)?.rows.to_json()?;
    let word_of = |figure: &str, name: &str| {
        let row = words.iter().find(|row| row["figure"] == figure);
        printable(row.and_then(|row| row[name].as_str()).unwrap_or_default())
    };
    for name in answers::reports(session, part) {
        let (report, is_verdict) = (session.library().get(name)?, name == part.verdict);
        let answer = match answers.get(name) {
            Ok(answer) => answer,
            Err(error) => {
                session.diagnostics().note(say!("page.figure_left_out", figure = name, error));
                continue;
            }
        };
        let docs = |section: &crate::Section| {
            let query = session.library().find(&report.section_query(&section.name));
            query.map(|query| column_help(session, query)).unwrap_or_default()
        };
        let word = |what| if is_verdict { word_of("verdict", what) } else { String::new() };
        page.verdicts.push(view::Verdict {
            has_finding: answer.has_finding,
            groups: view::groups(&answer.sections, &word("title"), docs)?,
            caption: word("caption"),
            sources: vec![sources::source(session, name, answers.params(name))?],
        });
    }
    for figure in answers::figures(session, part) {
        let word = |name| word_of(figure.id, name);
        let mut shown = drawn(figure, session, answers, &glossary).unwrap_or_else(|error| {
            session.diagnostics().note(say!("page.figure_left_out", figure = figure.id, error));
            view::Figure { why_empty: Some(printable(&format!("{error:#}"))), ..Default::default() }
        });
        if shown.svg.is_none() && shown.table.is_none() {
            shown.why_empty.get_or_insert_with(|| word("why_empty"));
        }
        let mut queries: Vec<_> = figure.chart.iter().map(|(query, _)| *query).collect();
        queries.extend(figure.table.iter().map(|table| table.query));
        queries.dedup();
        let sources = queries.into_iter().map(|query| sources::source(session, query, answers.params(query)));
        page.figures.push(view::Figure {
            id: figure.id,
            title: word("title"),
            caption: view::prose(&word("caption")),
            sources: sources.collect::<Result<_>>()?,
            ..shown
        });
    }
    Ok(())
}

fn column_help(session: &Session, query: &Query) -> Vec<ColumnDoc> {
    let help =
        |column: &ColumnDoc| ColumnDoc { about: session.library().help(&column.about).to_owned(), ..column.clone() };
    query.header.columns.iter().filter(|column| !column.about.is_empty()).map(help).collect()
}

/// The figure's chart and table, where they have rows.
fn drawn(figure: &outline::Figure, session: &Session, answers: &Answers, glossary: &Glossary) -> Result<view::Figure> {
    let mut shown = view::Figure::default();
    if let Some((query, chart)) = &figure.chart {
        let data = Data::new(&answers.get(query)?.rows, glossary)?;
        (shown.svg, shown.narrow_svg) = (chart.draw(&data, chart::WIDE)?, chart.draw(&data, chart::NARROW)?);
        shown.chart_rows = chart.most_rows().filter(|&most| most < data.len);
    }
    if let Some(table) = &figure.table {
        let mut rows = answers.get(table.query)?.rows.clone();
        if !table.columns.is_empty() {
            rows = rows.select(&table.columns.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        }
        let docs = &column_help(session, session.library().get(table.query)?);
        if !rows.is_empty() {
            shown.table = Some(view::Table::new(&rows, glossary, docs, &[], table.max_rows)?);
        }
    }
    Ok(shown)
}

fn with_context(page: Page, session: &Session) -> Result<Page> {
    let (options, diagnostics) = (session.options(), session.diagnostics());
    let narrowed = [("ranks", &options.ranks), ("steps", &options.steps)];
    let flags = narrowed.iter().filter_map(|(flag, ids)| Some(format!("--{flag} {}", ids.as_ref()?)));
    let sources = page.verdicts.iter().flat_map(|verdict| &verdict.sources);
    let sources = sources.chain(page.figures.iter().flat_map(|figure| &figure.sources));
    Ok(Page {
        version: env!("CARGO_PKG_VERSION"),
        location: printable(session.location()),
        baseline: options.baseline.as_deref().map(printable),
        selection: flags.collect::<Vec<_>>().join(" "),
        problems: Messages::new(diagnostics.problems().iter().map(ToString::to_string).collect()),
        notes: Messages::new(diagnostics.notes()),
        sql: sources::all_used(session.library(), sources)?,
        ..page
    })
}

fn render(page: Page, language: Language) -> Result<String> {
    let mut templates = Environment::new();
    templates.add_function("say", move |key: &str, slots: Kwargs| {
        fill(template(language, key).unwrap_or(key), |slot| {
            slots.get::<Value>(slot).ok().map(|value| value.to_string())
        })
    });
    for (name, text) in TEMPLATES {
        templates.add_template(name, text)?;
    }
    Ok(templates.get_template("page.html")?.render(Serde(&page))?)
}
