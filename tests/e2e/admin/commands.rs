//! `apply`, `export`, `status` and `queue`, against a real server.

use std::{fs, process::Command};

use millrace_tests::{Served, eventually, free_port};
use serde_json::{Value, json};

const FLOW: &str = "\
version: 1
name: café orders # kept as written
processors:
  in: {type: GetFile, directory: FOLDER/in, routes: {success: split}}
  split: {type: SplitJson, path: $.items, routes: {split: save}}
  save: {type: PutFile, directory: FOLDER/out}
";
const NAME: &str = "café orders";

/// Checks the exit code and that each of `said` was printed, and gives the standard output.
#[track_caller]
fn check(command: &mut Command, code: i32, said: &[&str]) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let all = format!("{stdout}{stderr}");
    assert_eq!(output.status.code(), Some(code), "{all}");
    said.iter().for_each(|text| assert!(all.contains(text), "no `{text}` in:\n{all}"));
    stdout
}

#[track_caller]
fn run(served: &Served, arguments: &[&str], code: i32, said: &[&str]) -> String {
    check(&mut served.command(arguments), code, said)
}

#[track_caller]
fn json_of(served: &Served, arguments: &[&str]) -> Value {
    serde_json::from_str(&run(served, &[arguments, &["--json"]].concat(), 0, &[])).unwrap()
}

/// Gives the text as it was written.
fn write_flow(served: &Served, text: &str) -> String {
    let text = text.replace("FOLDER/", &served.millrace.path("").display().to_string());
    served.millrace.write("local.yaml", &text);
    text
}

/// Runs [`FLOW`] with `save` stopped, until `inputs` have made this many FlowFiles and dead letters.
async fn with_backlog(inputs: &[&str], queued: u64, dead: u64) -> Served {
    let served = Served::empty().await;
    write_flow(&served, FLOW);
    fs::create_dir(served.millrace.path("in")).unwrap();
    run(&served, &["apply", "local.yaml"], 0, &[]);
    served.api.post(&format!("/api/flows/{NAME}/control"), json!({"action": "stop", "names": ["save"]})).await;
    inputs.iter().enumerate().for_each(|(number, input)| _ = served.millrace.write(format!("in/{number}"), input));
    wait_for_counts(&served, queued, dead).await;
    served
}

async fn wait_for_counts(served: &Served, queued: u64, dead: u64) {
    eventually(&format!("{queued} queued and {dead} dead"), async || {
        let flow = &served.api.get("/api/flows").await[0];
        flow["queued"] == queued && flow["dead_letters"] == dead
    })
    .await;
}

#[tokio::test]
async fn apply_shows_the_diff_and_export_gives_the_text_back() {
    let served = Served::empty().await;
    let first = write_flow(&served, FLOW);
    run(&served, &["apply", "local.yaml", "--dry-run"], 0, &["+version: 1", "not applied"]);
    run(&served, &["export"], 1, &["the server has no flows"]);
    run(&served, &["apply", "local.yaml"], 0, &["café orders: revision 1 is live"]);
    run(&served, &["apply", "local.yaml"], 0, &["café orders: no change"]);

    write_flow(&served, &FLOW.replace("path:", "pth:"));
    let mistakes = run(&served, &["check", "local.yaml"], 1, &["local.yaml:5:"]);
    run(&served, &["apply", "local.yaml"], 1, &[&mistakes, "not applied"]);
    write_flow(&served, "version: 1\nprocessors: {");
    let mistakes = run(&served, &["check", "local.yaml"], 1, &["local.yaml:"]);
    run(&served, &["apply", "local.yaml"], 1, &[&mistakes]);
    assert_eq!(run(&served, &["export"], 0, &[]), first);

    let second = write_flow(&served, &FLOW.replace("$.items", "$.lines"));
    run(&served, &["apply", "local.yaml"], 0, &["-  split: {type: SplitJson, path: $.items", "revision 2 is live"]);
    served.api.post("/api/flows", json!({"name": "other"})).await;
    run(&served, &["export"], 1, &["say which flow: café orders, other"]);
    run(&served, &["export", NAME, "-o", "exported.yaml"], 0, &[]);
    assert_eq!(fs::read_to_string(served.millrace.path("exported.yaml")).unwrap(), second);
}

