//! The library's front door: open a location, then run named queries or SQL.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use datafusion::arrow::array::{RecordBatch, new_null_array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};

use super::executor::Executor;
use super::plain_error;
use super::planner::Planner;
use super::run::{Run, in_memory};
use super::scope::Scope;
use crate::answer::{Answer, RowSet};
use crate::distributed::WorkerStats;
use crate::library::{Library, Params, syntax};
use crate::options::Options;
use crate::problem::{Diagnostics, NotFound};
use crate::scan::{Progress, ScanContext};
use crate::source::Discovery;
use crate::store::Input;
use crate::suggest;
use crate::sync::lock;
use crate::table::{self, Domain};

/// A streamed result starts only after this many rows, so that damage found by then leaves no row behind.
const ROWS_HELD_BACK: usize = 200_000;

/// One location and the queries that can run on it. Clones share everything.
#[derive(Clone)]
pub struct Session {
    engine: Arc<Engine>,
    data: Arc<Scope>,
}

/// What all runs of a session share.
pub(super) struct Engine {
    pub options: Arc<Options>,
    pub library: Library,
    pub executor: Executor,
    pub diagnostics: Diagnostics,
    scans: Arc<ScanContext>,
    scopes: Mutex<HashMap<String, Arc<Scope>>>,
}

impl Engine {
    pub fn scope_at(&self, location: &str) -> Arc<Scope> {
        let open = || {
            let discovery = Discovery::new(
                location.to_owned(),
                self.options.clone(),
                self.scans.input.clone(),
                self.diagnostics.clone(),
            );
            Scope::new(Some(discovery), self.options.selection())
        };
        lock(&self.scopes).entry(location.to_owned()).or_insert_with(open).clone()
    }

    /// The run that `data` is compared with. A session without data is compared with itself.
    pub fn baseline(&self, data: &Arc<Scope>) -> Result<Arc<Scope>> {
        match &self.options.baseline {
            Some(location) => Ok(self.scope_at(location)),
            None if data.location().is_empty() => Ok(data.clone()),
            None => bail!("this needs a second run to compare with: give it as --baseline DATA"),
        }
    }

    /// With `ASCQ_TRACE` set, each named query reports its rows and time.
    pub fn record_time(&self, query: &str, rows: usize, time: Duration) {
        if std::env::var_os("ASCQ_TRACE").is_some() {
            self.diagnostics.note(format!("{query}: {rows} rows in {:.1} ms", time.as_secs_f64() * 1e3));
        }
    }
}

impl Session {
    /// `data` is a folder, a file or a bucket's URL. Nothing is read until a query needs it. Call it inside a Tokio runtime.
    pub fn open(data: &str, options: Options) -> Result<Self> {
        let engine = Self::engine(options)?;
        Ok(Session { data: engine.scope_at(data), engine })
    }

    /// A session whose tables are empty until [`Session::define`] fills them.
    pub fn without_data(options: Options) -> Result<Self> {
        Ok(Session { data: Scope::new(None, options.selection()), engine: Self::engine(options)? })
    }

    fn engine(options: Options) -> Result<Arc<Engine>> {
        let diagnostics = Diagnostics::default();
        let input = Input::new(&options.store, options.thread_count(), super::memory::limit(&options))?;
        let scans = Arc::new(ScanContext::new(input, diagnostics.clone(), options.thread_count()));
        Ok(Arc::new(Engine {
            library: Library::load(&options.query_dirs)?,
            executor: Executor::new(&options, scans.clone())?,
            options: Arc::new(options),
            diagnostics,
            scans,
            scopes: Mutex::default(),
        }))
    }

    pub fn location(&self) -> &str {
        self.data.location()
    }

    pub fn options(&self) -> &Options {
        &self.engine.options
    }

    pub fn library(&self) -> &Library {
        &self.engine.library
    }

