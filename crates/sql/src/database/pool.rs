//! A few connections, lent one at a time.

use std::time::{Duration, Instant};

use millrace_sdk::{Fault, Span};
use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use super::driver::{Collected, Connection, Connector, Error, Results};
use crate::{Bound, Dialect, Parameter};

/// Servers and firewalls drop idle connections without a word, so one that has rested this long is tried first.
const TRUSTED_REST: Duration = Duration::from_secs(1);

pub struct Pool {
    pub dialect: Dialect,
    /// For messages, as in `PostgreSQL at db:5432`.
    pub name: String,
    pub connector: Box<dyn Connector>,
    pub slots: Semaphore,
    pub idle: Mutex<Vec<(Box<dyn Connection>, Instant)>>,
    pub connect_timeout: Span,
    pub timeout: Span,
}

impl Pool {
    /// `patience` takes the place of the service's `timeout`.
    pub async fn lease(&self, patience: Option<Span>) -> Result<Lease<'_>, Fault> {
        let slot = self.slots.acquire().await.map_err(Fault::unavailable)?;
        let late = |_| format!("no connection within {}", self.connect_timeout);
        let connection = timeout(self.connect_timeout.0, self.connection()).await.map_err(late).flatten();
        let connection = connection.map_err(|cause| self.unavailable(&cause))?;
        let patience = patience.filter(|span| !span.0.is_zero()).unwrap_or(self.timeout);
        Ok(Lease {
            pool: self,
            connection: Some(connection),
            patience,
            state: State::Ready,
            in_transaction: false,
            _slot: slot,
        })
    }

    async fn connection(&self) -> Result<Box<dyn Connection>, String> {
        let rested = self.idle.lock().pop();
        if let Some((mut connection, since)) = rested
            && (since.elapsed() < TRUSTED_REST || connection.execute("SELECT 1", vec![Vec::new()]).await.is_ok())
        {
            return Ok(connection);
        }
        self.connector.connect().await
    }

    fn unavailable(&self, cause: &str) -> Fault {
        Fault::unavailable(format!("{}: {cause}", self.name))
    }
}

#[derive(PartialEq)]
enum State {
    Ready,
    Running,
    Broken,
}

/// Dropping it rolls back any transaction, and stops any statement.
pub struct Lease<'a> {
    pool: &'a Pool,
    connection: Option<Box<dyn Connection>>,
    patience: Span,
    state: State,
    in_transaction: bool,
    _slot: SemaphorePermit<'a>,
}

impl Lease<'_> {
    pub fn dialect(&self) -> Dialect {
        self.pool.dialect
    }

    pub async fn query(&mut self, statement: &Bound, results: &mut dyn Results) -> Result<u64, Error> {
        let outcome = timeout(self.patience.0, self.start().query(statement, results)).await;
        self.settle(outcome.ok())
    }

    pub async fn execute(&mut self, sql: &str, runs: Vec<Vec<Parameter>>) -> Result<Vec<u64>, Error> {
        let outcome = timeout(self.patience.0, self.start().execute(sql, runs)).await;
        self.settle(outcome.ok())
    }

    pub async fn collect(&mut self, statement: &Bound) -> Result<Collected, Fault> {
        let mut collected = Collected::default();
        self.query(statement, &mut collected).await?;
        Ok(collected)
    }

    /// SQLite lets a writer wait for its turn only if it asks at the start.
    pub async fn begin(&mut self, will_write: bool) -> Result<(), Error> {
        self.in_transaction = true;
        self.command(if will_write && self.dialect() == Dialect::Sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" }).await
    }

    /// For MySQL, where the level holds for the next transaction only.
    pub async fn begin_reading_uncommitted(&mut self) -> Result<(), Error> {
        self.in_transaction = true;
        self.command("SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED").await?;
        self.begin(false).await
    }

    /// Commits if `outcome` is good, and else rolls back.
    pub async fn end<T>(&mut self, outcome: Result<T, Error>) -> Result<T, Error> {
        if !self.in_transaction || self.state != State::Ready {
            return outcome;
        }
        let outcome = match outcome {
            Ok(value) => self.command("COMMIT").await.map(|()| value),
            failed => failed,
        };
        self.in_transaction =
            outcome.is_err() && (self.state != State::Ready || self.command("ROLLBACK").await.is_err());
        outcome
    }

    async fn command(&mut self, sql: &str) -> Result<(), Error> {
        self.execute(sql, vec![Vec::new()]).await.map(drop)
    }

    fn start(&mut self) -> &mut dyn Connection {
        self.state = State::Running;
        self.connection.as_deref_mut().expect("a lease has its connection until it is dropped")
    }

    fn settle<T>(&mut self, outcome: Option<Result<T, Error>>) -> Result<T, Error> {
        match outcome {
            None => {
                let late =
                    self.pool.unavailable(&format!("the statement took longer than `timeout` ({})", self.patience));
                Err(Error { timed_out: true, ..late.into() })
            }
            Some(Err(Error { fault: Fault::Unavailable { cause, .. }, .. })) => {
                self.state = State::Broken;
                // Whatever broke this one has probably broken the others.
                self.pool.idle.lock().clear();
                Err(self.pool.unavailable(&cause).into())
            }
            Some(outcome) => {
                self.state = State::Ready;
                outcome
            }
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        match self.state {
            State::Ready if !self.in_transaction => self.pool.idle.lock().push((connection, Instant::now())),
            State::Running => connection.interrupt(),
            _ => {}
        }
    }
}

/// Does nothing once the server is shutting down.
pub fn in_background(work: impl Future + Send + 'static) {
    const PATIENCE: Duration = Duration::from_secs(10);
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn(async { drop(timeout(PATIENCE, work).await) });
    }
}
