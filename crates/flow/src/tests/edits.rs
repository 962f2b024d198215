//! Edits, and the very text that they give.

use crate::{Edit, apply, copy, new_flow, tree, without_tests};

/// `edits` is JSON objects with commas between them.
fn outcome(text: &str, edits: &str) -> String {
    let edits: Vec<Edit> = serde_json::from_str(&format!("[{edits}]")).unwrap();
    match apply(text, &edits) {
        Ok(edited) => {
            let renamed = edited.renamed.iter().map(|(old, new)| format!("> {old} is {new}\n"));
            edited.text
                + &renamed.chain(edited.added.iter().map(|name| format!("> added {name}\n"))).collect::<String>()
        }
        Err(refusal) => format!("! {refusal}\n"),
    }
}

/// In the file, a flow follows each `=== title`. Each `--- edits` is made to that flow, and followed by its outcome.
#[test]
fn edits_give_their_text() {
    let mut failures = Vec::new();
    for case in include_str!("edits.txt").split("=== ").skip(1) {
        let mut parts = case.split("--- ").map(|part| part.split_once('\n').unwrap());
        let (title, text) = parts.next().unwrap();
        for (edits, expected) in parts {
            let got = outcome(text, edits);
            if got != expected {
                failures.push(format!("{title}: {edits}\n{got}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn odd_yaml_is_kept_and_can_be_added_to() {
    for text in [
        "%YAML 1.2\n--- # start\na: 1\n...\n",
        "\u{feff}a: é\r\nb: {ü: 'it''s' , c: \"\\\"\" } # ß\r\n",
        "a: 1\r\nb: |\r\n  x\r\nc: [1, # one\r\n  2]\n",
        "a: 1\rb: 2\r",
        "a:\n  - - 1\n    -\n  -   k: 1\n      l:\n  - &x\n    m: ~\n  - *x\nb: !!str null",
        "a: [k: v, {x, y: }, ]\n? b\n: 2\nc:\n  # why\n  plain\n  folded\nd: >+\n  x\n\ne: |\nf:\n",
        "a: 1\na: 2\nb: {{x}}\nc: #{lost}\n",
        "# head\n{\"a\":1,\"b\":[ ]}\n",
        "a: &n\nb: *n\n&k c: 1\nd: &m # c\n  e: 1\nf:\n  <<: [*m]\n",
    ] {
        assert_eq!(outcome(text, ""), text);
        let edited = outcome(text, r#"{"op": "set", "path": ["z"], "value": "new"}"#);
        assert_eq!(tree(&edited).unwrap()["z"], "new", "{edited}");
    }
}

#[test]
fn a_copy_brings_what_it_uses() {
    let names = ["tell-slack", "publish-train"].map(String::from);
    let copied = copy(super::IRISH_RAIL, &names).unwrap();
    let keys = |section: &str| tree(&copied).unwrap()[section].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(keys("processors"), ["publish-train", "tell-slack"]);
    assert_eq!(keys("services"), ["kafka"]);
    assert_eq!(keys("parameters"), ["brokers", "slack_webhook"]);
}

#[test]
fn new_flows_and_flows_without_tests() {
    assert_eq!(new_flow("a: b"), "version: 1\nname: \"a: b\"\n\nprocessors: {}\n");
    assert_eq!(without_tests(super::IRISH_RAIL), super::IRISH_RAIL.split_once("\ntests:").unwrap().0);
}
