//! Loads that list a count for each layer and expert, and leave out the experts that got no token.
//!
//! SGLang's first recorder writes them as rows of a CSV file, and MindSpeed-RL as `{layer: {expert: tokens}}`.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use ascq_base::text::{self, excerpt};
use ascq_base::{Error, say};
use regex::Regex;

use super::file::limits::{MAX_FILE_BYTES, MAX_LAYERS, MAX_SLOTS, check_bytes};
use super::load::{Counts, MAX_COUNT};
use crate::format::csv::{self, Csv, Spellings};
use crate::format::json;
use crate::store::{FileRef, Input};

const COLUMNS: [Spellings; 3] = [
    &["layer_id", "layer", "layer_idx"],
    &["expert_id", "expert", "expert_idx", "logical_expert"],
    &["count", "tokens", "token_count"],
];

static NESTED_IDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\W?\s*\{\s*"\d+"\s*:\s*\{\s*(\}|"\d+"\s*:\s*[^\s\[{])"#).expect("the pattern is valid")
});

#[derive(Debug, Clone, Copy)]
pub(super) enum Format {
    Rows,
    Objects,
}

impl Format {
    /// Of a file that begins with `head`.
    pub fn of(head: &[u8]) -> Option<Self> {
        let text = text::decode_lossy(head);
        if text.contains('{') {
            return NESTED_IDS.is_match(&text).then_some(Format::Objects);
        }
        csv::has_header(head, &COLUMNS[..2]).then_some(Format::Rows)
    }

    /// Each row ends at its last expert with a count. Counts of one expert add up.
    pub fn read(self, input: &Input, file: &FileRef) -> Result<Counts> {
        check_bytes(say!("file.whole"), file.size)?;
        match self {
            Format::Rows => rows(Csv::open(input, file, &COLUMNS)?),
            Format::Objects => {
                let content = input.content(file, MAX_FILE_BYTES + 1)?;
                check_bytes(say!("file.expanded"), content.len() as u64)?;
                objects(&text::decode(content)?)
            }
        }
    }
}

fn rows(csv: Csv) -> Result<Counts> {
    let (columns, mut counts) = (COLUMNS.map(|spellings| csv.header().find(spellings)), Counts::new());
    csv.scan(&columns, |record| {
        let cell = |index: usize| record.integer(columns[index])?.with_context(|| say!("expert.number_missing"));
        add(&mut counts, cell(0)?, cell(1)?, cell(2)? as f64)
    })?;
    Ok(counts)
}

fn objects(text: &[u8]) -> Result<Counts> {
    let id = |key: &str| key.parse::<i64>().ok().with_context(|| say!("expert.key_not_id", key = excerpt(key)));
    let mut counts = Counts::new();
    json::parse(text, |json| {
        json.object(|json, layer| {
            add(&mut counts, id(layer)?, 0, 0.0)?;
            json.object(|json, expert| {
                add(
                    &mut counts,
                    id(layer)?,
                    id(expert)?,
                    json.number()?.with_context(|| say!("expert.number_missing"))?,
                )
            })
        })
    })?;
    Ok(counts)
}

fn add(counts: &mut Counts, layer: i64, expert: i64, count: f64) -> Result<()> {
    ensure!(layer >= 0 && expert >= 0, say!("expert.negative_key", layer, expert));
    let (layers, width) = (layer as usize + 1, expert as usize + 1);
    ensure!(layers <= MAX_LAYERS, Error::limit(say!("limit.layers", layers, max_layers = MAX_LAYERS)));
    ensure!(width <= MAX_SLOTS, Error::limit(say!("limit.slots", width, max_slots = MAX_SLOTS)));
    counts.resize(counts.len().max(layers), Vec::new());
    let row = &mut counts[layers - 1];
    row.resize(row.len().max(width), 0.0);
    row[width - 1] += count;
    let in_range = count >= 0.0 && row[width - 1] <= MAX_COUNT;
    ensure!(in_range, say!("expert.bad_count", layer, column = expert, count, max_count = format!("{MAX_COUNT:e}")));
    Ok(())
}

/// Adds another rank's counts, which may be of other experts.
pub(super) fn merge(totals: &mut Counts, more: &Counts) -> Result<()> {
    (0..)
        .zip(more)
        .try_for_each(|(layer, row)| (0..).zip(row).try_for_each(|(id, &count)| add(totals, layer, id, count)))
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const ROWS: &str = "layer_id,expert_id,count\n1,2,1500\n0,0,7\n1,0,3\n";
    const OBJECTS: &str = r#"{"1": {"2": 1500, "0": 3}, "0": {"0": 7}}"#;

    fn read(bytes: impl AsRef<[u8]>) -> Result<Counts> {
        let (file, input) =
            (tempfile::NamedTempFile::new()?, Input::new(&Default::default(), 1, 1 << 30, |_, _| false));
        std::fs::write(&file, &bytes)?;
        Format::of(bytes.as_ref()).context("unknown")?.read(&input, &input.locate(&file.path().to_string_lossy())?)
    }

    #[test]
    fn resaved_files_give_the_same_counts() {
        let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let resaved = "\u{feff}Rank 0\r\nCount;Layer;Expert;\r\n1 500;1;2;\r\n7;0;0;\r\n1;1;0;\r\n2;1;0;\r\n;;;\r\n";
        let with_mark = format!("\u{feff}\r\n{}", OBJECTS.replace(' ', "\r\n\t"));
        let files: [Vec<u8>; 6] =
            [ROWS.into(), OBJECTS.into(), utf16(ROWS), utf16(OBJECTS), resaved.into(), with_mark.into()];
        for (index, file) in files.iter().enumerate() {
            assert_eq!(read(file).unwrap(), [vec![7.0], vec![3.0, 0.0, 1500.0]], "file {index}");
        }
    }

    #[test]
    fn damage_and_sizes_over_a_limit_are_named_with_their_place() {
        for (file, cause) in [
            (ROWS.replace("0,0,7", "0,0,-7"), "line 3: layer 0, column 0: -7 is not a count"),
            (ROWS.replace("0,0,7", "0,-1,7"), "line 3: layer 0, expert -1"),
            (ROWS.replace("0,0,7", "512,0,7"), "513 layers are over the limit"),
            (ROWS.replace("0,0,7", "0,9223372036854775807,7"), "over the limit of 16384"),
            (ROWS.replace("count", "share"), "'count'"),
            (OBJECTS.replace("\"0\": 3", "\"x\": 3"), "'x' is not the number of a layer or an expert"),
            (OBJECTS[..30].to_owned(), "cut short"),
        ] {
            let message = format!("{:#}", read(&file).unwrap_err());
            assert!(message.contains(cause), "no '{cause}' in: {message}");
        }
    }

    #[test]
    fn mutated_files_are_read_or_refused() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let is_read = |round: &usize| {
            let mut bytes = [ROWS, OBJECTS][round % 2].as_bytes().to_vec();
            let (start, marks) = (rng.random_range(0..bytes.len()), b"09-,.e\"{}:\n\xff");
            let insert: Vec<_> = (0..rng.random_range(0..4)).map(|_| marks[rng.random_range(0..marks.len())]).collect();
            bytes.splice(start..bytes.len().min(start + rng.random_range(0..3)), insert);
            read(bytes).is_ok_and(|counts| {
                assert!(counts.iter().flatten().all(|count| (0.0..=MAX_COUNT).contains(count)));
                true
            })
        };
        assert!((100..900).contains(&(0..1000).filter(is_read).count()));
    }
}
