//! What a capture says about itself: `profiler_info_N.json`, `profiler_metadata.json`, and their tables in the database.

use std::sync::{PoisonError, RwLock};

use anyhow::{Context, Result};
use ascq_base::say;

use super::{kernel_csv, spellings};
use crate::format::csv::Csv;
use crate::format::json::{self, Json, Peek};
use crate::format::sqlite::Database;
use crate::limits::check_rank;
use crate::profile::members::Members;
use crate::profile::names;
use crate::profile::names::valid_id;
use crate::store::{FileRef, Input};

/// `profiler_info_N.json`, or msprof's `info.json.N`.
#[derive(Debug, Default)]
pub struct Info {
    pub rank: Option<i64>,
    pub level: Option<i64>,
    pub end_ns: Option<i64>,
    pub host: Option<String>,
    pub host_name: Option<String>,
}

impl Info {
    pub fn read(json: &mut Json) -> Result<Info> {
        let mut info = Info::default();
        info.fill(json)?;
        Ok(info)
    }

    fn fill(&mut self, json: &mut Json) -> Result<()> {
        json.object(|json, key| {
            match key {
                "config" | "experimental_config" | "end_info" | "profiler_parameters" => self.fill(json)?,
                "rank_id" => self.rank = lenient_integer(json)?,
                "collectionTimeEnd" => self.end_ns = lenient_integer(json)?,
                "_profiler_level" | "profiler_level" => {
                    self.level =
                        json.scalar()?.and_then(|level| level.chars().next_back()?.to_digit(10)).map(i64::from);
                }
                "hostUid" => self.host = json.scalar()?.map(Into::into),
                "hostname" => self.host_name = json.scalar()?.map(Into::into),
                _ => json.skip()?,
            }
            Ok(())
        })
    }
}

pub fn device_of_info(file: &FileRef) -> Option<i64> {
    file.name().rsplit('.').next()?.parse().ok()
}

/// Users add to the metadata themselves, so a value of another shape is unknown, not damage.
fn lenient_integer(json: &mut Json) -> Result<Option<i64>> {
    Ok(crate::format::number::integer(json.raw()?.trim_matches('"').as_bytes()))
}

#[derive(Debug, Default)]
pub struct Metadata {
    pub rank: Option<i64>,
    pub world_size: Option<i64>,
    pub pipeline_size: Option<i64>,
    pub groups: Vec<ListedGroup>,
}

#[derive(Debug, Default)]
pub struct ListedGroup {
    pub name: String,
    pub role: Option<String>,
    pub members: Members,
}

impl Metadata {
    pub fn read(json: &mut Json, known: &KnownLists) -> Result<Metadata> {
        let mut metadata = Metadata::default();
        json.object(|json, key| metadata.entry(json, key, known))?;
        Ok(metadata)
    }

    pub fn from_database(database: &Database, known: &KnownLists) -> Result<Metadata> {
        let mut metadata = Metadata::default();
        database.scan(
            "META_DATA",
            &["name", "value"],
            "WHERE name IN ('distributed_args', 'parallel_group_info')",
            |row| {
                let (Some(key), Some(value)) = (row.text(0)?, row.text(1)?) else { return Ok(()) };
                json::parse(value.as_bytes(), |json| metadata.entry(json, &key, known))
            },
        )?;
        Ok(metadata)
    }

    pub fn world_size(&self) -> Option<i64> {
        let default_group = self.groups.iter().find(|group| group.role.as_deref() == Some("default_group"));
        self.world_size.or(default_group.map(|group| group.members.count()))
    }

