//! A worker process: it runs the stages that coordinators send, on the files that it is allowed to read.

use std::collections::HashMap;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ascq_base::sync::lock;
use ascq_base::{Diagnostics, Language};
use ascq_read::registry;
use ascq_read::store::{Allowed, Input, network};
use datafusion::common::exec_datafusion_err;
use datafusion::execution::SessionState;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion_distributed::{
    DistributedConfig, DistributedExt, WorkerPlanRewriteEvent, WorkerPlanRewriteEventResponse, WorkerQueryContext,
};
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::codegen::http::HeaderMap;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Identity, Server, ServerTlsConfig};

use super::control::{Hello, LANGUAGE_HEADER, Parts, QUERY_HEADER, Report, VERSION};
use super::gate::Gate;
use super::link::{CONNECTION_WINDOW_BYTES, DEFAULT_PORT, Links, STREAM_WINDOW_BYTES};
use super::plan;
use super::token::read_file;
use crate::options::{Options, WORKERS};
use crate::scan::ScanContext;
use crate::state::{build_runtime, build_state};
use crate::{memory, stop};

/// A coordinator that is silent for this long has gone, and its query is forgotten.
const COORDINATOR_PATIENCE: Duration = Duration::from_secs(30);

static PANICS: AtomicU64 = AtomicU64::new(0);

#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct WorkerOptions {
    /// The address to serve on; any but loopback needs --allow. Port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value_t = format!("127.0.0.1:{DEFAULT_PORT}"), help_heading = WORKERS)]
    listen: String,

    /// A folder or bucket prefix that it may read; may be repeated [default on loopback: any]
    #[arg(long, value_name = "DATA", help_heading = WORKERS)]
    allow: Vec<String>,

    /// Serve this certificate chain, in PEM, to https:// URLs [default: one that follows from the token]
    #[arg(long, value_name = "FILE", requires = "tls_key", help_heading = WORKERS)]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = WORKERS)]
    tls_key: Option<PathBuf>,
}

pub struct Worker {
    host: Arc<Host>,
    server: Server,
    incoming: TcpIncoming,
    address: SocketAddr,
    has_own_certificate: bool,
}

/// What all of a worker's queries share.
pub(super) struct Host {
    options: Options,
    pub links: Links,
    runtime: Arc<RuntimeEnv>,
    scans: ScanContext,
    queries: Mutex<HashMap<String, Query>>,
}

struct Query {
    scans: Arc<ScanContext>,
    stop: CancellationToken,
    panics_before: u64,
    last_call: Instant,
}

impl Worker {
    /// Takes the port. Of `options`, only those on threads, memory, buckets and links apply.
    pub fn bind(worker: &WorkerOptions, mut options: Options) -> Result<Self> {
        let listen = &worker.listen;
        let address =
            listen.trim_start_matches("http://").to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        let address =
            address.with_context(|| format!("cannot listen on '{listen}': write it like 0.0.0.0:{DEFAULT_PORT}"))?;
        let links = Links::new(&options.link, options.lang)?;
        if !address.ip().is_loopback() {
            ensure!(
                !worker.allow.is_empty(),
                "other machines can reach {listen}, so name what they may read with --allow"
            );
        }
        if !worker.allow.is_empty() {
            options.store.allowed = Some(Arc::new(Allowed::new(&worker.allow).context("--allow")?));
        }
        let input = Input::new(&options.store, options.thread_count(), memory::limit(&options), registry::skips);
        worker.allow.iter().try_for_each(|location| input.check_settings(location))?;

        // With no store, DataFusion's own scans and sinks can touch no file. ascq's scans go through `Input`.
        let runtime = build_runtime(&options)?;
        runtime.deregister_object_store(ObjectStoreUrl::local_filesystem().as_ref())?;

        let identity = match (&worker.tls_cert, &worker.tls_key) {
            (Some(chain), Some(key)) => Identity::from_pem(read_file(chain)?, read_file(key)?),
            _ => Identity::from_pem(&links.token.certificate, &links.token.key),
        };
        let server = Server::builder()
            .tls_config(ServerTlsConfig::new().identity(identity))
            .context("cannot use --tls-cert and --tls-key")?
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            // A query that ends early resets all its streams at once.
            .http2_max_pending_accept_reset_streams(Some(1 << 16))
            .http2_keepalive_interval(Some(COORDINATOR_PATIENCE / 10))
            .http2_keepalive_timeout(Some(COORDINATOR_PATIENCE));
        let _entered = network::runtime()?.enter();
        let incoming = TcpIncoming::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        let scans = ScanContext::new(input, Diagnostics::default(), options.thread_count());
        let host = Host { options, links, runtime, scans, queries: Mutex::default() };
        Ok(Worker {
            host: Arc::new(host),
            server,
            address: incoming.local_addr()?,
            incoming: incoming.with_nodelay(Some(true)),
            has_own_certificate: worker.tls_cert.is_some(),
        })
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.has_own_certificate { "https" } else { "http" }, self.address)
    }

    /// Serves until the process ends. Stages compute on the calling runtime; calls are answered even while they keep it busy.
    pub async fn serve(self) -> Result<()> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICS.fetch_add(1, Ordering::SeqCst);
            report(panic);
        }));
        let host = self.host.clone();
        let state_of_task = move |task| std::future::ready(host.state_of_task(task));
        let stages = datafusion_distributed::Worker::from_session_builder(state_of_task).with_version(VERSION);
        let gate = Gate::new(self.host, stages.into_worker_server());
        Ok(network::start(self.server.serve_with_incoming(gate, self.incoming))?.await??)
    }
}

