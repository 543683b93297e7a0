//! SQLite itself is the oracle for the reading of pages.

use std::path::Path;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rusqlite::types::Value;

use super::*;
use crate::store::StoreOptions;

const COLUMNS: [&str; 7] = ["e", "id", "a", "?absent", "b", "c", "d"];

/// Tables that are read from their pages, and then those that only SQLite can read.
const PLAIN: [&str; 4] = [
    "(id INTEGER PRIMARY KEY, a INTEGER, b REAL, c TEXT, d)",
    "(a NUMERIC, b DOUBLE PRECISION, id integer, c BLOB, d FLOATING POINT, PRIMARY KEY (id DESC))",
    "(id INT PRIMARY KEY, a, b, c, d)",
    "(id INTEGER PRIMARY KEY DESC, a, b, c, d)",
];
const UNUSUAL: [&str; 3] = [
    "(id INTEGER PRIMARY KEY, a, b, c, d) WITHOUT ROWID",
    "(id INTEGER, twice AS (id % 7), a, b, c, d)",
    "(id INTEGER, a, b, c, d DEFAULT 5)",
];

fn any_value(random: &mut ChaCha8Rng) -> Value {
    let length = if random.random_ratio(1, 40) { random.random_range(0..9000) } else { random.random_range(0..20) };
    match random.random_range(0..6) {
        0 => Value::Null,
        1 => Value::Real(f64::from(random.random_range(-9..9)) / 2.0),
        2 => Value::Text((0..length).map(|_| *['a', '7', '卡'].choose(random).unwrap()).collect()),
        3 => Value::Blob((0..length).map(|_| random.random()).collect()),
        _ => Value::Integer(random.random::<i64>() >> random.random_range(0..64)),
    }
}

fn write(path: &Path, random: &mut ChaCha8Rng, encoding: &str, declaration: &str) {
    let connection = Connection::open(path).unwrap();
    let (page, vacuum) = (512 << random.random_range(0..8), random.random_range(0..2));
    let settings = format!("PRAGMA page_size = {page}; PRAGMA auto_vacuum = {vacuum}; PRAGMA encoding = '{encoding}'");
    connection.execute_batch(&format!("{settings}; BEGIN; CREATE TABLE t {declaration}")).unwrap();
    for _ in 0..random.random_range(0..1500) {
        let id = Value::Integer(random.random::<i64>() >> random.random_range(0..60));
        let values = [id].into_iter().chain((0..4).map(|_| any_value(random)));
        let insert = "INSERT OR IGNORE INTO t (id, a, b, c, d) VALUES (?, ?, ?, ?, ?)";
        connection.execute(insert, rusqlite::params_from_iter(values)).unwrap();
    }
    let changes = "DELETE FROM t WHERE id % 5 = 0; ALTER TABLE t ADD e; UPDATE t SET e = c WHERE id % 3 = 0; COMMIT";
    connection.execute_batch(changes).unwrap();
}

fn open(path: &Path) -> Result<Database> {
    let input = Input::new(&StoreOptions::default(), 1, 1 << 30, crate::registry::skips);
    Database::open(&input, &input.locate(path.to_str().unwrap())?, &[])
}

fn rows(database: &Database, clause: &str) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    database.scan("T", &COLUMNS, clause, |row| {
        let cell = |column| Ok((row.value(column)?, row.integer(column).ok()));
        rows.push(format!("{:?}", (0..COLUMNS.len()).map(cell).collect::<Result<Vec<_>>>()?));
        Ok(())
    })?;
    Ok(rows)
}

#[test]
fn pages_give_the_rows_that_sqlite_gives() {
    let folder = tempfile::tempdir().unwrap();
    let plain = PLAIN.iter().cycle().take(24).map(|table| (table, "UTF-8", true));
    let unusual = UNUSUAL.iter().map(|table| (table, "UTF-8", false)).chain([(&PLAIN[0], "UTF-16le", false)]);
    for (seed, (table, encoding, is_direct)) in (0..).zip(plain.chain(unusual)) {
        let path = folder.path().join(format!("{seed}.db"));
        write(&path, &mut ChaCha8Rng::seed_from_u64(seed), encoding, table);
        let database = open(&path).unwrap();
        assert_eq!(database.layout("T").unwrap().is_some(), is_direct, "{table}");
        assert!(rows(&database, "").unwrap() == rows(&database, "NOT INDEXED").unwrap(), "seed {seed}");
    }
}

#[test]
fn a_damaged_page_gives_an_error_or_sqlites_rows() {
    let (folder, mut refused) = (tempfile::tempdir().unwrap(), 0);
    let (sound, damaged) = (folder.path().join("sound.db"), folder.path().join("damaged.db"));
    let mut random = ChaCha8Rng::seed_from_u64(3);
    write(&sound, &mut random, "UTF-8", PLAIN[0]);
    let sound = std::fs::read(sound).unwrap();
    let page = pages::page_size(sound[..pages::HEADER_BYTES].try_into().unwrap()) as usize;
    for attempt in 0..150 {
        let mut bytes = sound.clone();
        let within = random.random_range(0..if attempt % 2 == 0 { 24 } else { page });
        bytes[page * random.random_range(1..sound.len() / page) + within] = random.random();
        std::fs::write(&damaged, bytes).unwrap();
        let database = open(&damaged).unwrap();
        match (rows(&database, ""), rows(&database, "NOT INDEXED")) {
            (Ok(ours), theirs) => assert!(ours == theirs.unwrap(), "attempt {attempt}"),
            (Err(error), _) => refused += usize::from(format!("{error:#}").contains("malformed")),
        }
    }
    assert!(refused > 10, "{refused}");
}