    /// The notes and the unreadable input so far. Check them: a damaged file is left out of a result, and is no error.
    pub fn diagnostics(&self) -> &Diagnostics {
        &self.engine.diagnostics
    }

    pub fn progress(&self) -> &Progress {
        &self.engine.scans.progress
    }

    /// What each of [`Options::workers`] has done so far.
    pub fn worker_stats(&self) -> Vec<WorkerStats> {
        self.engine.executor.worker_stats()
    }

    pub fn input(&self) -> &Input {
        &self.engine.scans.input
    }

    /// The names of all SQL functions, DataFusion's too.
    pub fn function_names(&self) -> Vec<String> {
        let state = self.engine.executor.state();
        let names = state.scalar_functions().keys().chain(state.aggregate_functions().keys());
        names.chain(state.window_functions().keys()).cloned().collect()
    }

    /// The kinds of input that the location holds. With none, the error says what was looked for.
    pub async fn domains(&self) -> Result<Vec<Domain>> {
        let data = self.data.clone();
        let search = move || {
            let (mut held, mut looked_for) = (Vec::new(), Vec::new());
            for domain in Domain::ALL {
                match data.source(domain) {
                    Ok(_) => held.push(domain),
                    Err(error) => looked_for.push(error.downcast::<NotFound>()?.0),
                }
            }
            if held.is_empty() { Err(NotFound(looked_for.join("; ")).into()) } else { Ok(held) }
        };
        tokio::task::spawn_blocking(search).await?
    }

    /// The NAME of each `raw.NAME`.
    pub async fn raw_tables(&self) -> Result<Vec<String>> {
        let data = self.data.clone();
        tokio::task::spawn_blocking(move || data.source(Domain::Profile)?.raw_names()).await?
    }

    /// Runs a named query or a report.
    pub async fn run(&self, name: &str, params: &Params) -> Result<Answer> {
        self.run_all(&[(name, params)]).await?.pop().context("the query gave no answer")
    }

    /// Runs several, computing what they share once.
    pub async fn run_all(&self, calls: &[(&str, &Params)]) -> Result<Vec<Answer>> {
        let mut queries = Vec::new();
        for (name, params) in calls {
            let query = self.library().get(name)?;
            let known = self.library().params(query)?;
            if let Some(name) = params.0.keys().find(|name| known.iter().all(|param| param.name != **name)) {
                let kind = format!("parameter of {}", query.command_name());
                return Err(suggest::unknown(&kind, name, known.iter().map(|param| &param.name)));
            }
            queries.push((query, *params));
        }
        let queries = &queries;
        let answers = self
            .until_sound(|run| async move {
                let calls = queries
                    .iter()
                    .map(|(query, params)| run.call(query, &self.data, params))
                    .collect::<Result<Vec<_>>>()?;
                try_join_all(calls.into_iter().map(|call| run.answer(call))).await
            })
            .await?;
        let (answers, notes): (Vec<_>, Vec<_>) = answers.into_iter().unzip();
        notes.into_iter().flatten().for_each(|note| self.diagnostics().note(note));
        Ok(answers)
    }

    /// Runs one read-only statement.
    pub async fn sql(&self, sql: &str) -> Result<RowSet> {
        self.rows_of(&syntax::parse(sql)?, &Params::new()).await
    }