    fn entry(&mut self, json: &mut Json, key: &str, known: &KnownLists) -> Result<()> {
        match (key, json.peek()?) {
            // `add_metadata` stores JSON as a string.
            ("distributed_args" | "parallel_group_info", Peek::String) => {
                let inner = json.scalar()?.unwrap_or_default();
                if !inner.trim_start().starts_with('{') {
                    return Ok(());
                }
                json::parse(inner.as_bytes(), |json| self.entry(json, key, known))
            }
            ("distributed_args", Peek::Object) => json.object(|json, key| {
                let value = lenient_integer(json)?;
                let size = value.filter(|&size| size > 0 && valid_id(size - 1).is_some());
                match key {
                    "rank" => self.rank = value,
                    "world_size" => self.world_size = size,
                    "pipeline_model_parallel_size" => self.pipeline_size = size,
                    _ => {}
                }
                Ok(())
            }),
            ("parallel_group_info", Peek::Object) => json.object(|json, name| {
                let mut group = ListedGroup { name: name.to_owned(), ..ListedGroup::default() };
                json.object(|json, key| {
                    match key {
                        "group_name" => group.role = json.scalar()?.filter(|role| !role.is_empty()).map(Into::into),
                        "global_ranks" => group.members = known.members(json)?,
                        _ => json.skip()?,
                    }
                    Ok(())
                })?;
                self.groups.extend((group.members.count() > 0).then_some(group));
                Ok(())
            }),
            _ => json.skip(),
        }
    }
}

/// Long rank lists that have been parsed. Every rank repeats the list of all ranks, which would take quadratic time.
#[derive(Default)]
pub struct KnownLists(RwLock<Vec<(String, Members)>>);

impl KnownLists {
    const LONG_BYTES: usize = 2048;
    const MOST_KEPT: usize = 64;

    pub fn members(&self, json: &mut Json) -> Result<Members> {
        for (text, members) in self.0.read().unwrap_or_else(PoisonError::into_inner).iter() {
            if json.skip_if_written(text)? {
                return Ok(members.clone());
            }
        }
        let (ranks, text) = json.with_text(read_ranks)?;
        let members: Members = ranks.into_iter().collect();
        if text.len() >= Self::LONG_BYTES {
            let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
            if known.len() < Self::MOST_KEPT {
                known.push((text.to_owned(), members.clone()));
            }
        }
        Ok(members)
    }
}

pub fn read_ranks(json: &mut Json) -> Result<Vec<i64>> {
    let mut ranks = Vec::new();
    json.array(|json| {
        ranks.push(check_rank(json.integer()?.with_context(|| say!("profile.rank_missing"))?)?);
        Ok(())
    })?;
    Ok(ranks)
}

/// Where a database's rank ran.
#[derive(Debug, Default)]
pub struct Card {
    pub rank: Option<i64>,
    pub device: Option<i64>,
    pub host: Option<String>,
    pub host_name: Option<String>,
    pub chip: Option<String>,
}

/// `device` picks one where the file holds several cards.
pub fn card(database: &Database, device: Option<i64>) -> Result<Card> {
    let mut card = Card { device, ..Card::default() };
    database.scan("RANK_DEVICE_MAP", &["rankId", "?deviceId"], "", |row| {
        let mapped = row.integer(1)?.and_then(valid_id);
        if card.rank.is_none() && (device.is_none() || device == mapped) {
            (card.rank, card.device) = (row.integer(0)?, mapped);
        }
        Ok(())
    })?;
    if card.device.is_none() {
        database.scan("TASK", &["?deviceId"], "LIMIT 1", |row| row.integer(0).map(|device| card.device = device))?;
    }
    database.scan("HOST_INFO", &["?hostUid", "?hostName"], "LIMIT 1", |row| {
        (card.host, card.host_name) = (row.text(0)?.map(Into::into), row.text(1)?.map(Into::into));
        Ok(())
    })?;
    database.scan("NPU_INFO", &["?name"], "LIMIT 1", |row| row.text(0).map(|name| card.chip = name.map(Into::into)))?;
    Ok(card)
}

/// The card that the first rows of a CSV file name.
pub fn first_device(input: &Input, file: &FileRef) -> Result<Option<i64>> {
    const FIRST_ROWS_BYTES: u64 = 1024;
    let Some(csv) = Csv::open_range(input, file, &[], 0..FIRST_ROWS_BYTES)? else {
        return Ok(None);
    };
    let column = csv.header().find(&[kernel_csv::DEVICE, spellings::memory::DEVICE_LABEL].concat());
    let mut device = None;
    csv.scan(&[column], |record| {
        device = device.or_else(|| names::device(&record.text(column)?));
        Ok(())
    })?;
    Ok(device)
}
