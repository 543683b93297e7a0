//! `--table`, and parameters of ad-hoc SQL.

use std::fs;

use serde_json::json;

use crate::support::{SAMPLE, Scratch, ascq, rows, utf16};

#[test]
fn a_file_of_each_format_joins_the_profile() {
    let scratch = Scratch::new();
    let files: [(&str, Vec<u8>); 4] = [
        ("plain.csv", "Host,Rack\nnode000,007\nnode001,008\n".into()),
        ("excel.txt", utf16("Racks\r\nhost\track\r\nnode000\t007\r\n")),
        ("array.json", r#"[{"host": "node000", "rack": "007"}, {"host": "node001"}]"#.into()),
        ("lines.jsonl", "{\"host\": \"node000\", \"rack\": \"007\"}\n{\"host\": \"x\", \"rack\": 8}\n".into()),
    ];
    files.iter().for_each(|(name, content)| fs::write(scratch.at(name), content).unwrap());
    ascq(&["sql", "SELECT 'node000' AS host, '007' AS rack", "-o", &scratch.at("own.parquet")]).exits(0);
    let joined = |file: &str| {
        let sql = "SELECT rack, count(*) AS n FROM ranks JOIN Racks USING (host) GROUP BY rack";
        ascq(&["sql", sql, SAMPLE, "--json", "--table", &format!("Racks={}", scratch.at(file))])
    };
    for file in files.iter().map(|(name, _)| *name).chain(["own.parquet"]) {
        assert_eq!(joined(file).exits(0).json(), json!([{"rack": "007", "n": 4}]), "{file}");
    }
    fs::write(scratch.at("cut.csv"), "host,rack\nnode000,1\nnode001").unwrap();
    joined("cut.csv").exits(2).says("cut.csv: line 3");
    joined("absent.csv").exits(2).says("absent.csv");
    fs::write(scratch.at("list.csv"), "rank\n1\n3\n").unwrap();
    let table = format!("bad={}", scratch.at("list.csv"));
    assert_eq!(ascq(&["sql", "SELECT sum(rank) AS n FROM bad", "--json", "--table", &table]).json(), json!([{"n": 4}]));
    ascq(&["sql", "SELECT 1", "--table", &table, "-o", &scratch.at("list.csv")]).exits(2).says("input files");
}

#[test]
fn a_parameter_is_text_where_it_meets_text() {
    let found = &rows("SELECT max(group_id) AS g FROM comm_ops", SAMPLE)[0];
    let count = |value: &str| {
        let sql = "SELECT count(*) > 0 AS has, $n + 1 AS n FROM comm_ops WHERE group_id = $g AND rank = $n";
        ascq(&["sql", sql, SAMPLE, "--json", "--param", &format!("g={value}"), "--param", "n=2"]).exits(0).json()
    };
    assert_eq!(count(found["g"].as_str().unwrap()), json!([{"has": true, "n": 3}]));
    assert_eq!(count("123"), json!([{"has": false, "n": 3}]));
}
