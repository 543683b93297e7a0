//! Runs `tests/sql/*.slt`. `ASCQ_SLT=word` picks the files whose name holds the word, and
//! `ASCQ_BLESS=1` rewrites their answers.

use std::path::Path;

use ascq::{Options, Session};
use ascq_base::sync::map_in_parallel;
use serde_json::Value;
use sqllogictest::{
    AsyncDB, DBOutput, DefaultColumnType, Runner, default_column_validator, default_normalizer, default_validator,
};

use crate::support::{block_on, is_blessing, project};

struct Database(Session);

#[async_trait::async_trait]
impl AsyncDB for Database {
    type Error = std::io::Error;
    type ColumnType = DefaultColumnType;

    async fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, std::io::Error> {
        self.answer(sql).await.map_err(|error| std::io::Error::other(format!("{error:#}")))
    }

    async fn shutdown(&mut self) {}
}

impl Database {
    async fn answer(&mut self, sql: &str) -> anyhow::Result<DBOutput<DefaultColumnType>> {
        if let Some(paths) = sql.strip_prefix("OPEN") {
            // OPEN alone starts afresh; OPEN 'a' BASELINE 'b' gives both runs.
            let mut paths =
                paths.split('\'').skip(1).step_by(2).map(|path| project(path).to_string_lossy().into_owned());
            let (data, mut options) = (paths.next(), Options::default());
            options.baseline = paths.next();
            self.0 = data
                .map_or_else(|| Session::without_data(options.clone()), |data| Session::open(&data, options.clone()))?;
            return Ok(DBOutput::StatementComplete(0));
        }
        let Some(rows) = self.0.execute(sql).await? else { return Ok(DBOutput::StatementComplete(0)) };
        let cells = |row: Value| row.as_object().into_iter().flatten().map(|(_, cell)| shown(cell)).collect();
        let types = vec![DefaultColumnType::Any; rows.schema.fields().len()];
        Ok(DBOutput::Rows { types, rows: rows.to_json()?.into_iter().map(cells).collect() })
    }
}

fn shown(cell: &Value) -> String {
    match cell {
        Value::Null => "NULL".to_owned(),
        Value::String(text) if text.is_empty() => "(empty)".to_owned(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => ((number.as_f64().unwrap() * 1e6).round() / 1e6 + 0.0).to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(shown).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}

#[test]
fn sql_files() {
    let wanted = std::env::var("ASCQ_SLT").unwrap_or_default();
    let mut files: Vec<_> =
        std::fs::read_dir(project("tests/sql")).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| {
        file.extension().is_some_and(|e| e == "slt") && file.file_name().unwrap().to_string_lossy().contains(&wanted)
    });
    files.sort();
    assert!(!files.is_empty());
    let cores = std::thread::available_parallelism().unwrap().get();
    let failures = map_in_parallel(&files, cores, |file| block_on(failures_of(file))).concat();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

async fn failures_of(file: &Path) -> Vec<String> {
    let runner = || Runner::new(|| async { Ok(Database(Session::without_data(Options::default()).unwrap())) });
    if is_blessing() {
        runner()
            .update_test_file(file, " ", default_validator, default_normalizer, default_column_validator)
            .await
            .unwrap();
    }
    let (mut runner, mut failures) = (runner(), Vec::new());
    for record in sqllogictest::parse_file(file).unwrap() {
        failures.extend(runner.run_async(record).await.err().map(|error| error.display(false).to_string()));
    }
    failures
}
