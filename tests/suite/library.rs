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

#[test]
fn an_answer_that_leaves_a_rank_out_is_an_error_that_carries_it() {
    let scratch = Scratch::new();
    let job = scratch.copy(SAMPLE, "job");
    crate::support::cut_short(&job, "kernel_details.csv", 1);
    let (session, ranks) = (Session::open(&job, Options::default()).unwrap(), "SELECT DISTINCT rank FROM kernels");
    for _again in 0..2 {
        let error = block_on(session.sql(ranks)).unwrap_err();
        let partial = error.downcast_ref::<ascq::Partial>().unwrap();
        assert_eq!((partial.answers[0].rows.len(), partial.problems[0].rank), (3, Some(1)));
        assert!(format!("{error:#}").contains("kernel_details.csv"));
        assert_eq!(kind::<()>(Err(error)), ErrorKind::BadInput);
    }
    assert!(block_on(session.run("slow-card", &Params::new())).unwrap_err().is::<ascq::Partial>());
    assert!(
        block_on(async { session.stream(ranks, &Params::new()).await.unwrap().try_collect::<Vec<_>>().await }).is_err()
    );
    assert!(block_on(session.pack(&scratch.at("pack"), false)).is_err());
    for untouched in ["SELECT * FROM step_trace", "SELECT * FROM kernels WHERE rank = 0"] {
        block_on(session.sql(untouched)).unwrap();
    }
    let mut options = Options::default();
    options.allow_partial = true;
    assert_eq!(block_on(Session::open(&job, options).unwrap().sql(ranks)).unwrap().len(), 3);
}

#[test]
fn a_defined_table_is_found_in_any_case() {
    let session = sample(Options::default());
    session.define("MyRows", block_on(session.sql("SELECT 1 AS n")).unwrap()).unwrap();
    for name in ["MyRows", "myrows", "\"MyRows\""] {
        assert_eq!(block_on(session.sql(&format!("SELECT * FROM {name}"))).unwrap().len(), 1);
    }
}

/// Each join would keep the only thread for hours.
#[test]
fn a_cancelled_join_frees_its_thread() {
    let mut options = Options::default();
    options.threads = Some(1);
    let session = sample(options);
    for condition in ["a.value > b.value + 1e9", "a.value % 2 = b.value % 2 AND a.value > b.value + 1e9", "true"] {
        let sql = format!("SELECT sum(a.value - b.value) FROM range(3000000) a JOIN range(3000000) b ON {condition}");
        std::thread::scope(|scope| {
            let endless = scope.spawn(|| kind(block_on(session.sql(&sql))));
            std::thread::sleep(std::time::Duration::from_millis(700));
            session.cancel();
            assert_eq!(endless.join().unwrap(), ErrorKind::Cancelled);
        });
        assert_eq!(block_on(session.sql("SELECT * FROM ranks")).unwrap().len(), 4);
    }
}
