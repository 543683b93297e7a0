//! Sending a finished file. An object appears whole or not at all.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use ascq_base::say;
use futures::{StreamExt, TryStreamExt};
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{ObjectStoreExt, PutPayload};

use super::Bucket;

const PART_BYTES: u64 = 8 << 20;
const MAX_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

impl Bucket {
    pub async fn upload(&self, key: &str, content: &File) -> Result<()> {
        let (key, size) = (&Path::parse(key)?, content.metadata()?.len());
        let part_bytes = PART_BYTES.max(size.div_ceil(MAX_PARTS));
        let part = |index: u64| -> Result<PutPayload> {
            let mut bytes = vec![0; part_bytes.min(size - index * part_bytes) as usize];
            content.read_exact_at(&mut bytes, index * part_bytes)?;
            Ok(bytes.into())
        };
        if size <= part_bytes {
            return self.tell(self.client.put(key, part(0)?)).await.map(drop);
        }
        let id = &self.tell(self.client.create_multipart(key)).await?;
        let send = |index| async move { self.tell(self.client.put_part(key, id, index as usize, part(index)?)).await };
        let send_all = async {
            let parts = futures::stream::iter(0..size.div_ceil(part_bytes)).map(send).buffered(PARTS_AT_ONCE);
            self.tell(self.client.complete_multipart(key, id, parts.try_collect().await?)).await
        };
        let sent = send_all.await;
        if sent.is_err() {
            // Parts that are left behind are billed, but the first error is the one to report.
            let _ = self.ask(self.client.abort_multipart(key, id)).await;
        }
        sent.map(drop)
    }

    async fn tell<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        self.ask(request).await?.with_context(|| say!("bucket.not_found", at = self.address()))
    }
}
