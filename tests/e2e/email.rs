//! `PutEmail` against aiosmtpd, with Python's `email` package to read what arrives.

use millrace_tests::*;

use crate::one_step::{Sent, feeding, input, step, try_step};

const USUAL: &str = "from: fleet@example.com, to: ann@example.com, subject: '${value}'";
const TO_VALUE: &str = "from: fleet@example.com, to: '${value}'";
const ACCOUNT: [&str; 3] = ["--account", "me@example.com", "hush/:#1"];
const SIGN_IN: &str = "me%40example.com:hush%2F%3A%231@";

fn settings(server: &str, rest: &str) -> String {
    format!("type: PutEmail, server: '{server}', retry: {{delay: 50ms, max_delay: 200ms}}, {rest}")
}

async fn send(server: &str, rest: &str, values: &[&str]) -> Vec<Sent> {
    try_step(&step(&settings(server, rest)), values.iter().map(|value| input("x", &[("value", value)]))).await
}

fn running(server: &str, rest: &str, values: &[&str]) -> Millrace {
    let mut millrace = feeding(values, &format!("step: {{{}}}", settings(server, rest)));
    millrace.start();
    millrace
}

fn subjects(messages: &[Email]) -> Vec<&str> {
    messages.iter().map(Email::subject).collect()
}

fn envelopes(messages: &[Email]) -> Vec<String> {
    messages.iter().map(|message| message.recipients.join(" ").replace("@example.com", "")).collect()
}

