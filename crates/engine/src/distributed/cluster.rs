//! The coordinator: runs a plan on the workers that are alive, and again if one of them dies.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ascq_base::sync::lock;
use ascq_base::{Error, Message, say};
use ascq_read::store::Traffic;
use datafusion::common::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::logical_expr::LogicalPlan;
use datafusion_distributed::DistributedExt;
use futures::FutureExt;
use futures::future::{BoxFuture, join_all, select_all};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::control::{self, BEGIN, END, Hello, POLL, Parts, Report, VERSION};
use super::link::{Links, name, parse_url};
use super::{explain, plan, subquery};
use crate::memory::watched;
use crate::options::LinkOptions;
use crate::plain_error;
use crate::scan::ScanContext;
use crate::spool::{Spool, allowance, in_two_passes};
use crate::state::run_here;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// A lost worker is tried again after this long, for the sake of a session that lasts.
const ABSENCE: Duration = Duration::from_secs(60);

/// What one worker has done for a session.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct WorkerStats {
    pub url: String,
    /// Files, or pieces of large ones, that it has read.
    pub parts: u64,
    pub traffic: Traffic,
}

pub struct Cluster {
    members: Vec<Member>,
    links: Links,
    scans: Arc<ScanContext>,
}

struct Member {
    url: Url,
    /// When, and why.
    lost: Mutex<Option<(Instant, Message)>>,
    stats: Mutex<WorkerStats>,
}

/// One worker in one attempt at a query.
struct Engaged<'a> {
    member: &'a Member,
    threads: usize,
    /// How much of its progress has been passed on.
    shown: Mutex<Parts>,
}

enum Attempt {
    Answered(SendableRecordBatchStream),
    Unsendable(DataFusionError),
    WorkerLost,
    /// A connection broke, though every worker is alive.
    Interrupted(anyhow::Error),
}

impl Cluster {
    /// `None` if there are no `workers`. None is contacted yet.
    pub fn new(workers: &[String], options: &LinkOptions, scans: Arc<ScanContext>) -> Result<Option<Self>> {
        let mut members: Vec<Member> = Vec::new();
        for url in workers.iter().filter(|text| !text.trim().is_empty()).map(|text| parse_url(text)) {
            let url = url?;
            if members.iter().all(|member| member.url != url) {
                let stats = Mutex::new(WorkerStats { url: name(&url).to_owned(), ..WorkerStats::default() });
                members.push(Member { url, lost: Mutex::default(), stats });
            }
        }
        (!members.is_empty())
            .then(|| Ok(Cluster { members, links: Links::new(options, scans.diagnostics.language())?, scans }))
            .transpose()
    }

    pub fn stats(&self) -> Vec<WorkerStats> {
        self.members.iter().map(|member| lock(&member.stats).clone()).collect()
    }

    /// The whole result of `plan`, or `None` if it is to run in this process.
    pub async fn run(
        &self,
        plan: &LogicalPlan,
        local: &SessionState,
        stop: &CancellationToken,
    ) -> Result<Option<SendableRecordBatchStream>> {
        if !plan::reads_files(plan)? {
            return Ok(None);
        } else if plan::any_node(plan, |node| matches!(node, LogicalPlan::RecursiveQuery(_)))? {
            return self.keep_here(say!("worker.no_recursion"));
        } else if plan::any_node(plan, plan::is_filtered_window)? {
            return self.keep_here(say!("worker.no_window_filter"));
        }
        let subject = self.with_subquery_values(explain::subject(plan).clone(), local, stop).await?;
        let (mut losses, mut interrupted) = (0, false);
        loop {
            match self.attempt(plan, &subject, local, stop).await? {
                Attempt::Answered(rows) => return Ok(Some(rows)),
                Attempt::Unsendable(cause) => return self.keep_here(plain_error(cause)),
                Attempt::WorkerLost if losses < self.members.len() => losses += 1,
                Attempt::WorkerLost => {
                    bail!(Error::store("the workers keep dying; they may lack the memory for this query"))
                }
                Attempt::Interrupted(_) if !interrupted => interrupted = true,
                Attempt::Interrupted(cause) => {
                    return Err(anyhow!(Error::store(cause)).context(
                        "a connection failed twice; can the workers reach each other at the URLs of --workers?",
                    ));
                }
            }
        }
    }

    fn keep_here(&self, reason: impl std::fmt::Display) -> Result<Option<SendableRecordBatchStream>> {
        self.scans.diagnostics.note(say!("worker.ran_here", reason));
        Ok(None)
    }

