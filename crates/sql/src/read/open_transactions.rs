//! Asks a database which open transactions may yet commit rows with lower values than those that can be seen.
//!
//! Neither way of asking needs a privilege beyond reading the table, and neither locks a row.

use std::collections::HashMap;

use millrace_formats::Value;
use millrace_sdk::Fault;

use super::polled_table::PolledTable;
use crate::{Bound, Dialect, database::Lease};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// It has written to the table.
    Writing,
    /// It may have taken a time or a sequence's number, to write later.
    Other,
}

/// Each is known by a name that holds for as long as it is open.
pub type Open = HashMap<String, Activity>;

/// Rows are compared in this many groups, so that memory is flat and a row that leaves seldom hides one that comes.
const GROUPS: u32 = 4096;

pub async fn open(lease: &mut Lease<'_>, table: &PolledTable, from: &[Value], below: &[Value]) -> Result<Open, Fault> {
    match table.dialect {
        Dialect::Postgres => by_locks(lease, table).await,
        Dialect::MySql => by_uncommitted_rows(lease, table, from, below).await,
        Dialect::Sqlite | Dialect::Records => Ok(Open::new()),
    }
}

/// The statement names the polled rows so that its own locks show which tables are behind a view or a query.
async fn by_locks(lease: &mut Lease<'_>, table: &PolledTable) -> Result<Open, Fault> {
    let sql = format!(
        "WITH millrace_locks AS (SELECT * FROM pg_locks)
        SELECT virtualtransaction, COUNT(*) FILTER (WHERE mode = 'RowExclusiveLock'
            AND relation IN (SELECT relation FROM millrace_locks WHERE pid = pg_backend_pid()))
        FROM millrace_locks JOIN pg_stat_activity USING (pid)
        WHERE pid <> pg_backend_pid() AND datname = current_database() AND usesysid IS NOT NULL
            AND NOT EXISTS (SELECT 1 {} LIMIT 0)
        GROUP BY 1",
        table.source
    );
    let write_locks = counts(lease, &Bound { sql, parameters: Vec::new() }).await?;
    let activity = |locks: u64| if locks > 0 { Activity::Writing } else { Activity::Other };
    Ok(write_locks.into_iter().map(|(name, locks)| (name, activity(locks))).collect())
}

/// MySQL lists transactions only to administrators, but shows their rows to any reader that asks.
async fn by_uncommitted_rows(
    lease: &mut Lease<'_>,
    table: &PolledTable,
    from: &[Value],
    below: &[Value],
) -> Result<Open, Fault> {
    let group = format!("CRC32(CONCAT_WS(',', {})) % {GROUPS}", table.growing.join(", "));
    let statement = table.counts_between(&group, from, below);
    lease.begin_reading_uncommitted().await?;
    let written = counts(lease, &statement).await;
    let written = lease.end(written.map_err(Into::into)).await?;
    let committed = counts(lease, &statement).await?;
    let unsettled = written.into_iter().filter(|(group, rows)| committed.get(group).is_none_or(|known| known < rows));
    Ok(unsettled.map(|(group, _)| (group, Activity::Writing)).collect())
}

async fn counts(lease: &mut Lease<'_>, statement: &Bound) -> Result<HashMap<String, u64>, Fault> {
    let pair = |row: &Vec<Value>| Ok((row[0].text().into(), row[1].text().parse().map_err(Fault::unavailable)?));
    lease.collect(statement).await?.rows.iter().map(pair).collect()
}