    /// Runs one read-only statement whose result need not fit in memory. `params` are its `$name`s, and reach the named queries it uses.
    pub async fn stream(&self, sql: &str, params: &Params) -> Result<SendableRecordBatchStream> {
        let statement = &syntax::parse(sql)?;
        let (first, rest) = self
            .until_sound(|run| async move {
                let plan =
                    Planner { run: &run, scope: &self.data, params, query: None }.plan(statement.clone()).await?;
                let mut rest = self.engine.executor.stream(&plan).await?;
                let (mut first, mut rows) = (Vec::new(), 0);
                while rows < ROWS_HELD_BACK
                    && let Some(batch) = rest.try_next().await.map_err(plain_error)?
                {
                    rows += batch.num_rows();
                    first.push(Ok(batch));
                }
                Ok((first, (rest.schema(), (rows >= ROWS_HELD_BACK).then_some(rest))))
            })
            .await?;
        let (diagnostics, (schema, rest)) = (self.diagnostics().clone(), rest);
        let problems = diagnostics.problem_count();
        let check = futures::stream::once(async move {
            if diagnostics.problem_count() > problems {
                diagnostics
                    .note("damage was found after rows had been written: the result may hold part of a damaged file");
            }
            futures::stream::empty()
        });
        let batches = futures::stream::iter(first).chain(futures::stream::iter(rest).flatten()).chain(check.flatten());
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, batches)))
    }

    /// Like [`Session::sql`], but also takes `CREATE TABLE name AS ...`, which keeps a result in memory and gives `None`.
    pub async fn execute(&self, sql: &str) -> Result<Option<RowSet>> {
        let mut statement = syntax::parse(sql)?;
        let (name, query) = match syntax::standard(&mut statement) {
            Some(ast::Statement::CreateTable(ast::CreateTable { name, query: Some(query), .. })) => {
                (name, query.clone())
            }
            Some(ast::Statement::CreateView(ast::CreateView { name, query, .. })) => (name, query.clone()),
            _ => return self.rows_of(&statement, &Params::new()).await.map(Some),
        };
        let [ast::ObjectNamePart::Identifier(name)] = &name.0[..] else {
            bail!("a new table's name cannot have a dot")
        };
        let name = syntax::normalized(name);
        let rows = self.rows_of(&Statement::Statement(Box::new(ast::Statement::Query(query))), &Params::new()).await?;
        self.define(&name, rows).map(|()| None)
    }

    /// Makes `rows` the table `name` for this session. In place of a declared table, columns left out are NULL.
    pub fn define(&self, name: &str, rows: RowSet) -> Result<()> {
        let rows = match table::table(name) {
            Some(table) => conform(&rows, table.schema()).with_context(|| format!("cannot replace {name}"))?,
            None => rows,
        };
        self.data.define(name.to_owned(), in_memory(rows)?);
        Ok(())
    }

    /// The tables that [`Session::define`] has made.
    pub fn defined(&self) -> Vec<(String, SchemaRef)> {
        self.data.all_defined()
    }

    async fn rows_of(&self, statement: &Statement, params: &Params) -> Result<RowSet> {
        self.until_sound(|run| async move {
            let plan = Planner { run: &run, scope: &self.data, params, query: None }.plan(statement.clone()).await?;
            self.engine.executor.collect(&plan, &run.kept).await
        })
        .await
    }

    /// Starts again whenever an attempt finds new damage, so that no result holds part of a damaged file.
    async fn until_sound<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn(Arc<Run>) -> F) -> Result<T> {
        loop {
            let problems = self.diagnostics().problem_count();
            let run = Run::start(&self.engine);
            let result = attempt(run.0.clone()).await;
            if self.diagnostics().problem_count() == problems {
                return result;
            }
        }
    }
}

fn conform(rows: &RowSet, schema: SchemaRef) -> Result<RowSet> {
    if let Some(extra) = rows.schema.fields().iter().find(|field| schema.index_of(field.name()).is_err()) {
        return Err(suggest::unknown("column", extra.name(), schema.fields().iter().map(|field| field.name())));
    }
    let conform_batch = |batch: &RecordBatch| {
        let columns = schema.fields().iter().map(|field| match batch.column_by_name(field.name()) {
            Some(column) => cast(column, field.data_type()),
            None => Ok(new_null_array(field.data_type(), batch.num_rows())),
        });
        RecordBatch::try_new(schema.clone(), columns.collect::<Result<_, _>>()?)
    };
    Ok(RowSet { batches: rows.batches.iter().map(conform_batch).collect::<Result<_, _>>()?, schema })
}
