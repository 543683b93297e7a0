//! Lists a prefix folder by folder, many at a time, so that the raw trees are never listed.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use ascq_base::{Diagnostics, Error, say};
use futures::future::{BoxFuture, try_join_all};
use object_store::ListResult;
use object_store::list::{PaginatedListOptions, PaginatedListStore};

use super::Bucket;
use super::paging::{Marker, Paging};
use crate::store::listing::{Skips, is_litter};
use crate::store::{Folder, Listing, Url};

impl Bucket {
    pub async fn list(&self, url: &Url, skips: Skips, diagnostics: &Diagnostics) -> Result<Listing> {
        let mut root = Folder { path: url.to_string(), ..Folder::default() };
        let listed = self.read_folder(&mut root).await;
        if listed.is_ok() && !(root.files.is_empty() && root.folders.is_empty()) {
            self.descend(&mut root, 0, skips, diagnostics).await?;
            return Ok(Listing { root, single_file: false });
        }
        // Keys that may read one object need not be allowed to list.
        let may_be_file = listed.as_ref().err().is_none_or(|error| error.to_string().contains("AccessDenied"));
        let found = if may_be_file { self.find(&url.key).await } else { Ok(None) };
        let file = match found {
            Ok(Some(file)) if file.size > 0 => file,
            other => listed.and(other).and(None.with_context(|| say!("bucket.nothing_found")))?,
        };
        root.path.truncate(root.path.rfind('/').unwrap_or_default());
        root.files = vec![file];
        Ok(Listing { root, single_file: true })
    }

    async fn read_folder(&self, folder: &mut Folder) -> Result<()> {
        let prefix = folder.path.get(self.store.len() + 1..).map(|key| format!("{key}/"));
        // An object named like the folder itself only marks it.
        let is_wanted = |key: &str| {
            let name = key.strip_prefix(prefix.as_deref().unwrap_or_default());
            name.is_some_and(|name| !name.is_empty() && !name.contains('/') && !is_litter(name))
        };
        for page in self.pages(prefix.as_deref()).await? {
            let files = page.objects.into_iter().filter(|object| is_wanted(object.location.as_ref()));
            folder.files.extend(files.map(|object| self.file_ref(object)));
            let folders = page.common_prefixes.iter().filter(|key| is_wanted(key.as_ref()));
            folder
                .folders
                .extend(folders.map(|key| Folder { path: format!("{}/{key}", self.store), ..Folder::default() }));
        }
        folder.files.sort_by(|a, b| a.path.cmp(&b.path));
        folder.files.dedup_by(|a, b| a.path == b.path);
        folder.folders.sort_by(|a, b| a.path.cmp(&b.path));
        folder.folders.dedup_by(|a, b| a.path == b.path);
        Ok(())
    }

    /// All pages of one folder. If any cannot be had, that ends the query.
    async fn pages(&self, prefix: Option<&str>) -> Result<Vec<ListResult>> {
        let (mut pages, mut followed) = (Vec::new(), HashSet::new());
        let (mut page_token, mut paging) = (None, Paging::default());
        loop {
            let mut options = PaginatedListOptions { delimiter: Some("/".into()), page_token, ..Default::default() };
            options.extensions.insert(paging.clone());
            let Some(page) = self.ask(self.client.list_paginated(prefix, options)).await? else {
                ensure!(pages.is_empty(), Error::store(say!("bucket.listing_cut", answer = 404)));
                return Ok(pages);
            };
            let (end, listed) = (paging.end(), &page.result);
            if let Some(answer) = &end.code {
                return Err(Error::store(say!("bucket.listing_cut", answer = ascq_base::text::excerpt(answer))).into());
            }
            let has_more = end.has_more(listed.objects.len() + listed.common_prefixes.len());
            let keys = listed.objects.iter().map(|object| object.location.to_string());
            let last = keys.chain(listed.common_prefixes.iter().map(|key| format!("{key}/"))).max();
            pages.push(page.result);
            page_token = page.page_token.filter(|token| !token.is_empty());
            let next = match &page_token {
                Some(token) => Some(token.clone()),
                None if has_more => end.next_marker.filter(|marker| !marker.is_empty()).or(last),
                None => return Ok(pages),
            };
            let next = next.filter(|next| followed.insert(next.clone()));
            let after = next.ok_or_else(|| Error::store(say!("bucket.page_repeats")))?;
            paging = if page_token.is_some() { Paging::default() } else { Paging::after(self.marker(after).await?) };
        }
    }

    async fn marker(&self, after: String) -> Result<Marker> {
        let keys = if self.is_anonymous { None } else { self.ask(self.client.credentials().get_credential()).await? };
        Ok(Marker { after, keys, region: self.address.region.clone() })
    }

    fn descend<'a>(
        &'a self,
        folder: &'a mut Folder,
        depth: usize,
        skips: Skips,
        diagnostics: &'a Diagnostics,
    ) -> BoxFuture<'a, Result<()>> {
        let fill = move |child: &'a mut Folder| async move {
            match self.read_folder(child).await {
                Ok(()) => self.descend(child, depth + 1, skips, diagnostics).await,
                Err(error) if Error::ends_query(&error) => Err(error),
                Err(error) => {
                    diagnostics.unreadable(None, &child.path, None, error);
                    Ok(())
                }
            }
        };
        let all = try_join_all(folder.children_to_walk(depth, skips).map(fill));
        Box::pin(async { all.await.map(drop) })
    }
}