    fn with_subquery_values<'a>(
        &'a self,
        mut plan: LogicalPlan,
        local: &'a SessionState,
        stop: &'a CancellationToken,
    ) -> BoxFuture<'a, Result<LogicalPlan>> {
        async move {
            while let Some(scalar) = subquery::first(&plan)? {
                let rows = match self.run(&scalar.subquery, local, stop).await? {
                    Some(rows) => rows,
                    None => run_here(&scalar.subquery, local, stop).await?,
                };
                plan = subquery::replace(plan, &scalar, rows).await.map_err(plain_error)?;
            }
            Ok(plan)
        }
        .boxed()
    }

    async fn attempt(
        &self,
        plan: &LogicalPlan,
        subject: &LogicalPlan,
        local: &SessionState,
        stop: &CancellationToken,
    ) -> Result<Attempt> {
        let query = &format!("{:032x}", rand::random::<u128>());
        let engaged = self.begin(query).await?;
        let urls: Vec<_> = engaged.iter().map(|worker| worker.member.url.clone()).collect();
        let threads = engaged.iter().map(|worker| worker.threads).min().unwrap_or(1);
        let work = async {
            let state = plan::distributed_state(local, &self.links, &urls, threads, query)?;
            let is_measured = matches!(plan, LogicalPlan::Analyze(_));
            let state = state.with_distributed_metrics_collection(is_measured)?;
            let stages = match plan::stages(subject, &state).await.map_err(plain_error)? {
                Ok(stages) if is_measured => stages,
                Ok(stages) => in_two_passes(stages)?.data,
                Err(cause) => return Ok(Attempt::Unsendable(cause)),
            };
            let stages = crate::stop::stoppable(stages, stop, is_measured)?.data;
            // The rows are held back until they are complete, so that the query can be run again without repeating any.
            let complete = async {
                let rows = watched(explain::rows(plan, stages, state.task_ctx()).await?);
                Spool::of(rows, allowance(&*state.runtime_env().memory_pool), |_| Ok(())).await
            };
            match complete.await {
                Ok(rows) => Ok(Attempt::Answered(Arc::new(rows).stream())),
                Err(error) if is_interruption(&error) => Ok(Attempt::Interrupted(plain_error(error))),
                Err(error) => Err(plain_error(error).context("the query failed on the workers")),
            }
        };
        let holds = join_all(engaged.iter().map(|worker| control::hold(&self.links, &worker.member.url, query)));
        let watch = select_all(engaged.iter().map(|worker| self.watch(worker, query).boxed()));
        let outcome = tokio::select! {
        biased;
        _ = holds.then(|_| std::future::pending::<()>()) => Ok(Attempt::WorkerLost),
                    outcome = work => outcome,
                    _ = watch => Ok(Attempt::WorkerLost),
                };
        let ended = join_all(engaged.iter().map(|worker| self.end(worker, query))).await;
        let all_reported = ended.into_iter().collect::<Result<Vec<_>>>()?.into_iter().all(|reported| reported);
        if all_reported { outcome } else { Ok(Attempt::WorkerLost) }
    }

    /// Tells the workers of `query`, and gives those that answer.
    async fn begin(&self, query: &str) -> Result<Vec<Engaged<'_>>> {
        let present: Vec<_> = self.members.iter().filter(|member| !member.is_lost()).collect();
        let hellos = join_all(present.iter().map(|member| control::call(&self.links, &member.url, BEGIN, query))).await;
        let mut engaged = Vec::new();
        for (member, hello) in present.into_iter().zip(hellos) {
            let worker = name(&member.url);
            match hello {
                Ok(Hello { version, threads }) => {
                    ensure!(
                        version == VERSION,
                        "worker {worker} is ascq {version}, and this is {VERSION}: they must be the same"
                    );
                    engaged.push(Engaged { member, threads, shown: Mutex::default() });
                }
                Err(error) if Error::ends_query(&error) => return Err(error).context(format!("worker {worker}")),
                Err(error) => member.lose(&error),
            }
        }
        let causes = self.members.iter().filter(|member| engaged.iter().all(|worker| worker.member.url != member.url));
        let causes: Vec<_> = causes.filter_map(|member| Some(lock(&member.lost).as_ref()?.1.clone())).collect();
        if engaged.is_empty() {
            // The next query of this session asks them all again.
            self.members.iter().for_each(|member| *lock(&member.lost) = None);
            return Err(anyhow!(Error::store(Message::join(causes, "\n"))).context("no worker is left"));
        }
        causes.iter().for_each(|cause| self.scans.diagnostics.note(say!("worker.went_on", cause)));
        Ok(engaged)
    }

    /// Passes on the worker's progress, and returns when it is lost.
    async fn watch(&self, worker: &Engaged<'_>, query: &str) {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            match control::call(&self.links, &worker.member.url, POLL, query).await {
                Ok(parts) => self.show_progress(worker, parts),
                Err(error) => return worker.member.lose(&error),
            }
        }
    }

    /// Takes in the worker's report. `false` if it gave none.
    async fn end(&self, worker: &Engaged<'_>, query: &str) -> Result<bool> {
        let Engaged { member, .. } = worker;
        if member.is_lost() {
            return Ok(false);
        }
        let report = control::call(&self.links, &member.url, END, query).await.inspect_err(|error| member.lose(error));
        let Ok(Report { parts, traffic, findings, panicked }) = report else { return Ok(false) };
        ensure!(!panicked, "worker {} met an internal error, which its log describes", name(&member.url));
        self.show_progress(worker, parts);
        self.scans.diagnostics.absorb(findings);
        self.scans.input.meter().add(traffic);
        let mut stats = lock(&member.stats);
        stats.parts += parts.done;
        stats.traffic += traffic;
        Ok(true)
    }

    fn show_progress(&self, worker: &Engaged<'_>, now: Parts) {
        let before = std::mem::replace(&mut *lock(&worker.shown), now);
        self.scans.progress.add_planned(now.planned.saturating_sub(before.planned) as usize);
        self.scans.progress.add_done(now.done.saturating_sub(before.done) as usize);
    }
}

impl Member {
    fn is_lost(&self) -> bool {
        lock(&self.lost).as_ref().is_some_and(|(since, _)| since.elapsed() < ABSENCE)
    }

    fn lose(&self, cause: &anyhow::Error) {
        if !self.is_lost() {
            let cause = say!("worker.lost", worker = name(&self.url), cause = cause.root_cause());
            *lock(&self.lost) = Some((Instant::now(), cause));
        }
    }
}

/// Errors lose their types between workers. Only the network's are external, since a scan's are text.
fn is_interruption(error: &DataFusionError) -> bool {
    matches!(error.find_root(), DataFusionError::External(_))
        || error.to_string().contains("while waiting for the plan")
}
