//! A file that was opened and saved again reads like the original.

use serde_json::{Value, json};

use super::{Data, STEP_HEADER};
use crate::support::utf16;

const HEADER: [&str; 7] =
    ["Step Id", "Name", "Type", "Accelerator Core", "Start Time(us)", "Duration(us)", "Input Shapes"];
const ROWS: [[&str; 7]; 3] = [
    ["7", "算子", "Add", "AI_CORE", "1736408883704643.212\t", "1234.5", "\"32,3;64\""],
    ["7", "hcom_allReduce__001_0_1", "N/A", "COMMUNICATION", "1736408883706000.001\t", "0.25", "N/A"],
    ["7", "5\" Mul", "Mul", "AI_CORE", "1736408883707000.000\t", "6.125", "N/A"],
];
const SQL: &str = "SELECT step, name, op_type, start_ns, duration_us, input_shapes FROM kernels ORDER BY start_ns";

fn expected() -> Value {
    json!([
        [7, "算子", "Add", 1_736_408_883_704_643_212_i64, 1234.5, "32,3;64"],
        [7, "5\" Mul", "Mul", 1_736_408_883_707_000_000_i64, 6.125, null],
    ])
}

/// The table as CSV, after `edit` has changed each row.
fn saved(delimiter: u8, edit: impl Fn(&mut Vec<String>)) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    for row in [HEADER].iter().chain(&ROWS) {
        let mut row = row.map(String::from).to_vec();
        edit(&mut row);
        writer.write_record(row).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

#[test]
fn every_way_of_saving_a_csv_gives_the_same_rows() {
    let plain = saved(b',', |_| {});
    let (header, rows) = plain.split_once('\n').unwrap();
    let decimal_commas = |row: &mut Vec<String>| row[5] = row[5].replace('.', ",");
    let texts = [
        plain.clone(),
        format!("\u{feff}{plain}"),
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.trim_end().to_owned(),
        plain.replace("\"5\"\" Mul\"", "5\" Mul"),
        plain.replace("1234.5", "\"1,234.5\""),
        format!("Kernels of run 7,,\n\n{header}\n,,,,us,us,\n{rows},,,,,,\n\nTotal,,,,,1240.875,\n"),
        format!("{}\n{rows}", header.to_uppercase().replace('(', " (")),
        format!("sep=;\n{}", saved(b';', decimal_commas)),
        saved(b';', decimal_commas).replace("1234,5", "1.234,5"),
        saved(b';', decimal_commas).replace("1234,5", "1\u{a0}234,5"),
        saved(b',', decimal_commas),
        saved(b'\t', |_| {}),
        saved(b',', |row| row.reverse()),
        saved(b',', |row| row.extend(["note\nin two lines".to_owned(), String::new()])),
    ];
    let files = texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16(&plain), encoding_rs::GBK.encode(&plain).0.into_owned()]);
    let data = Data::new();
    let count = files
        .enumerate()
        .map(|(rank, bytes)| data.output(&format!("r{rank}"), rank, "kernel_details.csv", bytes))
        .count();
    for rank in 0..count {
        let outcome = data.sql(&SQL.replace("ORDER", &format!("WHERE rank = {rank} ORDER"))).exits(0);
        assert_eq!(outcome.cells(), expected(), "variant {rank}");
    }
}

#[test]
fn a_number_that_can_be_read_two_ways_is_refused() {
    let data = Data::new();
    data.output("a", 0, "step_trace_time.csv", format!("{}\n1;1,234;2;0;2;3;0;0;0\n", STEP_HEADER.replace(',', ";")));
    data.sql("SELECT * FROM step_trace")
        .exits(3)
        .says("line 2: column 'Computing': '1,234'")
        .says("thousands separator");
}

#[test]
fn a_missing_value_is_null_and_never_zero() {
    let data = Data::new();
    data.output("a", 0, "step_trace_time.csv", format!("{STEP_HEADER}\n1,10,2,0,2,N/A,0,0,\n"));
    data.sql("SELECT computing_us, free_us, total_us, preparing_us FROM step_trace")
        .exits(0)
        .gives(json!([[10.0, null, null, null]]));
}

#[test]
fn no_step_time_is_derived_from_destroyed_stamps() {
    let data = Data::new();
    data.output(
        "a",
        0,
        "kernel_details.csv",
        saved(b',', |row| row[4] = row[4].replace("1736408883704643.212\t", "1.73641E+15")),
    );
    data.sql("SELECT count(*), count(start_ns) FROM kernels")
        .exits(0)
        .gives(json!([[2, 1]]))
        .says("rounded its time stamps");
    data.sql("SELECT * FROM step_trace").exits(3).gives(json!([])).says("rounded by a spreadsheet");
}

#[test]
fn json_may_have_a_mark_another_encoding_and_nan() {
    let text = r#"{"step3": {"collective": {"hcom_allReduce__001_0_1@18446744073709551001": {"Communication Time Info":
        {"Wait Time Ratio": NaN, "Elapse Time(ms)": "0.43614", "Start Timestamp(us)": 1736408883704643.212}}}}}"#;
    let data = Data::new();
    data.output("a", 0, "communication.json", format!("\u{feff}{text}"));
    data.output(
        "b",
        1,
        "communication.json",
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>(),
    );
    let row = json!([3, "18446744073709551001", 1_736_408_883_704_643_212_i64, 436.14]);
    data.sql("SELECT step, group_id, start_ns, duration_us FROM comm_ops").exits(0).gives(json!([row, row]));
}

#[test]
fn a_database_may_hold_its_numbers_as_text_or_as_floats() {
    let whole = Data::simulated("--tp 2 --dp 1 --pp 1 --layers 1 --micro-batches 1 --steps 2 --export db");
    let sql = "SELECT rank, step, op_type, launch_ns FROM kernels UNION ALL SELECT rank, step, name, start_ns FROM comm_ops \
               UNION ALL SELECT rank, step, api_name, start_ns FROM api_calls ORDER BY 1, 2, 3, 4";
    let expected = whole.sql(sql).exits(0).cells();
    for conversion in ["CAST(# AS TEXT)", "iif(typeof(#) = 'integer' AND abs(#) < 1e15, # * 1.0, #)"] {
        let data = Data::copy_of(whole.text(), |_| true);
        let database = rusqlite::Connection::open(data.file(1, "ascend_pytorch_profiler_1.db")).unwrap();
        let texts = |sql: &str| -> Vec<String> {
            database.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
        };
        for table in texts("SELECT name FROM sqlite_master WHERE type = 'table'") {
            let convert = |column: &String| format!("{conversion} AS #").replace('#', &format!("\"{column}\""));
            let columns: Vec<_> =
                texts(&format!("SELECT name FROM pragma_table_info('{table}')")).iter().map(convert).collect();
            let copy = format!("CREATE TABLE saved AS SELECT {} FROM {table}", columns.join(", "));
            database
                .execute_batch(&format!("{copy}; DROP TABLE {table}; ALTER TABLE saved RENAME TO {table}"))
                .unwrap();
        }
        data.sql(sql).exits(0).gives(expected.clone());
    }
}
