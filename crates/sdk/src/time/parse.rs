//! Reads a time that has no pattern: ISO 8601, or a count of seconds or milliseconds since 1970.

use jiff::{civil::DateTime, fmt::temporal::Pieces, tz::TimeZone};

use super::Millis;

/// The error goes after the value in a sentence.
pub fn parse(text: &str, zone: &TimeZone) -> Result<Millis, &'static str> {
    let (whole, fraction) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    match fraction.strip_prefix('.').unwrap_or(fraction) {
        fraction if !whole.is_empty() && is_digits(fraction) => parse_count(whole, fraction),
        _ => parse_iso(text, zone),
    }
}

fn parse_count(whole: &str, fraction: &str) -> Result<Millis, &'static str> {
    let count = whole.parse::<Millis>().unwrap_or(Millis::MAX);
    match count {
        _ if is_compact_date(whole) => Err("could be a date or a count from 1970; give `time_format`"),
        ..10_000_000_000 => {
            let thousandths = fraction.bytes().chain(*b"000").take(3);
            Ok(thousandths.fold(count, |count, digit| count * 10 + Millis::from(digit - b'0')))
        }
        10_000_000_000..100_000_000_000 => Err("could be seconds or milliseconds from 1970"),
        100_000_000_000..10_000_000_000_000 => Ok(count),
        _ => Err("is too large for seconds or milliseconds from 1970; divide it, or give `time_format`"),
    }
}

/// Such as `20251014` or `202510140700`.
fn is_compact_date(digits: &str) -> bool {
    matches!(digits.len(), 8 | 12)
        && matches!(&digits[..2], "19" | "20")
        && digits[..8].parse::<jiff::civil::Date>().is_ok()
}

fn parse_iso(text: &str, zone: &TimeZone) -> Result<Millis, &'static str> {
    const NO_TIME: &str = "is not an ISO 8601 time, or seconds or milliseconds from 1970; give `time_format`";
    let Ok(pieces) = Pieces::parse(text) else {
        // Databases and loggers put a space before the offset.
        return match text.rsplit_once(' ').filter(|(local, _)| local.len() <= 40) {
            Some((local, "Z" | "UTC" | "GMT")) => parse_iso(&format!("{local}Z"), zone),
            Some((local, offset)) if offset.starts_with(['+', '-']) => parse_iso(&format!("{local}{offset}"), zone),
            _ => Err(NO_TIME),
        };
    };
    let local = DateTime::from_parts(pieces.date(), pieces.time().unwrap_or_default());
    let time = match pieces.to_numeric_offset() {
        Some(offset) => offset.to_timestamp(local).map_err(|_| NO_TIME),
        None => {
            let named = pieces.to_time_zone().map_err(|_| "names an unknown time zone")?;
            let candidates = named.as_ref().unwrap_or(zone).to_ambiguous_timestamp(local);
            candidates.unambiguous().map_err(|_| "is repeated or skipped when the clocks change; it needs an offset")
        }
    };
    Ok(time?.as_millisecond())
}
