use std::num::NonZeroU64;

use millrace_formats::{Number, Value};
use millrace_records::WriterSetting;
use millrace_sdk::prelude::*;
use tokio::time::{Instant, sleep_until};

use super::{
    mark::{Advance, Mark},
    open_transactions::{Activity, open},
    polled_table::PolledTable,
    results::{Piece, Spelling, Spooled},
};
use crate::{Bound, Database, Dialect, database::Results, statements::preview};

/// Polls a table for the rows that are new or changed, by columns that only grow, such as an id or a time.
///
/// The highest values are stored together with the rows that are sent. A row that ties with them is not lost, and a poll
/// waits for transactions that are still open, since they may commit lower values.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryDatabaseTable {
    /// The `Database` service.
    service: Option<String>,
    /// The table or view, as SQL names it. With `sql`, a name for that query's rows.
    table: String,
    /// A `SELECT` to poll in place of a table.
    sql: Option<String>,
    /// What to select, as in `id, name`. By default every column.
    columns: Option<String>,
    /// A condition that rows must also meet, in SQL.
    #[serde(rename = "where")]
    condition: Option<String>,
    /// The columns that grow, with commas between and the slowest first, as in `updated_at, id`. Without any, each
    /// poll gives every row.
    #[serde(default)]
    max_value_columns: String,
    /// For the first poll: a value for each of `max_value_columns`. Only later rows are sent.
    #[serde(default)]
    start_after: IndexMap<String, String>,
    /// Leaves out the rows that are there at the first poll.
    #[serde(default)]
    skip_existing: bool,
    /// A fixed time that a poll which finds higher values waits before it reads up to them, in place of asking the database
    /// what is still open. Set it above the longest transaction on a replica, or where clients choose the values.
    wait_for_commits: Option<Span>,
    /// The most rows in one FlowFile. With 0, a poll is one statement and one FlowFile.
    #[serde(default = "default_rows")]
    max_rows: u64,
    /// Puts `_` for each character of a column's name that Avro does not allow.
    #[serde(default)]
    plain_names: bool,
    /// Gives decimals and times as text, as NiFi does without logical types.
    #[serde(default)]
    plain_types: bool,
    /// Gives a JSON column as text, as NiFi does. In Avro and Parquet it always is.
    #[serde(default)]
    json_as_text: bool,
    /// The deadline for a statement, in place of the service's.
    timeout: Option<Span>,
    #[serde(default)]
    writer: WriterSetting,
}

fn default_rows() -> u64 {
    10_000
}

routes! {
    /// New rows, in order of `max_value_columns`. A poll that finds none sends nothing.
    Success = "success",
    /// An empty FlowFile at the end of each poll.
    Original = "original",
}

const PAGE_ROWS: u64 = 50_000;
const PAGE_PIECES: u64 = 1000;
/// A page is committed whole, so its content beyond this waits on disk.
const PAGE_MEMORY: u64 = 16 << 20;
const STOP_CHECK_INTERVAL: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
/// A transaction that has not written to the table by then is taken for a report or a backup, which may last hours.
const TIME_TO_START_WRITING: Duration = Duration::from_secs(5);
const QUIET_WAIT: Duration = Duration::from_secs(10);

struct Poll {
    database: Arc<Database>,
    table: String,
    statements: PolledTable,
    start: Vec<Value>,
    skip_existing: bool,
    wait_for_commits: Option<Span>,
    spelling: Spelling,
    timeout: Option<Span>,
}

