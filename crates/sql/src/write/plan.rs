//! The statement that writes records with certain fields to a table.

use std::sync::Arc;

use millrace_sdk::{Pattern, did_you_mean};
use smol_str::SmolStr;

use super::writer::Statement;
use crate::{Dialect, database::TableInfo};

/// In place of a list of keys.
const EVERY_FIELD: &str = "*";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Insert,
    InsertIgnore,
    Update,
    Upsert,
    Delete,
}

impl std::str::FromStr for Action {
    type Err = String;

    /// The single letters are Debezium's.
    fn from_str(text: &str) -> Result<Self, String> {
        let names = [
            (Self::Insert, &["insert", "c", "r"][..]),
            (Self::InsertIgnore, &["insert_ignore", "insert-ignore"]),
            (Self::Update, &["update", "u"]),
            (Self::Upsert, &["upsert"]),
            (Self::Delete, &["delete", "d"]),
        ];
        let found = names.iter().find(|(_, names)| names.iter().any(|name| name.eq_ignore_ascii_case(text.trim())));
        found
            .map(|(action, _)| *action)
            .ok_or_else(|| format!("`{text:.60}` is not insert, insert_ignore, update, upsert or delete"))
    }
}

/// How fields find their columns.
pub struct Matching {
    /// `None` where names must be exact.
    pub ignored: Option<Pattern>,
    pub skips_other_fields: bool,
    /// A field that need not have a column.
    pub control_field: Option<String>,
    pub updates_must_match: bool,
}

pub struct Plan {
    pub table: Arc<TableInfo>,
    pub action: Action,
    pub keys: String,
    pub fields: Vec<SmolStr>,
    pub statement: Arc<Statement>,
    /// One for each parameter.
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy)]
pub struct Source {
    pub field: usize,
    pub column: usize,
    /// It picks the row, so a null would match nothing.
    pub is_required: bool,
}

impl Matching {
    fn simplify(&self, name: &str) -> String {
        let Some(ignored) = &self.ignored else { return name.into() };
        name.chars()
            .filter(|letter| !ignored.matches(letter.encode_utf8(&mut [0; 4])).unwrap_or(false))
            .flat_map(char::to_lowercase)
            .collect()
    }

    pub fn plan(
        &self,
        table: Arc<TableInfo>,
        action: Action,
        keys: &str,
        fields: Vec<SmolStr>,
        dialect: Dialect,
    ) -> Result<Plan, String> {
        let columns = Columns {
            table: &table,
            simplified: table.columns.iter().map(|column| self.simplify(&column.name)).collect(),
            matching: self,
        };
        let by_every_field = action == Action::Delete && keys == EVERY_FIELD;
        let mut sources = columns.sources(&fields, action == Action::Delete && !by_every_field)?;
        let key_columns = match action {
            _ if by_every_field => sources.iter().map(|source| source.column).collect(),
            Action::Insert => Vec::new(),
            Action::InsertIgnore if keys.is_empty() => Vec::new(),
            Action::Upsert if dialect == Dialect::MySql => columns.keys(keys).unwrap_or_default(),
            _ => columns.keys(keys)?,
        };
        if matches!(action, Action::Update | Action::Delete) {
            if let Some(missing) = key_columns.iter().find(|key| sources.iter().all(|source| source.column != **key)) {
                return Err(format!("no field has the key `{}`", table.columns[*missing].name));
            }
            sources.retain(|source| action == Action::Update || key_columns.contains(&source.column));
            sources.sort_by_key(|source| key_columns.contains(&source.column));
            sources
                .iter_mut()
                .for_each(|source| source.is_required = !by_every_field && key_columns.contains(&source.column));
        }
        let mut statement = spell(&table, action, &sources, &key_columns, dialect)?;
        statement.must_match = action == Action::Update && self.updates_must_match;
        statement.columns = sources.iter().map(|source| table.columns[source.column].name.clone()).collect();
        Ok(Plan { table, action, keys: keys.into(), fields, statement: Arc::new(statement), sources })
    }
}

struct Columns<'a> {
    table: &'a TableInfo,
    simplified: Vec<String>,
    matching: &'a Matching,
}

