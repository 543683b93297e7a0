//! The calls around a query, as JSON over the workers' own connections.
//!
//! The coordinator begins a query on every worker, polls them while it runs, and ends it. An answer stands only if every
//! worker gave its report, since only that says which files were left out.

use std::future::poll_fn;
use std::pin::Pin;

use anyhow::{Context, Result, bail};
use ascq_base::{Error, Findings, say};
use ascq_read::store::{Traffic, network};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tonic::body::Body;
use tonic::codegen::http::{Request, StatusCode};
use tonic::codegen::{Body as _, Service};
use url::Url;

use super::link::{Links, PATIENCE};

/// Names the query that a call or a plan belongs to.
pub const QUERY_HEADER: &str = "x-ascq-query";

/// The language of the notes that the coordinator wants back.
pub const LANGUAGE_HEADER: &str = "x-ascq-language";

/// Gives a [`Hello`].
pub const BEGIN: &str = "/ascq/begin";
/// Gives [`Parts`].
pub const POLL: &str = "/ascq/poll";
/// Gives no answer. When the call is dropped, or its connection breaks, the query stops.
pub const HOLD: &str = "/ascq/hold";
/// Gives a [`Report`].
pub const END: &str = "/ascq/end";

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub version: String,
    pub threads: usize,
}

/// How many parts a worker's scans have taken on, and finished.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Parts {
    pub planned: u64,
    pub done: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub parts: Parts,
    pub traffic: Traffic,
    pub findings: Findings,
    /// A panic can end a stream as if it were complete.
    pub panicked: bool,
}

/// A refused token ends the query. Any other error means that the worker is lost.
pub async fn call<T: DeserializeOwned>(links: &Links, worker: &Url, path: &'static str, query: &str) -> Result<T> {
    let (request, mut link) = (request(links, path, query)?, links.to(worker)?);
    let exchange = async move {
        poll_fn(|context| link.poll_ready(context)).await?;
        let (head, mut body) = link.call(request).await?.into_parts();
        let mut content = Vec::new();
        while let Some(frame) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await {
            content.extend_from_slice(&frame?.into_data().unwrap_or_default());
        }
        anyhow::Ok((head.status, content))
    };
    // Timed on the network's threads, so that a busy coordinator does not take a worker for dead.
    let answer = network::start(async { tokio::time::timeout(PATIENCE, exchange).await })?.await?;
    let (status, content) = match answer.ok().with_context(|| format!("no answer for {} s", PATIENCE.as_secs()))? {
        Err(error) if worker.scheme() == "http" && format!("{error:#}").contains("invalid peer certificate") => {
            bail!(wrong_token())
        }
        answer => answer?,
    };
    match status {
        StatusCode::OK => serde_json::from_slice(&content).ok().context("it is not an ascq worker of this version"),
        StatusCode::UNAUTHORIZED => bail!(wrong_token()),
        StatusCode::GONE => bail!("it was restarted"),
        _ => bail!("it answered {status}"),
    }
}

/// Keeps `query` alive on the worker for as long as this future lives.
pub async fn hold(links: &Links, worker: &Url, query: &str) -> Result<()> {
    let (request, mut link) = (request(links, HOLD, query)?, links.to(worker)?);
    poll_fn(|context| link.poll_ready(context)).await?;
    Ok(link.call(request).await.map(drop)?)
}

fn request(links: &Links, path: &'static str, query: &str) -> Result<Request<Body>> {
    Ok(Request::post(path)
        .header(QUERY_HEADER, query)
        .header(LANGUAGE_HEADER, links.language.code())
        .body(Body::empty())?)
}

fn wrong_token() -> Error {
    Error::store(say!("worker.wrong_token"))
}
