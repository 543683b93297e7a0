//! One run: each named query is computed once for each location and set of values, and independent ones together.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ascq_base::sync::lock;
use ascq_base::{Error, ErrorKind};
use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::catalog::view::ViewTable;
use datafusion::catalog::{MemTable, TableProvider};
use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::memory::MemoryStream;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared, try_join_all};
use tokio_util::sync::CancellationToken;

use super::engine::Engine;
use super::partial::Scanned;
use super::planner::Planner;
use super::scope::Scope;
use crate::answer::{Answer, Glossary, RowSet, Section, cell};
use crate::library::{ColumnDoc, Finding, Params, Query, syntax};
use crate::spool::{Spool, SpooledTable};
use crate::{memory, plain_error};

/// A named query on a location, with a value for each of its parameters.
#[derive(Clone)]
pub(super) struct Call {
    pub query: Arc<Query>,
    pub scope: Arc<Scope>,
    pub params: Params,
}

type Computing = Shared<BoxFuture<'static, Result<Arc<Spool>, Error>>>;

pub(super) struct Run {
    pub engine: Arc<Engine>,
    /// The memory that the run's results take.
    kept: MemoryReservation,
    pub stop: CancellationToken,
    pub scanned: Scanned,
    results: Mutex<HashMap<String, Computing>>,
}

/// Stops what is still computing when the caller gives up.
pub(super) struct RunGuard(pub Arc<Run>);

impl Drop for RunGuard {
    fn drop(&mut self) {
        let computing = std::mem::take(&mut *self.0.results());
        drop(computing);
    }
}

impl Run {
    pub fn start(engine: &Arc<Engine>, stop: &CancellationToken, scanned: &Scanned) -> RunGuard {
        RunGuard(Arc::new(Run {
            engine: engine.clone(),
            kept: engine.executor.reservation(),
            stop: stop.clone(),
            scanned: scanned.clone(),
            results: Mutex::default(),
        }))
    }

    /// `query` is the one that `plan` is all or part of, and `None` for ad-hoc SQL.
    async fn stream(&self, plan: LogicalPlan, query: Option<&Query>) -> Result<SendableRecordBatchStream> {
        match query.is_some_and(|query| query.is_built_in) {
            true => self.engine.executor.stream_built_in(plan, &self.stop).await,
            false => self.engine.executor.stream(&plan, &self.stop).await,
        }
    }

    async fn spool(&self, rows: SendableRecordBatchStream) -> Result<Arc<Spool>> {
        let spool = Spool::of(rows, self.engine.executor.allowance(), |_| Ok(())).await.map_err(plain_error)?;
        self.kept.try_grow(spool.held_bytes).map_err(plain_error)?;
        Ok(Arc::new(spool))
    }

    async fn keep(&self, rows: SendableRecordBatchStream) -> Result<RowSet> {
        Ok(RowSet { schema: rows.schema(), batches: memory::collect(rows, &self.kept).await.map_err(plain_error)? })
    }

    pub async fn collect(&self, plan: LogicalPlan, query: Option<&Query>) -> Result<RowSet> {
        self.keep(self.stream(plan, query).await?).await
    }