impl Definition for QueryDatabaseTable {
    const INFO: Info = Info::new("QueryDatabaseTable", ROUTES)
        .listed(
            Category::Database,
            "sql poll incremental new rows changes querydatabasetablerecord postgres mysql sqlite",
        )
        .scheduled(Span::seconds(10))
        .needs(Database::NAME)
        .choices_for("table")
        .writes(&[
            "tablename",
            "querydbtable.row.count",
            "maxvalue.*",
            "fragment.*",
            attr::RECORD_COUNT,
            attr::MIME_TYPE,
        ])
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        let Self { table, plain_names, plain_types, json_as_text, skip_existing, wait_for_commits, timeout, .. } = self;
        let growing: Vec<_> = self
            .max_value_columns
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(String::from)
            .collect();
        let given = |column: &String| self.start_after.iter().find(|(name, _)| name.eq_ignore_ascii_case(column));
        let value = |text: &String| {
            Number::parse(text).filter(|number| number.as_str() == text).map_or(text.clone().into(), Value::Number)
        };
        let start: Vec<_> = growing.iter().filter_map(given).map(|(_, text)| value(text)).collect();
        if !self.start_after.is_empty() && (start.len() != growing.len() || start.len() != self.start_after.len()) {
            return Err(Invalid::new("start_after", "give one value for each of `max_value_columns`"));
        }
        if skip_existing && growing.is_empty() {
            return Err(Invalid::new("skip_existing", "needs `max_value_columns`"));
        }
        if wait_for_commits.is_some() && growing.is_empty() {
            return Err(Invalid::new("wait_for_commits", "needs `max_value_columns`"));
        }
        // The line breaks end any comment.
        let rows = self.sql.map_or(table.clone(), |sql| format!("({}\n) AS {table}", sql.trim().trim_end_matches(';')));
        let condition = self.condition.map_or("1 = 1".into(), |condition| format!("({condition}\n)"));
        let database: Arc<Database> = build.service(Database::NAME, self.service.as_deref())?;
        Ok(Processor::call(Poll {
            statements: PolledTable {
                dialect: database.dialect(),
                columns: self.columns.unwrap_or("*".into()),
                source: format!("FROM {rows} WHERE {condition}"),
                growing,
            },
            spelling: Spelling {
                writer: self.writer.build(build)?,
                max_rows: NonZeroU64::new(self.max_rows),
                plain_names,
                plain_types,
                json_as_text,
            },
            database,
            table,
            start,
            skip_existing,
            wait_for_commits,
            timeout,
        }))
    }
}

impl Call for Poll {
    fn preview(&self, _: &FlowFile) -> Result<FlowFile, Fault> {
        let (statements, first) = (&self.statements, Mark { values: self.start.clone(), ..Mark::default() });
        let has_mark = !statements.growing.is_empty();
        Ok(preview(&[if has_mark { statements.rows_from(&first, &[], None) } else { statements.all_rows() }]))
    }

    fn send<'a>(
        &'a self,
        tick: &'a FlowFile,
        context: &'a mut dyn CallContext,
    ) -> BoxFuture<'a, Result<Routed, Fault>> {
        Box::pin(async move {
            // A tick holds nothing that could be at fault.
            self.poll(tick, context).await.map_err(Fault::unavailable)?;
            Ok(context.out().forward(Route::Original, tick))
        })
    }

    fn affinity(&self) -> Affinity {
        Affinity::Whole
    }
}

impl Poll {
    async fn poll(&self, tick: &FlowFile, context: &mut dyn CallContext) -> Result<(), Fault> {
        if self.statements.growing.is_empty() {
            return self.send_all(self.statements.all_rows(), tick, context).await;
        }
        let key = format!("mark/{}/{}", self.table, self.statements.growing.join(","));
        let mut mark = match context.get(&key)?.and_then(|stored| Mark::decode(&stored)) {
            Some(mark) => mark,
            None => {
                let mark = self.first_mark(tick, context).await?;
                context.put(&key, mark.encode(), None);
                context.commit().await?;
                mark
            }
        };
        let Some(ceiling) = self.settled_ceiling(&mark, context).await? else { return Ok(()) };
        loop {
            // The rows that were sent at the mark come again. Doubling keeps a long tie from taking quadratic time.
            let tied = mark.sent.len() as u64;
            let page = self.spelling.max_rows.map(|rows| rows.get() * (PAGE_ROWS / rows).clamp(1, PAGE_PIECES));
            let limit = page.map(|page| tied + page.max(tied));
            let mut rows = Spooled::new(context.out().spool());
            let rows_read =
                self.advance(self.statements.rows_from(&mark, &ceiling, limit), &mut mark, &mut rows).await?;
            if rows.rows() == 0 {
                return Ok(());
            }
            self.send_page(rows, &mark, tick, context).await?;
            context.put(&key, mark.encode(), None);
            if limit.is_none_or(|limit| rows_read < limit) {
                return Ok(());
            }
            context.commit().await?;
        }
    }

    /// Rows with a null in a maximum-value column are after no mark, so this is their one chance.
    async fn first_mark(&self, tick: &FlowFile, context: &mut dyn CallContext) -> Result<Mark, Fault> {
        let mut mark = Mark { values: self.start.clone(), ..Mark::default() };
        if self.skip_existing && self.start.is_empty() {
            self.advance(self.statements.highest_rows(), &mut mark, &mut ()).await?;
        } else if self.start.is_empty() {
            self.send_all(self.statements.rows_with_a_null(), tick, context).await?;
        }
        Ok(mark)
    }

