//! Where a page of a listing ends. `object_store` knows only continuation tokens, and takes a page without one for the last,
//! but some services, such as OBS's parallel file systems, page by marker.

use std::sync::{Arc, Mutex};

use ascq_base::sync::lock;
use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::client::HttpRequest;
use serde::Deserialize;

/// What services give at most, unless asked for less.
const FULL_PAGE: usize = 1000;

/// Travels with one request for a page, down to the transport.
#[derive(Clone, Default)]
pub struct Paging {
    marker: Option<Marker>,
    end: Arc<Mutex<PageEnd>>,
}

#[derive(Clone)]
pub struct Marker {
    pub after: String,
    /// The changed request must be signed again.
    pub keys: Option<Arc<AwsCredential>>,
    pub region: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct PageEnd {
    is_truncated: Option<bool>,
    pub next_marker: Option<String>,
    /// Of an error that came with the status of a success.
    pub code: Option<String>,
}

impl PageEnd {
    pub fn has_more(&self, entries: usize) -> bool {
        self.is_truncated.unwrap_or(entries >= FULL_PAGE)
    }
}

impl Paging {
    pub fn after(marker: Marker) -> Self {
        Paging { marker: Some(marker), ..Self::default() }
    }

    /// Turns the request into one of the older kind, if it is to go on from a marker.
    pub fn prepare(&self, request: &mut HttpRequest) -> anyhow::Result<()> {
        let Some(marker) = &self.marker else { return Ok(()) };
        let mut url = url::Url::parse(&request.uri().to_string())?;
        let kept: Vec<_> = url.query_pairs().into_owned().filter(|(name, _)| name != "list-type").collect();
        url.query_pairs_mut().clear().extend_pairs(kept).append_pair("marker", &marker.after);
        *request.uri_mut() = url.as_str().parse()?;
        if let Some(keys) = &marker.keys {
            AwsAuthorizer::new(keys, "s3", &marker.region).authorize(request, None);
        }
        Ok(())
    }

    /// A page that is no XML is refused by the client, which reads it next.
    pub fn observe(&self, page: &[u8]) {
        *lock(&self.end) = quick_xml::de::from_reader(page).unwrap_or_default();
    }

    pub fn end(&self) -> PageEnd {
        std::mem::take(&mut lock(&self.end))
    }
}
