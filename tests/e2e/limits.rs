//! Passes each limit in `docs/limits.md`, and looks for the words that the page promises.

use std::{
    fs,
    io::Write,
    process::{Command, Stdio},
    time::Duration,
};

use flate2::{Compression, write::GzEncoder};
use millrace_tests::*;
use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::sleep,
};

use crate::one_step::step;

/// For a debug build, whose start alone takes about 100 MB.
const MOST_MEMORY: u64 = 300_000_000;
const MOST_SECONDS: &str = "--cpu=30";

#[tokio::test]
async fn each_limit_gives_the_refusal_that_its_page_says() {
    let page = fs::read_to_string(repository("docs/limits.md")).unwrap();
    let rows =
        page.lines().skip_while(|line| !line.starts_with("|---")).skip(1).take_while(|line| line.starts_with('|'));
    let (mut faults, mut count) = (Vec::new(), 0);
    for row in rows {
        let [_, what, _, _, words, _] = Vec::from_iter(row.split('|').map(str::trim))[..] else { panic!("{row}") };
        let said = refusal(what).await;
        faults.extend((!said.contains(words.trim_matches('`'))).then(|| format!("{what}: {said:.900}")));
        count += 1;
    }
    assert!(faults.is_empty() && count > 20, "{}", faults.join("\n"));
}

async fn refusal(what: &str) -> String {
    let (json, xml, records) =
        ("type: EvaluateJsonPath, all: true", "type: ConvertXMLToJSON", "type: ConvertRecord, writer: json");
    let list = |count, item: fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(",");
    let expression = |text: &str| format!("type: UpdateAttribute, set: {{a: \"{text}\"}}");
    match what {
        "A request's body" => listener("Content-Length: 100000001\r\n\r\n".into()).await,
        "A request's line and headers" => listener(format!("A: {}\r\n\r\n", "a".repeat(17_000))).await,
        "Connections to one listening address" => {
            let (_millrace, port) = listening().await;
            crowded(port, 4096).await
        }
        "Connections to the editor and API" => {
            let served = Served::empty().await;
            crowded(served.port, 512).await
        }
        "Parts of a multipart form" => {
            let form = "--b\r\nContent-Disposition: form-data; name=a\r\n\r\nx\r\n".repeat(1001) + "--b--\r\n";
            listener(format!(
                "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {}\r\n\r\n{form}",
                form.len()
            ))
            .await
        }
        "A body sent to the admin API" => {
            let served = Served::empty().await;
            let head = format!(
                "Authorization: Bearer {}\r\nContent-Type: application/json\r\nContent-Length: 20000001",
                Served::TOKEN
            );
            exchange(served.port, "/api/flows", format!("{head}\r\n\r\n{}", " ".repeat(20_000_001))).await
        }
        "A reply to `InvokeHTTP`, after decompression" => {
            let bomb = gzip(&[0; 10_000_000]);
            let server =
                MockServer::start(move |_| std::future::ready(([("content-encoding", "gzip")], bomb.clone()))).await;
            tried(&format!("type: InvokeHTTP, url: '{}', max_response: 2MB", server.url()), "").await
        }
        "A document that a processor holds in memory" => tried(json, vec![b' '; 64_000_001]).await,
        "A cached value" => tried("type: PutCache, key: k", vec![b' '; 64_000_001]).await,
        "Decompressed content" => {
            tried(
                "type: CompressContent, mode: decompress, format: gzip, max_output: 2MB",
                gzip(&[0; 1_000_000]).repeat(20_000),
            )
            .await
        }
        "The files of an archive, together" => {
            tried("type: UnpackContent, max_output: 2MB", tar_of_zeros(3_000_000)).await
        }
        "JSON nesting" => tried(json, r#"{"a":"#.repeat(100_000)).await,
        "One element of a JSON array that is split" => {
            tried("type: SplitJson, path: $", format!("[\"{}\"]", "x".repeat(70 << 20))).await
        }
        "XML nesting" => tried(xml, "<a>".repeat(100_000)).await,
        "One XML tag or run of text" => tried(xml, format!("<a>{}</a>", "x".repeat(17 << 20))).await,
        "Different names within one XML element" => {
            tried(xml, format!("<a>{}</a>", list(100_002, |n| format!("<n{n}/>")))).await
        }
        "XML entities that a document declares" => {
            let entities: String =
                (1..10).map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10))).collect();
            tried(xml, format!("<!DOCTYPE a [<!ENTITY e0 'ha'>{entities}]><a>&e9;</a>")).await
        }
        "XML entities that name a file or address" => {
            tried(xml, "<!DOCTYPE a [<!ENTITY e SYSTEM 'flow.yaml'>]><a>&e;</a>").await
        }
        "One record" => tried(&format!("{records}, reader: csv"), format!("a,b\n1,{}\n", "x".repeat(70 << 20))).await,
        "Columns of CSV" => {
            tried(&format!("{records}, reader: csv"), format!("{0}\n{0}\n", list(100_001, |n| format!("c{n}")))).await
        }
        "Attributes from the fields of one document" => {
            tried(json, format!("{{{}}}", list(5001, |n| format!("\"{n}\":0")))).await
        }
        "Attributes from the matches of `ExtractText`" => {
            tried("type: ExtractText, attributes: {a: '(x)'}, repeat: true", "x".repeat(100_000)).await
        }
        "Text that an expression builds" => tried(&expression("${literal('xx'):repeat(2000000000)}"), "").await,
        "Nesting of expressions" => {
            tried(&expression(&format!("{}1{}", "${literal(".repeat(10_000), ")}".repeat(10_000))), "").await
        }
        "Backtracking in one match of a regular expression" => {
            tried(&expression(&format!("${{literal('{}!'):matches('(a|a)*(?=b)c')}}", "a".repeat(60))), "").await
        }
        "Groups within groups of a regular expression" => {
            tried(&expression(&format!("${{a:find('{}')}}", "(".repeat(10_000))), "").await
        }
        "Nesting of RecordPath calls" => {
            tried(
                &format!("type: PartitionRecord, by: {{a: '{}/a{}'}}", "trim(".repeat(10_000), ")".repeat(10_000)),
                "",
            )
            .await
        }
        "Text that a template builds" => {
            let template = "{{#each content}}{{#each @root.content}}{{@root.content.[0]}}{{/each}}{{/each}}";
            tried(
                &format!("type: ApplyTemplate, output: text, template: '{template}'"),
                format!("[\"{}\",{}]", "x".repeat(100_000), list(1000, |_| "0".into())),
            )
            .await
        }
        "A flow file" => given("check", format!("version: 1\n#{}", " ".repeat(8_000_000))).await,
        "Nesting in a flow file" => {
            given("check", format!("version: 1\nprocessors: {}{}", "[".repeat(100), "]".repeat(100))).await
        }
        "What a flow file's aliases expand to" => {
            let levels: String =
                (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10))).collect();
            given("check", format!("version: 1\na0: &a0 text\n{levels}")).await
        }
        "Nesting in a NiFi file" => given("import", "<a>".repeat(100_000)).await,
        other => panic!("nothing passes the limit on: {other}"),
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

