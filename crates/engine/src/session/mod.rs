//! The library's front door: open a location, then run named queries or SQL.

use std::sync::Mutex;

use ascq_base::sync::lock;
use ascq_base::{Diagnostics, Error, ErrorKind, Message, Problem, say};
use partial::Scanned;
use tokio_util::sync::{CancellationToken, DropGuard};
mod engine;
mod executor;
mod gate;
mod partial;
mod planner;
mod rank_lists;
mod run;
mod scope;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use ascq_base::{Progress, suggest};
use ascq_read::pack;
use ascq_read::registry::{self, Domain};
use ascq_read::store::Input;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::DataFusionError;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::{RecordBatchReceiverStreamBuilder, RecordBatchStreamAdapter};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use engine::Engine;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
pub use partial::Partial;
use planner::Planner;
use run::Run;
use scope::Scope;

use crate::answer::{Answer, RowSet};
use crate::distributed::WorkerStats;
use crate::library::{Library, Params, syntax};
use crate::options::Options;
use crate::plain_error;
use crate::threads::Threads;

/// A streamed result starts only after this many rows, so that damage found by then leaves no row behind.
const ROWS_HELD_BACK: usize = 200_000;

/// One location and the queries that can run on it. Clones share everything.
///
/// It works on threads of its own, so its futures can be awaited in any runtime, or in none.
/// Each of its errors is an [`Error`].
#[derive(Clone)]
pub struct Session {
    engine: Arc<Engine>,
    data: Arc<Scope>,
    threads: Arc<Threads>,
    /// The parent of the tokens of all running calls.
    running: Arc<Mutex<CancellationToken>>,
    /// These two are of one call, in the clone that does its work.
    stop: CancellationToken,
    scanned: Scanned,
}

impl Session {
    /// `data` is a folder, a file or a bucket's URL. Nothing is read until a query needs it.
    pub fn open(data: &str, options: Options) -> Result<Self> {
        Self::new(options, |engine| engine.scope_at(data))
    }

    /// A session whose tables are empty until [`Session::define`] fills them.
    pub fn without_data(options: Options) -> Result<Self> {
        Self::new(options, |engine| Scope::new(None, engine.options.clone()))
    }

    fn new(options: Options, data: impl FnOnce(&Engine) -> Arc<Scope>) -> Result<Self> {
        let language = options.lang;
        let typed = |kind| move |error| Error::of(&error, kind).in_language(language);
        let threads = Arc::new(Threads::new(options.thread_count()).map_err(typed(ErrorKind::Limit))?);
        let engine = Arc::new(Engine::new(options).map_err(typed(ErrorKind::BadQuery))?);
        Ok(Session {
            data: data(&engine),
            engine,
            threads,
            running: Arc::default(),
            stop: CancellationToken::new(),
            scanned: Scanned::default(),
        })
    }

    /// Makes every call that is running fail as [`ErrorKind::Cancelled`]. Dropping a call's future stops it too.
    pub fn cancel(&self) {
        std::mem::take(&mut *lock(&self.running)).cancel();
    }

