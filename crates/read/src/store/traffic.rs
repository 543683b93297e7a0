//! What was asked of buckets, for `--stats`.

use std::fmt;
use std::ops::AddAssign;
use std::sync::{Arc, Mutex};

use ascq_base::sync::lock;
use serde::{Deserialize, Serialize};

/// Requests to buckets, each attempt counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    pub requests: u64,
    /// How many of the requests were for listings.
    pub listings: u64,
    /// Bytes received, listings included.
    pub fetched_bytes: u64,
    pub sent_bytes: u64,
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, more: Traffic) {
        self.requests += more.requests;
        self.listings += more.listings;
        self.fetched_bytes += more.fetched_bytes;
        self.sent_bytes += more.sent_bytes;
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Traffic { requests, listings, fetched_bytes, sent_bytes } = *self;
        let short = ascq_base::size::format(fetched_bytes);
        write!(f, "{requests} requests ({listings} to list), {fetched_bytes} bytes fetched ({short})")?;
        if sent_bytes > 0 { write!(f, ", {sent_bytes} bytes sent") } else { Ok(()) }
    }
}

/// Adds up traffic. Clones share the sum.
#[derive(Debug, Clone, Default)]
pub struct Meter(Arc<Mutex<Traffic>>);

impl Meter {
    pub fn add(&self, traffic: Traffic) {
        *lock(&self.0) += traffic;
    }

    pub fn total(&self) -> Traffic {
        *lock(&self.0)
    }
}
