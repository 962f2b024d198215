//! The settings that say where a FlowFile's time is.

use std::borrow::Cow;

use jiff::{Timestamp, fmt::temporal::DateTimeParser, tz::TimeZone};
use millrace_expr::{Expression, Scope};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Millis, parse::parse};
use crate::{Expr, Fault, FlowFile, Invalid, clock};

// For a processor to take with `#[serde(flatten)]`.
#[derive(Default, Deserialize, JsonSchema)]
pub struct TimeSettings {
    /// When it happened, such as `${timestamp}`: ISO 8601, or seconds or milliseconds from 1970. By default, when it
    /// arrives here. A time that is more than a day ahead is a failure.
    pub time: Option<Expr>,
    /// A Java pattern for a `time` in another form, such as `dd/MM/yyyy HH:mm:ss`.
    pub time_format: Option<String>,
    /// The zone of a `time` that has no offset, such as `America/Vancouver`. By default UTC.
    pub time_zone: Option<String>,
}

impl TimeSettings {
    /// `None` means arrival time.
    pub fn reader(&self) -> Result<Option<TimeReader>, Invalid> {
        let Some(time) = self.time.clone() else {
            let given = [("time_format", &self.time_format), ("time_zone", &self.time_zone)];
            return match given.iter().find(|(_, value)| value.is_some()) {
                Some((field, _)) => Err(Invalid::new(*field, "has no effect without `time`")),
                None => Ok(None),
            };
        };
        let name = self.time_zone.as_deref().map_or("UTC", str::trim);
        let zone = DateTimeParser::new().parse_time_zone(name).map_err(|_| {
            Invalid::new("time_zone", format!("`{name}` is not a time zone, such as `Europe/Dublin` or `-08:00`"))
        })?;
        let pattern = self.time_format.as_deref().map(|pattern| by_pattern(pattern, name)).transpose()?;
        Ok(Some(TimeReader { time, zone, pattern }))
    }
}

fn by_pattern(pattern: &str, zone: &str) -> Result<Expression, Invalid> {
    let invalid = |cause: &dyn std::fmt::Display| Invalid::new("time_format", cause);
    let pattern = pattern.replace('\\', "\\\\").replace('"', "\\\"");
    let expression = Expression::compile(&format!(r#"${{time:toDate("{pattern}", "{zone}"):toNumber()}}"#));
    let expression = expression.map_err(|error| invalid(&error))?;
    expression.warnings().first().map_or(Ok(()), |warning| Err(invalid(warning)))?;
    Ok(expression)
}

#[derive(Clone)]
pub struct TimeReader {
    time: Expr,
    zone: TimeZone,
    pattern: Option<Expression>,
}

impl TimeReader {
    pub fn read(&self, file: &FlowFile) -> Result<Millis, Fault> {
        let text = self.time.evaluate(file)?;
        match (text.trim_ascii(), &self.pattern) {
            ("", _) => Err(Fault::Bad(format!("the time `{}` is empty", self.time))),
            (text, Some(pattern)) => pattern.evaluate(&Only(text))?.parse().map_err(Fault::bad),
            (text, None) => parse(text, &self.zone).map_err(|why| Fault::Bad(format!("the time `{text:.60}` {why}"))),
        }
    }
}

/// Every attribute has this value.
struct Only<'a>(&'a str);

impl Scope for Only<'_> {
    fn attribute(&self, _: &str) -> Option<Cow<'_, str>> {
        Some(self.0.into())
    }

    fn attribute_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn now(&self) -> Timestamp {
        clock::now()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time_text;

    #[track_caller]
    fn check(format: &str, zone: &str, text: &str, expected: &str) {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let settings =
            TimeSettings { time: Some(Expr::fixed("${t}")), time_format: given(format), time_zone: given(zone) };
        let outcome = match settings.reader() {
            Ok(reader) => {
                let time = reader.unwrap().read(&FlowFile::new("").with("t", text));
                time.map_or_else(|fault| fault.to_string(), time_text)
            }
            Err(invalid) => invalid.message,
        };
        assert!(outcome.contains(expected), "`{text}` gave `{outcome}`");
    }

    #[test]
    fn times_as_people_write_them() {
        for text in [
            "2025-10-14T07:00:01.250Z",
            " 2025-10-14 07:00:01,25\r\n",
            "2025-10-14t07:00:01.250999z",
            "2025-10-14T00:00:01.25-07:00",
            "2025-10-14 08:00:01.25+01",
            "2025-10-14 08:00:01.25 +0100",
            "2025-10-14 07:00:01.25 UTC",
            "2025-10-14T08:00:01.25[Europe/Dublin]",
            "20251014T070001.25Z",
            "1760425201.25",
            "1760425201.250999",
            "1760425201250",
            "1760425201250.0",
        ] {
            check("", "", text, "2025-10-14T07:00:01.25Z");
        }
        check("", "", "25", "1970-01-01T00:00:25Z");
        check("", "America/Vancouver", "2025-10-14 00:00", "2025-10-14T07:00:00Z");
        check("", "America/Vancouver", "2025-10-14T00:00Z", "2025-10-14T00:00:00Z");
        check("", "-08:00", "2025-10-14", "2025-10-14T08:00:00Z");
        check("dd/MM/yyyy 'at' HH:mm", "Europe/Dublin", "14/10/2025 at 08:00", "2025-10-14T07:00:00Z");
    }

    #[test]
    fn doubtful_times_are_refused() {
        check("", "", "", "`${t}` is empty");
        check("", "", "null", "not an ISO 8601 time");
        check("", "", "-5", "not an ISO 8601 time");
        check("", "", "10/11/2025 07:00", "give `time_format`");
        check("", "", "2025-02-30T07:00:00Z", "not an ISO 8601 time");
        check("", "", "20251014", "a date or a count");
        check("", "", "202510140700", "a date or a count");
        check("", "", "17604252012", "seconds or milliseconds");
        check("", "", "1760425201250000", "too large");
        check("", "", "99999999999999999999999", "too large");
        check("", "Europe/Dublin", "2025-10-26 01:30", "clocks change");
        check("", "Dublin", "1", "not a time zone");
        check("dd/MM/yyyy", "", "2025-10-14", "does not fit the pattern");
        check("YYYY-MM-dd", "", "2025-10-14", "did you mean `yyyy`");
    }
}
