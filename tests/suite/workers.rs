//! Queries on real worker processes.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::sync::mpsc::channel;

use ascq::library::{Library, ParamType};
use serde_json::{Value, json};

use crate::proxy::{Fault, Proxy};
use crate::s3_server::{Running, S3Server, SECRET};
use crate::support::{self, Outcome, SAMPLE, ascq, command, copy_tree};

const KERNELS: &str = "SELECT rank, count(*) AS n FROM kernels GROUP BY rank ORDER BY rank";

struct Worker {
    process: Running,
    url: String,
}

impl Worker {
    fn start(mut binary: Command, flags: &[&str]) -> Worker {
        binary.args(["worker", "--listen=127.0.0.1:0", "--threads=1"]).args(flags);
        let (process, address) = Running::listening(&mut binary, "://").unwrap();
        Worker { process, url: format!("{}://{address}", if flags.contains(&"--tls-cert") { "https" } else { "http" }) }
    }

    /// Two, and the flag that names them.
    fn pair(binary: impl Fn() -> Command, flags: &[&str]) -> ([Worker; 2], String) {
        let workers = [(); 2].map(|()| Worker::start(binary(), flags));
        let flag = format!("--workers={},{}", workers[0].url, workers[1].url);
        (workers, flag)
    }

    /// How many files it read, by the `--stats` of `outcome`.
    fn files_read(&self, outcome: &Outcome) -> u64 {
        let (_, rest) = outcome.stderr.split_once(&format!("stats: worker {} read ", self.url)).expect(&outcome.stderr);
        rest.split(' ').next().unwrap().parse().unwrap()
    }
}

/// Equal but for the last digits of sums, which depend on the order of adding.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() => {
            a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= 1e-9 * a.abs().max(1.0))
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        (Value::Object(a), Value::Object(b)) => a.len() == b.len() && a.iter().all(|(name, a)| is_same(a, &b[name])),
        _ => a == b,
    }
}

/// Not every query promises an order.
fn sorted(rows: &Value) -> Value {
    let cell = |cell: &Value| cell.as_f64().filter(|_| cell.is_f64()).map_or(cell.to_string(), |x| format!("{x:.4}"));
    let mut rows = rows.as_array().unwrap().clone();
    rows.sort_by_cached_key(|row| row.as_object().unwrap().values().map(cell).collect::<Vec<_>>());
    rows.into()
}

/// They refuse dumps without saved tensors or parameters, and have a test of their own.
const NEED_OTHER_DUMPS: [&str; 2] = ["tensor_compare", "replica_drift"];

/// Writes the report `everything`, whose sections are all public queries, so that what they share is computed once.
fn write_report_of_everything(folder: &Path) {
    let mut report = "-- Every public query.\n".to_owned();
    let library = Library::load(&[]).unwrap();
    for query in library.public().filter(|query| !NEED_OTHER_DUMPS.contains(&query.name.as_str())) {
        let sections = query.header.sections.iter().map(|section| query.section_query(&section.name));
        for name in if query.is_report() { sections.collect() } else { vec![query.name.clone()] } {
            let file = folder.join(format!("everything_{name}.sql"));
            if !file.exists() {
                report += &format!("-- @section {name} table\n");
                let params = library.params(library.get(&name).unwrap()).unwrap().iter();
                let required = params.filter(|param| param.default.is_none() && param.kind != ParamType::Data);
                let values: Vec<_> = required.map(|param| format!("{} => 1", param.name)).collect();
                fs::write(file, format!("-- One section.\nSELECT * FROM {name}({})", values.join(", "))).unwrap();
            }
        }
    }
    fs::write(folder.join("everything.sql"), report).unwrap();
}

