//! `s3://bucket/key` and `obs://bucket/key`.

use std::fmt;

use anyhow::{Result, bail, ensure};
use ascq_base::say;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    S3,
    Obs,
}

/// A place in a bucket. As in `aws s3` and `obsutil`, the key is taken as typed, with no percent-decoding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Url {
    pub scheme: Scheme,
    pub bucket: String,
    /// No slash at either end.
    pub key: String,
}

impl Url {
    /// `None` for a local path.
    pub fn parse(location: &str) -> Result<Option<Url>> {
        let is_scheme = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric());
        let Some((scheme, rest)) = location.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) else {
            return Ok(None);
        };
        let scheme = match scheme.to_ascii_lowercase().as_str() {
            "file" => return Ok(None),
            "s3" | "s3a" => Scheme::S3,
            "obs" => Scheme::Obs,
            _ => bail!(say!("bucket.bad_scheme", scheme)),
        };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        // The text is not repeated, since it may hold a key.
        ensure!(
            !bucket.is_empty() && bucket.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)),
            say!("bucket.no_name")
        );
        ensure!(bucket.chars().any(|c| c != '.'), say!("bucket.bad_name", bucket));
        let key = key.split('/').filter(|name| !matches!(*name, "" | ".")).collect::<Vec<_>>().join("/");
        ensure!(object_store::path::Path::parse(&key).is_ok(), say!("bucket.bad_path", location));
        Ok(Some(Url { scheme, bucket: bucket.to_owned(), key }))
    }

    /// The URL of the bucket.
    pub fn store(&self) -> String {
        format!("{}://{}", if self.scheme == Scheme::Obs { "obs" } else { "s3" }, self.bucket)
    }

    /// Whether `other` is this, or below it.
    pub fn holds(&self, other: &Url) -> bool {
        let rest = other.key.strip_prefix(&self.key);
        self.bucket == other.bucket
            && rest.is_some_and(|rest| self.key.is_empty() || rest.is_empty() || rest.starts_with('/'))
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.key.is_empty() { f.write_str(&self.store()) } else { write!(f, "{}/{}", self.store(), self.key) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_taken_as_typed() {
        let url = Url::parse("OBS://data/训练 7/50%+#1/").unwrap().unwrap();
        assert_eq!((url.scheme, url.to_string().as_str()), (Scheme::Obs, "obs://data/训练 7/50%+#1"));
        assert_eq!(Url::parse("runs/a://b").unwrap(), None);
    }

    #[test]
    fn a_key_in_a_url_is_refused_and_not_repeated() {
        let error = Url::parse("s3://AKID:hush/hush@data/run").unwrap_err().to_string();
        assert!(error.contains("keys in the environment") && !error.contains("hush"), "{error}");
    }
}
