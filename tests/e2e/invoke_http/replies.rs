//! What is sent, and what becomes of each kind of reply.

use std::{collections::HashSet, io::Write, sync::Arc, time::Duration};

use axum::body::Body;
use flate2::{Compression, write::GzEncoder};
use futures::stream;
use tokio::sync::Barrier;

use super::*;

#[tokio::test]
async fn a_reply_becomes_content_and_attributes() {
    let headers = [
        ("content-type", "application/json"),
        ("x-tag", "a"),
        ("x-tag", "b"),
        ("set-cookie", "session=hush"),
        ("filename", "theirs"),
        ("mime.type", "theirs"),
    ];
    let mock = MockServer::start(move |_| async move { reply(201, &headers, "{}") }).await;
    let settings = format!("url: '{}/a/${{v}}?q=${{v}}', method: put, headers: {{X-Name: '${{v}}'}}", mock.url());
    let attributes = [("v", "b/c &d"), ("filename", "ours"), ("mime.type", "text/csv")];
    let sent = &invoke(&settings, [input("00420,4E21", &attributes)]).await[0];

    let request = &mock.requests()[0];
    assert_eq!(format!("{} {}", request.method, request.uri), "PUT /a/b%2Fc%20%26d?q=b%2Fc%20%26d");
    assert_eq!((request.header("x-name"), request.header("content-type")), (Some("b/c &d"), Some("text/csv")));
    assert_eq!(request.text(), "00420,4E21");
    assert_eq!((&*sent.relationship, sent.text()), ("response", "{}"));
    let expected = [
        ("invokehttp.status.code", "201"),
        ("invokehttp.status.message", "Created"),
        ("invokehttp.request.url", &format!("{}{}", mock.url(), request.uri)),
        ("mime.type", "application/json"),
        ("filename", "ours"),
        ("X-Tag", "a,b"),
    ];
    expected.iter().for_each(|(name, value)| assert_eq!(sent.attribute(name), *value));
    assert!(!format!("{sent:?}").contains("hush"));
}

#[tokio::test]
async fn a_reply_can_go_to_an_attribute() {
    let mock = MockServer::start(|_| async { "Dublin" }).await;
    let sent = &invoke(&format!("url: '{}', attribute: city", mock.url()), [input("kept", &[])]).await[0];
    assert_eq!((sent.text(), sent.attribute("city")), ("kept", "Dublin"));
    assert!(mock.requests()[0].body.is_empty());
}

#[tokio::test]
async fn each_status_has_its_relationship() {
    let mock =
        MockServer::start(|request| async move { reply(request.uri.path()[1..].parse().unwrap(), &[], "why") }).await;
    let cases = [
        ("400", "no_retry"),
        ("401", "no_retry"),
        ("404", "no_retry"),
        ("408", "retry"),
        ("429", "retry"),
        ("503", "retry"),
    ];
    let settings = format!("url: '{}/${{v}}?n=1'", mock.url());
    let sent = invoke(&settings, values(&cases.map(|(status, _)| status))).await;
    assert_eq!(sent.len(), cases.len());
    for (sent, (status, relationship)) in sent.iter().zip(cases) {
        sent.assert_failed(relationship, &format!("GET {}/{status}: {status}", mock.url()));
        assert_eq!(sent.attribute("invokehttp.response.body"), "why");
    }
}

#[tokio::test]
async fn a_line_break_cannot_add_a_header() {
    let mock = MockServer::start(|_| async {}).await;
    let sent =
        invoke(&format!("url: '{}', headers: {{X-Name: '${{v}}'}}", mock.url()), values(&["a\r\nX-More: b"])).await;
    sent[0].assert_failed("failure", "line break");
    assert_eq!(mock.count(), 0);
}

#[tokio::test]
async fn text_becomes_utf8_exactly_once() {
    const DECLARED: &[u8] = b"<?xml version='1.0' encoding='ISO-8859-1'?><n>Z\xFCrich</n>";
    const CASES: [(&str, &[u8], Option<&str>); 6] = [
        ("text/plain; charset=ISO-8859-1", b"Z\xFCrich", Some("Zürich")),
        ("application/json; charset=\"utf-16\"", b"\xFE\xFF\0\"\0\xFC\0\"", Some("\"ü\"")),
        ("application/atom+xml; charset=latin1", b"<n>Z\xFCrich</n>", Some("<n>Zürich</n>")),
        ("text/xml; charset=ISO-8859-1", DECLARED, None),
        ("image/png; charset=ISO-8859-1", b"\x89PNG", None),
        ("text/plain", b"Z\xFCrich", None),
    ];
    let mock = MockServer::start(|request| async move {
        let (media_type, body, _) = CASES[request.number];
        reply(200, &[("content-type", media_type)], body)
    })
    .await;
    let sent = invoke(&format!("url: '{}', concurrency: 1", mock.url()), values(&[""; 6])).await;
    assert_eq!(sent.iter().map(|sent| sent.content.as_deref()).collect::<Vec<_>>(), CASES.map(|(.., text)| text));
    assert_eq!(sent[0].attribute("mime.type"), "text/plain; charset=utf-8");
    assert_eq!(sent[3].attribute("mime.type"), CASES[3].0);
}