    /// Every call goes through here.
    async fn call<T: Send + 'static, F>(&self, work: impl FnOnce(Session) -> F + Send + 'static) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (session, _stops_the_work) = self.for_one_call();
        session.unless_stopped(work).await
    }

    fn for_one_call(&self) -> (Session, DropGuard) {
        let stop = lock(&self.running).child_token();
        (Session { stop: stop.clone(), scanned: Scanned::default(), ..self.clone() }, stop.drop_guard())
    }

    async fn unless_stopped<T: Send + 'static, F>(&self, work: impl FnOnce(Session) -> F + Send + 'static) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let session = self.clone();
        let result = self.stop.run_until_cancelled(self.threads.run(move || work(session))).await;
        let result = result.unwrap_or_else(|| Err(Error::cancelled().into()));
        result.map_err(|error| if error.is::<Partial>() { error } else { self.engine.failed(&error).into() })
    }

    /// Fails if unreadable input has cost this call rows, unless the caller allows that.
    fn check_whole(&self, answers: impl FnOnce() -> Vec<Answer>) -> Result<()> {
        self.refuse_partial(self.scanned.affected_by(self.diagnostics().problems()), answers)
    }

    fn refuse_partial(&self, problems: Vec<Problem>, answers: impl FnOnce() -> Vec<Answer>) -> Result<()> {
        if problems.is_empty() || self.options().allow_partial {
            return Ok(());
        }
        Err(Partial { answers: answers(), problems }.into_error(self.diagnostics()))
    }

    /// For work on input, which blocks.
    async fn call_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let work = move |session| Ok(work(&session).map_err(|error| Error::of(&error, ErrorKind::BadInput))?);
        self.call(move |session| async move { tokio::task::spawn_blocking(move || work(session)).await? }).await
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

    /// The notes and the unreadable input so far.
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
        names.chain(state.window_functions().keys()).filter(|name| !name.starts_with('_')).cloned().collect()
    }

    /// The kinds of input that the location holds. With none, the error says what was looked for.
    pub async fn domains(&self) -> Result<Vec<Domain>> {
        self.call_blocking(|session| {
            let (mut held, mut looked_for) = (Vec::new(), Vec::new());
            for domain in Domain::ALL {
                match session.data.source(domain) {
                    Ok(_) => held.push(domain),
                    Err(error) if Error::is_absence(&error) => looked_for.push(error),
                    Err(error) => return Err(error),
                }
            }
            if held.is_empty() { Err(Error::absent(Message::join(looked_for, "; ")).into()) } else { Ok(held) }
        })
        .await
    }

    /// The NAME of each `raw.NAME`.
    pub async fn raw_tables(&self) -> Result<Vec<String>> {
        self.call_blocking(|session| session.data.raw_source()?.raw_names()).await
    }

    /// Converts the data to Parquet in `destination`, which then serves as data.
    pub async fn pack(&self, destination: &str, with_raw: bool) -> Result<pack::Summary> {
        let destination = destination.to_owned();
        let (summary, problems) = self
            .call_blocking(move |session| {
                let (kinds, progress) = (session.options().kinds().collect(), session.progress());
                let settings = pack::Settings {
                    destination,
                    with_raw,
                    kinds,
                    read: registry::read,
                    progress,
                    stop: &session.stop,
                };
                Ok((
                    pack::write(&session.engine.discovery(session.location()), &settings)?,
                    session.diagnostics().problems(),
                ))
            })
            .await?;
        self.refuse_partial(problems, Vec::new).map(|()| summary)
    }

    /// Runs a named query or a report.
    pub async fn run(&self, name: &str, params: &Params) -> Result<Answer> {
        self.run_all(&[(name, params)]).await?.pop().context("the query gave no answer")
    }

    /// Runs several, computing what they share once.
    pub async fn run_all(&self, calls: &[(&str, &Params)]) -> Result<Vec<Answer>> {
        let calls: Vec<_> = calls.iter().map(|&(name, params)| (name.to_owned(), params.clone())).collect();
        self.call(|session| async move { session.answers(&calls).await }).await
    }

    async fn answers(&self, calls: &[(String, Params)]) -> Result<Vec<Answer>> {
        let mut queries = Vec::new();
        for (name, params) in calls {
            let query = self.library().get(name)?;
            let known = self.library().params(query)?;
            if let Some(name) = params.0.keys().find(|name| known.iter().all(|param| param.name != **name)) {
                let kind = format!("parameter of {}", query.command_name());
                return Err(suggest::unknown(&kind, name, known.iter().map(|param| &param.name)));
            }
            queries.push((query, params));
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
        self.check_whole(|| answers.clone()).map(|()| answers)
    }

    /// Runs one read-only statement.
    pub async fn sql(&self, sql: &str) -> Result<RowSet> {
        let sql = sql.to_owned();
        self.call(|session| async move { session.rows_of(&syntax::parse(&sql)?).await }).await
    }

    /// Runs one read-only statement whose result need not fit in memory. `params` are its `$name`s, and reach the named queries it uses.
    pub async fn stream(&self, sql: &str, params: &Params) -> Result<SendableRecordBatchStream> {
        let (sql, params) = (sql.to_owned(), params.clone());
        let (session, stops_the_work) = self.for_one_call();
        let rows = session.unless_stopped(|session| async move { session.started(&sql, &params).await }).await?;
        Ok(session.handed_over(rows, stops_the_work))
    }

    /// `rows` for a reader on any thread. They are still computed on the session's.
    fn handed_over(self, mut rows: SendableRecordBatchStream, stops_the_work: DropGuard) -> SendableRecordBatchStream {
        let schema = rows.schema();
        let mut handed = RecordBatchReceiverStreamBuilder::new(schema.clone(), 2);
        let (sender, session) = (handed.tx(), self.clone());
        let pump = async move {
            let all = async {
                while let Some(batch) = rows.try_next().await.map_err(plain_error)?
                    && sender.send(Ok(batch)).await.is_ok()
                {}
                session.check_whole(Vec::new)
            };
            let result = session.stop.run_until_cancelled(all).await.unwrap_or_else(|| Err(Error::cancelled().into()));
            // An error that the task returned would overtake the rows in the channel.
            if let Err(error) = result {
                let _ = sender.send(Err(DataFusionError::External(Box::new(session.engine.failed(&error))))).await;
            }
            Ok(())
        };
        handed.spawn_on(pump, self.threads.handle());
        // The stream may outlive the session, and needs its threads to the end.
        let kept = (self.threads, stops_the_work);
        Box::pin(RecordBatchStreamAdapter::new(
            schema,
            handed.build().inspect(move |_| _ = std::convert::identity(&kept)),
        ))
    }

    async fn started(&self, sql: &str, params: &Params) -> Result<SendableRecordBatchStream> {
        let statement = &syntax::parse(sql)?;
        let (first, rest) = self
            .until_sound(|run| async move {
                let plan =
                    Planner { run: &run, scope: &self.data, params, query: None }.plan(statement.clone()).await?;
                let mut rest = self.engine.executor.stream(&plan, &self.stop).await?;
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
                diagnostics.note(say!("query.late_damage"));
            }
            futures::stream::empty()
        });
        let batches = futures::stream::iter(first).chain(futures::stream::iter(rest).flatten()).chain(check.flatten());
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, batches)))
    }

    /// Like [`Session::sql`], but also takes `CREATE TABLE name AS ...`, which keeps a result in memory and gives `None`.
    pub async fn execute(&self, sql: &str) -> Result<Option<RowSet>> {
        let sql = sql.to_owned();
        self.call(|session| async move { session.executed(syntax::parse(&sql)?).await }).await
    }

    async fn executed(&self, mut statement: Statement) -> Result<Option<RowSet>> {
        let (name, query) = match syntax::standard(&mut statement) {
            Some(ast::Statement::CreateTable(ast::CreateTable { name, query: Some(query), .. })) => {
                (name, query.clone())
            }
            Some(ast::Statement::CreateView(ast::CreateView { name, query, .. })) => (name, query.clone()),
            _ => return self.rows_of(&statement).await.map(Some),
        };
        let [ast::ObjectNamePart::Identifier(name)] = &name.0[..] else {
            bail!("a new table's name cannot have a dot")
        };
        let name = syntax::normalized(name);
        let rows = self.rows_of(&syntax::of_query(*query)).await?;
        self.define(&name, rows).map(|()| None)
    }

    /// Makes `rows` the table `name`, in any case, for this session. In place of a declared table, columns left out are NULL.
    pub fn define(&self, name: &str, rows: RowSet) -> Result<()> {
        Ok(self.data.define(name, rows).map_err(|error| self.engine.failed(&error))?)
    }

    /// The tables that [`Session::define`] has made.
    pub fn defined(&self) -> Vec<(String, SchemaRef)> {
        self.data.all_defined()
    }

    async fn rows_of(&self, statement: &Statement) -> Result<RowSet> {
        let params = &Params::new();
        let rows = self
            .until_sound(|run| async move {
                let plan =
                    Planner { run: &run, scope: &self.data, params, query: None }.plan(statement.clone()).await?;
                run.collect(plan, None).await
            })
            .await?;
        self.check_whole(|| vec![rows.clone().into()]).map(|()| rows)
    }

    /// Starts again whenever an attempt finds new damage, so that no result holds part of a damaged file.
    async fn until_sound<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn(Arc<Run>) -> F) -> Result<T> {
        loop {
            let problems = self.diagnostics().problem_count();
            let run = Run::start(&self.engine, &self.stop, &self.scanned);
            let result = attempt(run.0.clone()).await;
            if self.diagnostics().problem_count() == problems {
                return result;
            }
        }
    }
}
