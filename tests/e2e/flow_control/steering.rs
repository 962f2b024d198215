//! Logging, counting, distributing, retrying and prioritizing.

use super::*;
use crate::one_step::feeding;

#[tokio::test]
async fn a_message_forges_no_line_and_shows_no_secret() {
    let mut millrace = Millrace::new(&format!(
        "{}parameters: {{token: {{secret: true}}}}",
        flow(
            r#"tick: {type: GenerateFlowFile, schedule: 1h, attributes: {a: "x\nERROR forged\e[2J", b: 'ses"ame'}, routes: {success: log}}
  log: {type: LogMessage, message: '${a} ${b}', level: WARN}"#
        )
    ))
    .param("token", "ses\"ame");
    millrace.start();
    wait_until_said(&millrace, &[r"x\nERROR forged\u{1b}[2J ********"]).await;
}

#[tokio::test]
async fn counters_show_in_the_metrics_and_the_status() {
    let served = Served::with_flow(&flow(
        "tick: {type: GenerateFlowFile, schedule: 1h, count: 3, routes: {success: count}}
  count: {type: UpdateCounter, counter: 'say \"${literal(\"hi\")}\"', add: -2}",
    ))
    .await;
    let metrics = async || served.api.request("GET", "/metrics").send().await.unwrap().text().await.unwrap();
    let line = r#"millrace_counter{flow="test",processor="count",name="say \"hi\""} -6"#;
    eventually(line, async || metrics().await.contains(line)).await;
    let status = String::from_utf8(served.command(&["status", "test"]).output().unwrap().stdout).unwrap();
    assert!(status.lines().any(|line| line.contains("say \"hi\"") && line.trim_end().ends_with("-6")), "{status}");
}

#[tokio::test]
async fn a_full_queue_is_passed_over() {
    for (strategy, expected) in [("overflow", ["c", "d", "e", "f"]), ("next_available", ["b", "d", "e", "f"])] {
        let rest = format!(
            "step: {{type: DistributeLoad, ways: 2, strategy: {strategy}, routes: {{'1': {{to: stuck, max_count: 2}}, '2': log}}}}
  stuck: {{type: LogMessage, stopped: true}}
  log: {{type: LogMessage, message: '${{value}}'}}"
        );
        let mut millrace = feeding(&["a", "b", "c", "d", "e", "f"], &rest);
        millrace.start();
        wait_until_said(&millrace, &expected).await;
        assert_eq!(said(&millrace), expected);
    }
}

#[tokio::test]
async fn a_retry_loop_ends() {
    let rest = "step: {type: LogMessage, message: 'try ${flowfile.retries}', routes: {success: again}}
  again: {type: RetryFlowFile, max_retries: 2, delay: 50ms, routes: {retry: step, retries_exceeded: log}}
  log: {type: LogMessage, message: 'gave up${flowfile.retries}'}";
    let mut millrace = feeding(&["a"], rest);
    millrace.start();
    wait_until_said(&millrace, &["try ", "try 1", "try 2", "gave up"]).await;
}

#[tokio::test]
async fn a_backlog_keeps_its_priorities_through_a_crash() {
    const COPIES: usize = 4000;
    let port = free_port();
    let text = |stopped: bool| {
        flow(&format!(
            "in: {{type: ListenHTTP, listen: '127.0.0.1:{port}', path: /, routes: {{success: fill}}}}
  fill: {{type: ApplyTemplate, template: '{}', routes: {{success: copy}}}}
  copy: {{type: DuplicateFlowFile, copies: {}, routes: {{success: rank}}}}
  rank: {{type: UpdateAttribute, set: {{priority: '${{copy.index:mod(3)}}'}}, routes: {{success: [seen, {{to: log, prioritize: [priority, oldest]}}]}}}}
  seen: {{type: RouteOnAttribute, rules: {{last: '${{copy.index:equals({1})}}'}}, routes: {{last: full, unmatched: end}}}}
  full: {{type: LogMessage, message: full}}
  log: {{type: ControlRate, count: 1000000, stopped: {stopped}, routes: {{success: say}}}}
  say: {{type: LogMessage, message: '${{copy.index}}'}}",
            "x".repeat(10_000),
            COPIES - 1
        ))
    };
    let mut millrace = Millrace::new(&text(true));
    millrace.start_on(port).await;
    post(port, "").await;
    wait_until_said(&millrace, &["full"]).await;
    millrace.kill();
    assert_eq!(millrace.run_until_idle("1s").await, 3, "the backlog is left");
    millrace.write_flow(&text(false));
    millrace.start_on(port).await;
    let expected: Vec<_> = (0..3).flat_map(|first| (first..COPIES).step_by(3)).map(|index| index.to_string()).collect();
    wait_until_said(&millrace, &expected.iter().map(String::as_str).collect::<Vec<_>>()).await;
}

#[tokio::test]
async fn a_busy_step_numbers_its_flowfiles_in_order() {
    let mut millrace = Millrace::new(&flow(
        "tick: {type: GenerateFlowFile, schedule: 1h, routes: {success: copy}}
  copy: {type: DuplicateFlowFile, copies: 99999, routes: {success: number}}
  number: {type: UpdateAttribute, set: {n: '${nextInt()}'}, routes: {success: check}}
  check:
    type: RouteOnAttribute
    rules: {odd: '${n:equals(${copy.index}):not():or(${n:equals(99999)})}'}
    routes: {odd: say, unmatched: end}
  say: {type: LogMessage, message: '${n}'}",
    ));
    assert_eq!(millrace.run_until_idle("1s").await, 0);
    assert!(said(&millrace) == ["99999"], "{} are out of order", said(&millrace).len());
}
