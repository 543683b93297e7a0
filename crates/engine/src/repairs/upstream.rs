//! Runs the repairs' statements on DataFusion alone. A failure here is good news: a repair can go.

use std::collections::BTreeMap;
use std::path::Path;

use datafusion::prelude::{SessionConfig, SessionContext};
use sqllogictest::{DefaultColumnType, QueryExpect, Record};

use crate::answer::cell::{cells, readable};

/// Files that serve the repairs, and are none.
const HELPERS: [&str; 4] = ["mod", "rewrites", "rules", "upstream"];

async fn rows(context: &SessionContext, sql: &str) -> anyhow::Result<Vec<String>> {
    let text = |cell: &serde_json::Value| if cell.is_null() { "NULL".to_owned() } else { readable(cell) };
    let mut rows = Vec::new();
    for batch in context.sql(sql).await?.collect().await? {
        rows.extend(cells(&batch)?.iter().map(|row| row.iter().map(text).collect::<Vec<_>>().join(" ")));
    }
    Ok(rows)
}

#[tokio::test]
async fn datafusion_still_needs_every_repair() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));

    let mut is_needed = BTreeMap::new();
    // Some faults show only with more threads than one, and some only with one.
    for threads in [1, 2] {
        let context = SessionContext::new_with_config(SessionConfig::new().with_target_partitions(threads));
        let mut repair = String::new();
        for record in sqllogictest::parse_file::<DefaultColumnType>(here.join("../../tests/sql/repairs.slt")).unwrap() {
            match record {
                Record::Comment(lines) => {
                    repair = lines[0]
                        .trim()
                        .strip_prefix('[')
                        .and_then(|rest| rest.split(']').next())
                        .unwrap_or_default()
                        .into();
                }
                // As rows in one batch, which is how a session holds a table.
                Record::Statement { ref sql, .. }
                    if let Some((name, query)) =
                        sql.strip_prefix("CREATE TABLE ").and_then(|rest| rest.split_once(" AS ")) =>
                {
                    context
                        .register_batch(name, context.sql(query).await.unwrap().collect().await.unwrap().remove(0))
                        .unwrap();
                }
                Record::Query { sql, expected: QueryExpect::Results { results, .. }, .. } => {
                    *is_needed.entry(repair.clone()).or_insert(false) |=
                        rows(&context, &sql).await.ok() != Some(results);
                }
                Record::Query { sql, expected: QueryExpect::Error(_), .. } => {
                    *is_needed.entry(repair.clone()).or_insert(false) |= rows(&context, &sql).await.is_ok();
                }
                _ => {}
            }
        }
    }
    for file in std::fs::read_dir(here.join("src/repairs")).unwrap() {
        let name = file.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned();
        assert!(HELPERS.contains(&&*name) || is_needed.contains_key(&name), "repairs.slt has no group [{name}]");
    }
    is_needed.retain(|_, is_needed| !*is_needed);
    assert!(is_needed.is_empty(), "DataFusion now answers these rightly, so remove them: {:?}", is_needed.keys());
}
