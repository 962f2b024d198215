//! `QueryDatabaseTable`.

use millrace_tests::eventually;

use super::*;

fn polling(database: &Database, settings: &str) -> Millrace {
    let poll = format!(
        "poll: {{type: QueryDatabaseTable, schedule: 50ms, table: trips, {settings}, routes: {{success: save}}}}"
    );
    Millrace::new(&flow(&database.service(), &format!("{poll}\n  {SAVE}")))
}

async fn expect(millrace: &Millrace, ids: impl IntoIterator<Item = u64>) {
    let ids = Vec::from_iter(ids);
    eventually("the rows", async || saved_ids(millrace).len() >= ids.len()).await;
    assert_eq!(saved_ids(millrace), ids);
}

on_all!(no_row_is_lost_or_repeated_at_a_tie);
async fn no_row_is_lost_or_repeated_at_a_tie(database: Database) {
    let time = match database.brand {
        Brand::Postgres => "TIMESTAMPTZ",
        Brand::MariaDb => "TIMESTAMP(6) NULL",
        Brand::Sqlite => "TEXT",
    };
    let (early, late) = ("'2025-01-01 10:00:00.000001'", "'2025-01-01 10:00:00.000002'");
    database.sql(&format!(
        "CREATE TABLE trips (id INTEGER, seen {time}); INSERT INTO trips VALUES (5, NULL), (4, {early})"
    ));
    let mut millrace = polling(&database, "max_value_columns: seen, columns: id, where: id > 0");
    millrace.start();
    expect(&millrace, [4, 5]).await;
    database.sql(&format!("INSERT INTO trips VALUES (3, {early}), (4, {early}), (-1, {late})"));
    expect(&millrace, [3, 4, 4, 5]).await;
    millrace.stop().await;
    database.sql(&format!("INSERT INTO trips VALUES (2, {early}), (6, {late})"));
    millrace.start();
    expect(&millrace, [2, 3, 4, 4, 5, 6]).await;
    database.sql(&format!("UPDATE trips SET seen = {late} WHERE id = 2"));
    expect(&millrace, [2, 2, 3, 4, 4, 5, 6]).await;
}

on_all!(a_poll_can_start_later);
async fn a_poll_can_start_later(database: Database) {
    database
        .sql("CREATE TABLE trips (id INTEGER, day INTEGER); INSERT INTO trips VALUES (1, 1), (2, 2), (3, 2), (0, 3)");
    let mut given = polling(&database, "max_value_columns: 'day, id', start_after: {id: 2, day: 2}");
    given.start();
    expect(&given, [0, 3]).await;

    let mut skipping =
        polling(&database, "max_value_columns: 'day, id', skip_existing: true, sql: SELECT * FROM trips;");
    skipping.write_flow(&fs::read_to_string(skipping.path("flow.yaml")).unwrap().replace("50ms", "1h"));
    assert_eq!(skipping.run_until_idle("500ms").await, 0);
    database.sql("INSERT INTO trips VALUES (4, 3)");
    skipping.start();
    expect(&skipping, [4]).await;
}

on_all!(waiting_for_commits_keeps_ties_and_the_order_of_columns);
async fn waiting_for_commits_keeps_ties_and_the_order_of_columns(database: Database) {
    database.sql("CREATE TABLE trips (id INTEGER, day DATE, n INTEGER)");
    let mut millrace = polling(&database, "max_value_columns: 'day, n', wait_for_commits: 100ms");
    millrace.start();
    database.sql("INSERT INTO trips VALUES (1, '2025-01-01', 9), (2, '2025-01-02', 1)");
    expect(&millrace, [1, 2]).await;
    database.sql("INSERT INTO trips VALUES (3, '2025-01-02', 1)");
    expect(&millrace, [1, 2, 3]).await;
    database.sql("INSERT INTO trips VALUES (4, '2025-01-02', 2), (5, '2025-01-03', 0)");
    expect(&millrace, 1..=5).await;
}

