//! The processors that read from a database.

mod execute_sql;
mod mark;
mod open_transactions;
mod polled_table;
mod query_database_table;
mod results;

pub use self::{
    execute_sql::{ExecuteSql, ExecuteSqlRecord},
    query_database_table::QueryDatabaseTable,
};
