//! Random edits to awkward spellings of a real flow, against the same edits to plain JSON.

use fastrand::Rng;
use serde_json::{Value, json};

use super::IRISH_RAIL;
use crate::{apply, merge, tree};

const TEXTS: &[&str] = &[
    "plain",
    "",
    "null",
    "#{x}",
    "a: b",
    "${a}, [b]",
    "é \"q\" \\",
    "two\nlines",
    "end\n",
    " lead\nx",
    "- x",
    "00420",
    "\u{7}",
];

/// In block style, with four spaces and a comment above and beside everything.
fn commented(value: &Value, depth: usize) -> String {
    let indent = "    ".repeat(depth);
    let line = |start: String, value: &Value| {
        let is_leaf = value.as_object().is_none_or(|map| map.is_empty()) && !value.is_array();
        let rest = if is_leaf {
            format!(" {value} # beside\n")
        } else {
            format!(" # beside\n{}", commented(value, depth + 1))
        };
        format!("{indent}# above {start}\n{indent}{start}{rest}")
    };
    match value {
        Value::Object(map) => map.iter().map(|(key, value)| line(format!("{key}:"), value)).collect(),
        _ => value.as_array().unwrap().iter().map(|item| line("-".into(), item)).collect(),
    }
}

fn spellings() -> Vec<String> {
    let flow = tree(IRISH_RAIL).unwrap();
    let anchored = IRISH_RAIL
        .replace("  get-board:\n", "  get-board: &board\n")
        .replace("  get-stops:\n    type: InvokeHTTP\n", "  get-stops:\n    <<: *board\n")
        .replace("  keep-trains: {", "  keep-trains: &keep {")
        .replace("{type: PutCache, key: irishrailfull}", "*keep")
        .replacen("routes: {success: reply, not_found", "routes: &kept {success: reply, not_found", 1)
        .replace("routes: {success: reply, not_found: nothing-yet}", "routes: *kept");
    let crlf = format!("\u{feff}{}", IRISH_RAIL.replace('\n', "\r\n"));
    let json = format!("{flow:#}").replace(",\n", ", # beside\n");
    vec![IRISH_RAIL.into(), anchored, crlf, commented(&flow, 0), json, flow.to_string()]
}

fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 3 } else { 5 }) {
        3 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
        4 => (0..rng.usize(..4)).map(|_| (*rng.choice(TEXTS).unwrap(), value(rng, depth - 1))).collect(),
        _ => (*rng.choice(TEXTS).unwrap()).into(),
    }
}

fn processors(flow: &Value) -> Vec<String> {
    flow["processors"].as_object().unwrap().keys().cloned().collect()
}

/// An edit that touches one processor, which is also made to `model`.
fn edit(rng: &mut Rng, model: &mut Value, name: &str) -> Value {
    let processor = model["processors"][name].as_object_mut().unwrap();
    let keys = processor.keys().filter(|key| !["routes", "type", "from"].contains(&key.as_str())).cloned();
    let key = rng.choice(keys.chain(["new".into()]).collect::<Vec<_>>()).unwrap();
    match rng.usize(..5) {
        0 => {
            processor.shift_remove(&key);
            json!({"op": "remove", "path": ["processors", name, key]})
        }
        1 => {
            let at = [rng.i32(-999..999), rng.i32(..)];
            model["layout"][name] = json!(at.map(|coordinate| coordinate.to_string()));
            json!({"op": "place", "positions": {name: at}})
        }
        2 => {
            let relationship = format!("r{}", rng.u32(..));
            model["processors"][name]["routes"][&relationship] = "reply".into();
            json!({"op": "connect", "from": name, "relationships": [relationship], "to": "reply"})
        }
        3 => {
            processor.insert(key, value(rng, 3));
            json!({"op": "set", "path": ["processors", name], "value": processor})
        }
        _ => {
            processor.insert(key.clone(), value(rng, 3));
            json!({"op": "set", "path": ["processors", name, key], "value": processor[&key]})
        }
    }
}

fn edited(text: &str, edits: Value) -> String {
    let result = apply(text, &serde_json::from_value::<Vec<_>>(edits.clone()).unwrap());
    result.unwrap_or_else(|refusal| panic!("{edits}: {refusal}")).text
}

/// The comment lines above processors and sections, which no edit of a setting may lose.
fn headings(text: &str) -> Vec<&str> {
    let indent = if text.contains("# above") { 4 } else { 2 };
    text.lines().filter(|line| line.trim_start().starts_with("# ") && line.find('#') <= Some(indent)).collect()
}

#[test]
fn edits_match_a_model_and_merge_either_way() {
    for (seed, mut text) in (0..).zip(spellings()) {
        let (mut rng, mut model, original) = (Rng::with_seed(seed), tree(&text).unwrap(), text.clone());
        assert_eq!(edited(&text, json!([])), text);
        for _ in 0..12 {
            let mut names = processors(&model);
            rng.shuffle(&mut names);
            let [one, other] = [0, 1].map(|side| {
                let edits: Value = (0..3).map(|_| edit(&mut rng, &mut model, &names[side])).collect();
                edited(&text, edits)
            });
            let merged = [merge(&text, &one, &other).unwrap(), merge(&text, &other, &one).unwrap()];
            for merged in &merged {
                assert_eq!(tree(merged).unwrap(), model, "seed {seed}");
                assert_eq!(headings(merged), headings(&original), "seed {seed}");
                assert_eq!(merged.replace("\r\n", "").contains('\n'), original.replace("\r\n", "").contains('\n'));
            }
            [text, _] = merged;
        }
    }
}

#[test]
fn renaming_grouping_and_pasting_can_be_taken_back() {
    for (seed, text) in (0..).zip(spellings()) {
        let (mut rng, model) = (Rng::with_seed(seed), tree(&text).unwrap());
        for _ in 0..4 {
            let mut names = processors(&model);
            rng.shuffle(&mut names);
            let (chosen, name) = (&names[..rng.usize(1..20)], &names[0]);
            let copied = crate::copy(&text, chosen).unwrap();
            let paste = serde_json::from_value(json!({"op": "paste", "group": "", "text": copied})).unwrap();
            let pasted = apply(&text, &[paste]).unwrap();
            assert_eq!(pasted.added.len(), chosen.len());
            let renamed = edited(&text, json!([{"op": "rename", "name": name, "to": "a: [b]"}]));
            let grouped = edited(&text, json!([{"op": "group", "names": chosen, "name": "g"}]));
            assert_eq!(processors(&tree(&grouped).unwrap()["groups"]["g"]).len(), chosen.len());
            for (changed, undo) in [
                (pasted.text, json!({"op": "delete", "names": pasted.added})),
                (renamed, json!({"op": "rename", "name": "a: [b]", "to": name})),
                (grouped, json!({"op": "ungroup", "name": "g"})),
            ] {
                let back = edited(&changed, json!([undo]));
                assert_eq!(tree(&back).unwrap(), model, "seed {seed}: {undo}");
                assert_eq!(headings(&back).len(), headings(&text).len(), "seed {seed}: {undo}");
            }
        }
    }
}