fn tar_of_zeros(size: usize) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("zeros"), vec![0; size]).unwrap();
    Command::new("tar").args(["-cf", "-", "zeros"]).current_dir(&folder).output().unwrap().stdout
}

/// The cause of the failure, or else why the settings were refused.
async fn tried(settings: &str, content: impl AsRef<[u8]>) -> String {
    let millrace = step(settings);
    millrace.write("input", content);
    let errors = capped(&millrace, &["try", "flow.yaml", "step", "input"]).await;
    let output = fs::read_to_string(millrace.path("output")).unwrap();
    // The line has the input too, which is slow to parse.
    let cause =
        output.rsplit_once(r#""error.message":"#).filter(|_| output.starts_with(r#"{"relationship":"failure""#));
    cause.map_or(errors, |(_, rest)| {
        serde_json::Deserializer::from_str(rest).into_iter::<Value>().next().unwrap().unwrap().to_string()
    })
}

async fn given(command: &str, file: String) -> String {
    let millrace = Millrace::from_file("flow.yaml");
    millrace.write("input", file);
    capped(&millrace, &[command, "input"]).await + &fs::read_to_string(millrace.path("output")).unwrap()
}

/// Gives standard error, and leaves standard output in the file `output`.
async fn capped(millrace: &Millrace, arguments: &[&str]) -> String {
    let mut command = Command::new("prlimit");
    command.arg(MOST_SECONDS).arg(binary()).args(arguments).current_dir(millrace.path("")).stdin(Stdio::null());
    let [output, errors] = ["output", "errors"].map(|name| fs::File::create(millrace.path(name)).unwrap());
    let mut child = command.stdout(output).stderr(errors).spawn().unwrap();
    let status = loop {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<u64>().ok());
        if peak.is_some_and(|kibibytes| kibibytes * 1024 > MOST_MEMORY) {
            child.kill().unwrap();
        }
        match child.try_wait().unwrap() {
            Some(status) => break status,
            None => sleep(Duration::from_millis(5)).await,
        }
    };
    status.code().map_or_else(
        || format!("it passed a cap, or crashed: {status}"),
        |_| fs::read_to_string(millrace.path("errors")).unwrap(),
    )
}

async fn listening() -> (Millrace, u16) {
    let port = free_port();
    let mut millrace = step(&format!("type: ListenHTTP, listen: '127.0.0.1:{port}', routes: {{success: end}}"));
    millrace.start_on(port).await;
    (millrace, port)
}

async fn listener(rest: String) -> String {
    let (_millrace, port) = listening().await;
    exchange(port, "/", rest).await
}

async fn exchange(port: u16, path: &str, rest: String) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", port)).await.unwrap(), Vec::new());
    let request = format!("POST {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\n{rest}");
    let (mut reading, mut writing) = stream.split();
    // The server may answer, and close, before it has read everything.
    _ = tokio::join!(writing.write_all(request.as_bytes()), reading.read_to_end(&mut answer));
    String::from_utf8_lossy(&answer).into_owned()
}

/// The refusal that a request gets while `limit` connections are open. Once they close, requests must be served again.
async fn crowded(port: u16, limit: usize) -> String {
    allow_all_descriptors();
    let connect = async || TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    let post = async || exchange(port, "/", format!("Content-Length: 500000\r\n\r\n{}", " ".repeat(500_000))).await;
    let mut silent = Vec::new();
    for _ in 0..limit {
        silent.push(connect().await);
    }
    // The connection that found the port open may have kept one of those from its place.
    let refusal = eventually("a refusal", async || {
        silent.push(connect().await);
        Some(post().await).filter(|answer| answer.starts_with("HTTP/1.1 503"))
    })
    .await;
    assert!(refusal.contains("retry-after: 1"), "{refusal}");
    // One that is past the limit and says nothing does not keep its descriptor.
    assert_eq!(connect().await.read(&mut [0]).await.unwrap(), 0);
    drop(silent);
    eventually("room", async || matches!(post().await.split(' ').nth(1), Some(status) if status != "503")).await;
    refusal
}

/// The usual soft limit, 1,024, is too few for the test's own ends of the connections.
fn allow_all_descriptors() {
    let script = format!("prlimit --pid={} --nofile=$(ulimit -Hn):", std::process::id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}
