//! One bucket of S3 or OBS, and the single requests that can be made of it.

mod address;
mod paging;
mod ranges;
mod settings;
#[cfg(test)]
mod tests;
mod transport;
mod upload;
mod walk;

use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use address::Address;
use anyhow::{Context, Result, anyhow, ensure};
use ascq_base::sync::lock;
use ascq_base::{Error, Message, say};
use bytes::Bytes;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::client::{HttpConnector, ReqwestConnector};
use object_store::path::Path;
use object_store::{
    BackoffConfig, Certificate, ClientOptions, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig,
    StaticCredentialProvider,
};
pub use ranges::Object;
use settings::{Keys, Settings};
use tokio::sync::Semaphore;
use transport::Connector;

use super::{FileRef, Meter, StoreOptions, Url, limits};

static IN_FLIGHT: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(limits::requests()));

/// For this long after a request has used up its retries, those queued behind it fail without trying.
const OUTAGE: Duration = Duration::from_secs(1);

pub struct Bucket {
    client: AmazonS3,
    store: Arc<str>,
    address: Address,
    /// What to tell the user when access is denied.
    denial: Message,
    is_anonymous: bool,
    outage: Mutex<Option<(Instant, Message)>>,
    recent: ranges::Recent,
}

impl Bucket {
    pub fn open(url: &Url, options: &StoreOptions, meter: &Meter) -> Result<Self> {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self::with(url, options, &Settings::load(options, variables)?, Box::new(ReqwestConnector::default()), meter)
    }

    /// The only place that builds a client. Without keys, `object_store` would ask the instance-metadata address.
    fn with(
        url: &Url,
        options: &StoreOptions,
        settings: &Settings,
        inner: Box<dyn HttpConnector>,
        meter: &Meter,
    ) -> Result<Self> {
        let (builder, denial) = match settings.keys(options, url)? {
            Keys::Given(keys, origin) => (
                AmazonS3Builder::new().with_credentials(Arc::new(StaticCredentialProvider::new(keys))),
                say!("bucket.check_keys", origin),
            ),
            Keys::Anonymous => (AmazonS3Builder::new().with_skip_signature(true), say!("bucket.needs_keys")),
            Keys::InstanceRole => (role_builder(settings), say!("bucket.check_role")),
        };
        let address = Address::of(url, options, settings)?;
        let mut client = ClientOptions::new()
            .with_allow_http(address.base.starts_with("http://"))
            .with_timeout_disabled()
            .with_connect_timeout(Duration::from_secs(10))
            .with_pool_max_idle_per_host(limits::requests());
        if let Some(path) = settings.first(&["AWS_CA_BUNDLE", "ca_bundle"]) {
            let bundle = std::fs::read(path).with_context(|| say!("bucket.bad_ca", path))?;
            client =
                Certificate::from_pem_bundle(&bundle)?.into_iter().fold(client, ClientOptions::with_root_certificate);
        }
        let backoff = BackoffConfig { max_backoff: Duration::from_secs(2), ..BackoffConfig::default() };
        let client = builder
            .with_bucket_name(&url.bucket)
            .with_region(&address.region)
            // In this mode the endpoint is used as it is, and it names the bucket in either style.
            .with_virtual_hosted_style_request(true)
            .with_endpoint(&address.base)
            .with_client_options(client)
            .with_retry(RetryConfig { backoff, max_retries: 15, retry_timeout: Duration::from_secs(30) })
            .with_http_connector(Connector { inner, meter: meter.clone() })
            .build()?;
        Ok(Bucket {
            client,
            store: url.store().into(),
            address,
            denial,
            is_anonymous: options.anonymous,
            outage: Mutex::default(),
            recent: ranges::recent(),
        })
    }

    /// Tells this bucket from one of the same name at another service.
    pub fn address(&self) -> &str {
        &self.address.base
    }