#[test]
fn every_named_query_is_the_same_from_a_folder_a_bucket_and_two_workers() {
    let Some(server) = S3Server::start() else { return };
    for (run, dumps) in [("run", "nan"), ("before", "healthy")] {
        server.add(SAMPLE, &format!("{run}/profile"));
        server.add(format!("testdata/dumps/{dumps}"), &format!("{run}/dump"));
        server.add("testdata/experts", &format!("{run}/experts"));
    }
    let queries = tempfile::tempdir().unwrap();
    write_report_of_everything(queries.path());
    let (workers, on_workers) = Worker::pair(|| server.command(), &["--allow=s3://data"]);
    let folder = server.path("").display().to_string();
    let run = |top: &str, flags: &[&str]| {
        let mut command = server.command();
        command.args(["run", "everything", &format!("{top}run"), "--baseline", &format!("{top}before")]);
        command.args(["--json", "--stats", "--gpus-per-node=4", "--queries"]).arg(queries.path());
        let outcome = Outcome::of(command.args(flags)).exits(0);
        Outcome { stdout: outcome.stdout.replace(top, ""), ..outcome }
    };
    let expected = run(&folder, &[]).json();
    let distributed = run("s3://data/", &[&on_workers]);
    for found in [run("s3://data/", &[]).json(), distributed.json()] {
        for (name, rows) in expected.as_object().unwrap() {
            assert!(is_same(&sorted(rows), &sorted(&found[name])), "{name}:\n{rows}\n{}", found[name]);
        }
    }
    assert!(workers.iter().all(|worker| worker.files_read(&distributed) >= 10), "{}", distributed.stderr);
    assert!(!distributed.stderr.contains("ran here"), "{}", distributed.stderr);
}

#[test]
fn sql_of_every_shape_is_the_same_on_workers() {
    let (workers, on_workers) = Worker::pair(command, &[]);
    for sql in [
        KERNELS,
        "SELECT count(*) AS n, median(duration_us) AS us, count(DISTINCT op_type) AS kinds FROM kernels",
        "SELECT rank, start_ns, name FROM kernels ORDER BY duration_us DESC, rank, start_ns LIMIT 3 OFFSET 2",
        "SELECT rank, step, lag(total_us) OVER (PARTITION BY step ORDER BY rank) AS us FROM step_trace ORDER BY 1, 2",
        "SELECT rank, count(k.step) AS n FROM (VALUES (1), (9)) AS v(rank) LEFT JOIN kernels k USING (rank) GROUP BY 1 ORDER BY 1",
        "SELECT count(*) AS n FROM step_trace, (SELECT count(*) AS own FROM kernels WHERE rank = 1) WHERE own > rank",
        "SELECT rank, step FROM step_trace WHERE step NOT IN (SELECT min(step) + rank FROM kernels GROUP BY rank) ORDER BY 1, 2",
        "SELECT k.rank, s.rank AS own FROM step_trace s LEFT JOIN (SELECT DISTINCT rank FROM kernels WHERE rank = 2) k ON k.rank = s.rank ORDER BY 1, 2",
        "SELECT rank, step FROM step_trace WHERE rank = 0 OR rank NOT IN (SELECT nullif(rank, 3) FROM kernels) ORDER BY 1, 2",
        "SELECT rank FROM step_trace UNION SELECT rank + 1 FROM kernels UNION SELECT 9 ORDER BY 1",
        "SELECT max(total_us / (SELECT avg(total_us) FROM step_trace)) AS most, (SELECT rank FROM kernels WHERE rank < 0) FROM step_trace",
        "SELECT rank, \"Step\" FROM raw.step_trace_time ORDER BY 1, 2",
    ] {
        let outcome = ascq(&["sql", sql, SAMPLE, "--json", "--stats", &on_workers]).exits(0);
        assert!(is_same(&outcome.json(), &json!(support::rows(sql, SAMPLE))), "{sql}: {outcome:?}");
        assert!(workers.iter().all(|worker| worker.files_read(&outcome) >= 2), "{sql}: {outcome:?}");
    }
    let on_workers = |sql| ascq(&["sql", sql, SAMPLE, "--json", &on_workers]);
    on_workers("SELECT (SELECT rank FROM step_trace)").exits(2).says("more than one row");
    on_workers("SELECT rank / (rank - rank) FROM step_trace").exits(2).says("Divide by zero");
    let recursive = "WITH RECURSIVE t AS (SELECT max(rank) AS n FROM step_trace UNION ALL SELECT n - 1 FROM t WHERE n > 2) SELECT n FROM t";
    assert_eq!(on_workers(recursive).exits(0).says("ran here").json(), json!([{"n": 3}, {"n": 2}]));
    let filtered = "SELECT DISTINCT max(rank) FILTER (WHERE rank < 2) OVER () AS n FROM step_trace";
    assert_eq!(on_workers(filtered).exits(0).says("ran here").json(), json!([{"n": 1}]));
    for explain in [format!("EXPLAIN {KERNELS}"), format!("EXPLAIN ANALYZE {KERNELS}")].map(String::leak) {
        assert!(on_workers(explain).exits(0).stdout.contains("NetworkShuffleExec"));
    }
}

