//! The nesting that all communication JSON files share, in whichever order and depth a version writes it.

use anyhow::Result;

use crate::format::json::Json;
use crate::profile::names;

/// The keys above an entry.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place<'a> {
    pub step: Option<i64>,
    /// In a cluster summary, a label like `(0, 1)`.
    pub rank_set: Option<&'a str>,
    pub is_p2p: bool,
}

/// Calls `entry` with the name and group of each call or matrix entry, but no subtotal; it must consume the value.
pub fn entries(
    json: &mut Json,
    entry: &mut impl FnMut(&mut Json, Place, &str, Option<&str>) -> Result<()>,
) -> Result<()> {
    descend(json, Place::default(), entry)
}

fn descend(
    json: &mut Json,
    place: Place,
    entry: &mut impl FnMut(&mut Json, Place, &str, Option<&str>) -> Result<()>,
) -> Result<()> {
    json.object(|json, key| match key {
        "p2p" | "collective" => descend(json, Place { is_p2p: key == "p2p", ..place }, entry),
        _ if key.starts_with("step") => descend(json, Place { step: names::step(Some(key))?, ..place }, entry),
        _ if key.starts_with(['(', '[']) => descend(json, Place { rank_set: Some(key), ..place }, entry),
        _ if names::is_subtotal(key)
            || !key.contains(['@', '_', '-'])
            || json.peek()? != crate::format::json::Peek::Object =>
        {
            json.skip()
        }
        _ => {
            let (name, group) = names::split_group(key);
            entry(json, place, name, group)
        }
    })
}
