//! GetFile, FetchFile and PutFile.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use millrace_tests::*;
use serde_json::{Value, json};

use crate::one_step::{feeding, input, step, try_step};

/// The paths of all files under a folder, sorted. Hidden ones count.
pub fn files_in(folder: &Path) -> Vec<String> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().display().to_string();
        match entry.path().is_dir() {
            true => paths.extend(files_in(&entry.path()).iter().map(|inner| format!("{name}/{inner}"))),
            false => paths.push(name),
        }
    }
    paths.sort();
    paths
}

/// Bytes in which a lost or misplaced chunk shows.
pub fn noise(size: usize) -> Bytes {
    let mut block = vec![0; 10_007];
    fastrand::Rng::with_seed(7).fill(&mut block);
    Bytes::from(block.repeat(size.div_ceil(block.len()))).slice(..size)
}

const COPY: &str = "type: PutFile, directory: 'out/${path}'";
const APPEND: &str = "type: PutFile, directory: out, name: all, conflict: append";

fn flow(get_settings: &str, next: &str) -> String {
    format!(
        "version: 1
name: test
processors:
  get: {{type: GetFile, directory: in, routes: {{success: next}}, {get_settings}}}
  next: {{{next}}}"
    )
}

fn watching(get_settings: &str, next: &str, files: &[(&str, &str)]) -> Millrace {
    let millrace = Millrace::new(&flow(get_settings, next));
    for (name, content) in files {
        millrace.write(Path::new("in").join(name), content);
    }
    millrace
}

fn text(millrace: &Millrace, path: &str) -> String {
    fs::read_to_string(millrace.path(path)).unwrap_or_default()
}

#[tokio::test]
async fn get_file_takes_only_what_it_is_told_to() {
    let all = [".hidden/a.xml", ".part.xml", "a.xml", "a.xml.bak", "sub/b.xml"];
    let cases: [(&str, &[&str]); 3] = [
        ("", &["a.xml", "a.xml.bak", "sub/b.xml"]),
        (r"min_age: 0s, pattern: '.*\.xml'", &["a.xml", "sub/b.xml"]),
        ("min_age: 0s, recurse: false", &["a.xml", "a.xml.bak"]),
    ];
    for (settings, taken) in cases {
        let mut millrace = watching(settings, COPY, &all.map(|name| (name, name)));
        assert_eq!(millrace.run_until_idle("500ms").await, 0);
        assert_eq!(files_in(&millrace.path("out")), taken, "{settings}");
        assert_eq!(
            files_in(&millrace.path("in")),
            Vec::from_iter(all.into_iter().filter(|name| !taken.contains(name)))
        );
        assert_eq!(text(&millrace, "out/a.xml"), "a.xml");
    }
}

#[tokio::test]
async fn get_file_writes_nifis_attributes() {
    let describe =
        format!("type: AttributesToJSON, destination: content, routes: {{success: put}}}}\n  put: {{{APPEND}");
    let mut millrace = watching("min_age: 0s", &describe, &[("sub/a.txt", "x")]);
    let file = File::open(millrace.path("in/sub/a.txt")).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000)).unwrap();
    file.set_permissions(fs::Permissions::from_mode(0o640)).unwrap();
    assert_eq!(millrace.run_until_idle("500ms").await, 0);

    let found: Value = serde_json::from_str(&text(&millrace, "out/all")).unwrap();
    let expected = json!({
        "filename": "a.txt",
        "path": "sub/",
        "absolute.path": format!("{}/", millrace.path("in/sub").canonicalize().unwrap().display()),
        "file.lastModifiedTime": "2023-11-14T22:13:20+0000",
        "file.permissions": "rw-r-----",
    });
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&found[name], value, "{name}");
    }
}