#[test]
fn damage_met_on_a_worker_is_reported_and_left_out() {
    let data = tempfile::tempdir().unwrap();
    copy_tree(&support::project(SAMPLE), data.path());
    let capture = fs::read_dir(data.path()).unwrap().flatten().find(|entry| entry.path().is_dir()).unwrap();
    let file = capture.path().join("ASCEND_PROFILER_OUTPUT/kernel_details.csv");
    fs::write(&file, fs::read_to_string(&file).unwrap() + "\"a quote that never ends").unwrap();
    let (_workers, on_workers) = Worker::pair(command, &[]);
    let query = ["sql", KERNELS, data.path().to_str().unwrap(), "--json"];
    let (here, there) = (ascq(&query).exits(3), Outcome::of(command().args(query).arg(on_workers)).exits(3));
    assert_eq!((there.json(), &there.stderr), (here.json(), &here.stderr));
}

/// Sends `signal` to the second worker while it waits for its first file.
fn run_and_signal(signal: &str) {
    let Some(server) = S3Server::start() else { return };
    let url = server.add(SAMPLE, "run");
    let ((asked, was_asked), (release, is_released)) = (channel(), channel::<()>());
    let is_released = Mutex::new(is_released);
    let proxy = Proxy::start(&server.address, move |_, _| {
        let _ = asked.send(());
        let _ = is_released.lock().unwrap().recv();
        Fault::None
    });
    let (healthy, doomed) =
        (Worker::start(server.command(), &[]), Worker::start(server.command(), &["--endpoint", &proxy.url]));
    let on_workers = format!("--workers={},{}", healthy.url, doomed.url);
    let outcome = std::thread::scope(|scope| {
        let query = scope.spawn(|| server.ascq(&["sql", KERNELS, &url, "--json", "--stats", &on_workers]));
        was_asked.recv_timeout(std::time::Duration::from_secs(120)).unwrap();
        let kill = format!("kill -{signal} {}", doomed.process.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        query.join().unwrap()
    });
    drop(release);
    let outcome = outcome.exits(0).says(&format!("worker {} is lost", doomed.url));
    assert!(healthy.files_read(&outcome) >= 4, "the worker that is left must read every rank: {outcome:?}");
    assert_eq!(outcome.json(), json!(support::rows(KERNELS, SAMPLE)));
}

#[test]
fn a_query_outlives_a_worker_that_is_killed() {
    run_and_signal("KILL");
}

#[test]
fn a_query_outlives_a_worker_that_freezes() {
    run_and_signal("STOP");
}

#[test]
fn without_any_worker_there_is_no_answer() {
    let ([alive, dead], on_workers) = Worker::pair(command, &[]);
    let query = || ascq(&["sql", KERNELS, SAMPLE, "--json", &on_workers]);
    drop(dead);
    assert_eq!(query().exits(0).says("the workers that are left").json(), json!(support::rows(KERNELS, SAMPLE)));
    drop(alive);
    assert_eq!(query().exits(2).says("no worker is left").stdout, "");
}

#[test]
fn a_worker_reads_only_what_it_is_allowed() {
    let (_workers, on_workers) = Worker::pair(command, &["--allow=testdata/dumps"]);
    assert_eq!(ascq(&["sql", KERNELS, SAMPLE, &on_workers]).exits(2).says("--allow").stdout, "");
    ascq(&["run", "dump-matches", "testdata/dumps/healthy", &on_workers]).exits(0);
}

#[test]
fn saved_tensors_and_replicas_are_compared_on_workers() {
    let (_workers, on_workers) = Worker::pair(command, &[]);
    let same_on_workers = |args: &[&str]| {
        let distributed = ascq(&[args, &["--json", &on_workers]].concat()).exits(0);
        assert!(!distributed.stderr.contains("ran here"), "{}", distributed.stderr);
        assert_eq!(distributed.json(), ascq(&[args, &["--json"]].concat()).json());
    };
    let [run, baseline] = ["swapped", "healthy"].map(|name| format!("testdata/dumps/tensors-{name}"));
    same_on_workers(&["run", "tensor-compare", &run, "--baseline", &baseline]);
    let Some(replicas) = crate::support::shared("cases/replica-diverges/weight.tar.gz") else { return };
    same_on_workers(&["run", "replica-drift", &replicas]);
}

#[test]
fn workers_use_their_own_keys() {
    let Some(server) = S3Server::start() else { return };
    let url = server.add(SAMPLE, "run");
    let with_wrong_keys = || {
        let mut command = server.command();
        command.env("AWS_SECRET_ACCESS_KEY", "wrong");
        command
    };
    let (_workers, on_workers) = Worker::pair(with_wrong_keys, &[]);
    let outcome = server.ascq(&["sql", KERNELS, &url, &on_workers]).exits(2).says("on the workers").says("denied");
    assert!(!outcome.stderr.contains(SECRET));
}

#[test]
fn a_worker_that_others_could_reach_needs_locations() {
    let start = |token| Outcome::of(command().args(["worker", "--listen=0.0.0.0:0"]).env("ASCQ_WORKER_TOKEN", token));
    start("").exits(2).says("--allow");
    start("hush").exits(2).says("--allow");
}

#[test]
fn the_token_is_checked_on_every_call_also_between_workers() {
    let with_token = |token: &str| {
        let mut command = command();
        command.env("ASCQ_WORKER_TOKEN", token);
        command
    };
    let query = |token, workers: &str| Outcome::of(with_token(token).args(["sql", KERNELS, SAMPLE, "--json", workers]));
    let (workers, on_workers) = Worker::pair(|| with_token("hush"), &[]);
    assert_eq!(query("hush", &on_workers).exits(0).json(), json!(support::rows(KERNELS, SAMPLE)));
    for token in ["", "hush2"] {
        assert!(!query(token, &on_workers).exits(2).says("the token is missing or wrong").stderr.contains("hush"));
    }
    // This one has the user's own token.
    let stranger = Worker::start(command(), &[]);
    query("hush", &format!("--workers={},{}", workers[0].url, stranger.url))
        .exits(2)
        .says("the token is missing or wrong");
}

#[test]
fn workers_speak_tls() {
    let folder = tempfile::tempdir().unwrap();
    let [cert, key] = ["cert.pem", "key.pem"].map(|name| folder.path().join(name).display().to_string());
    let request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=ascq -addext subjectAltName=IP:127.0.0.1 \
                   -addext basicConstraints=critical,CA:FALSE";
    let made = Command::new("openssl").args(request.split(' ')).args(["-out", &cert, "-keyout", &key]).output();
    if !made.is_ok_and(|output| output.status.success()) {
        return support::skip("openssl did not make a certificate");
    }
    let (_workers, on_workers) = Worker::pair(command, &["--tls-cert", &cert, "--tls-key", &key, "--tls-ca", &cert]);
    let trusting = ascq(&["sql", KERNELS, SAMPLE, "--json", &on_workers, "--tls-ca", &cert]);
    assert_eq!(trusting.exits(0).json(), json!(support::rows(KERNELS, SAMPLE)));
    ascq(&["sql", KERNELS, SAMPLE, &on_workers]).exits(2).says("no worker is left");
}

#[test]
fn with_no_token_given_only_the_same_user_is_served() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = support::Scratch::new();
    let as_user = |home: &str| {
        let mut binary = command();
        binary.env_remove("XDG_CONFIG_HOME").env("HOME", scratch.at(home));
        binary
    };
    let worker = Worker::start(as_user("owner"), &[]);
    let ask = |home: &str| Outcome::of(as_user(home).args(["sql", KERNELS, SAMPLE, "--workers", &worker.url]));
    ask("owner").exits(0);
    ask("other").exits(2).says("token is missing or wrong");
    let token = scratch.at("owner/.config/ascq/worker-token");
    assert_eq!(fs::metadata(&token).unwrap().permissions().mode() & 0o777, 0o600);
    fs::set_permissions(&token, fs::Permissions::from_mode(0o644)).unwrap();
    ask("owner").exits(2).says("other users can read");
}

