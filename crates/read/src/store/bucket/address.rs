//! Which host a bucket's requests go to, and for which region they are signed.

use anyhow::{Context, Result, bail, ensure};
use ascq_base::say;
use url::Host;

use super::settings::Settings;
use crate::store::url::{Scheme, Url};
use crate::store::{Addressing, StoreOptions};

pub struct Address {
    /// With the bucket's name, in the host or as the path. Keys follow it.
    pub base: String,
    pub region: String,
}

impl Address {
    pub fn of(url: &Url, options: &StoreOptions, settings: &Settings) -> Result<Self> {
        let is_obs = url.scheme == Scheme::Obs;
        let for_obs = |name| settings.get(name).filter(|_| is_obs);
        let own_region = options.region.as_deref().or(for_obs("OBS_REGION"));
        let aws_region = settings.first(&["AWS_REGION", "AWS_DEFAULT_REGION", "region"]);
        let aws_endpoint = settings.first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT", "endpoint_url"]);
        let given = options.endpoint.as_deref().or(for_obs("OBS_ENDPOINT")).or(aws_endpoint);
        let region = own_region.or(aws_region);
        let is_name = |region: &str| region.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        ensure!(region.is_none_or(is_name), say!("bucket.bad_region"));

        let mut endpoint = parse_endpoint(&match (given, region) {
            (Some(endpoint), _) => endpoint.to_owned(),
            (None, Some(region)) if is_obs => format!("obs.{region}.myhuaweicloud.com"),
            (None, None) if is_obs => bail!(say!("bucket.needs_region", bucket = url.store())),
            (None, Some(region)) if region.starts_with("cn-") => format!("s3.{region}.amazonaws.com.cn"),
            (None, region) => format!("s3.{}.amazonaws.com", region.unwrap_or(DEFAULT_REGION)),
        })?;
        let domain = match endpoint.host() {
            Some(Host::Domain(domain)) if domain.contains('.') => domain.to_owned(),
            _ => String::new(),
        };
        // OBS's console shows the endpoint with the bucket's name already in front.
        let named_service = domain.strip_prefix(&format!("{}.", url.bucket)).filter(|rest| rest.starts_with("obs."));
        let service = named_service.unwrap_or(&domain);
        let is_obs_domain = service.starts_with("obs.") || service.contains(".myhuaweicloud.");
        // A name with dots would not match AWS's certificate.
        let suits_aws = given.is_none() && !url.bucket.contains(['.', '_']);
        let in_host = match options.addressing {
            _ if domain.is_empty() => false,
            Some(style) => style == Addressing::Virtual,
            None => is_obs || is_obs_domain || suits_aws || settings.get("addressing_style") == Some("virtual"),
        };
        let labels: Vec<_> = service.split('.').collect();
        let host_region = match labels[..] {
            ["obs", "dualstack", region, _, _, ..] | ["obs", region, _, _, ..] | ["s3", region, "amazonaws", ..] => {
                Some(region)
            }
            _ => None,
        };
        let region = own_region.or(host_region).or(aws_region).unwrap_or(DEFAULT_REGION).to_owned();
        if in_host {
            let host = format!("{}.{service}", url.bucket);
            endpoint.set_host(Some(&host)).with_context(|| say!("bucket.bad_host", host))?;
        }
        let base = endpoint.as_str().trim_end_matches('/');
        Ok(Address { base: if in_host { base.to_owned() } else { format!("{base}/{}", url.bucket) }, region })
    }
}

const DEFAULT_REGION: &str = "us-east-1";

/// Errors do not repeat the text, which may hold a password.
fn parse_endpoint(text: &str) -> Result<url::Url> {
    let text = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
    let endpoint = url::Url::parse(&text).with_context(|| say!("bucket.endpoint_not_url"))?;
    ensure!(matches!(endpoint.scheme(), "http" | "https"), say!("bucket.endpoint_scheme"));
    ensure!(
        endpoint.username().is_empty() && endpoint.password().is_none() && endpoint.query().is_none(),
        say!("bucket.endpoint_secret")
    );
    ensure!(text.parse::<http::Uri>().is_ok(), say!("bucket.endpoint_not_url"));
    Ok(endpoint)
}
