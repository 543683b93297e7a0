//! Headers agree with plans, examples run, and the reference pages are current.

use ascq::arrow::datatypes::DataType;
use ascq::catalog::{self, Kind};
use ascq::library::{Library, ParamType, Query};
use ascq::{Options, Params, Session};
use regex::Regex;

use crate::support::{block_on, project};

fn sql_type(kind: &DataType) -> String {
    match kind {
        DataType::Int64 => "BIGINT".to_owned(),
        DataType::Float64 => "DOUBLE".to_owned(),
        DataType::Boolean => "BOOLEAN".to_owned(),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => "TEXT".to_owned(),
        DataType::List(item) => format!("{}[]", sql_type(item.data_type())),
        DataType::Decimal128(..) => "DECIMAL".to_owned(),
        DataType::LargeBinary => "BLOB".to_owned(),
        DataType::Struct(_) => "STRUCT".to_owned(),
        other => other.to_string(),
    }
}

/// Rewrites the `@columns` at the end of the query's header.
fn declare_columns(query: &Query, columns: &[String]) {
    let without = Regex::new(r"(?m)^-- @columns .*\n(--   .*\n)*").unwrap().replace(&query.text, "");
    let (header, sql) = without.split_at(Regex::new(r"\A(--.*\n)*").unwrap().find(&without).unwrap().end());
    let list = columns.iter().map(|column| column.replace(' ', "=")).collect::<Vec<_>>().join(", ");
    let layout = textwrap::Options::new(140).initial_indent("-- @columns ").subsequent_indent("--   ");
    let gap = if header.contains("-- @") || header.ends_with("--\n") { "" } else { "--\n" };
    let declared = textwrap::fill(&list, layout.word_separator(textwrap::WordSeparator::AsciiSpace)).replace('=', " ");
    std::fs::write(project(&query.origin), format!("{header}{gap}{declared}\n{sql}")).unwrap();
}

#[test]
fn every_query_has_the_columns_that_its_header_declares() {
    block_on(async {
        let session = Session::without_data(Options::default()).unwrap();
        let queries: Vec<_> =
            session.library().all().filter(|query| !query.is_report() && query.header.into.is_none()).collect();
        let mut calls = Vec::new();
        for query in &queries {
            let params = session.library().params(query).unwrap();
            assert!(
                !query.header.about.is_empty() && params.iter().all(|param| !param.about.is_empty()),
                "{}",
                query.name
            );
            let required = params.iter().filter(|param| param.default.is_none() && param.kind != ParamType::Data);
            calls
                .push((query.name.as_str(), required.fold(Params::new(), |params, param| params.with(&param.name, 1))));
        }
        let answers =
            session.run_all(&calls.iter().map(|(name, params)| (*name, params)).collect::<Vec<_>>()).await.unwrap();
        for (query, answer) in queries.iter().zip(answers) {
            let planned: Vec<_> = answer
                .rows
                .schema
                .fields()
                .iter()
                .map(|f| format!("{} {}", f.name(), sql_type(f.data_type())))
                .collect();
            let declared: Vec<_> =
                query.header.columns.iter().map(|column| format!("{} {}", column.name, column.kind)).collect();
            if planned != declared && query.is_internal() && crate::support::is_blessing() {
                declare_columns(query, &planned);
                continue;
            }
            assert_eq!(planned, declared, "{}; ASCQ_BLESS=1 declares those of an internal query", query.origin);
            assert!(
                query.is_internal() || query.header.columns.iter().all(|column| !column.about.is_empty()),
                "{}",
                query.name
            );
        }
    });
}

#[test]
fn every_function_example_gives_rows() {
    block_on(async {
        let session = Session::without_data(Options::default()).unwrap();
        for function in ascq_udfs::functions() {
            let rows =
                session.sql(function.example).await.unwrap_or_else(|error| panic!("{}: {error:#}", function.name));
            assert!(!rows.is_empty(), "{}", function.name);
        }
    });
}

#[test]
fn the_reference_pages_are_current() {
    let library = Library::load(&[]).unwrap();
    for (name, kind) in [("tables", Kind::Tables), ("queries", Kind::Queries), ("functions", Kind::Functions)] {
        let (file, page) =
            (project(&format!("docs/reference/{name}.md")), catalog::reference_page(&library, kind).unwrap());
        if crate::support::is_blessing() {
            std::fs::write(&file, &page).unwrap();
        }
        assert!(
            std::fs::read_to_string(&file).unwrap() == page,
            "{name}.md is stale: run ASCQ_BLESS=1 cargo test reference"
        );
    }
}
