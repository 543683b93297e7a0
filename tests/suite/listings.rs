//! Services that page a listing by marker, or that spoil it. `rclone` pages only by token, so a small server stands in.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::support::{Outcome, command};

const RANKS: usize = 7;
const PAGE: usize = 3;
const STEPS: &str = "Step,Computing,Communication(Not Overlapped),Free\n1,10,1,1\n";

#[derive(Clone, Copy, PartialEq)]
enum Service {
    GivesMarkers,
    GivesNoMarker,
    IgnoresMarkers,
    LosesLaterPages,
}

fn page(service: Service, query: &HashMap<String, String>) -> Option<String> {
    let (prefix, marker) = (&query["prefix"], query.get("marker").filter(|_| service != Service::IgnoresMarkers));
    if prefix != "run/" {
        let facts = format!("<Size>{}</Size><LastModified>2026-03-01T12:00:00Z</LastModified>", STEPS.len());
        return Some(format!(
            "<IsTruncated>false</IsTruncated><Contents><Key>{prefix}step_trace_time.csv</Key>{facts}</Contents>"
        ));
    }
    let rest: Vec<_> = (0..RANKS).map(|rank| format!("run/rank_{rank}/")).filter(|name| Some(name) > marker).collect();
    let mut page = format!("<IsTruncated>{}</IsTruncated>", rest.len() > PAGE);
    page.extend(
        rest.get(PAGE - 1)
            .filter(|_| service != Service::GivesNoMarker)
            .map(|last| format!("<NextMarker>{last}</NextMarker>")),
    );
    page.extend(rest.iter().take(PAGE).map(|name| format!("<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>")));
    (marker.is_none() || service != Service::LosesLaterPages).then_some(page)
}

fn count_ranks(service: Service) -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            let query: HashMap<_, _> =
                url::Url::parse(&format!("http://host{target}")).unwrap().query_pairs().into_owned().collect();
            let listing = || page(service, &query).map(|page| format!("<ListBucketResult>{page}</ListBucketResult>"));
            let body = if query.is_empty() { Some(STEPS.to_owned()) } else { listing() };
            let (status, body) = body.map_or((404, String::new()), |body| (200, body));
            let facts = "ETag: 1\r\nLast-Modified: Sun, 01 Mar 2026 12:00:00 GMT\r\nConnection: close";
            let _ = write!(client, "HTTP/1.1 {status} x\r\n{facts}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        }
    });
    let mut binary = command();
    binary.env("OBS_ACCESS_KEY_ID", "key").env("OBS_SECRET_ACCESS_KEY", "secret").env("NO_PROXY", "127.0.0.1");
    Outcome::of(binary.args([
        "sql",
        "SELECT count(*) AS n FROM step_trace",
        "obs://bucket/run",
        "--json",
        "--endpoint",
        &endpoint,
    ]))
}

#[test]
fn a_listing_by_marker_is_followed_to_its_end() {
    for service in [Service::GivesMarkers, Service::GivesNoMarker] {
        assert_eq!(count_ranks(service).exits(0).json(), json!([{"n": RANKS}]));
    }
}

#[test]
fn a_cut_listing_is_no_answer() {
    count_ranks(Service::IgnoresMarkers).exits(2).says("repeats one page");
    count_ranks(Service::LosesLaterPages).exits(2).says("not whole");
}
