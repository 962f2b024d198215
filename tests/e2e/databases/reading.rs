//! `ExecuteSQL`.

use millrace_tests::eventually;

use super::*;
use crate::one_step::input;

on_all!(results_become_records);
async fn results_become_records(database: Database) {
    database.sql(
        "CREATE TABLE stops (id INTEGER, name TEXT); INSERT INTO stops VALUES (1, 'O''Neil'), (2, 'Bray'), (3, NULL)",
    );
    let query = async |settings: &str, attributes| {
        run(&database, &format!("type: ExecuteSQLRecord, {settings}"), [input("in", attributes)]).await
    };

    let pieces = query("sql: 'SELECT id, name, id FROM ${table} ORDER BY 1', max_rows: 2", &[("table", "stops")]).await;
    let texts: Vec<_> = pieces.iter().map(Sent::text).collect();
    assert_eq!(
        texts,
        [r#"[{"id":1,"name":"O'Neil","id0":1},{"id":2,"name":"Bray","id0":2}]"#, r#"[{"id":3,"name":null,"id0":3}]"#]
    );
    let names = ["fragment.index", "fragment.count", "executesql.row.count", "table"];
    assert_eq!(names.map(|name| pieces[1].attribute(name)), ["1", "2", "1", "stops"]);

    let by_name =
        r#"sql: "SELECT id FROM stops WHERE name LIKE '${name}%' AND id < ${most} LIMIT ${most}", writer: csv"#;
    assert_eq!(query(by_name, &[("name", "O'N"), ("most", "9")]).await[0].text(), "id\n1\n");
    assert_eq!(query(by_name, &[("name", "' OR ''='"), ("most", "9")]).await[0].text(), "id\n");

    let plain = query("sql: 'SELECT id AS \"1st id\" FROM stops WHERE id = 1', plain_names: true", &[]).await;
    assert_eq!(plain[0].text(), r#"[{"_1st_id":1}]"#);

    let updated = query("sql: UPDATE stops SET name = 'x' WHERE id > 1", &[]).await;
    assert_eq!((updated[0].text(), updated[0].attribute("executesql.update.count")), ("in", "2"));
    let returned = query("sql: 'INSERT INTO stops (id) VALUES (${id}) RETURNING id'", &[("id", "4")]).await;
    assert_eq!(returned[0].text(), r#"[{"id":4}]"#);

    let undone = query("before: DELETE FROM stops, sql: SELECT nope FROM stops", &[]).await;
    assert_outcomes(&undone, &["nope"]);
    assert!(undone[0].attribute("executesql.error.message").contains("nope"));
    assert_eq!(database.sql("SELECT COUNT(*) FROM stops"), "4");
}

on_all!(a_slow_query_fails_and_is_stopped);
async fn a_slow_query_fails_and_is_stopped(database: Database) {
    let (slow, running) = match database.brand {
        Brand::Postgres => {
            ("SELECT pg_sleep(600)", "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
        }
        Brand::MariaDb => {
            ("SELECT SLEEP(600)", "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User sleep'")
        }
        Brand::Sqlite => {
            ("WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n FROM s) SELECT COUNT(*) FROM s", "SELECT 0")
        }
    };
    let processors = format!(
        "read: {{type: ExecuteSQL, schedule: 1h, timeout: 200ms, sql: '{slow}', routes: {{success: end, failure: save}}}}\n  {SAVE}"
    );
    let mut millrace = Millrace::new(&flow(&database.service(), &processors));
    millrace.start();
    eventually("the failure", async || saved(&millrace).len() == 1).await;
    eventually("the query to stop", async || database.sql(running) == "0").await;
    millrace.stop().await;
}

on_all!(a_large_result_takes_flat_memory);
async fn a_large_result_takes_flat_memory(database: Database) {
    const ROWS: usize = 2000;
    let text = if database.brand == Brand::Sqlite { "hex(zeroblob(50000))" } else { "repeat('0', 100000)" };
    let sql = format!("SELECT n AS id, {text} AS text FROM {}", numbers(&database, ROWS));
    let processors = format!(
        r#"read: {{type: ExecuteSQL, schedule: 1h, sql: "{sql}", max_rows: 500, routes: {{success: save}}}}
  save: {{type: PutFile, directory: out, name: '${{fragment.index}}-${{record.count}}'}}"#
    );
    let mut millrace = Millrace::new(&flow(&database.service(), &processors));
    millrace.start();
    eventually("every piece", async || (0..4).all(|index| millrace.path(format!("out/{index}-500")).exists())).await;
    assert!(millrace.peak_memory() < 150_000_000, "200 MB of rows took {} bytes", millrace.peak_memory());
}

on!(types_can_be_text_as_in_nifi: postgres = Postgres);
async fn types_can_be_text_as_in_nifi(database: Database) {
    let settings = r#"type: ExecuteSQL, plain_types: true, json_as_text: true,
        sql: "SELECT 1.50 AS n, TIMESTAMP '${time}' AS t, '[1]'::json AS j""#;
    let sent = run(&database, settings, [input("", &[("time", "2025-01-31 10:30")])]).await;
    assert_eq!(sent[0].text(), r#"[{"n":"1.50","t":"2025-01-31 10:30:00.0","j":"[1]"}]"#);
}

on!(a_procedure_may_give_several_results: mariadb = MariaDb);
async fn a_procedure_may_give_several_results(database: Database) {
    let create = "CREATE PROCEDURE two(n INTEGER) BEGIN SELECT n AS a; SELECT 2 AS b FROM DUAL WHERE n = 0; END";
    assert_outcomes(&run(&database, "type: PutSQL, sql_from_content: true", [input(create, &[])]).await, &["success"]);
    let sent = run(&database, "type: ExecuteSQL, sql: 'CALL two(${n})'", [input("", &[("n", "7")])]).await;
    let results: Vec<_> = sent.iter().map(|sent| (sent.attribute("executesql.resultset.index"), sent.text())).collect();
    assert_eq!(results, [("0", r#"[{"a":7}]"#), ("1", "[]")]);
}
