//! Connections to workers, from the coordinator and from each other. Every one is encrypted, and every call carries the token.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use ascq_base::Language;
use ascq_base::sync::lock;
use ascq_read::store::network;
use async_trait::async_trait;
use datafusion::common::exec_datafusion_err;
use datafusion_distributed::grpc::{BoxCloneSyncChannel, create_worker_client};
use datafusion_distributed::{ChannelResolver, WorkerChannel};
use tonic::body::Body;
use tonic::codegen::Service;
use tonic::codegen::http::header::AUTHORIZATION;
use tonic::codegen::http::{HeaderValue, Request};
use tonic::transport::{Certificate, Channel, ClientTlsConfig};
use url::Url;

use super::token::{CERTIFICATE_NAME, TOKEN_VARIABLE, Token, read_file};
use crate::options::LinkOptions;

pub const DEFAULT_PORT: u16 = 7470;

/// A worker that is silent for this long counts as dead.
pub const PATIENCE: Duration = Duration::from_secs(10);

pub const STREAM_WINDOW_BYTES: u32 = 4 << 20;

/// The largest there is: streams that wait for their turn must not use up the window of the one that is awaited.
pub const CONNECTION_WINDOW_BYTES: u32 = i32::MAX as u32;

/// Reads `host`, `host:port`, or either after `http://` or `https://`.
pub fn parse_url(text: &str) -> Result<Url> {
    let text = text.trim().trim_end_matches('/');
    ensure!(!text.contains('@'), "a worker's URL cannot hold a user or a token; set {TOKEN_VARIABLE}");
    let (scheme, address) = text.split_once("://").unwrap_or(("http", text));
    let has_port = address.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
    let port = if has_port { String::new() } else { format!(":{DEFAULT_PORT}") };
    let url = Url::parse(&format!("{scheme}://{address}{port}")).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/")
        .with_context(|| format!("'{text}' is not a worker's URL; write it like http://node1:{DEFAULT_PORT}"))
}

/// A worker's URL as people write it.
pub fn name(url: &Url) -> &str {
    url.as_str().trim_end_matches('/')
}

/// One connection for each worker, opened when first used and again after it broke. Clones share them.
#[derive(Clone)]
pub struct Links {
    pub token: Token,
    pub language: Language,
    authority: Option<Certificate>,
    channels: Arc<Mutex<HashMap<Url, Channel>>>,
}

impl Links {
    pub fn new(options: &LinkOptions, language: Language) -> Result<Self> {
        let authority = options.tls_ca.as_deref().map(read_file).transpose()?.map(Certificate::from_pem);
        Ok(Links { token: Token::find(options)?, language, authority, channels: Arc::default() })
    }

    pub fn to(&self, url: &Url) -> Result<Link> {
        let mut channels = lock(&self.channels);
        let channel = match channels.get(url) {
            Some(channel) => channel.clone(),
            None => channels.entry(url.clone()).or_insert(self.connect(url)?).clone(),
        };
        Ok(Link { channel, token: self.token.header.clone() })
    }

    fn connect(&self, url: &Url) -> Result<Channel> {
        let tls = match (url.scheme(), self.authority.clone()) {
            ("https", Some(authority)) => ClientTlsConfig::new().ca_certificate(authority),
            ("https", None) => ClientTlsConfig::new().with_native_roots(),
            _ => ClientTlsConfig::new()
                .ca_certificate(Certificate::from_pem(&self.token.certificate))
                .domain_name(CERTIFICATE_NAME),
        };
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(DEFAULT_PORT));
        let endpoint = Channel::from_shared(format!("https://{host}:{port}"))?
            .tls_config(tls)?
            .connect_timeout(PATIENCE / 2)
            .http2_keep_alive_interval(PATIENCE / 2)
            .keep_alive_timeout(PATIENCE)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES);
        let _entered = network::runtime()?.enter();
        Ok(endpoint.connect_lazy())
    }
}

#[async_trait]
impl ChannelResolver for Links {
    async fn get_worker_client_for_url(&self, url: &Url) -> datafusion::common::Result<Box<dyn WorkerChannel>> {
        let link = self.to(url).map_err(|error| exec_datafusion_err!("{url}: {error:#}"))?;
        Ok(create_worker_client(BoxCloneSyncChannel::new(link)))
    }
}

#[derive(Clone)]
pub struct Link {
    channel: Channel,
    token: HeaderValue,
}

impl Service<Request<Body>> for Link {
    type Response = <Channel as Service<Request<Body>>>::Response;
    type Error = tonic::transport::Error;
    type Future = <Channel as Service<Request<Body>>>::Future;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.channel.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        request.headers_mut().insert(AUTHORIZATION, self.token.clone());
        self.channel.call(request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_may_leave_out_its_scheme_and_port() {
        let urls = ["node1", " node1:80", "https://node1/", "[::1]"].map(|text| parse_url(text).unwrap());
        assert_eq!(
            urls.each_ref().map(name),
            ["http://node1:7470", "http://node1", "https://node1:7470", "http://[::1]:7470"]
        );
        assert!(["", "s3://node1", "node1:x", "node1/path", "a:b@node1"].iter().all(|text| parse_url(text).is_err()));
    }
}
