//! The statements that poll a table.

use millrace_formats::Value;

use super::mark::Mark;
use crate::{Bound, Dialect, Parameter};

pub struct PolledTable {
    pub dialect: Dialect,
    pub columns: String,
    /// From `FROM` to the end of a `WHERE`.
    pub source: String,
    /// The maximum-value columns, the slowest first.
    pub growing: Vec<String>,
}

impl PolledTable {
    pub fn all_rows(&self) -> Bound {
        unbound(format!("SELECT {} {}", self.columns, self.source))
    }

    pub fn rows_with_a_null(&self) -> Bound {
        unbound(format!("{} AND ({})", self.all_rows().sql, self.each("IS NULL", " OR ")))
    }

    pub fn highest_rows(&self) -> Bound {
        let highest = self.highest_values(&self.each("IS NOT NULL", " AND "));
        unbound(self.with_marks(&format!("({}) = ({highest})", self.growing.join(", "))))
    }

    /// One row of the highest values, or none if no row is above `mark`.
    pub fn ceiling_above(&self, mark: &Mark) -> Bound {
        let mut parameters = Vec::new();
        let above = self.compare(">", &mark.values, &mut parameters);
        Bound { sql: self.highest_values(&format!("{} AND {above}", self.each("IS NOT NULL", " AND "))), parameters }
    }

    /// An empty `ceiling` leaves no row out.
    pub fn rows_from(&self, mark: &Mark, ceiling: &[Value], limit: Option<u64>) -> Bound {
        let mut parameters = Vec::new();
        let conditions = [
            self.each("IS NOT NULL", " AND "),
            self.compare(if mark.sent.is_empty() { ">" } else { ">=" }, &mark.values, &mut parameters),
            self.compare("<=", ceiling, &mut parameters),
        ];
        let limit = limit.map(|limit| format!(" LIMIT {limit}")).unwrap_or_default();
        Bound { sql: self.with_marks(&conditions.join(" AND ")) + &limit, parameters }
    }

    /// How many rows have each value of `group`, from the values `from` to just below the values `below`.
    pub fn counts_between(&self, group: &str, from: &[Value], below: &[Value]) -> Bound {
        let mut parameters = Vec::new();
        let range = [(">=", from), ("<", below)].map(|(sign, values)| self.compare(sign, values, &mut parameters));
        Bound {
            sql: format!("SELECT {group}, COUNT(*) {} AND {} GROUP BY 1", self.source, range.join(" AND ")),
            parameters,
        }
    }

    /// `(a, b) >= (?, ?)` as `a >= ? AND (a > ? OR b >= ?)`, which any database can answer from an index.
    fn compare(&self, operator: &str, values: &[Value], parameters: &mut Vec<Parameter>) -> String {
        let mut term = |column: &str, operator: &str, value: &Value| {
            parameters.push(Parameter::Value(value.clone()));
            format!("{column} {operator} {}", self.dialect.marker(parameters.len()))
        };
        let mut pairs = self.growing.iter().zip(values);
        let Some((last, last_value)) = pairs.next_back() else { return "1 = 1".into() };
        let (strict, closing) = (operator.trim_end_matches('='), ")".repeat(pairs.len()));
        let opening = |(column, value): (&String, _)| {
            format!("{} AND ({} OR ", term(column, &format!("{strict}="), value), term(column, strict, value))
        };
        let opening: String = pairs.map(opening).collect();
        opening + &term(last, operator, last_value) + &closing
    }

    fn highest_values(&self, condition: &str) -> String {
        let (columns, order) = (self.growing.join(", "), self.each("DESC", ", "));
        format!("SELECT {columns} {} AND {condition} ORDER BY {order} LIMIT 1", self.source)
    }

    /// Each row ends in its maximum-value columns, and the rows are in their order.
    fn with_marks(&self, condition: &str) -> String {
        let marks: String =
            self.growing.iter().zip(1..).map(|(column, number)| format!(", {column} AS mark_{number}")).collect();
        let order: Vec<_> = (1..=self.growing.len()).map(|number| format!("mark_{number}")).collect();
        format!("SELECT {}{marks} {} AND {condition} ORDER BY {}", self.columns, self.source, order.join(", "))
    }

    fn each(&self, ending: &str, between: &str) -> String {
        self.growing.iter().map(|column| format!("{column} {ending}")).collect::<Vec<_>>().join(between)
    }
}

fn unbound(sql: String) -> Bound {
    Bound { sql, parameters: Vec::new() }
}
