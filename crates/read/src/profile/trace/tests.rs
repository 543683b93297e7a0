use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::*;

type Seen = (String, i64, Value);

fn read(bytes: &[u8], block_bytes: usize, threads: usize) -> Result<(Vec<Seen>, Ending)> {
    let mut all = Vec::new();
    let each = |event: &Event, seen: &mut Vec<Seen>| {
        let args = serde_json::from_slice(event.all_args.0).unwrap_or_default();
        seen.push((event.name.text().unwrap_or_default().into_owned(), event.start_ns()?, args));
        Ok(())
    };
    let trace = Trace::begin(Blocks { stream: Box::new(bytes), block_bytes, rest: Vec::new(), offset: 0 })?;
    let ending = trace.read(threads, each, |seen| {
        all.extend(seen);
        Ok(())
    })?;
    Ok((all, ending))
}

/// Its names and arguments look like the ends of events, so that blocks are cut in wrong places.
fn sample(random: &mut ChaCha8Rng) -> (Vec<u8>, Vec<Seen>) {
    let pieces = ["}, {", "\"", "\\", "]", "算子", "aten::addmm", "\r\n", r#"},{"name":"x","ts":1},{"#];
    let (mut seen, mut events) = (Vec::new(), Vec::new());
    for _ in 0..random.random_range(0..400) {
        let name: String = (0..random.random_range(0..4)).map(|_| *pieces.choose(random).unwrap()).collect();
        let ns = 1_736_408_883_716_197_363 + random.random_range(0..1_000_000i64);
        let args = json!({"list": [{"a": name}, {"ts": 2}], "n": -1.5e-3, "none": null});
        events.push(json!({"ph": "X", "name": name, "ts": format!("{}.{:03}", ns / 1000, ns % 1000), "args": args}));
        seen.push((name, ns, args));
    }
    let document = if random.random() { json!(events) } else { json!({"a": [{}, {}], "traceEvents": events, "z": 7}) };
    let write = if random.random() { serde_json::to_vec } else { serde_json::to_vec_pretty };
    (write(&document).unwrap(), seen)
}

#[test]
fn blocks_of_any_size_give_what_a_json_parser_gives() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..60 {
        let (bytes, expected) = sample(&mut random);
        let (seen, ending) = read(&bytes, random.random_range(1..3000), random.random_range(1..4)).unwrap();
        assert_eq!(seen, expected);
        assert!(ending.cut.is_none() && ending.keys.is_none_or(|keys| keys.get("z").integer() == Some(7)));
    }
}

#[test]
fn a_cut_file_gives_its_whole_events_and_the_place() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for _ in 0..60 {
        let (bytes, expected) = sample(&mut random);
        let kept = &bytes[..random.random_range(0..bytes.len())];
        let Ok((seen, ending)) = read(kept, 500, 2) else {
            assert!(kept.len() < 64, "only a cut before the list is an error");
            continue;
        };
        assert_eq!(seen, expected[..seen.len()]);
        assert!(seen.len() + 1 >= memchr::memmem::find_iter(kept, b"\"ph\"").count());
        assert!(ending.cut.unwrap().to_string().contains("byte"));
    }
}

#[test]
fn damage_never_panics() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let mut refused = 0;
    for _ in 0..100 {
        let (mut bytes, _) = sample(&mut random);
        for _ in 0..3 {
            let at = random.random_range(0..bytes.len());
            bytes[at] = *b"\0\"\\{}[],:\xff".choose(&mut random).unwrap();
        }
        refused += usize::from(read(&bytes, 700, 2).is_err());
    }
    assert!(refused > 30, "{refused}");
}

#[test]
fn what_is_no_timeline_is_refused_with_its_place() {
    let error = |bytes: &[u8]| format!("{:#}", read(bytes, 1 << 20, 1).unwrap_err());
    assert!(error(b"[{\"ts\":1},oops]").contains("byte 10"));
    assert!(error(b"[{\"ts\":1}][{\"ts\":2}]").contains("byte 10"));
    assert!(error(b"[{\"ts\":\"soon\"}]").contains("'soon' is not a time"));
    assert!(error(b"{\"a\":1}").contains("traceEvents"));
    assert!(error(&[b"[{\"name\":\"", &vec![b'x'; 18 << 20][..]].concat()).contains("16 MiB"));
    assert_eq!(read("\u{feff}[{\"ts\":1},]".as_bytes(), 9, 1).unwrap().0.len(), 1);
}