    fn results(&self) -> MutexGuard<'_, HashMap<String, Computing>> {
        lock(&self.results)
    }

    /// Takes from `offered` the values that `query` has parameters for, and defaults for the rest.
    pub fn call(&self, query: &Arc<Query>, scope: &Arc<Scope>, offered: &Params) -> Result<Call> {
        let mut params = Params::new();
        for param in self.engine.library.params(query)? {
            let value = param.value_in(offered).with_context(|| query.command_name())?;
            params.0.insert(param.name.clone(), value.text());
        }
        Ok(Call { query: query.clone(), scope: scope.clone(), params })
    }

    /// Another query with the location and values of `call`.
    pub(super) fn related(&self, call: &Call, name: &str) -> Result<Call> {
        self.call(self.engine.library.get(name).with_context(|| call.query.origin.clone())?, &call.scope, &call.params)
    }

    pub(super) fn main_of(&self, call: Call) -> Result<Call> {
        match call.query.header.main_section() {
            Some(section) => self.related(&call, &call.query.section_query(section)),
            None => Ok(call),
        }
    }

    /// The query as a table for another statement.
    pub fn table(self: &Arc<Self>, call: Call) -> BoxFuture<'static, Result<Arc<dyn TableProvider>>> {
        let run = self.clone();
        async move {
            let call = run.main_of(call)?;
            if call.query.header.inline {
                return Ok(Arc::new(ViewTable::new(run.plan(&call).await?, None)) as _);
            }
            let spool = run.computed(call).await?;
            match spool.held() {
                Some(batches) => in_memory(RowSet { schema: spool.schema.clone(), batches }),
                None => Ok(Arc::new(SpooledTable(spool)) as _),
            }
        }
        .boxed()
    }

    async fn plan(self: &Arc<Self>, call: &Call) -> Result<LogicalPlan> {
        let planner = Planner { run: self, scope: &call.scope, params: &call.params, query: Some(&call.query) };
        let header = &call.query.header;
        if header.optional_baseline && self.engine.options.baseline.is_none() {
            let nulls: Vec<_> =
                header.columns.iter().map(|c| format!("CAST(NULL AS {}) AS {}", c.kind, c.name)).collect();
            return planner.plan(syntax::parse(&format!("SELECT {} WHERE false", nulls.join(", ")))?).await;
        }
        planner.plan(call.query.statement()?.clone()).await
    }

    async fn begin(self: &Arc<Self>, call: &Call) -> Result<SendableRecordBatchStream> {
        let plan = self.plan(call).await?;
        if call.query.header.by_rank
            && let Some(rows) = self.engine.executor.stream_by_rank(&plan, &self.stop).await?
        {
            return Ok(rows);
        }
        self.stream(plan, Some(&call.query)).await
    }

    pub fn rows(self: &Arc<Self>, call: Call) -> BoxFuture<'static, Result<RowSet>> {
        let (run, computing) = (self.clone(), self.computed(call));
        async move {
            let spool = computing.await?;
            match spool.held() {
                Some(batches) => Ok(RowSet { schema: spool.schema.clone(), batches }),
                None => run.keep(spool.stream()).await,
            }
        }
        .boxed()
    }

    fn computed(self: &Arc<Self>, call: Call) -> BoxFuture<'static, Result<Arc<Spool>>> {
        let key = format!("{:?}", (&call.query.name, call.scope.location(), &call.params));
        let run = self.clone();
        let compute = || {
            let task = SpawnedTask::spawn(async move {
                if call.query.header.collects {
                    let RowSet { schema, batches } = run.collected(&call).await?;
                    return run.spool(Box::pin(MemoryStream::try_new(batches, schema, None)?)).await;
                }
                let (rows, planning) = with_busy_time(run.begin(&call)).await;
                let started = Instant::now();
                let rows = run.spool(rows?).await?;
                run.engine.record_time(&call.query.name, rows.rows(), planning, started.elapsed());
                anyhow::Ok(rows)
            });
            task.map(|joined| {
                joined.map_err(anyhow::Error::from).flatten().map_err(|error| Error::of(&error, ErrorKind::BadQuery))
            })
            .boxed()
            .shared()
        };
        let computing = self.results().entry(key).or_insert_with(compute).clone();
        computing.map(|rows| Ok(rows?)).boxed()
    }

    /// The rows of all queries that are `@into` this one. A column that one of them leaves out is NULL.
    async fn collected(self: &Arc<Self>, call: &Call) -> Result<RowSet> {
        let schema = declared_schema(&call.query)?;
        let members: Vec<_> = self.engine.library.collected_by(&call.query).collect();
        let computing = members.iter().map(|member| Ok(self.rows(self.call(member, &call.scope, &call.params)?)));
        let computing = computing.collect::<Result<Vec<_>>>()?;
        let mut batches = Vec::new();
        for (member, rows) in members.iter().zip(try_join_all(computing).await?) {
            batches.extend(rows.conformed(schema.clone()).with_context(|| member.origin.clone())?.batches);
        }
        Ok(RowSet { schema, batches })
    }

    /// The query's rows, or all of a report, and the notes that go with them.
    pub async fn answer(self: &Arc<Self>, call: Call) -> Result<(Answer, Vec<String>)> {
        let header = &call.query.header;
        let main = self.main_of(call.clone())?;
        let related = |name: &String| anyhow::Ok(self.rows(self.related(&call, name)?));
        let sections = header.sections.iter().map(|section| related(&call.query.section_query(&section.name)));
        let sections = try_join_all(sections.collect::<Result<Vec<_>>>()?);
        let notes = try_join_all(header.notes.iter().map(related).collect::<Result<Vec<_>>>()?);
        let is_gate = header.finding.is_some() || main.query.header.finding.is_some();
        let undecided = async { if is_gate { self.undecided(call.clone()).await } else { Ok(Vec::new()) } };
        let (rows, sections, notes, undecided) =
            futures::try_join!(self.rows(main.clone()), sections, notes, undecided)?;

        let glossary = Arc::new(Glossary { language: self.engine.options.lang });
        let sections = header.sections.iter().zip(sections).map(|(spec, rows)| Section {
            shown: spec.shown.clone(),
            bars: spec.bars.clone(),
            may_fold: true,
            glossary: glossary.clone(),
            ..Section::new(&spec.name, spec.heading(self.engine.options.lang), spec.layout, rows)
        });
        let has_finding = has_finding(header.finding.as_ref().or(main.query.header.finding.as_ref()), &rows)?;
        let notes = notes.iter().map(cell::first_column).collect::<Result<Vec<_>>>()?.concat();
        Ok((Answer { rows, sections: sections.collect(), has_finding, undecided }, notes))
    }
}

/// The time that `work` itself takes, without what it waits for.
async fn with_busy_time<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let (mut work, mut busy) = (Box::pin(work), Duration::ZERO);
    let timed = std::future::poll_fn(|context| {
        let (started, polled) = (Instant::now(), work.poll_unpin(context));
        busy += started.elapsed();
        polled
    });
    (timed.await, busy)
}

pub(super) fn in_memory(rows: RowSet) -> Result<Arc<dyn TableProvider>> {
    Ok(Arc::new(MemTable::try_new(rows.schema, vec![rows.batches])?))
}

fn has_finding(finding: Option<&Finding>, rows: &RowSet) -> Result<bool> {
    let Some(Finding::TrueIn(column)) = finding else { return Ok(finding.is_some() && !rows.is_empty()) };
    let mut found = false;
    for batch in &rows.batches {
        let flags = batch.column_by_name(column).and_then(|flags| flags.as_boolean_opt());
        found |= flags.with_context(|| format!("@finding {column} names no Boolean column"))?.true_count() > 0;
    }
    Ok(found)
}

fn declared_schema(query: &Query) -> Result<SchemaRef> {
    let field = |column: &ColumnDoc| Ok(Field::new(&column.name, column.data_type()?, true));
    let fields = query.header.columns.iter().map(field).collect::<Result<Vec<_>>>();
    Ok(Arc::new(Schema::new(fields.with_context(|| query.origin.clone())?)))
}
