//! The one way into a worker. It checks the token, whatever the call.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use datafusion::common::runtime::SpawnedTask;
use futures::FutureExt;
use futures::future::{self, BoxFuture};
use serde::Serialize;
use tokio::runtime::Handle;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::Service;
use tonic::codegen::http::{Request, Response, StatusCode};

use super::control::{BEGIN, END, HOLD, POLL};
use super::worker::Host;

/// The call of `datafusion-distributed` that starts a stage's work.
const EXECUTE: &str = "/ExecuteTask";

#[derive(Clone)]
pub struct Gate<S> {
    host: Arc<Host>,
    stages: S,
    compute: Handle,
}

impl<S> Gate<S> {
    /// `stages` will compute on the runtime that this is called in.
    pub fn new(host: Arc<Host>, stages: S) -> Self {
        Gate { host, stages, compute: Handle::current() }
    }
}

impl<S> Service<Request<Body>> for Gate<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future: Send + 'static>,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.stages.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let headers = request.headers();
        let response = match request.uri().path() {
            _ if !self.host.links.token.is_in(headers) => with_status(
                Status::unauthenticated("the token is missing or wrong").into_http(),
                StatusCode::UNAUTHORIZED,
            ),
            BEGIN => json(self.host.begin(headers)),
            POLL => json(self.host.poll(headers)),
            HOLD => {
                let stops_the_query = self.host.hold(headers);
                return async move {
                    let _held = stops_the_query;
                    future::pending().await
                }
                .boxed();
            }
            END => json(self.host.end(headers)),
            path if path.ends_with(EXECUTE) => {
                let _entered = self.compute.enter();
                let failed = |error: tokio::task::JoinError| Ok(Status::internal(error.to_string()).into_http());
                return SpawnedTask::spawn(self.stages.call(request))
                    .map(move |joined| joined.unwrap_or_else(failed))
                    .boxed();
            }
            _ => return self.stages.call(request).boxed(),
        };
        future::ok(response).boxed()
    }
}

/// With no `answer`, the query is not known here.
fn json(answer: Option<impl Serialize>) -> Response<Body> {
    match answer.and_then(|answer| serde_json::to_string(&answer).ok()) {
        Some(text) => Response::new(Body::new(text)),
        None => with_status(Response::default(), StatusCode::GONE),
    }
}

fn with_status(mut response: Response<Body>, status: StatusCode) -> Response<Body> {
    *response.status_mut() = status;
    response
}