#[tokio::test]
async fn get_file_reports_what_it_cannot_read_and_goes_on() {
    let mut millrace = watching("min_age: 0s, schedule: 50ms", APPEND, &[]);
    millrace.start();
    millrace.wait_for_log("cannot read").await;
    millrace.stop().await;

    millrace.write("in/b", "fine");
    symlink(millrace.write("secret", "hush"), millrace.path("in/a")).unwrap();
    assert_eq!(millrace.run_until_idle("500ms").await, 3, "something is left unread");
    assert!(millrace.log().contains("it is not a regular file"));
    assert_eq!(text(&millrace, "out/all"), "fine");
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn get_file_leaves_a_file_that_is_open_for_writing() {
    let mut millrace = watching("min_age: 0s, schedule: 50ms", COPY, &[("growing", "first "), ("other", "x")]);
    let mut writer = File::options().append(true).open(millrace.path("in/growing")).unwrap();
    millrace.start();
    eventually("the other file to go", async || !millrace.path("in/other").exists()).await;
    writer.write_all(b"second").unwrap();
    drop(writer);
    eventually("the whole file", async || text(&millrace, "out/growing") == "first second").await;
}

#[tokio::test]
async fn get_file_leaves_a_young_file() {
    let mut millrace = watching("min_age: 1h", COPY, &[("young", "x"), ("old", "x")]);
    File::open(millrace.path("in/old")).unwrap().set_modified(SystemTime::now() - Duration::from_secs(3700)).unwrap();
    assert_eq!(millrace.run_until_idle("500ms").await, 0);
    assert_eq!([files_in(&millrace.path("in")), files_in(&millrace.path("out"))], [["young"], ["old"]]);
}

#[tokio::test]
async fn a_kept_file_is_read_once_across_restarts_until_it_changes() {
    let mut millrace = watching("keep: true, min_age: 0s, schedule: 50ms", APPEND, &[("a", "one;")]);
    for (change, expected) in [(None, "one;"), (None, "one;"), (Some("two;"), "one;two;")] {
        change.map(|content| millrace.write("in/a", content));
        assert_eq!(millrace.run_until_idle("400ms").await, 0);
        assert_eq!(text(&millrace, "out/all"), expected);
    }
    assert_eq!(files_in(&millrace.path("in")), ["a"]);
}

#[tokio::test]
async fn a_removed_file_survives_kill_9() {
    let stuck = format!("type: InvokeHTTP, url: 'http://127.0.0.1:{}', routes: {{others: end}}", free_port());
    let mut millrace = watching("min_age: 0s", &stuck, &[]);
    let names = Vec::from_iter((0..1200).map(|number| format!("{number:04}")));
    for round in names.chunks(600) {
        round.iter().for_each(|name| drop(millrace.write(format!("in/{name}"), name)));
        let first = millrace.path("in").join(&round[0]);
        millrace.start();
        eventually("a file to be removed", async || !first.exists()).await;
        millrace.kill();
    }
    millrace.write_flow(&flow("min_age: 0s", APPEND));
    assert_eq!(millrace.run_until_idle("1s").await, 0);
    assert_eq!(text(&millrace, "out/all"), names.concat());
    assert_eq!(files_in(&millrace.path("in")), [""; 0]);
}

#[tokio::test]
async fn a_large_file_is_got_fetched_and_put_in_flat_memory() {
    let fetch = format!(
        "type: FetchFile, path: '${{absolute.path}}/${{filename}}', routes: {{success: put, not_found: end}}}}\n  put: {{{COPY}"
    );
    let (mut millrace, content) = (watching("keep: true, min_age: 0s", &fetch, &[]), noise(200_000_000));
    millrace.write("in/large", &content);
    millrace.start();
    eventually("the copy", async || millrace.path("out/large").exists()).await;
    assert!(fs::read(millrace.path("out/large")).unwrap() == content, "the file appears whole");
    assert!(millrace.peak_memory() < 150_000_000, "{} bytes", millrace.peak_memory());
}

#[tokio::test]
async fn fetch_file_reads_from_the_flows_folder() {
    let millrace = step("type: FetchFile, path: 'stations/${code}'");
    millrace.write("stations/CNLLY", "Connolly");
    let sent = try_step(&millrace, ["CNLLY", "NONE", "../flow.yaml"].map(|code| input("x", &[("code", code)]))).await;
    assert_eq!((&*sent[0].relationship, sent[0].text()), ("success", "Connolly"));
    assert_eq!((&*sent[1].relationship, sent[1].text()), ("not_found", "x"));
    sent[2].assert_failed("failure", "leads out of the directory");
}

#[tokio::test]
async fn put_file_settles_conflicts() {
    let cases = [
        ("fail", "old", ["failure", "success", "failure"]),
        ("replace", "two", ["success"; 3]),
        ("ignore", "old", ["success"; 3]),
        ("append", "oldoneoldtwo", ["success"; 3]),
    ];
    for (conflict, expected, routes) in cases {
        let millrace = step(&format!("type: PutFile, directory: out, name: a, conflict: {conflict}"));
        let modes = || fs::metadata(millrace.path("out/a")).unwrap().permissions();
        millrace.write("out/a", "old");
        let usual = modes();
        let sent = try_step(&millrace, ["one", "old", "two"].map(|content| input(content, &[]))).await;
        assert_eq!(Vec::from_iter(sent.iter().map(|sent| &sent.relationship)), routes, "{conflict}");
        assert_eq!(text(&millrace, "out/a"), expected);
        assert_eq!(files_in(&millrace.path("out")), ["a"], "no temporary file is left");
        assert_eq!(modes(), usual);
    }
}

#[tokio::test]
async fn a_bad_name_fails_alone_and_nothing_leaves_the_directory() {
    let long = "n".repeat(300);
    let bad = ["../escaped", "a/../../escaped", "/", "folder/", "nul\0", &long, "first/under-a-file"];
    let good = Vec::from_iter((0..300).map(|number| format!("sub/{number:03}")));
    let names = [&bad.map(String::from)[..], &good].concat();
    let mut millrace = feeding(&names, "step: {type: PutFile, directory: deep/out, name: '${value}'}");
    millrace.write("deep/out/first", "x");
    assert_eq!(millrace.run_until_idle("1s").await, 3);
    assert!(millrace.log().contains(&format!("{} FlowFiles", bad.len())));
    assert_eq!(files_in(&millrace.path("deep/out/sub")).len(), good.len());
    assert_eq!(files_in(&millrace.path("deep")).len(), good.len() + 1);
}
