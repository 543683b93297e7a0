//! Sentences and thresholds: each is in its one place, in both languages, and in use.

use std::collections::BTreeSet;
use std::fs;

use ascq::Language;
use ascq::library::Library;
use ascq_base::message::templates;
use regex::Regex;

use crate::support::{SAMPLE, Scratch, ascq, cut_short, files_under, project};

/// The tables whose keys are English text, so that only other languages have them.
const BY_ENGLISH: [&str; 3] = ["help.", "title.", "word."];

fn keys(language: Language) -> BTreeSet<&'static str> {
    let all = templates(language).keys().map(String::as_str);
    all.filter(|key| !BY_ENGLISH.iter().any(|table| key.starts_with(table))).collect()
}

/// The product's Rust, SQL and templates.
fn sources() -> Vec<(String, String)> {
    let files = ["src", "crates", "udfs", "queries"].into_iter().flat_map(|folder| files_under(project(folder)));
    let files = files
        .filter(|file| file.extension().is_some_and(|end| ["rs", "sql", "html"].iter().any(|known| end == *known)));
    files.map(|file| (file.display().to_string(), fs::read_to_string(file).unwrap())).collect()
}

fn captured(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn slots(language: Language, key: &str) -> BTreeSet<String> {
    captured(r"\{([a-z_0-9]+)(?::[^ }][^}]*)?\}", &templates(language)[key])
}

#[test]
fn both_languages_have_the_same_keys_and_slots() {
    let (english, chinese) = (keys(Language::En), keys(Language::Zh));
    assert_eq!(english.symmetric_difference(&chinese).collect::<Vec<_>>(), Vec::<&&str>::new());
    let differ: Vec<_> = english.iter().filter(|key| slots(Language::En, key) != slots(Language::Zh, key)).collect();
    assert!(differ.is_empty(), "{differ:?}");
}

#[test]
fn every_key_that_is_written_exists_and_every_key_is_written() {
    let (text, known) = (sources().into_iter().map(|(_, text)| text).collect::<String>(), keys(Language::En));
    let tables: BTreeSet<_> = known.iter().filter_map(|key| key.split('.').next()).collect();
    let tables = tables.into_iter().collect::<Vec<_>>().join("|");
    let said = captured(r#"say!?\(\s*["']([a-z_]+\.[\w.-]*\w)["']"#, &text);
    let chosen = captured(&format!(r"(?:THEN|ELSE) '((?:{tables})\.[\w.-]*\w)'"), &text);
    let unknown: Vec<_> = said.iter().chain(&chosen).filter(|key| !known.contains(key.as_str())).collect();
    assert!(unknown.is_empty(), "{unknown:?}");
    // A key may be put together from its table and a value.
    let is_built = |key: &str| key.match_indices('.').any(|(dot, _)| text.contains(&format!("'{}'", &key[..=dot])));
    let is_used = |key: &&str| {
        key.starts_with("heading.")
            || is_built(key)
            || ['"', '\''].iter().any(|quote| text.contains(&format!("{quote}{key}{quote}")))
    };
    assert_eq!(known.into_iter().filter(|key| !is_used(key)).collect::<Vec<_>>(), Vec::<&str>::new());
}

#[test]
fn rust_gives_each_message_its_slots() {
    let call = Regex::new(r#"say!\(\s*"([\w.]+)"([^;]*)"#).unwrap();
    let word = Regex::new(r"\w+").unwrap();
    for (file, text) in sources() {
        for (start, _) in text.match_indices("say!(") {
            let Some(found) = call.captures_at(&text, start) else { continue };
            let given: BTreeSet<_> = word.find_iter(&found[2]).map(|word| word.as_str().to_owned()).collect();
            assert!(slots(Language::En, &found[1]).is_subset(&given), "{file}: {}", &found[1]);
        }
    }
}

#[test]
fn every_description_of_a_table_or_query_is_translated() {
    let library = Library::load(&[]).unwrap();
    let mut english = BTreeSet::new();
    for (_, table) in ascq_read::registry::tables() {
        english.extend(table.columns.iter().map(|column| column.about).chain([table.about]));
    }
    for query in library.public() {
        english.extend(
            query.header.columns.iter().map(|column| column.about.as_str()).chain([query.header.about.as_str()]),
        );
        english.extend(library.params(query).unwrap().iter().map(|param| param.about.as_str()));
    }
    let translated: BTreeSet<_> = templates(Language::Zh).keys().filter_map(|key| key.strip_prefix("help.")).collect();
    let lines =
        |one: &BTreeSet<&str>, other| one.difference(other).map(|text| format!("{text:?}\n")).collect::<String>();
    assert!(
        english == translated,
        "[help] in *.zh.toml lacks:\n{}and has in vain:\n{}",
        lines(&english, &translated),
        lines(&translated, &english)
    );
}

#[test]
fn rules_hold_no_sentence_and_no_bare_threshold() {
    let library = Library::load(&[]).unwrap();
    let comment_or_text = Regex::new(r"--.*|'[^']*'").unwrap();
    for query in library.all() {
        assert!(
            !query.text.contains("localized(") && !query.text.contains(|c| ('一'..='龥').contains(&c)),
            "{}",
            query.origin
        );
        let fractions = captured(r"[^\w.](\d+\.\d*[1-9]\d*)\b", &comment_or_text.replace_all(&query.text, ""));
        assert!(fractions.is_empty(), "{}: name {fractions:?} in _thresholds.sql", query.origin);
    }
    let all: String = library.all().map(|query| query.text.as_str()).collect();
    let used = captured(r"\$(\w+)", &all);
    for threshold in library.thresholds() {
        assert!(
            used.contains(&threshold.name) && !threshold.about.is_empty(),
            "{} is unused or has no reason",
            threshold.name
        );
    }
}

#[test]
fn notes_errors_and_help_are_in_chinese_when_asked() {
    let scratch = Scratch::new();
    let data = scratch.copy(SAMPLE, "cut");
    cut_short(&data, "step_trace_time.csv", 1);
    let zh = |args: &[&str]| ascq(&[args, &["--lang", "zh"]].concat());
    zh(&["sql", "SELECT count(*) FROM step_trace", &data]).exits(3).says("第 4 行: 表头有").says("文件被截断或已损坏");
    zh(&["run", "slow-card", &scratch.at("missing")]).exits(2).says("无法打开");
    zh(&["run", "expert-policies", "testdata/experts"]).exits(0).says("假定各源 GPU 的流量相同");
    assert!(zh(&["describe", "kernels"]).exits(0).stdout.contains("全局 rank。"));
    let page = zh(&["report", &data, "-o", "-"]).exits(3).stdout;
    assert!(page.contains("未纳入的输入") && page.contains("文件被截断或已损坏") && page.contains("全局 rank。"));
}

#[test]
fn a_users_files_add_to_a_collection_change_a_threshold_and_keep_their_own_sentences() {
    let rules = Scratch::new();
    for (name, text) in [
        ("all", "-- @columns text TEXT, n BIGINT\n-- @collects"),
        ("one", "-- @into all\nSELECT fill(localized($lang, 'card {1}', '卡 {1}'), $hops_shown) AS text"),
        ("two", "-- @into all\nSELECT say('place.line', line => n) AS text, n FROM (SELECT 2 AS n)"),
        ("_thresholds", "-- @threshold hops_shown BIGINT = 3 Fewer."),
    ] {
        fs::write(rules.at(&format!("{name}.sql")), text).unwrap();
    }
    let rows = ascq(&["run", "all", "--queries", &rules.at(""), "--lang", "zh", "--json"]).exits(0).json();
    assert_eq!(rows, serde_json::json!([{"text": "卡 3", "n": null}, {"text": "第 2 行", "n": 2}]));
}
