//! What a Kineto trace says beside its events: the rank, its groups, the machine and the profiler's options.

use anyhow::Result;

use crate::format::json::{self, Json};
use crate::profile::files::metadata::{self, ListedGroup, Metadata};
use crate::profile::names::valid_id;
use crate::profile::trace::{self, Keys, Trace};
use crate::store::{FileRef, Input};

const DISTRIBUTED: &str = "distributedInfo";

/// The keys before the events. Ascend's timelines have none.
pub fn leading_keys(input: &Input, file: &FileRef) -> Result<Option<Keys>> {
    Ok(Trace::open(input, file)?.keys)
}

pub fn metadata(input: &Input, file: &FileRef) -> Result<Metadata> {
    let mut metadata = Metadata::default();
    let Some(keys) = leading_keys(input, file)? else { return Ok(metadata) };
    let leading = Some(keys.get(DISTRIBUTED)).filter(|value| !value.is_absent()).map(|value| value.0.to_vec());
    let text = if leading.is_some() { leading } else { trace::key_after_events(input, file, DISTRIBUTED)? };
    json::parse(text.as_deref().unwrap_or(b"null"), |json| {
        json.object(|json, key| {
            match key {
                "rank" => metadata.rank = json.integer()?,
                "world_size" => {
                    metadata.world_size = json.integer()?.filter(|size| valid_id(size.saturating_sub(1)).is_some())
                }
                "pg_config" if json.peek()? == json::Peek::Array => {
                    json.array(|json| group(json).map(|group| metadata.groups.push(group)))?
                }
                _ => json.skip()?,
            }
            Ok(())
        })
    })?;
    // Some releases list no ranks for a group of all.
    for group in metadata.groups.iter_mut().filter(|group| group.members.count() == 0) {
        group.members = (0..metadata.world_size.unwrap_or(0)).collect();
    }
    Ok(metadata)
}

fn group(json: &mut Json) -> Result<ListedGroup> {
    let mut group = ListedGroup::default();
    json.object(|json, key| {
        match key {
            "pg_name" => group.name = json.scalar()?.unwrap_or_default().into(),
            "pg_desc" => group.role = json.scalar()?.and_then(|description| role(&description)),
            "ranks" if json.peek()? == json::Peek::Array => {
                group.members = metadata::read_ranks(json)?.into_iter().collect()
            }
            _ => json.skip()?,
        }
        Ok(())
    })?;
    Ok(group)
}

/// In the words of Ascend's metadata, from those of Megatron and of PyTorch's device meshes.
fn role(description: &str) -> Option<String> {
    let description = description.to_ascii_lowercase();
    let short = match description.strip_prefix("mesh_").unwrap_or(&description) {
        "undefined" | "" => return None,
        "default_pg" => "default_group",
        "tensor_model_parallel_group" => "tp",
        "pipeline_model_parallel_group" => "pp",
        "data_parallel_group" | "data_parallel_group_with_cp" => "dp",
        "context_parallel_group" => "cp",
        "expert_model_parallel_group" => "ep",
        other => other,
    };
    Some(short.to_owned())
}

/// The name of the first card that the machine has.
pub fn chip(keys: &Keys) -> Option<String> {
    let cards: serde_json::Value = serde_json::from_slice(keys.get("deviceProperties").0).ok()?;
    cards.get(0)?.get("name")?.as_str().map(str::to_owned)
}