#[tokio::test]
async fn apply_stores_parameters_without_printing_them() {
    let served = Served::empty().await;
    let flow = FLOW.replace("FOLDER/out", "'FOLDER/#{city}/#{key}'");
    write_flow(&served, &format!("{flow}parameters:\n  city: Cork\n  key: {{secret: true}}\n"));
    served.millrace.write("in/order", r#"{"items":[1]}"#);
    served.millrace.write("city.txt", "\u{feff}Sligo\r\n");
    run(&served, &["apply", "local.yaml"], 1, &["parameter `key`"]);
    let said =
        run(&served, &["apply", "local.yaml", "--param=key=hunter2", "--param-file=city=city.txt"], 0, &["`key`"]);
    assert!(!said.contains("hunter2"));
    eventually("a file where the values say", async || served.millrace.path("Sligo/hunter2/order").exists()).await;
}

#[tokio::test]
async fn apply_says_what_becomes_of_a_removed_queue() {
    let without_save = FLOW.replace("{split: save}", "{split: end}").replace("  save:", "  # save:");
    for (arguments, said, dead) in [(&[][..], "they go onward", 2), (&["--leftovers=discard"], "is live", 0)] {
        let served = with_backlog(&[r#"{"items":[1,2]}"#], 2, 0).await;
        write_flow(&served, &without_save);
        let arguments = [&["apply", "local.yaml"], arguments].concat();
        run(&served, &arguments, 0, &["removes the queue split:save, which holds 2 FlowFiles", said]);
        wait_for_counts(&served, 0, dead).await;
        run(&served, &["queue", "retry", NAME], 0, &["retrying 0 FlowFiles"]);
    }
}

#[tokio::test]
async fn queued_flowfiles_are_listed_read_moved_and_deleted() {
    let served = with_backlog(&[r#"{"items":[12345678.10,{"a":"é"},3,{"items":4}]}"#], 4, 0).await;
    run(&served, &["status"], 0, &[NAME, "2 running, 1 stopped"]);
    run(&served, &["status", NAME], 0, &["save       stopped", "split:save"]);
    assert_eq!(json_of(&served, &["status", NAME])["processors"]["split"]["sent"]["split"]["total"], 4);
    run(&served, &["queue", "list"], 0, &["in:split", "split:save"]);
    run(&served, &["queue", "list", NAME, "split:save", "--limit=1"], 0, &["12345678.10", "there are more"]);
    run(&served, &["queue", "list", NAME, "split:sve"], 1, &["did you mean `split:save`"]);

    let listed = json_of(&served, &["queue", "list", NAME, "split:save"]);
    let position = |index: usize| listed["items"][index]["position"].as_str().unwrap();
    run(&served, &["queue", "show", NAME, "split:save"], 0, &["fragment.index", "12345678.10"]);
    assert_eq!(run(&served, &["queue", "get", NAME, "split:save", position(1)], 0, &[]), r#"{"a":"é"}"#);
    run(&served, &["queue", "delete", NAME, "split:save"], 2, &["--all"]);
    run(&served, &["queue", "delete", NAME, "--all"], 2, &["QUEUE"]);
    run(&served, &["queue", "delete", NAME, "split:save", position(0), position(2)], 0, &["deleted 2 FlowFiles"]);
    run(&served, &["queue", "show", NAME, "split:save", position(0)], 1, &["holds nothing at"]);
    run(&served, &["queue", "move", NAME, "split:save", position(3), "--to=split"], 0, &["moved 1 FlowFile"]);
    wait_for_counts(&served, 1, 1).await;
    assert_eq!(json_of(&served, &["queue", "delete", NAME, "split:save", "--all"]), json!({"count": 1}));
}

#[tokio::test]
async fn dead_letters_are_shown_harmless_and_retried_by_cause() {
    let served =
        with_backlog(&[r#"{"items":7,"lines":[1]}"#, r#"{"items":8,"lines":[2]}"#, "\u{1b}[2Jwiped"], 0, 3).await;
    run(&served, &["queue", "list"], 0, &["dead:split", "invalid JSON"]);
    let listed = run(&served, &["queue", "list", NAME, "dead:split", "--cause=invalid JSON"], 0, &[r"\u{1b}[2Jwiped"]);
    assert!(!listed.contains('\u{1b}') && !listed.contains("lines"), "{listed}");
    write_flow(&served, &FLOW.replace("$.items", "$.lines"));
    run(&served, &["apply", "local.yaml"], 0, &[]);
    run(&served, &["queue", "retry", NAME, "--cause=no such words"], 1, &["no dead letter"]);
    run(&served, &["queue", "retry", NAME, "--cause=$.items"], 0, &["retrying 2 FlowFiles"]);
    wait_for_counts(&served, 2, 1).await;
    run(&served, &["queue", "retry", NAME], 0, &["retrying 1 FlowFile"]);
}

#[tokio::test]
async fn a_missing_server_or_token_is_named() {
    let served = Served::empty().await;
    let viewer = served.api.add_user("ada", "viewer").await.token.unwrap();
    write_flow(&served, FLOW);
    for (variable, value, code, said) in [
        ("MILLRACE_TOKEN", "", 1, "set MILLRACE_TOKEN"),
        ("MILLRACE_TOKEN", "wrong", 1, "refused MILLRACE_TOKEN"),
        ("MILLRACE_TOKEN", &viewer, 1, "needs the role `editor`"),
        ("MILLRACE_SERVER", &format!("http://127.0.0.1:{}", free_port()), 1, "no answer from"),
        ("MILLRACE_SERVER", "localhost:8080", 2, "must start with http://"),
    ] {
        check(served.command(&["apply", "local.yaml"]).env(variable, value), code, &[said]);
    }
}