    /// The values to read up to, which are none where there is no bound, or `None` if there is nothing to read.
    ///
    /// A transaction that holds lower values than a row that can be seen took them before now, so those that start later
    /// need no wait. Nor do rows that tie with the mark, as they do not move it.
    async fn settled_ceiling(&self, mark: &Mark, context: &mut dyn CallContext) -> Result<Option<Vec<Value>>, Fault> {
        // SQLite has one writer at a time.
        if self.wait_for_commits.is_none() && self.statements.dialect == Dialect::Sqlite {
            return Ok(Some(Vec::new()));
        }
        let mut ceiling = Mark::default();
        if self.advance(self.statements.ceiling_above(mark), &mut ceiling, &mut ()).await? == 0 {
            return Ok((!mark.values.is_empty()).then(|| mark.values.clone()));
        }
        match self.wait_for_commits {
            Some(wait) => pause(wait.0, context).await?,
            None => self.outwait_transactions(&mark.values, &ceiling.values, context).await?,
        }
        Ok(Some(ceiling.values))
    }

    async fn outwait_transactions(
        &self,
        from: &[Value],
        below: &[Value],
        context: &mut dyn CallContext,
    ) -> Result<(), Fault> {
        let look = async || open(&mut self.database.lease(self.timeout).await?, &self.statements, from, below).await;
        let (start, mut awaited, mut has_warned) = (Instant::now(), look().await?, false);
        while awaited.values().any(|activity| *activity == Activity::Writing || start.elapsed() < TIME_TO_START_WRITING)
        {
            if start.elapsed() > QUIET_WAIT && !std::mem::replace(&mut has_warned, true) {
                tracing::warn!(
                    table = self.table,
                    "new rows wait for a transaction that has written to the table to end"
                );
            }
            pause((start.elapsed() / 2).clamp(FIRST_PAUSE, STOP_CHECK_INTERVAL), context).await?;
            awaited = look().await?.into_iter().filter(|(name, _)| awaited.contains_key(name)).collect();
        }
        Ok(())
    }

    /// Gives how many rows were read, new or not.
    async fn advance(&self, statement: Bound, mark: &mut Mark, new_rows: &mut dyn Results) -> Result<u64, Fault> {
        let mut advance = Advance::new(mark, self.statements.growing.len(), new_rows);
        self.database.lease(self.timeout).await?.query(&statement, &mut advance).await?;
        Ok(advance.rows_read)
    }

    async fn send_page(
        &self,
        rows: Spooled,
        mark: &Mark,
        tick: &FlowFile,
        context: &mut dyn CallContext,
    ) -> Result<(), Fault> {
        let highest = self.statements.growing.iter().zip(&mark.values);
        let parent = highest.fold(tick.clone(), |parent, (column, value)| {
            parent.with(format!("maxvalue.{}", column.to_lowercase()), value.text())
        });
        let (mut pieces, mut held) = (rows.into_pieces(&self.spelling, &parent).await?, 0);
        while !pieces.are_done() {
            for mut piece in pieces.next_round().await? {
                held += piece.file.content.len();
                if let Some(bytes) = piece.file.content.in_memory().filter(|_| held > PAGE_MEMORY).cloned() {
                    piece.file.content = context.out().spool().clone().to_file(bytes).await?;
                }
                self.emit(piece, context);
            }
        }
        Ok(())
    }

    async fn send_all(&self, statement: Bound, tick: &FlowFile, context: &mut dyn CallContext) -> Result<(), Fault> {
        let mut rows = Spooled::new(context.out().spool());
        self.database.lease(self.timeout).await?.query(&statement, &mut rows).await?;
        if rows.rows() == 0 {
            return Ok(());
        }
        let mut pieces = rows.into_pieces(&self.spelling, tick).await?;
        loop {
            pieces.next_round().await?.into_iter().for_each(|piece| self.emit(piece, context));
            if pieces.are_done() {
                return Ok(());
            }
            context.commit().await?;
        }
    }

    fn emit(&self, Piece { file, rows, .. }: Piece, context: &mut dyn CallContext) {
        context
            .out()
            .send(Route::Success, file.with("tablename", &self.table).with("querydbtable.row.count", rows.to_string()));
    }
}

/// Fails once the step is told to stop.
async fn pause(time: Duration, context: &mut dyn CallContext) -> Result<(), Fault> {
    let end = Instant::now() + time;
    while Instant::now() < end {
        sleep_until(end.min(Instant::now() + STOP_CHECK_INTERVAL)).await;
        context.commit().await?;
    }
    Ok(())
}

const EXAMPLES: &[Example] = &[
    rejected(
        "a start for only some columns",
        "{table: trips, max_value_columns: 'day, id', start_after: {id: 7}}",
        "one value for each",
    ),
    rejected("nothing to tell old rows by", "{table: trips, skip_existing: true}", "needs `max_value_columns`"),
    rejected("nothing to wait for", "{table: trips, wait_for_commits: 1m}", "needs `max_value_columns`"),
];
