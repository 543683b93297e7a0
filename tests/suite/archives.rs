//! A `.zip` or `.tar.gz` as data.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::s3_server::S3Server;
use crate::support::{Outcome, SAMPLE, Scratch, ascq, command, files_under, project, rows};

const TOTALS: &str = "SELECT rank, count(*), max(duration_us) FROM kernels GROUP BY rank ORDER BY rank";

type Members = Vec<(String, Vec<u8>)>;

fn members(folder: &str) -> Members {
    let folder = project(folder);
    let member = |file: &std::path::PathBuf| {
        (format!("训练 job/{}", file.strip_prefix(&folder).unwrap().display()), fs::read(file).unwrap())
    };
    files_under(&folder).iter().map(member).collect()
}

fn zip(path: &str, members: &Members, method: CompressionMethod) {
    let mut zip = ZipWriter::new(File::create(path).unwrap());
    for (name, content) in members {
        zip.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap();
}

fn tar_gz(path: &str, members: &Members) {
    let mut tar = tar::Builder::new(GzEncoder::new(File::create(path).unwrap(), Compression::fast()));
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, name, &content[..]).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap();
}

/// Runs `sql`, and checks that nothing is left in the temporary folder or beside the archive.
fn query(sql: &str, archive: &str, scratch: &Scratch) -> Outcome {
    let before = files_under(scratch.at(""));
    let outcome = Outcome::of(command().env("TMPDIR", scratch.at("")).args(["sql", sql, archive, "--json"]));
    assert_eq!(files_under(scratch.at("")), before);
    outcome
}

#[test]
fn an_archive_reads_like_its_folder() {
    let scratch = Scratch::new();
    let (databases, pack) = (scratch.at("databases"), scratch.at("pack"));
    ascq(&["simulate", &databases, "--export", "db", "--tp", "1", "--pp", "1", "--layers", "1"]).exits(0);
    ascq(&["pack", SAMPLE, &pack]).exits(0);
    let tensors = "SELECT count(*) FROM dump_tensors";
    let experts = "SELECT sum(tokens) FROM expert_load";
    let cases = [
        (SAMPLE, TOTALS),
        (&databases, TOTALS),
        (&pack, TOTALS),
        ("testdata/dumps/nan", tensors),
        ("testdata/experts", experts),
    ];
    for (folder, sql) in cases {
        let mut members = members(folder);
        members.push((format!("__MACOSX/{}", members[members.len() - 1].0), b"litter".to_vec()));
        members.extend(["README.txt", "Thumbs.db", "logs/run.log"].map(|name| (name.to_owned(), b"stray".to_vec())));
        tar_gz(&scratch.at("job.tar.gz"), &members);
        members.iter_mut().for_each(|(name, _)| *name = name.replace('/', "\\"));
        zip(&scratch.at("job.ZIP"), &members, CompressionMethod::Deflated);
        let expected = json!(rows(sql, folder));
        for archive in ["job.tar.gz", "job.ZIP", "job.ZIP/训练 job/"] {
            let archive = format!("{}/{archive}", scratch.at(""));
            assert_eq!(query(sql, &archive, &scratch).exits(0).json(), expected, "{folder} as {archive}");
        }
    }
}

#[test]
fn an_archive_can_be_in_a_bucket_or_be_packed_and_a_folder_can_be_named_like_one() {
    let (scratch, expected) = (Scratch::new(), rows(TOTALS, SAMPLE));
    assert_eq!(rows(TOTALS, &scratch.copy(SAMPLE, "folder.zip")), expected);
    tar_gz(&scratch.at("job.tgz"), &members(SAMPLE));
    ascq(&["pack", &scratch.at("job.tgz"), &scratch.at("pack")]).exits(0);
    assert_eq!(ascq(&["sql", TOTALS, &scratch.at("pack")]).exits(0).stderr, "");
    ascq(&["sql", TOTALS, &scratch.at("job.tgz"), "-o", &scratch.at("job.tgz")]).exits(2).says("input");

    let Some(server) = S3Server::start() else { return };
    fs::copy(scratch.at("job.tgz"), server.path("job.tgz")).unwrap();
    assert_eq!(server.ascq(&["sql", TOTALS, "s3://data/job.tgz", "--json"]).exits(0).json(), json!(expected));
}

#[test]
fn a_corrupt_member_is_named_and_the_others_answer() {
    let (scratch, members) = (Scratch::new(), members(SAMPLE));
    let (archive, (name, content)) =
        (scratch.at("job.zip"), members.iter().find(|(name, _)| name.ends_with("kernel_details.csv")).unwrap());
    zip(&archive, &members, CompressionMethod::Stored);
    let mut bytes = fs::read(&archive).unwrap();
    let start = memchr::memmem::find(&bytes, content).unwrap();
    bytes[start + content.len() / 2] ^= 1;
    fs::write(&archive, &bytes).unwrap();
    let outcome = query(TOTALS, &archive, &scratch).exits(3).says(&format!("{archive}/{name}: it cannot be unpacked"));
    assert_eq!(outcome.json(), json!(rows(TOTALS, SAMPLE)[1..]));

    fs::write(&archive, &bytes[..bytes.len() / 2]).unwrap();
    query(TOTALS, &archive, &scratch).exits(2).says("job.zip: the archive is cut or corrupt");
    fs::write(&archive, "<html>Please sign in</html>").unwrap();
    query(TOTALS, &archive, &scratch).exits(2).says("neither a zip nor a tar");
}