#[tokio::test]
async fn the_size_limit_applies_after_decompression() {
    let mock = MockServer::start(|request| async move {
        let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
        packed.write_all(&vec![b'a'; request.uri.path()[1..].parse().unwrap()]).unwrap();
        reply(200, &[("content-encoding", "gzip")], packed.finish().unwrap())
    })
    .await;
    let sent = invoke(&format!("url: '{}/${{v}}', max_response: 10kB", mock.url()), values(&["10000", "10001"])).await;
    assert_eq!(sent[0].text(), "a".repeat(10_000));
    sent[1].assert_failed("failure", "exceeds max_response");
}

#[tokio::test]
async fn a_large_body_passes_through_in_flat_memory() {
    const CHUNK: &[u8] = &[7; 1 << 16];
    const CHUNKS: usize = 3000;
    let source = MockServer::start(|_| async {
        Body::from_stream(stream::iter(std::iter::repeat_n(Ok::<_, String>(CHUNK), CHUNKS)))
    })
    .await;
    let sink = MockServer::start(|_| async {}).await;
    let mut millrace = relay(&format!("url: '{}'", source.url()), &sink);
    millrace.start();
    let upload = &sink.wait_for(1).await[0];
    assert_eq!(upload.header("content-length"), Some(&*(CHUNK.len() * CHUNKS).to_string()));
    assert!(upload.body.chunks(CHUNK.len()).all(|chunk| chunk == CHUNK));
    // The bound is under the body's size, and leaves room for the debug binary's own pages.
    assert!(millrace.peak_memory() < 150_000_000, "{} bytes", millrace.peak_memory());
}

async fn never_ending() -> MockServer {
    let drip = |()| async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        Some((Ok::<_, String>("."), ()))
    };
    MockServer::start(move |_| async move { Body::from_stream(stream::unfold((), drip)) }).await
}

#[tokio::test]
async fn a_reply_that_never_ends_meets_the_deadline() {
    let mock = never_ending().await;
    invoke_once(&format!("url: '{}', timeout: 500ms", mock.url())).await.assert_failed("retry", "within `timeout`");
}

#[tokio::test]
async fn a_reply_that_never_ends_does_not_prevent_a_stop() {
    let mock = never_ending().await;
    let mut millrace = relay(&format!("url: '{}', timeout: 1h", mock.url()), &mock);
    millrace.start();
    mock.wait_for(1).await;
    millrace.stop().await;
}

#[tokio::test]
async fn requests_overlap_on_pooled_connections_and_leave_in_order() {
    let four_at_once = Arc::new(Barrier::new(4));
    let mock = MockServer::start(move |request| {
        let four_at_once = four_at_once.clone();
        async move {
            four_at_once.wait().await;
            request.uri.path()[1..].to_owned()
        }
    })
    .await;
    let numbers: Vec<_> = (0..100).map(|number| number.to_string()).collect();
    let sent = invoke(&format!("url: '{}/${{v}}'", mock.url()), numbers.iter().map(|v| input("", &[("v", v)]))).await;
    assert_eq!(sent.iter().map(Sent::text).collect::<Vec<_>>(), numbers);
    let connections: HashSet<_> = mock.requests().iter().map(|request| request.peer).collect();
    assert!(connections.len() < 20, "{connections:?}");
}

#[tokio::test]
async fn equal_gets_share_a_reply_within_a_scope() {
    let mock = MockServer::start(|request| async move {
        reply(if request.uri == "/gone" { 404 } else { 200 }, &[], request.number.to_string())
    })
    .await;
    let settings = format!("url: '{}/${{v}}', cache_for: 1h, cache_scope: '${{sweep}}'", mock.url());
    let asked = [("a", "1"), ("a", "1"), ("a", "1"), ("b", "1"), ("a", "2"), ("a", "1"), ("gone", "1"), ("gone", "1")];
    let sent = invoke(&settings, asked.map(|(v, sweep)| input("", &[("v", v), ("sweep", sweep)]))).await;
    let mut fetched = targets(&mock);
    fetched.sort();
    assert_eq!(fetched, ["/a", "/a", "/b", "/gone", "/gone"]);
    let reused: Vec<_> = sent[..6].iter().map(|sent| sent.attribute("invokehttp.cached")).collect();
    assert_eq!(reused, ["false", "true", "true", "false", "false", "true"]);
    assert_eq!(sent[5].text(), sent[0].text());
}