#[tokio::test]
async fn a_whole_message_arrives_as_it_was_written() {
    let smtp = Smtp::start().await;
    let millrace = step(&settings(
        &smtp.url(),
        r#"from: 'Flít <fleet@example.com>', to: ['"Ó Sé, Seán" <sean@example.com>; ann@example.com', 'zoë@bücher.example'],
        cc: 'ann@EXAMPLE.com', bcc: boss@example.com, reply_to: desk@example.com, subject: '🚚 ${name}',
        body: "${name}\n.\n..end", html: '<b>${name}</b>', attach_content: true, attachments: [map.png]"#,
    ));
    millrace.write("map.png", [0, 255, 10, 13]);
    let attributes = [("name", "<Zürich> & 00420"), ("filename", "../Übersicht \"1\".txt"), ("mime.type", "text/csv")];
    let sent = try_step(&millrace, [input("a\nb\r\n", &attributes)]).await;

    let [message] = &smtp.messages()[..] else { panic!("{sent:?}") };
    assert_eq!(envelopes(&smtp.messages()), ["sean ann zoë@xn--bcher-kva.example boss"]);
    assert_eq!(message.header("From"), Some("Flít <fleet@example.com>"));
    assert!(message.header("To").unwrap().starts_with(r#""Ó Sé, Seán" <sean@example.com>, ann@example.com, "#));
    assert_eq!((message.header("Bcc"), message.header("Reply-To")), (None, Some("desk@example.com")));
    assert_eq!(message.header("Message-ID"), Some(sent[0].attribute("email.message_id")));
    assert_eq!(message.subject(), "🚚 <Zürich> & 00420");
    assert_eq!(message.text.as_deref(), Some("<Zürich> & 00420\n.\n..end"));
    assert_eq!(message.html.as_deref(), Some("<b>&lt;Zürich&gt; &amp; 00420</b>"));
    let attachments = [["Übersicht \"1\".txt", "text/csv", "610a620d0a"], ["map.png", "image/png", "00ff0a0d"]];
    assert_eq!(message.attachments, attachments);
}

#[tokio::test]
async fn data_adds_no_header_and_one_connection_serves_all() {
    let smtp = Smtp::start().await;
    let (long, cut) = ("x".repeat(5000), "x".repeat(500) + "…");
    let cases = [
        ("a\r\nBcc: eve@example.com\n\nb", "a Bcc: eve@example.com b"),
        ("=?utf-8?q?a?=", "=?utf-8?q?a?="),
        (&long, &cut),
    ];
    send(&smtp.url(), USUAL, &cases.map(|(value, _)| value)).await;
    let messages = smtp.messages();
    assert_eq!(subjects(&messages), cases.map(|(_, subject)| subject));
    assert_eq!(envelopes(&messages), ["ann"; 3]);
    for message in &messages {
        assert_eq!((message.header("Bcc"), message.text.as_deref()), (None, Some("x")));
        assert_eq!(message.peer, messages[0].peer);
    }
}

#[tokio::test]
async fn it_signs_in_over_each_kind_of_connection() {
    let ca = TestCa::generate();
    let tls = |option| [option, ca.server_certificate.as_str(), &ca.server_key];
    let separately = "username: me@example.com, password: 'hush/:#1',";
    let cases = [
        (&tls("--starttls")[..], format!("smtp://{SIGN_IN}localhost"), "", true),
        (&tls("--implicit-tls"), "smtps://127.0.0.1".into(), separately, true),
        (&["--without", "PLAIN"], format!("smtp://{SIGN_IN}127.0.0.1"), "", false),
    ];
    for (options, server, credentials, encrypted) in cases {
        let smtp = Smtp::start_with(free_port(), &[options, &ACCOUNT].concat()).await;
        let rest = format!("{credentials} tls: {{ca: '{}'}}, {USUAL}", ca.ca);
        send(&format!("{server}:{}", smtp.port), &rest, &["a", "b"]).await;
        assert_eq!(smtp.messages().iter().map(|message| message.encrypted).collect::<Vec<_>>(), [encrypted; 2]);
    }
}

#[tokio::test]
async fn trouble_with_the_server_keeps_the_messages_and_the_password() {
    let (ca, stranger) = (TestCa::generate(), TestCa::generate());
    let untrusted = ["--starttls", &stranger.server_certificate, &stranger.server_key];
    let port = free_port();
    let rest = format!("tls: {{ca: '{}'}}, {USUAL}", ca.ca);
    let cases = [
        (None, "cannot be reached"),
        (Some(&untrusted[..]), "failed the TLS handshake: invalid peer certificate"),
        (Some(&["--account", "me@example.com", "other"]), "refused the credentials: 535 5.7.8 ******** is wrong"),
    ];
    for (options, cause) in cases {
        let faulty = match options {
            Some(options) => Some(Smtp::start_with(port, options).await),
            None => None,
        };
        let millrace = running(&format!("smtp://{SIGN_IN}127.0.0.1:{port}"), &rest, &["a", "b"]);
        millrace.wait_for_log(&format!("127.0.0.1:{port} {cause}")).await;
        assert!(faulty.is_none_or(|faulty| faulty.messages().is_empty()));
        let smtp = Smtp::start_with(port, &ACCOUNT).await;
        assert_eq!(subjects(&smtp.wait_for(2).await), ["a", "b"]);
        assert!(!millrace.log().contains("hush"));
    }
}

#[tokio::test]
async fn a_refused_sender_is_a_failure_only_if_it_comes_from_data() {
    let smtp = Smtp::start().await;
    for (sender, words) in [("banned@example.com", "550 5.7.1 Not from you"), ("unowned@example.com", "553 5.7.1")] {
        let cause = format!("refused the sender: {words}");
        send(&smtp.url(), "from: '${value}', to: ann@example.com", &[sender]).await[0].assert_failed("failure", &cause);
        let mut millrace = running(&smtp.url(), &format!("from: {sender}, to: ann@example.com"), &["a"]);
        millrace.wait_for_log(&cause).await;
        millrace.stop().await;

        millrace
            .write_flow(&std::fs::read_to_string(millrace.path("flow.yaml")).unwrap().replace(sender, "a@example.com"));
        let before = smtp.messages().len();
        assert_eq!(millrace.run_until_idle("300ms").await, 0);
        assert_eq!(smtp.messages().len(), before + 2, "the one that was kept, and the new start's");
    }
}

#[tokio::test]
async fn a_final_refusal_fails_with_the_servers_words_and_spares_other_recipients() {
    let smtp = Smtp::start().await;
    let lists = ["unknown@example.com", "unknown@example.com, ann@example.com", "", "bob@example.com"];
    let sent = send(&smtp.url(), TO_VALUE, &lists).await;
    sent[0].assert_failed("failure", "unknown@example.com: 550 5.1.1 No such user");
    sent[1].assert_failed("failure", "No such user; it took the message for ann@example.com");
    assert_eq!(sent[1].attribute("email.refused"), "unknown@example.com");
    sent[2].assert_failed("failure", "there is no recipient");
    assert_eq!(envelopes(&smtp.messages()), ["ann", "bob"]);
    send(&smtp.url(), USUAL, &["spam"]).await[0].assert_failed("failure", "554 5.7.1 Looks like spam");
}

#[tokio::test]
async fn a_greylisted_recipient_delays_nobody_and_a_crash_meanwhile_repeats_nothing() {
    let smtp = Smtp::start().await;
    let mut millrace = running(&smtp.url(), TO_VALUE, &["greylisted@example.com, ann@example.com", "bob@example.com"]);
    assert_eq!(envelopes(&smtp.wait_for(2).await), ["ann", "bob"]);
    millrace.kill();
    smtp.end_greylisting();
    assert_eq!(millrace.run_until_idle("500ms").await, 0);

    let mut messages = smtp.messages();
    let id = messages[0].header("Message-ID").map(String::from);
    messages.retain(|message| message.header("Message-ID") == id.as_deref());
    assert_eq!(envelopes(&messages), ["ann", "greylisted"]);
}

#[tokio::test]
async fn a_recipient_who_stays_deferred_ends_in_the_dead_letters() {
    let smtp = Smtp::start().await;
    let step = format!("step: {{{}}}", settings(&smtp.url(), &format!("defer_for: 300ms, {TO_VALUE}")));
    let mut millrace = feeding(&["full@example.com, ann@example.com"], &step);
    millrace.start();
    millrace.wait_for_log("452 4.2.2 Mailbox full (still, after 300ms)").await;
    assert_eq!(envelopes(&smtp.messages()), ["ann"]);
}

#[tokio::test]
async fn a_busy_or_silent_server_is_tried_again() {
    let smtp = Smtp::start().await;
    let millrace = running(&smtp.url(), &format!("timeout: 1s, {USUAL}"), &["hang", "busy"]);
    millrace.wait_for_log("no result within `timeout`").await;
    eventually("the last message", async || subjects(&smtp.messages()).contains(&"busy")).await;
    assert_eq!(subjects(&smtp.messages())[..2], ["hang", "hang"]);
}

#[tokio::test]
async fn a_crash_repeats_at_most_one_message_with_the_same_id() {
    let smtp = Smtp::start().await;
    let mut millrace = running(&smtp.url(), USUAL, &["a", "b", "hang", "c"]);
    smtp.wait_for(3).await;
    millrace.kill();
    millrace.start();
    let messages = smtp.wait_for(5).await;
    assert_eq!(subjects(&messages[..5]), ["a", "b", "hang", "hang", "c"]);
    let repeats = messages[..5].windows(2).map(|pair| pair[0].header("Message-ID") == pair[1].header("Message-ID"));
    assert_eq!(repeats.collect::<Vec<_>>(), [false, false, true, false]);
}
