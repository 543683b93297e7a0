//! Below `object_store`'s retries: each attempt is counted, timed out when it stalls, and cleared of secrets.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::TryStreamExt;
use http::StatusCode;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};

use super::paging::Paging;
use crate::store::{Meter, Traffic};

/// A request fails after this long without a byte. A slow link is no failure.
const STALL: Duration = Duration::from_secs(20);

/// An upload shows no progress, so it is given the time that this rate would take.
const SLOWEST_UPLOAD_BYTES_PER_SECOND: u64 = 32 << 10;

#[derive(Debug)]
pub struct Connector {
    pub inner: Box<dyn HttpConnector>,
    /// For requests that bring no meter of their own.
    pub meter: Meter,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client = self.inner.connect(options)?;
        Ok(HttpClient::new(Transport { client, meter: self.meter.clone(), has_answered: AtomicBool::new(false) }))
    }
}

#[derive(Debug)]
struct Transport {
    client: HttpClient,
    meter: Meter,
    has_answered: AtomicBool,
}

#[async_trait]
impl HttpService for Transport {
    /// Takes in the whole body, which is at most one range, so that a cut one is retried like any failure.
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let meter = request.extensions().get::<Meter>().unwrap_or(&self.meter).clone();
        let paging = request.extensions().get::<Paging>().cloned();
        let prepared = paging.iter().try_for_each(|paging| paging.prepare(&mut request));
        prepared.map_err(|error| HttpError::new(HttpErrorKind::Unknown, std::io::Error::other(error)))?;
        let listings = paging.is_some().into();
        let sent_bytes = request.body().content_length() as u64;
        meter.add(Traffic { requests: 1, listings, sent_bytes, fetched_bytes: 0 });

        let patience = STALL + Duration::from_secs(sent_bytes / SLOWEST_UPLOAD_BYTES_PER_SECOND);
        let response = within(patience, self.client.execute(request)).await.map_err(|error| self.judge(error))?;
        self.has_answered.store(true, Ordering::Relaxed);
        let (mut head, body) = response.into_parts();
        // rclone answers a range with the status of a whole object.
        if head.status == StatusCode::OK && head.headers.contains_key("content-range") {
            head.status = StatusCode::PARTIAL_CONTENT;
        }
        let (mut body, mut pieces) = (body.bytes_stream(), Vec::new());
        let interrupted = |error| HttpError::new(HttpErrorKind::Interrupted, error);
        while let Some(piece) = within(STALL, body.try_next()).await.map_err(interrupted)? {
            meter.add(Traffic { fetched_bytes: piece.len() as u64, ..Traffic::default() });
            pieces.push(piece);
        }
        let body = pieces.concat();
        paging.iter().for_each(|paging| paging.observe(&body));
        let body = if head.status.is_success() { Bytes::from(body) } else { error_code(&body).into() };
        Ok(HttpResponse::from_parts(head, body.into()))
    }
}

impl Transport {
    /// A service that was never reached is most likely mistyped, which no retry cures. Later failures may pass.
    fn judge(&self, error: HttpError) -> HttpError {
        let kind = match error.kind() {
            HttpErrorKind::Connect if !self.has_answered.load(Ordering::Relaxed) => HttpErrorKind::Unknown,
            HttpErrorKind::Unknown => HttpErrorKind::Interrupted,
            _ => return error,
        };
        HttpError::new(kind, error)
    }
}

async fn within<T>(patience: Duration, work: impl Future<Output = Result<T, HttpError>>) -> Result<T, HttpError> {
    let stalled = || std::io::Error::other(format!("no answer for {} s", patience.as_secs()));
    tokio::time::timeout(patience, work).await.map_err(|_| HttpError::new(HttpErrorKind::Timeout, stalled()))?
}

/// The `Code` of an error page. The rest may repeat the request, with its key and token.
fn error_code(body: &[u8]) -> String {
    let page = String::from_utf8_lossy(body);
    let code = page.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map_or("", |(code, _)| code);
    code.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '.').take(64).collect()
}
