//! What a number's digits need of the type that holds them.

use std::str::FromStr;

use millrace_formats::{Number, Value};

use crate::Type;

/// The most digits that a decimal may have.
pub const MAX_PRECISION: u32 = 1000;
/// Inferred decimals have at least this precision, so that files of one kind get one schema.
pub const USUAL_PRECISION: u32 = 38;

/// A number as `digits` times ten to the power `exponent`, with no zero at either end of `digits`.
#[derive(Debug, PartialEq)]
struct Significant {
    digits: String,
    exponent: i64,
}

impl Significant {
    /// Leaves out the sign.
    fn of(number: &str) -> Option<Self> {
        let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        let (whole, fraction) =
            mantissa.trim_start_matches('-').split_once('.').unwrap_or((mantissa.trim_start_matches('-'), ""));
        let all = [whole, fraction].concat();
        let trimmed = all.trim_end_matches('0');
        let exponent = i64::from(exponent.parse::<i32>().ok()?) + whole.len() as i64 - trimmed.len() as i64;
        let digits = trimmed.trim_start_matches('0').to_owned();
        Some(Self { exponent: if digits.is_empty() { 0 } else { exponent }, digits })
    }
}

/// The digits of `number` times ten to the power `scale`, if that is a whole number of at most `precision` digits.
pub fn unscaled(number: &str, precision: u32, scale: u32) -> Option<String> {
    let Significant { digits, exponent } = Significant::of(number)?;
    if digits.is_empty() {
        return Some("0".into());
    }
    let zeros = usize::try_from(exponent + i64::from(scale)).ok()?;
    let sign = if number.starts_with('-') { "-" } else { "" };
    (digits.len() + zeros <= precision as usize).then(|| [sign, &digits, &"0".repeat(zeros)].concat())
}

/// `7`, `7.0` and `7e0` are all 7.
#[inline]
pub fn integer<T: FromStr>(number: &str) -> Option<T> {
    number.parse().ok().or_else(|| unscaled(number, 19, 0)?.parse().ok())
}

/// The digits that are unscaled by `scale`, with their point.
pub fn scaled(unscaled: &str, scale: u32) -> String {
    let (digits, scale) = (unscaled.trim_start_matches('-'), scale as usize);
    let padded = format!("{digits:0>width$}", width = scale + 1);
    let (whole, fraction) = padded.split_at(padded.len() - scale);
    [&unscaled[..unscaled.len() - digits.len()], whole, if scale == 0 { "" } else { "." }, fraction].concat()
}

/// `f32` or `f64`.
pub trait Float: FromStr + Copy + Into<f64> + std::fmt::Display + std::fmt::LowerExp {
    /// Any number of this many digits survives.
    const SAFE_DIGITS: usize;

    /// The nearest, unless that is beyond the type's range.
    fn nearest(number: &str) -> Option<Self> {
        number.parse().ok().filter(|float: &Self| (*float).into().is_finite())
    }

    /// The nearest, if it gives the same digits back.
    #[inline]
    fn exact(number: &str) -> Option<Self> {
        let float = Self::nearest(number)?;
        if number.len() <= Self::SAFE_DIGITS && !number.contains(['e', 'E']) {
            return Some(float);
        }
        let given = Significant::of(number)?;
        let is_given = |text: String| Significant::of(&text).is_some_and(|back| back == given);
        // Some programs print 17 digits where fewer would do, as in `0.10000000000000001`.
        let padded = given.digits.len().saturating_sub(1);
        (is_given(format!("{float:e}"))
            || (padded < 17 && given.exponent < 0 && is_given(format!("{float:.padded$e}"))))
        .then_some(float)
    }

    /// The shortest spelling that reads back the same, with `after_whole` after a whole number.
    fn to_value(self, after_whole: &str) -> Value {
        let wide: f64 = self.into();
        let text = match wide.abs() {
            f64::INFINITY => return if wide > 0.0 { "Infinity" } else { "-Infinity" }.into(),
            size if size != 0.0 && !(1e-12..1e16).contains(&size) => format!("{self:e}"),
            _ if wide.fract() == 0.0 => format!("{self}{after_whole}"),
            _ => self.to_string(),
        };
        Number::exact(&text).map_or_else(|| "NaN".into(), Value::Number)
    }
}

impl Float for f32 {
    const SAFE_DIGITS: usize = 6;
}

impl Float for f64 {
    const SAFE_DIGITS: usize = 15;
}

/// The float that JSON can spell only as a string.
pub fn non_finite(text: &str) -> Option<f64> {
    matches!(text, "NaN" | "Infinity" | "-Infinity").then(|| text.parse().ok())?
}

/// What is known of all the numbers in one field.
#[derive(Default)]
pub struct Numbers {
    whole_digits: usize,
    scale: usize,
    beyond_long: bool,
    beyond_double: bool,
    /// One has a zero that a double would not give back, as in `19.90`.
    padded: bool,
    /// One is spelt as `7`.
    plain_whole: bool,
    /// One is spelt as `7.0`.
    pointed_whole: bool,
}

impl Numbers {
    #[inline]
    pub fn add(&mut self, number: &str) {
        let unsigned = number.trim_start_matches('-');
        let (whole, rest) = unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
        let has_exponent = rest.bytes().any(|byte| byte > b'9');
        let (whole_digits, scale) = if !has_exponent {
            self.padded |= rest.len() > 2 && rest.ends_with('0');
            (whole.len(), rest.len().saturating_sub(1))
        } else if let Some(Significant { digits, exponent }) = Significant::of(number) {
            ((digits.len() as i64 + exponent).max(0) as usize, (-exponent).max(0) as usize)
        } else {
            (u32::MAX as usize, 0)
        };
        self.plain_whole |= rest.is_empty();
        self.pointed_whole |= rest == ".0";
        self.whole_digits = self.whole_digits.max(whole_digits);
        self.scale = self.scale.max(scale);
        self.beyond_long |= !rest.is_empty() || (whole.len() > 18 && number.parse::<i64>().is_err());
        let is_safe = !has_exponent && whole_digits + scale <= f64::SAFE_DIGITS;
        // A long integer would come back with an exponent.
        self.beyond_double = self.beyond_double || (!is_safe && (rest.is_empty() || f64::exact(number).is_none()));
    }

    pub fn narrowest(&self) -> Type {
        match u32::try_from(self.whole_digits + self.scale).unwrap_or(u32::MAX) {
            _ if !self.beyond_long => Type::Long,
            precision if !self.beyond_double && (!self.padded || precision > MAX_PRECISION) => {
                if self.plain_whole && !self.pointed_whole { Type::Number } else { Type::Double }
            }
            precision @ ..=MAX_PRECISION => Type::decimal(precision.max(USUAL_PRECISION), self.scale as u32),
            _ => Type::String,
        }
    }
}