#[test]
fn a_cut_tar_gives_its_whole_members_and_a_corrupt_one_nothing() {
    let scratch = Scratch::new();
    let archive = scratch.at("job.tar.gz");
    tar_gz(&archive, &members(SAMPLE));
    let mut bytes = fs::read(&archive).unwrap();
    fs::write(&archive, &bytes[..bytes.len() * 5 / 8]).unwrap();
    let outcome = query(TOTALS, &archive, &scratch).exits(3).says("job.tar.gz: the archive is cut short");
    assert_eq!(outcome.json(), json!(rows(TOTALS, SAMPLE)[..2]));

    let checksum = bytes.len() - 6;
    bytes[checksum] ^= 1;
    fs::write(&archive, bytes).unwrap();
    query(TOTALS, &archive, &scratch).exits(2).says("job.tar.gz: the archive is corrupt");
}

#[test]
fn a_member_cannot_climb_out() {
    let (scratch, mut members) = (Scratch::new(), members(SAMPLE));
    members.push(("../escaped.csv".into(), b"a\n1\n".to_vec()));
    fs::create_dir(scratch.at("inner")).unwrap();
    zip(&scratch.at("inner/job.zip"), &members, CompressionMethod::Deflated);
    let outcome = query(TOTALS, &scratch.at("inner/job.zip"), &scratch).exits(3).says("'../escaped.csv' was left out");
    assert_eq!(outcome.json(), json!(rows(TOTALS, SAMPLE)));
}

#[test]
fn an_archive_that_would_unpack_beyond_the_limit_is_refused_at_once() {
    let scratch = Scratch::new();
    let mut header = tar::Header::new_gnu();
    header.set_path("job/kernel_details.csv").unwrap();
    header.set_size(1 << 40);
    header.set_cksum();
    let mut gzip = GzEncoder::new(File::create(scratch.at("job.tar.gz")).unwrap(), Compression::fast());
    gzip.write_all(header.as_bytes()).unwrap();
    gzip.finish().unwrap();

    zip(
        &scratch.at("job.zip"),
        &vec![("job/kernel_details.csv".into(), vec![b'0'; 1000])],
        CompressionMethod::Deflated,
    );
    let mut bytes = fs::read(scratch.at("job.zip")).unwrap();
    let declared_size = memchr::memmem::find(&bytes, b"PK\x01\x02").unwrap() + 24;
    bytes[declared_size..declared_size + 4].copy_from_slice(&(3u32 << 30).to_le_bytes());
    fs::write(scratch.at("job.zip"), bytes).unwrap();
    for archive in ["job.tar.gz", "job.zip"] {
        query(TOTALS, &scratch.at(archive), &scratch).exits(2).says(archive).says("more than 256.0 MiB, the limit");
    }
}

#[test]
fn too_long_a_name_is_refused() {
    let scratch = Scratch::new();
    let named = |length: usize| vec![("a".repeat(length), Vec::new())];
    zip(&scratch.at("job.zip"), &named(4097), CompressionMethod::Stored);
    query(TOTALS, &scratch.at("job.zip"), &scratch).exits(2).says("over the limit of 4096 bytes");
    for (length, limit) in [(4097, "over the limit of 4096 bytes"), (17 << 20, "over the limit of 16 MiB")] {
        let mut tar = tar::Builder::new(File::create(scratch.at("job.tar")).unwrap());
        tar.append_pax_extensions([("path", "a".repeat(length).as_bytes())]).unwrap();
        let mut header = tar::Header::new_ustar();
        header.set_size(0);
        tar.append_data(&mut header, "short", &[][..]).unwrap();
        tar.finish().unwrap();
        query(TOTALS, &scratch.at("job.tar"), &scratch).exits(2).says(limit);
    }
}

#[test]
fn a_zip_of_too_many_members_is_refused_before_they_are_listed() {
    let (scratch, count) = (Scratch::new(), 4_000_001u64);
    let (start, end) = (4, 4 + 46 * count);
    let numbers = |values: &[u64]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
    let zip64_end =
        [b"PK\x06\x06", &numbers(&[44])[..], &[45, 0, 45, 0], &numbers(&[0, count, count, end - start, start])];
    let locator = [b"PK\x06\x07\0\0\0\0", &numbers(&[end])[..], &[1, 0, 0, 0]];
    let plain_end = [&b"PK\x05\x06\0\0\0\0"[..], &[0xFF; 12], &[0, 0]];
    let file = File::create(scratch.at("job.zip")).unwrap();
    file.write_all_at(b"PK\x03\x04PK\x01\x02", 0).unwrap();
    file.write_all_at(&[zip64_end.concat(), locator.concat(), plain_end.concat()].concat(), end).unwrap();
    query(TOTALS, &scratch.at("job.zip"), &scratch).exits(2).says("more members than the limit of 4000000");
}