impl Host {
    pub fn begin(&self, headers: &HeaderMap) -> Option<Hello> {
        let language =
            headers.get(LANGUAGE_HEADER).and_then(|code| code.to_str().ok()).map(Language::of_code).unwrap_or_default();
        let scans = Arc::new(self.scans.sharing_cores(self.scans.input.for_worker(), Diagnostics::new(language)));
        let query = Query {
            scans,
            stop: CancellationToken::new(),
            panics_before: PANICS.load(Ordering::SeqCst),
            last_call: Instant::now(),
        };
        let mut queries = lock(&self.queries);
        queries.retain(|_, query| !query.stop.is_cancelled() || query.last_call.elapsed() < COORDINATOR_PATIENCE);
        queries.insert(query_id(headers)?.to_owned(), query);
        Some(Hello { version: VERSION.into(), threads: memory::partitions(&self.options) })
    }

    pub fn hold(&self, headers: &HeaderMap) -> Option<DropGuard> {
        self.query_of(headers).map(|(_, stop)| stop.drop_guard())
    }

    pub fn poll(&self, headers: &HeaderMap) -> Option<Parts> {
        self.query_of(headers).map(|(scans, _)| parts(&scans))
    }

    pub fn end(&self, headers: &HeaderMap) -> Option<Report> {
        let Query { scans, stop, panics_before, .. } = lock(&self.queries).remove(query_id(headers)?)?;
        stop.cancel();
        Some(Report {
            parts: parts(&scans),
            traffic: scans.input.meter().total(),
            findings: scans.diagnostics.findings(),
            panicked: PANICS.load(Ordering::SeqCst) > panics_before,
        })
    }

    fn query_of(&self, headers: &HeaderMap) -> Option<(Arc<ScanContext>, CancellationToken)> {
        let mut queries = lock(&self.queries);
        let query = queries.get_mut(query_id(headers)?)?;
        query.last_call = Instant::now();
        Some((query.scans.clone(), query.stop.clone()))
    }

    fn state_of_task(&self, mut task: WorkerQueryContext) -> datafusion::common::Result<SessionState> {
        let (scans, stop) =
            self.query_of(&task.headers).ok_or_else(|| exec_datafusion_err!("the query was not begun here"))?;
        let config = plan::linked(task.builder.config().take().unwrap_or_default(), &self.links);
        let stoppable = move |event: WorkerPlanRewriteEvent| {
            let is_measured = DistributedConfig::from_session_config(event.session_config)?.collect_metrics;
            Ok(WorkerPlanRewriteEventResponse::new(stop::stoppable(event.plan, &stop, is_measured)?.data))
        };
        let config = config.with_distributed_worker_plan_rewrite_handler(stoppable);
        build_state(config, self.runtime.clone(), &self.options, scans)
    }
}

fn query_id(headers: &HeaderMap) -> Option<&str> {
    headers.get(QUERY_HEADER)?.to_str().ok()
}

fn parts(scans: &ScanContext) -> Parts {
    Parts { planned: scans.progress.planned(), done: scans.progress.done() }
}