#[test]
fn neither_the_token_nor_a_row_crosses_in_clear() {
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};
    let with_token = || {
        let mut binary = command();
        binary.env("ASCQ_WORKER_TOKEN", "a-secret-token");
        binary
    };
    let (worker, relay) = (Worker::start(with_token(), &[]), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, target) = (relay.local_addr().unwrap().to_string(), worker.url.replace("http://", ""));
    let (sender, overheard) = channel();
    std::thread::spawn(move || {
        for client in relay.incoming().flatten() {
            let server = TcpStream::connect(&target).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                let (sender, mut buffer) = (sender.clone(), vec![0; 1 << 16]);
                std::thread::spawn(move || {
                    while let Ok(count @ 1..) = from.read(&mut buffer)
                        && sender.send(buffer[..count].to_vec()).is_ok()
                        && to.write_all(&buffer[..count]).is_ok()
                    {}
                });
            }
        }
    });
    let outcome =
        Outcome::of(with_token().args(["sql", "SELECT DISTINCT op_type FROM kernels", SAMPLE, "--workers", &address]));
    assert!(outcome.exits(0).stdout.contains("MatMulV3"));
    let bytes: Vec<u8> = overheard.try_iter().flatten().collect();
    assert!(bytes.starts_with(&[0x16, 3]) && bytes.len() > 5000, "no TLS handshake");
    assert!(
        ["MatMulV3", "kernel_details", "a-secret-token"].iter().all(|word| memchr::memmem::find(
            &bytes,
            word.as_bytes()
        )
        .is_none())
    );
}