impl Columns<'_> {
    fn find(&self, name: &str) -> Result<Option<usize>, String> {
        if let Some(exact) = self.table.columns.iter().position(|column| column.name == name) {
            return Ok(Some(exact));
        }
        let simplified = self.matching.simplify(name);
        let mut similar = (0..self.simplified.len()).filter(|column| self.simplified[*column] == simplified);
        let first = similar.next();
        if similar.next().is_some() {
            Err(format!("`{name}` fits several columns of `{}`", self.table.name))
        } else {
            Ok(first)
        }
    }

    fn absent(&self, name: &str) -> String {
        let hint = did_you_mean(name, self.table.columns.iter().map(|column| column.name.as_str()));
        format!("`{}` has no column for `{name}`{hint}", self.table.name)
    }

    fn sources(&self, fields: &[SmolStr], only_keys_matter: bool) -> Result<Vec<Source>, String> {
        let mut sources: Vec<Source> = Vec::new();
        for (field, name) in fields.iter().enumerate() {
            let may_skip = only_keys_matter
                || self.matching.skips_other_fields
                || self.matching.control_field.as_deref() == Some(name);
            let Some(column) = self.find(name)? else {
                if may_skip {
                    continue;
                }
                return Err(self.absent(name));
            };
            if let Some(other) = sources.iter().find(|source| source.column == column) {
                return Err(format!(
                    "`{}` and `{name}` are both for the column `{}`",
                    fields[other.field], self.table.columns[column].name
                ));
            }
            sources.push(Source { field, column, is_required: false });
        }
        // Records whose fields differ only in order then have one statement, and go to the database together.
        sources.sort_by_key(|source| source.column);
        if sources.is_empty() {
            Err(format!("none of its fields is a column of `{}`", self.table.name))
        } else {
            Ok(sources)
        }
    }

    fn keys(&self, list: &str) -> Result<Vec<usize>, String> {
        match (list, &self.table.primary_key[..]) {
            ("", []) => Err(format!("`{}` has no primary key, so set `keys`", self.table.name)),
            ("", primary) => Ok(primary.to_vec()),
            _ => list.split(',').map(str::trim).map(|key| self.find(key)?.ok_or_else(|| self.absent(key))).collect(),
        }
    }
}

fn spell(
    table: &TableInfo,
    action: Action,
    sources: &[Source],
    keys: &[usize],
    dialect: Dialect,
) -> Result<Statement, String> {
    let name = |column: usize| dialect.quote(&table.columns[column].name);
    let (mut assignments, mut conditions, mut replacements) = (Vec::new(), Vec::new(), Vec::new());
    for (source, number) in sources.iter().zip(1..) {
        let (name, marker) = (name(source.column), dialect.marker(number));
        if keys.contains(&source.column) {
            conditions.push(match dialect {
                _ if source.is_required => format!("{name} = {marker}"),
                Dialect::Postgres => format!("({name} = {marker} OR {name} IS NULL AND {marker} IS NULL)"),
                Dialect::MySql => format!("{name} <=> {marker}"),
                _ => format!("{name} IS {marker}"),
            });
        } else {
            let new = if dialect == Dialect::MySql { format!("VALUES({name})") } else { format!("excluded.{name}") };
            assignments.push(format!("{name} = {marker}"));
            replacements.push(format!("{name} = {new}"));
        }
    }
    let whole = |start| Ok(Statement { start, ..Statement::default() });
    let conflict = if keys.is_empty() {
        String::new()
    } else {
        format!("({}) ", keys.iter().map(|key| name(*key)).collect::<Vec<_>>().join(", "))
    };
    let replaces = action == Action::Upsert && !replacements.is_empty();
    let end = match (action, dialect) {
        (Action::Update, _) if assignments.is_empty() => {
            return Err("it has only keys, so there is nothing to update".into());
        }
        (Action::Update, _) => {
            return whole(format!(
                "UPDATE {} SET {} WHERE {}",
                table.sql,
                assignments.join(", "),
                conditions.join(" AND ")
            ));
        }
        (Action::Delete, _) => return whole(format!("DELETE FROM {} WHERE {}", table.sql, conditions.join(" AND "))),
        (Action::Insert, _) => String::new(),
        (_, Dialect::MySql) if replaces => format!(" ON DUPLICATE KEY UPDATE {}", replacements.join(", ")),
        // `INSERT IGNORE` would also ignore values that do not fit.
        (_, Dialect::MySql) => format!(" ON DUPLICATE KEY UPDATE {0} = {0}", name(sources[0].column)),
        _ if replaces => format!(" ON CONFLICT {conflict}DO UPDATE SET {}", replacements.join(", ")),
        _ => format!(" ON CONFLICT {conflict}DO NOTHING"),
    };
    let names: Vec<_> = sources.iter().map(|source| name(source.column)).collect();
    // PostgreSQL refuses to update one row twice in a statement, and SQLite has no round trips to save.
    let merges = dialect == Dialect::MySql || (dialect == Dialect::Postgres && !replaces);
    Ok(Statement {
        start: format!("INSERT INTO {} ({}) VALUES ", table.sql, names.join(", ")),
        end: Some(end),
        merges,
        ..Statement::default()
    })
}