    /// Makes one request, with retries. What is not there gives `None`; any other failure ends the query.
    async fn ask<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<Option<T>> {
        let _permit = IN_FLIGHT.acquire().await?;
        if let Some((_, message)) = lock(&self.outage).as_ref().filter(|(since, _)| since.elapsed() < OUTAGE) {
            return Err(Error::store(message.clone()).into());
        }
        let error = match request.await {
            Ok(answer) => return Ok(Some(answer)),
            Err(error) => anyhow::Error::from(error),
        };
        if let Some(object_store::Error::InvalidPath { source }) = error.downcast_ref() {
            return Err(anyhow!(say!("bucket.bad_key", source)));
        }
        // The status is in no public type, so it is read from the text.
        let cause = error.root_cause().to_string();
        let answer = cause.split_once("status code: ").map(|(_, answer)| answer.trim_end_matches([':', ' ']));
        let at = self.address();
        let message = match answer.map(|answer| (answer.get(..3).unwrap_or_default(), answer)) {
            Some((_, answer)) if answer.ends_with("NoSuchBucket") => {
                say!("bucket.no_such", at, answer)
            }
            Some(("404" | "416", _)) => return Ok(None),
            Some((_, answer)) if answer.ends_with("AuthorizationHeaderMalformed") => self.wrong_region(),
            Some((_, answer)) if answer.ends_with("RequestTimeTooSkewed") => {
                say!("bucket.clock", answer)
            }
            Some(("400" | "401" | "403", answer)) => say!("bucket.denied", at, answer, advice = self.denial),
            None if cause.contains("redirect without LOCATION") => self.wrong_region(),
            _ => {
                let message = say!("bucket.no_answer", at, answer = answer.unwrap_or(&cause));
                if error.to_string().contains("retries") {
                    *lock(&self.outage) = Some((Instant::now(), message.clone()));
                }
                message
            }
        };
        Err(Error::store(message).into())
    }

    fn wrong_region(&self) -> Message {
        say!("bucket.wrong_region", region = self.address.region)
    }

    fn file_ref(&self, object: ObjectMeta) -> FileRef {
        FileRef {
            store: self.store.clone(),
            path: object.location.into(),
            size: object.size,
            modified_ns: object.last_modified.timestamp_nanos_opt().unwrap_or_default(),
            etag: object.e_tag.map(|tag| tag.trim_matches('"').to_owned()).filter(|tag| !tag.is_empty()),
        }
    }

    /// The object with this key, if there is one.
    pub async fn find(&self, key: &str) -> Result<Option<FileRef>> {
        if key.is_empty() {
            return Ok(None);
        }
        Ok(self.ask(self.client.head(&Path::parse(key)?)).await?.map(|object| self.file_ref(object)))
    }

    pub async fn remove(&self, key: &str) -> Result<()> {
        self.ask(self.client.delete(&Path::parse(key)?)).await.map(drop)
    }

    async fn get(&self, file: &FileRef, range: Range<u64>, meter: &Meter) -> Result<Bytes> {
        // Some gateways answer a range that covers the whole object as if none had been given.
        let mut options =
            GetOptions { range: (range != (0..file.size)).then(|| range.clone().into()), ..GetOptions::default() };
        options.extensions.insert(meter.clone());
        let key = Path::parse(&file.path)?;
        let request = async {
            let response = self.client.get_opts(&key, options).await?;
            Ok((self.file_ref(response.meta.clone()), response.bytes().await?))
        };
        let (now, bytes) = self.ask(request).await?.with_context(|| say!("bucket.removed"))?;
        // Some gateways list one ETag and serve another, so the time, which a header gives to the second, must differ too.
        let is_replaced = now.etag != file.etag && now.modified_ns.abs_diff(file.modified_ns) >= 1_000_000_000;
        ensure!(now.size == file.size && !is_replaced, say!("bucket.changed"));
        if bytes.len() as u64 != range.end - range.start {
            return Err(Error::store(say!(
                "bucket.wrong_length",
                at = self.address(),
                bytes = bytes.len(),
                range = format!("{range:?}")
            ))
            .into());
        }
        Ok(bytes)
    }
}

/// A builder that knows the variables by which AWS tells a pod or a container of its role, and no others.
fn role_builder(settings: &Settings) -> AmazonS3Builder {
    use object_store::aws::AmazonS3ConfigKey::*;
    let variables = [
        ("AWS_WEB_IDENTITY_TOKEN_FILE", WebIdentityTokenFile),
        ("AWS_ROLE_ARN", RoleArn),
        ("AWS_ROLE_SESSION_NAME", RoleSessionName),
        ("AWS_ENDPOINT_URL_STS", StsEndpoint),
        ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", ContainerCredentialsRelativeUri),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", ContainerCredentialsFullUri),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", ContainerAuthorizationTokenFile),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", MetadataEndpoint),
    ];
    let given = variables.into_iter().filter_map(|(name, key)| Some((key, settings.get(name)?)));
    given.fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value))
}
