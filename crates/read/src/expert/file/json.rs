//! The JSON of SGLang, vllm-ascend and MindIE.

use anyhow::{Context, Result, ensure};
use ascq_base::{Error, Message, say};

use super::limits::{MAX_GPUS, MAX_LAYERS, MAX_SLOTS, check_elements};
use super::tensor::{Nested, Tensor};
use super::{COUNT_KEY, Content, LAYERS_KEY, MAP_KEY};
use crate::format::json::{self, Json, Peek};

pub(super) fn parse(text: &[u8]) -> Result<Content> {
    // Counting first saves building a gigabyte of numbers just to refuse them.
    check_elements(memchr::memchr_iter(b',', text).count() + 1)?;
    let mut content = Content::default();
    let (mut layers, mut layer_count) = (None, None);
    json::parse(text, |json| {
        if json.peek()? == Peek::Array {
            content.bare = Some(tensor(json)?);
            return Ok(());
        }
        json.object(|json, key| match key {
            MAP_KEY => set_once(&mut content.map, key, tensor(json).context(MAP_KEY)?),
            COUNT_KEY => set_once(&mut content.counts, key, tensor(json).context(COUNT_KEY)?),
            LAYERS_KEY => {
                set_once(&mut layers, key, list(json, LAYERS_KEY, MAX_LAYERS, |json| layer(json, &mut content.notes))?)
            }
            "moe_layer_count" => json.integer().map(|count| layer_count = count),
            _ => json.skip(),
        })
    })?;
    if let Some(layers) = layers {
        check_count("moe_layer_count", layer_count, LAYERS_KEY, layers.len())?;
        content.devices = Some(in_order_of_ids(layers, "layer_id", &mut content.notes)?);
    }
    Ok(content)
}

fn set_once<T>(place: &mut Option<T>, key: &str, value: T) -> Result<()> {
    ensure!(place.replace(value).is_none(), say!("expert.key_twice", key));
    Ok(())
}

fn tensor(json: &mut Json) -> Result<Tensor> {
    fn flatten(json: &mut Json, nested: &mut Nested) -> Result<()> {
        if json.peek()? != Peek::Array {
            return nested.number(json.number()?.with_context(|| say!("expert.number_missing"))?);
        }
        nested.open()?;
        json.array(|json| flatten(json, nested))?;
        nested.close()
    }
    let mut nested = Nested::default();
    flatten(json, &mut nested)?;
    nested.finish()
}

/// An item, with the id that it states.
type Numbered<T> = (Option<i64>, T);

fn layer(json: &mut Json, notes: &mut Vec<Message>) -> Result<Numbered<Vec<Vec<i64>>>> {
    let (mut id, mut count, mut devices) = (None, None, None);
    json.object(|json, key| match key {
        "layer_id" => json.integer().map(|value| id = value),
        "device_count" => json.integer().map(|value| count = value),
        "device_list" => set_once(&mut devices, key, list(json, key, MAX_GPUS, device)?),
        _ => json.skip(),
    })?;
    let devices = devices.with_context(|| say!("expert.no_device_list"))?;
    check_count("device_count", count, "device_list", devices.len())?;
    Ok((id, in_order_of_ids(devices, "device_id", notes)?))
}

fn device(json: &mut Json) -> Result<Numbered<Vec<i64>>> {
    let (mut id, mut experts) = (None, None);
    let expert = |json: &mut Json| json.integer()?.with_context(|| say!("expert.id_missing"));
    json.object(|json, key| match key {
        "device_id" => json.integer().map(|value| id = value),
        "device_expert" => set_once(&mut experts, key, list(json, key, MAX_SLOTS, expert)?),
        _ => json.skip(),
    })?;
    Ok((id, experts.with_context(|| say!("expert.no_device_expert"))?))
}

fn list<T>(json: &mut Json, key: &str, limit: usize, mut item: impl FnMut(&mut Json) -> Result<T>) -> Result<Vec<T>> {
    let mut items = Vec::new();
    json.array(|json| {
        ensure!(items.len() < limit, Error::limit(say!("limit.entries", key, limit)));
        item(json).map(|item| items.push(item))
    })?;
    Ok(items)
}

fn check_count(count_key: &str, stated: Option<i64>, list_key: &str, listed: usize) -> Result<()> {
    let stated = stated.unwrap_or(listed as i64);
    ensure!(stated == listed as i64, say!("expert.count_differs", count_key, stated, list_key, listed));
    Ok(())
}

/// MindStudio Insight goes by the ids and vllm-ascend by position, so a file in which they differ gets a note.
fn in_order_of_ids<T>(mut items: Vec<Numbered<T>>, key: &str, notes: &mut Vec<Message>) -> Result<Vec<T>> {
    let misplaced = items.iter().zip(0..).any(|((id, _), position)| id.is_some_and(|id| id != position));
    if misplaced {
        items.sort_by_key(|(id, _)| *id);
        let ids = items
            .iter()
            .map(|(id, _)| *id)
            .collect::<Option<Vec<_>>>()
            .with_context(|| say!("expert.some_ids", key))?;
        for pair in ids.windows(2) {
            ensure!(pair[0] != pair[1], say!("expert.id_twice", key, id = pair[0]));
            ensure!(pair[0].abs_diff(pair[1]) == 1, say!("expert.id_jumps", key, from = pair[0], to = pair[1]));
        }
        notes.push(say!("expert.id_order", key));
    }
    Ok(items.into_iter().map(|(_, item)| item).collect())
}
