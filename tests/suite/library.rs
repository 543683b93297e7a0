//! The Rust library, as a program uses it.

use ascq::{Error, ErrorKind, Options, Params, Session};
use futures::TryStreamExt;

use crate::support::{SAMPLE, Scratch, block_on, project};

fn sample(options: Options) -> Session {
    Session::open(project(SAMPLE).to_str().unwrap(), options).unwrap()
}

#[track_caller]
fn kind<T>(result: anyhow::Result<T>) -> ErrorKind {
    result.err().expect("it succeeded").downcast_ref::<Error>().expect("it is not typed").kind()
}

async fn diagnose() -> (serde_json::Value, usize) {
    let session = sample(Options::default());
    let answer = session.run("slow-card", &Params::new()).await.unwrap();
    let rows = session.stream("SELECT * FROM range(300000)", &Params::new()).await.unwrap();
    drop(session);
    let count = rows.try_fold(0, |count, batch| async move { Ok(count + batch.num_rows()) }).await.unwrap();
    (answer.rows.to_json().unwrap()[0]["ranks"].clone(), count)
}

#[test]
fn a_session_needs_no_runtime_and_no_deep_stack() {
    let on_small_stack = std::thread::Builder::new().stack_size(512 << 10).spawn(|| block_on(diagnose()));
    let one_thread = tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(diagnose());
    assert_eq!(on_small_stack.unwrap().join().unwrap(), (serde_json::json!([2]), 300_000));
    assert_eq!(one_thread, (serde_json::json!([2]), 300_000));
}

#[test]
fn every_error_has_its_kind() {
    let session = sample(Options::default());
    assert_eq!(kind(block_on(session.sql("SELECT nothing FROM kernels"))), ErrorKind::BadQuery);
    assert_eq!(kind(block_on(session.run("slow-cart", &Params::new()))), ErrorKind::BadQuery);
    assert_eq!(kind(block_on(session.run("nan-origin", &Params::new()))), ErrorKind::BadInput);

    let mut options = Options::default();
    options.memory_limit = Some(1 << 20);
    assert_eq!(kind(block_on(sample(options).sql("SELECT * FROM range(10000000)"))), ErrorKind::Limit);

    // Refused before any request is made.
    let mut options = Options::default();
    (options.store.anonymous, options.store.endpoint) = (true, Some("ftp://127.0.0.1".into()));
    assert_eq!(
        kind(block_on(Session::open("s3://bucket/job", options).unwrap().sql("SELECT * FROM ranks"))),
        ErrorKind::Store
    );

    let endless = session.sql("SELECT count(*) FROM range(1000000000000) WHERE value % 7 = 9");
    assert_eq!(kind(block_on(async { futures::join!(endless, async { session.cancel() }).0 })), ErrorKind::Cancelled);
    assert_eq!(block_on(session.sql("SELECT * FROM ranks")).unwrap().len(), 4);
}

#[test]
fn input_that_was_missing_is_found_once_it_exists() {
    let scratch = Scratch::new();
    let session = Session::open(&scratch.at("job"), Options::default()).unwrap();
    let count =
        |table: &str| block_on(session.sql(&format!("SELECT DISTINCT rank FROM {table}"))).map(|rows| rows.len());
    assert_eq!(kind(count("ranks")), ErrorKind::BadInput);
    scratch.copy(SAMPLE, "job/profiles");
    assert_eq!(count("ranks").unwrap(), 4);
    assert_eq!(kind(count("dump_files")), ErrorKind::BadInput);
    scratch.copy("testdata/dumps/nan", "job/dumps");
    assert!(count("dump_files").unwrap() > 1);
}