/// PostgreSQL shows when the poll has seen the highest row: the condition counts the times that it is tested.
#[tokio::test]
async fn a_row_that_is_committed_after_a_higher_one_is_waited_for() {
    let database = Database::start(Brand::Postgres).await;
    database.sql("CREATE TABLE trips (id INTEGER); CREATE SEQUENCE looks; INSERT INTO trips VALUES (3)");
    let mut millrace = polling(
        &database,
        "max_value_columns: id, start_after: {id: 0}, wait_for_commits: 5s, where: \"nextval('looks') > 0\"",
    );
    millrace.start();
    eventually("the first look", async || database.sql("SELECT is_called FROM looks") == "t").await;
    database.sql("INSERT INTO trips VALUES (2), (5)");
    expect(&millrace, [2, 3]).await;
    database.sql("INSERT INTO trips VALUES (4)");
    expect(&millrace, 2..=5).await;
}

on_servers!(an_open_transaction_is_waited_for_by_default);
/// The user may only read, and the rows are behind a view.
async fn an_open_transaction_is_waited_for_by_default(database: Database) {
    let (reader, begin, wait, waiting) = match database.brand {
        Brand::Postgres => (
            format!("CREATE USER reader PASSWORD '{}'; GRANT SELECT ON trips TO reader", Database::PASSWORD),
            "BEGIN",
            "DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM signals) LOOP PERFORM pg_sleep(0.05); END LOOP; END $$",
            "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
        ),
        _ => (
            format!("GRANT SELECT ON trips TO reader@'127.0.0.1' IDENTIFIED BY '{}'", Database::PASSWORD),
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN",
            "EXECUTE IMMEDIATE 'WHILE NOT EXISTS (SELECT 1 FROM signals) DO DO SLEEP(0.05); END WHILE'",
            "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User sleep'",
        ),
    };
    database.sql("CREATE TABLE kept (id INTEGER); CREATE VIEW trips AS SELECT id FROM kept");
    database.sql(&format!("CREATE TABLE signals (n INTEGER); INSERT INTO kept VALUES (1); {reader}"));
    let mut millrace = polling(&database, "max_value_columns: id");
    let text = fs::read_to_string(millrace.path("flow.yaml")).unwrap();
    millrace.write_flow(&text.replace(&format!("user: {}", Database::USER), "user: reader"));
    millrace.start();
    expect(&millrace, [1]).await;

    let slow = database.sql_in_background(&format!("{begin}; INSERT INTO kept VALUES (2); {wait}; COMMIT"));
    eventually("the open transaction", async || database.sql(waiting) == "1").await;
    database.sql("INSERT INTO kept VALUES (3)");
    millrace.wait_for_log("new rows wait for a transaction").await;
    assert_eq!(saved_ids(&millrace), [1]);
    database.sql("INSERT INTO signals VALUES (1)");
    slow.join().unwrap();
    expect(&millrace, 1..=3).await;
}

const ROWS: usize = 12_000;

/// A page is 5,000 rows, so each ends inside a tie.
fn copying(database: &Database, schedule: &str, statement: &str) -> Millrace {
    database.sql(&format!("CREATE TABLE trips AS SELECT n AS id, n % 7 AS day FROM {}", numbers(database, ROWS)));
    database.sql("CREATE TABLE copies (id INTEGER PRIMARY KEY, day INTEGER)");
    let processors = format!(
        "poll: {{type: QueryDatabaseTable, schedule: {schedule}, table: trips, max_value_columns: day, max_rows: 5,
    routes: {{success: {{to: put, max_count: 100}}}}}}
  put: {{type: PutDatabaseRecord, table: copies, statement: {statement}}}"
    );
    // With one connection, a poll that held it while its queue was full would wait for ever.
    Millrace::new(&flow(&database.service().replace("user:", "max_connections: 1, user:"), &processors))
}

fn copied(database: &Database) -> usize {
    database.sql("SELECT COUNT(*) FROM copies").parse().unwrap()
}

on_all!(pages_give_each_row_once);
async fn pages_give_each_row_once(database: Database) {
    assert_eq!(copying(&database, "1h", "insert").run_until_idle("1s").await, 0, "a repeated row is a dead letter");
    assert_eq!(copied(&database), ROWS);
}

on_all!(pages_survive_crashes_on_both_sides);
async fn pages_survive_crashes_on_both_sides(mut database: Database) {
    let mut millrace = copying(&database, "50ms", "upsert");
    millrace.start();
    eventually("the first rows", async || copied(&database) > 0).await;
    millrace.kill();
    let before = copied(&database);
    millrace.start();
    eventually("more rows", async || copied(&database) > before.min(ROWS - 1)).await;
    database.restart().await;
    eventually("every row", async || copied(&database) == ROWS).await;
}