/// The join would keep the worker's only thread for hours.
#[test]
fn a_worker_stops_when_its_coordinator_dies() {
    let worker = Worker::start(command(), &[]);
    let spread = "(SELECT rank, start_ns + unnest(range(0, 3000)) AS at FROM kernels)";
    let endless = format!("SELECT count(*) FROM {spread} a JOIN {spread} b ON a.rank = b.rank AND a.at > b.at + 1e15");
    let coordinator = Running(command().args(["sql", &endless, SAMPLE, "--workers", &worker.url]).spawn().unwrap());
    let ticks = || {
        let stat = fs::read_to_string(format!("/proc/{}/stat", worker.process.0.id())).unwrap();
        stat.split(' ').nth(13).unwrap().parse::<u64>().unwrap()
    };
    for _ in (0..600).take_while(|_| ticks() < 300) {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    assert!(ticks() >= 300, "the worker never took the join on");
    drop(coordinator);
    ascq(&["sql", KERNELS, SAMPLE, "--workers", &worker.url]).exits(0);
}

#[test]
fn workers_read_timelines() {
    let scratch = crate::support::Scratch::new();
    let data = crate::timelines::writer::KINETO.write(&scratch.at("job"));
    let (workers, flag) = Worker::pair(command, &["--allow", &data]);
    let run = |flags: &[&str]| ascq(&[&["run", "slow-card", &data, "--json"], flags].concat()).exits(0);
    let spread = run(&[&flag, "--stats"]);
    assert!(is_same(&spread.json(), &run(&[]).json()) && workers.iter().all(|worker| worker.files_read(&spread) > 0));
}
